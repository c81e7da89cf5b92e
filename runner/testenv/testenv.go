// Package testenv is the test support shared by all packages: the real binary,
// run by a simulated [User], a real inference server, and a real Slurm cluster.
//
// Of sweeptui's packages it imports only model, so any package's tests may use it, and it
// sees the program only as users do.
package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait. It is reached only by a test that is failing, so
// it is long enough for a machine that is busy with other work.
const Patience = 2 * time.Minute

// extraPath is searched after PATH: .ci/run installs into the first directory,
// and Debian keeps daemons in the second.
var extraPath = []string{"/opt/sweeptui-ci/bin", "/usr/sbin"}

// Skip skips a test whose needs this machine does not meet. With
// SWEEPTUI_NO_SKIP=1, as in CI, it fails the test instead.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("SWEEPTUI_NO_SKIP") == "1" {
		t.Fatalf("%s, and SWEEPTUI_NO_SKIP=1 forbids skipping", reason)
	}
	t.Skip(reason)
}

// Need returns the path of a program, or skips the test.
func Need(t testing.TB, program string) string {
	t.Helper()
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	for _, dir := range extraPath {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path
		}
	}
	Skip(t, program+" is not installed (.ci/run installs it)")
	return ""
}

// Shared returns a path in the folder of sample data that lies beside the
// checkout, or skips the test.
func Shared(t testing.TB, rel ...string) string {
	t.Helper()
	path := filepath.Join(Root(t), "..", "shared", filepath.Join(rel...))
	if _, err := os.Stat(path); err != nil {
		Skip(t, "no sample data beside the checkout: "+err.Error())
	}
	return path
}

// Root returns the module's directory.
func Root(t testing.TB) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("no go.mod above %q", startDir)
	return ""
}

// The working directory and the environment, saved before any test can change them.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

// Eventually polls until cond holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	if !await(Patience, cond) {
		t.Fatalf("waited %v for this in vain: %s", Patience, what)
	}
}

// await polls with growing pauses, since checking a condition may start a process.
func await(limit time.Duration, cond func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; !cond(); pause = min(pause*3/2, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

var portsGiven sync.Map

// FreePort returns a loopback port that is free, and that no earlier call gave.
func FreePort(t testing.TB) int {
	t.Helper()
	for {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		port := l.Addr().(*net.TCPAddr).Port
		must(t, l.Close())
		if _, given := portsGiven.LoadOrStore(port, true); !given {
			return port
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
