package testenv

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Binary returns the real sweeptui binary. It has the race detector if the
// test does.
func Binary(t testing.TB) string {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return build(t, "sweeptui", "-race")
	}
	return build(t, "sweeptui")
}

// Build returns the executable of one of the module's main packages, named as
// "sweeptui/runner/testenv/refserver" or "./runner/testenv/refserver".
func Build(t testing.TB, pkg string) string {
	t.Helper()
	return build(t, pkg)
}

var builds sync.Map // executable's path -> func() error

// build compiles into a directory that all of a checkout's test processes
// share, so that only the first of them pays for the link.
func build(t testing.TB, pkg string, flags ...string) string {
	t.Helper()
	root := Root(t)
	cache := filepath.Join(os.TempDir(), fmt.Sprintf("sweeptui-rig-%d", os.Getuid()))
	dir := filepath.Join(cache, fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, root, flags))))
	exe := filepath.Join(dir, path.Base(pkg))
	once, _ := builds.LoadOrStore(exe, sync.OnceValue(func() error {
		removeStaleBuilds(cache)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		lock, err := os.Create(exe + ".lock")
		if err != nil {
			return err
		}
		defer lock.Close()
		if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
			return err
		}
		cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", exe}, flags, []string{pkg})...)
		cmd.Dir = root
		cmd.Env = startEnv
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("go build %s: %w\n%s", pkg, err, out)
		}
		return dependOnSources(root)
	}))
	must(t, once.(func() error)())
	return exe
}

// removeStaleBuilds removes the builds of checkouts that have not been tested for a day.
func removeStaleBuilds(cache string) {
	dirs, _ := filepath.Glob(filepath.Join(cache, "*"))
	for _, dir := range dirs {
		locks, _ := filepath.Glob(filepath.Join(dir, "*.lock"))
		recent := slices.ContainsFunc(locks, func(lock string) bool {
			info, err := os.Stat(lock)
			return err == nil && time.Since(info.ModTime()) < 24*time.Hour
		})
		if len(locks) > 0 && !recent {
			_ = os.RemoveAll(dir) // the next build tries again
		}
	}
}

// dependOnSources reads every source directory, because `go test` drops a cached result when something that the test read has
// changed. Otherwise it would miss an edit of a package that only the built program imports.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && (strings.HasPrefix(d.Name(), ".") || d.Name() == "runs") {
			return filepath.SkipDir
		}
		return nil
	})
}
