package proc

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
)

// A Reaper makes this process a subreaper: orphaned descendants become its children, so none escapes, and it reaps those that
// exit.
type Reaper struct {
	reaping      sync.Mutex   // held while reaping, and to pause it
	mu           sync.Mutex   // guards startedByCmd
	startedByCmd map[int]bool // children that an exec.Cmd will wait for
}

// NewReaper starts adopting orphans. From here on, children must be started with Start.
func NewReaper() (*Reaper, error) {
	r := &Reaper{startedByCmd: map[int]bool{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			r.WhilePaused(r.reap)
		}
	}()
	return r, adoptOrphans()
}

// Start starts a command, which the caller then waits for.
func (r *Reaper) Start(cmd *exec.Cmd) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := cmd.Start()
	if err == nil {
		r.startedByCmd[cmd.Process.Pid] = true
	}
	return err
}

// reap reaps the zombie children that no exec.Cmd is waiting for.
func (r *Reaper) reap() {
	all := All() // this host's processes
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range all {
		if p.Zombie && p.Parent == os.Getpid() && !r.startedByCmd[p.PID] {
			_, _ = syscall.Wait4(p.PID, nil, syscall.WNOHANG, nil) // nobody wants an orphan's status
		}
	}
	// A child that has been waited for is forgotten, since an orphan may get its pid next.
	for pid := range r.startedByCmd {
		if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			delete(r.startedByCmd, pid)
		}
	}
}

// WhilePaused pauses reaping while run runs, so that run can start children without Start and wait for them itself.
func (r *Reaper) WhilePaused(run func()) {
	r.reaping.Lock()
	defer r.reaping.Unlock()
	run()
}
