package load

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"sweeptui/runner/testenv"
)

func newTLSMock(t *testing.T) (m *mock, certificateFile string) {
	m = unstartedMock(t, answerAtOnce)
	m.Config.ErrorLog = log.New(io.Discard, "", 0)
	m.StartTLS()
	return m, writeTempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: m.Certificate().Raw})))
}

// benchArgs returns the arguments of a `sweeptui bench` with short requests, plus the given flags.
func benchArgs(url, flags string) []string {
	return append([]string{"bench", "--json", "--url", url, "--isl", "32", "--osl", "4"}, strings.Fields(flags)...)
}

func TestHTTPSTrustsOnlyKnownCertificates(t *testing.T) {
	t.Parallel()
	m, certificate := newTLSMock(t)
	user := testenv.NewUser(t)
	if result := user.Run(benchArgs(m.URL, "--concurrency 2")...); result.Code == 0 || !strings.Contains(result.Stderr, "certificate") || m.count() > 0 {
		t.Errorf("with an unknown certificate: %+v", result)
	}
	user.Setenv("SSL_CERT_FILE", certificate)
	user.Setenv("OPENAI_API_KEY", "sk-test")
	var got testenv.Trial
	user.JSON(&got, benchArgs(m.URL, "--concurrency 2")...)
	const defaultRequests = 20 // ten for each stream
	if got.Completed != defaultRequests || m.takeCalls()[0].Header.Get("Authorization") != "Bearer sk-test" {
		t.Errorf("got %+v", got)
	}
}

// Go reads the root certificates once in a process, so no other test of this package may verify a certificate in-process.
func TestHTTPSThroughAProxy(t *testing.T) {
	m, certificate := newTLSMock(t)
	t.Setenv("SSL_CERT_FILE", certificate)
	proxy, carried := newProxy(t, m)
	c := clientFor(m.URL)
	c.proxy = http.ProxyURL(proxy)
	runWithoutFailures(t, c, loadOf(`"concurrency":2,"isl":20000`), 1)
	if carried.Load() < 1+2 { // one for the client's checks before the trial, and one for each stream
		t.Errorf("the proxy made %d tunnels", carried.Load())
	}
	proxy.User = nil
	wantError(t, c.TestCompletion(t.Context(), loadOf(`"concurrency":1`)), "Proxy Authentication Required")
}

func TestProxyVariablesDoNotApplyToThisMachine(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	proxy, carried := newProxy(t, m)
	user := testenv.NewUser(t)
	user.Setenv("http_proxy", proxy.String())
	user.Setenv("no_proxy", "")
	user.Setenv("NO_PROXY", "")
	for _, host := range []string{"127.0.0.1", "localhost", "0.0.0.0"} {
		user.Expect(0, benchArgs(strings.Replace(m.URL, "127.0.0.1", host, 1), "--concurrency 1")...)
	}
	if carried.Load() > 0 {
		t.Errorf("the proxy carried %d requests", carried.Load())
	}
}

func TestALowLimitOnOpenFilesIsRaisedOrNamed(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	// under runs 100 streams with 64 open files allowed. limit is ulimit's flag: -Sn for the soft limit, -n for the hard one too.
	under := func(limit string) testenv.Result {
		script := fmt.Sprintf(`ulimit %s 64 && exec "$@"`, limit)
		args := append([]string{"-c", script, "bash", testenv.Binary(t)}, benchArgs(m.URL, "--concurrency 100 --requests 100")...)
		return testenv.Start(t, exec.Command("bash", args...)).Wait()
	}
	if soft := under("-Sn"); soft.Code != 0 {
		t.Errorf("under a soft limit: %+v", soft)
	}
	if hard := under("-n"); hard.Code == 0 || !strings.Contains(hard.Stderr, "limit on open files is 64") {
		t.Errorf("under a hard limit: %+v", hard)
	}
}

// A client that gets no CPU for a second must report that it was the bottleneck, in "client_bound".
func TestAStarvedClientSaysSo(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	client := testenv.NewUser(t).Start(benchArgs(m.URL, "--rate 50 --duration 2s --warmup 0")...)
	testenv.Eventually(t, "the trial is under way", func() bool { return m.count() > 5 })
	client.Signal(syscall.SIGSTOP)
	time.Sleep(time.Second) // the starvation itself
	client.Signal(syscall.SIGCONT)
	if result := client.Wait(); !strings.Contains(result.Stdout, `"client_bound"`) {
		t.Errorf("got %+v", result)
	}
}
