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
	collecting sync.Mutex   // held while reaping, and to pause it
	mu         sync.Mutex   // guards own
	own        map[int]bool // children that an exec.Cmd will wait for
}

// NewReaper starts adopting orphans. From here on, children must be started with Start.
func NewReaper() (*Reaper, error) {
	r := &Reaper{own: map[int]bool{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			r.WhilePaused(r.collect)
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
		r.own[cmd.Process.Pid] = true
	}
	return err
}

// collect reaps the zombie children that no exec.Cmd is waiting for.
func (r *Reaper) collect() {
	all := All() // this host's processes
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range all {
		if p.Zombie && p.Parent == os.Getpid() && !r.own[p.PID] {
			_, _ = syscall.Wait4(p.PID, nil, syscall.WNOHANG, nil) // nobody wants an orphan's status
		}
	}
	// A child that has been waited for is forgotten, since an orphan may get its pid next.
	for pid := range r.own {
		if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			delete(r.own, pid)
		}
	}
}

// WhilePaused pauses reaping while run runs, so that run can start children without Start and wait for them itself.
func (r *Reaper) WhilePaused(run func()) {
	r.collecting.Lock()
	defer r.collecting.Unlock()
	run()
}
