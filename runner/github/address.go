// Package github is a client for the part of GitHub's REST API that describes and steers one workflow run.
//
// It sends one request at a time, makes each conditional where it can, and sends none for as long as a
// rate limit says. The access token goes to the API and nowhere else.
package github

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cli/go-gh/v2/pkg/auth"

	"sweeptui/model/lazy"
)

const (
	publicHost = "github.com"
	publicAPI  = "https://api.github.com"

	// APIVariable overrides the API's address, as it does in Actions.
	APIVariable = "GITHUB_API_URL"
)

// An Address names a workflow run.
type Address struct {
	Host, Owner, Repo string
	Run               int64
	Attempt           int // GitHub's number for a re-run, from 1; 0 for the newest
}

var (
	// runPath captures the owner, repository, run and attempt. It also matches the pages below a run, such as that of a job.
	runPath  = lazy.Regexp(`^/(\w[\w-]{0,99})/([\w.-]{1,100})/actions/runs/([1-9]\d{0,17})(?:/attempts/([1-9]\d{0,3}))?(?:/(?:jobs?/\d+|workflow|usage))?/?$`)
	hostName = lazy.Regexp(`^[a-z0-9][a-z0-9.-]*(:\d+)?$`)
	urlStart = lazy.Regexp(`(?i)^(https?://|(www\.)?github\.com/.*/actions/runs/)`)
)

// IsURL reports whether an argument is meant as a web address, and not as a path.
func IsURL(arg string) bool { return urlStart().MatchString(strings.TrimSpace(arg)) }

// ParseAddress reads the address of a run's page.
func ParseAddress(text string) (Address, error) {
	const form = "https://github.com/OWNER/REPO/actions/runs/ID"
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	page, err := url.Parse(text)
	if err != nil || page.User != nil { // the text is not repeated, as it may hold a password
		return Address{}, fmt.Errorf("the address of an Actions run has the form %s", form)
	}
	host := strings.ToLower(page.Host)
	if host == "www."+publicHost {
		host = publicHost
	}
	parts := runPath().FindStringSubmatch(page.Path)
	// A repository named "." or ".." would change the meaning of a path.
	if parts == nil || strings.Trim(parts[2], ".") == "" || !hostName().MatchString(host) {
		return Address{}, fmt.Errorf("%s%s is not the address of an Actions run, which has the form %s", page.Host, page.Path, form)
	}
	a := Address{Host: host, Owner: parts[1], Repo: parts[2]}
	a.Run, _ = strconv.ParseInt(parts[3], 10, 64) // the pattern admits only numbers that fit
	a.Attempt, _ = strconv.Atoi(parts[4])
	return a, nil
}

// String is the address of the run's page.
func (a Address) String() string {
	if a.Attempt > 0 {
		return fmt.Sprintf("%s/attempts/%d", a.runPage(), a.Attempt)
	}
	return a.runPage()
}

// JobPage is the address of the page that shows a job's log as it grows.
func (a Address) JobPage(job int64) string { return fmt.Sprintf("%s/job/%d", a.runPage(), job) }

func (a Address) runPage() string {
	return fmt.Sprintf("https://%s/%s/%s/actions/runs/%d", a.Host, a.Owner, a.Repo, a.Run)
}

// An Endpoint is an API, with the access token that may be sent to it.
type Endpoint struct {
	URL   string
	Token string // empty for anonymous use
}

// FindEndpoint returns the API for a host, and the token that gh, GitHub's command-line tool, has for it. It refuses a host
// that the user has not set up: anybody can put a host into a link, and GH_ENTERPRISE_TOKEN would be sent there.
func FindEndpoint(host string) (Endpoint, error) {
	api := strings.TrimRight(os.Getenv(APIVariable), "/")
	if api == "" || api == publicAPI { // Actions sets it in every job, whichever host a link names
		api = usualAPI(host)
	} else if err := checkOverride(api); err != nil {
		return Endpoint{}, err
	}
	if !isSetUp(host) {
		return Endpoint{}, fmt.Errorf("gh is not logged in to %[1]s, so nothing was sent there; if it is your GitHub server, run `gh auth login --hostname %[1]s` or set GH_HOST", host)
	}
	token, _ := auth.TokenForHost(host)
	return Endpoint{URL: api, Token: strings.TrimSpace(token)}, nil
}

// isSetUp reports whether a host is github.com, is known to gh, or is the one whose API GITHUB_API_URL names.
func isSetUp(host string) bool {
	if host == publicHost || slices.Contains(auth.KnownHosts(), host) {
		return true
	}
	override := strings.TrimRight(os.Getenv(APIVariable), "/")
	return override == usualAPI(host)
}

// usualAPI is where GitHub puts a host's API: on a subdomain for github.com and *.ghe.com, and under /api/v3 on an Enterprise
// Server.
func usualAPI(host string) string {
	if host == publicHost || auth.IsTenancy(host) {
		return "https://api." + host
	}
	return "https://" + host + "/api/v3"
}

// checkOverride refuses an address that would carry the token over a network in the clear.
func checkOverride(api string) error {
	u, err := url.Parse(api)
	if err != nil || u.Host == "" || !isSecure(u) {
		return fmt.Errorf("%s must be an https address, or an http address on this machine", APIVariable)
	}
	return nil
}

func isSecure(u *url.URL) bool {
	onThisMachine := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Scheme == "https" || u.Scheme == "http" && onThisMachine
}
