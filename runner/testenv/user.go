package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sweeptui/model"
)

// A User runs the real binary in a working directory and a home of their own.
// When the test ends, their runs are cancelled and their processes are gone.
type User struct {
	Dir  string // the working directory
	Home string
	Runs string // where runs go: Dir/runs

	t      testing.TB
	binary string
	mu     sync.Mutex
	env    []string
	dirs   []string // the directories given with --dir, whose runs are cancelled at the end too
}

// behaviourVariable matches the tester's variables that would change the product's behaviour.
var behaviourVariable = regexp.MustCompile(`(?i)^(SWEEPTUI_|XDG_|SLURM|SBATCH_|SQUEUE_|OPENAI_|GH_|GITHUB_(API_URL|TOKEN|ENTERPRISE_TOKEN)=|NO_COLOR=|\w+_VISIBLE_DEVICES=|\w+_proxy=)`)

// NewUser returns a user with an empty working directory and sweeptui on PATH.
func NewUser(t testing.TB) *User {
	t.Helper()
	binary := Binary(t)
	base, err := os.MkdirTemp("", "user")
	must(t, err)
	base, err = filepath.EvalSymlinks(base)
	must(t, err)
	// startEnv is the environment with which the tests began.
	u := &User{
		Dir: filepath.Join(base, "work"), Home: filepath.Join(base, "home"), Runs: filepath.Join(base, "work", "runs"),
		t: t, binary: binary, env: slices.DeleteFunc(slices.Clone(startEnv), behaviourVariable.MatchString),
	}
	must(t, os.Mkdir(u.Dir, 0o755))
	must(t, os.Mkdir(u.Home, 0o755))
	u.Setenv("HOME", u.Home)
	u.Setenv("XDG_STATE_HOME", filepath.Join(u.Home, ".local", "state"))
	u.Setenv("GH_PATH", filepath.Join(u.Home, "no-gh")) // the real gh would give the tester's token from a keyring
	// extraPath lists where CI installs tools, and where Debian keeps daemons.
	u.Setenv("PATH", strings.Join(append([]string{filepath.Dir(binary), os.Getenv("PATH")}, extraPath...), ":"))
	// Detached processes have no stderr, so the race detector reports to files.
	u.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(base, "race"))
	t.Cleanup(func() {
		u.cleanUp()
		races, _ := filepath.Glob(filepath.Join(base, "race.*"))
		for _, report := range races {
			t.Error(u.Read(report))
		}
		must(t, os.RemoveAll(base))
	})
	return u
}

// Setenv exports a variable to the commands that follow.
func (u *User) Setenv(name, value string) {
	u.Unsetenv(name)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.env = append(u.env, name+"="+value)
}

// Unsetenv takes a variable from the commands that follow.
func (u *User) Unsetenv(name string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.env = slices.DeleteFunc(u.env, func(v string) bool { return strings.HasPrefix(v, name+"=") })
}

// Getenv returns one of the user's variables.
func (u *User) Getenv(name string) string { return lookup(u.Environ(), name) }

// Environ returns the user's environment.
func (u *User) Environ() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.env)
}

func lookup(env []string, name string) string {
	value, _ := model.Getenv(env, name)
	return value
}

// Path resolves a file name as the user's shell would.
func (u *User) Path(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(u.Dir, file)
}

// Write saves a file, executable if it begins with #!, and returns its path.
func (u *User) Write(file, text string) string {
	u.t.Helper()
	path := u.Path(file)
	mode := os.FileMode(0o644)
	must(u.t, os.MkdirAll(filepath.Dir(path), 0o755))
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
		// A parallel test that forked now would hold the script open for writing, and it could not be run.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	must(u.t, os.WriteFile(path, []byte(text), mode))
	return path
}

// Read returns a file's text, which is empty if there is no such file yet.
func (u *User) Read(file string) string {
	u.t.Helper()
	data, err := os.ReadFile(u.Path(file))
	if !os.IsNotExist(err) {
		must(u.t, err)
	}
	return string(data)
}

// Command prepares a sweeptui command, for a test that starts it in its own way.
func (u *User) Command(args ...string) *exec.Cmd {
	if i := slices.Index(args, "--dir"); i >= 0 && i+1 < len(args) {
		u.mu.Lock()
		u.dirs = append(u.dirs, u.Path(args[i+1]))
		u.mu.Unlock()
	}
	cmd := exec.Command(u.binary, args...)
	cmd.Dir = u.Dir
	cmd.Env = u.Environ()
	return cmd
}

// Start starts a sweeptui command without a terminal.
func (u *User) Start(args ...string) *Process {
	u.t.Helper()
	return Start(u.t, u.Command(args...))
}

// Run runs a sweeptui command to its end.
func (u *User) Run(args ...string) Result {
	u.t.Helper()
	return u.Start(args...).Wait()
}

// Expect runs a sweeptui command that must exit with the given code.
func (u *User) Expect(code int, args ...string) Result {
	u.t.Helper()
	r := u.Run(args...)
	if r.Code != code {
		u.t.Fatalf("sweeptui %s: exit %d, want %d\n%s%s", strings.Join(args, " "), r.Code, code, r.Stdout, r.Stderr)
	}
	return r
}

// A Descendant is a live process that one of a user's commands started, directly or not.
type Descendant struct {
	PID  int
	Args []string
	env  []string
}

// Getenv returns a variable that the process was started with.
func (d Descendant) Getenv(name string) string { return lookup(d.env, name) }

// Kill sends SIGKILL, unless the process has ended.
func (d Descendant) Kill() { _ = syscall.Kill(d.PID, syscall.SIGKILL) }

// Processes lists the user's live processes, detached or not. They are recognized by HOME, which no other user shares.
// It finds nothing without /proc.
func (u *User) Processes() []Descendant {
	var found []Descendant
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if env := procStrings(dir, "environ"); lookup(env, "HOME") == u.Home {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			found = append(found, Descendant{pid, procStrings(dir, "cmdline"), env})
		}
	}
	return found
}

// procStrings reads a file of /proc that holds strings separated by null bytes.
func procStrings(dir, file string) []string {
	data, _ := os.ReadFile(filepath.Join(dir, file)) // the process may have ended
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}

// cleanUp cancels the user's runs, and kills the processes that are left. await polls a condition for at most the given time,
// and Patience is the longest that any test waits.
func (u *User) cleanUp() {
	idle := func() bool { return len(u.Processes()) == 0 }
	if _, err := os.Stat("/proc/self"); err == nil && await(100*time.Millisecond, idle) {
		return
	}
	runs, _ := filepath.Glob(filepath.Join(u.Runs, "*"))
	for _, run := range slices.Compact(append(runs, u.dirs...)) {
		if cancel := u.Command("cancel", run); cancel.Start() == nil {
			timer := time.AfterFunc(Patience/4, func() { _ = cancel.Process.Kill() })
			_ = cancel.Wait() // it fails for a run that has ended or never began
			timer.Stop()
		}
	}
	await(2*time.Second, idle)
	await(Patience, func() bool {
		for _, p := range u.Processes() {
			p.Kill()
		}
		return idle()
	})
}
