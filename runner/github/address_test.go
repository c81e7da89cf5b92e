package github

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sweeptui/runner/testenv/seeded"
)

func TestAddressesAsPeoplePasteThem(t *testing.T) {
	const page = "https://github.com/o/r.js/actions/runs/12"
	for _, text := range []string{
		page, page + "/", page + "?pr=3", page + "/job/77#step:4:1", page + "/workflow", " " + page + "\n",
		"github.com/o/r.js/actions/runs/12", "HTTP://www.GitHub.com/o/r.js/actions/runs/12",
	} {
		if got, err := ParseAddress(text); !IsURL(text) || err != nil || got.String() != page {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	if got, _ := ParseAddress(page + "/attempts/2"); got.Attempt != 2 {
		t.Errorf("the attempt is lost: %+v", got)
	}
	for _, text := range []string{
		"https://github.com/o/r/pull/12", "https://github.com/o/../actions/runs/12", "https://github.com/o/r/actions/runs/99999999999999999999",
		"https://me:hunter2@github.com/o/r/actions/runs/12", "https://../o/r/actions/runs/12", "https://github.com/o/r%2Fx/actions/runs/12",
	} {
		if _, err := ParseAddress(text); err == nil || !strings.Contains(err.Error(), "OWNER/REPO") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave the error %v", text, err)
		}
	}
}

// The host, owner and repository become folders of the cache, so none of them may lead out of it.
func TestAnAddressIsALocalPath(t *testing.T) {
	part := rapid.StringMatching(`(\.|/|%2e|%2f|a|-|:|\\){0,4}`)
	rapid.Check(t, func(t *rapid.T) {
		a, err := ParseAddress("https://" + part.Draw(t, "host") + "/" + part.Draw(t, "owner") + "/" + part.Draw(t, "repo") + "/actions/runs/1")
		path := filepath.Join(a.Host, a.Owner, a.Repo)
		if err == nil && (!filepath.IsLocal(path) || strings.Count(path, "/") != 2) {
			t.Fatalf("%+v was accepted", a)
		}
	})
}

// An Endpoint is an API's URL and the access token to send there. Here "public" is the token in GH_TOKEN, and "login" the one that
// the gh tool has saved in hosts.yml. FindEndpoint sends nothing, so no host here is contacted.
func TestWhichAccessTokenGoesToWhichHost(t *testing.T) {
	config := t.TempDir()
	if err := os.WriteFile(filepath.Join(config, "hosts.yml"), []byte("ours.invalid:\n  oauth_token: login\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const local = "http://127.0.0.1:1"
	for _, c := range []struct {
		host, override, enterprise string   // the URL's host, GITHUB_API_URL and GH_ENTERPRISE_TOKEN
		want                       Endpoint // zero if it is refused
	}{
		{host: "github.com", want: Endpoint{"https://api.github.com", "public"}},
		{host: "github.com", override: local + "/", want: Endpoint{local, "public"}},
		{host: "github.com", override: "http://clear.invalid"}, // the token would travel unencrypted
		{host: "ours.invalid", want: Endpoint{"https://ours.invalid/api/v3", "login"}},
		{host: "ours.invalid", override: "https://api.github.com", want: Endpoint{"https://ours.invalid/api/v3", "login"}},
		{host: "ci.invalid", override: "https://ci.invalid/api/v3", enterprise: "job", want: Endpoint{"https://ci.invalid/api/v3", "job"}},
		{host: "stranger.invalid", enterprise: "secret"}, // a host that the user has not configured must get no token
		{host: "stranger.ghe.com"},
		{host: "stranger.github.com"},
	} {
		for name, value := range map[string]string{
			"GH_CONFIG_DIR": config, "GH_PATH": filepath.Join(config, "no-gh"), "GH_HOST": "", "GH_TOKEN": "public",
			"GH_ENTERPRISE_TOKEN": c.enterprise, "GITHUB_ENTERPRISE_TOKEN": "", APIVariable: c.override,
		} {
			t.Setenv(name, value)
		}
		if got, err := FindEndpoint(c.host); got != c.want || (err == nil) != (c.want != Endpoint{}) {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}
