package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"
)

// A Result is what a command printed and how it ended.
type Result struct {
	Stdout, Stderr string
	Code           int // -1 if a signal ended it
}

// A Process is a command that a test started. It is killed when the test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	done           chan struct{}
}

// Start starts any command and collects its output.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.WaitDelay = 5 * time.Second // for a descendant that keeps the pipes open
	must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Process.Wait reports the exit code
		close(p.done)
	}()
	t.Cleanup(p.Kill)
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout returns what has been printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the messages printed so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end by itself. The process may run a whole
// sweep, so the limit is several times [Patience].
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(3 * Patience):
		p.t.Fatalf("%v does not end\n%s%s", p.cmd.Args, p.Stdout(), p.Stderr())
	}
	return Result{p.Stdout(), p.Stderr(), p.cmd.ProcessState.ExitCode()}
}

// A transcript is output that can be read while it is written.
type transcript struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.buf.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.buf.String()
}
