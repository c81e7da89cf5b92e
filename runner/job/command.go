package job

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"sweeptui/model"
)

// A command is one of the job's shell commands, running in a process group of its own.
// The same shell first runs the sweep's setup script, if there is one.
type command struct {
	name      string
	cmd       *exec.Cmd
	log       string
	logOffset int64       // where in the log to start looking for the cause of a failure
	setupDone atomic.Bool // setup has succeeded, or there is none
	exited    chan struct{}
	drained   chan struct{} // closed once all of its output is in the log
}

// wait returns nil if the command succeeds. If ctx ends first, it stops the command.
func (c *command) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		c.stop()
		return context.Cause(ctx)
	case <-c.exited:
	}
	c.stop()
	if c.cmd.ProcessState.Success() && c.setupDone.Load() {
		return nil
	}
	return c.failure()
}

// stop ends the command's process group, and waits for its output.
func (c *command) stop() {
	group := -c.cmd.Process.Pid
	_ = syscall.Kill(group, syscall.SIGTERM) // the group may be empty
	select {
	case <-c.exited:
	case <-time.After(killGracePeriod):
		_ = syscall.Kill(group, syscall.SIGKILL)
	}
	c.drain()
}

// drain waits for the last of the output, but not for a process that has inherited the pipe and lives on.
func (c *command) drain() {
	select {
	case <-c.drained:
	case <-time.After(500 * time.Millisecond):
	}
}

// ignoreLogSoFar moves logOffset to the log's end, so that no line written so far is blamed for a later failure.
func (c *command) ignoreLogSoFar() {
	if info, err := os.Stat(c.log); err == nil {
		c.logOffset = info.Size()
	}
}

// failure explains why the command has exited.
func (c *command) failure() *Failure {
	c.drain()
	f := Fail(c.exitMessage(), "")
	if !c.setupDone.Load() {
		f.Phase = model.PhaseSetup
	}
	if stated, ok := c.statedCause(); ok {
		f.blameLine(stated, stated.Log)
		return f
	}
	clues := c.clues()
	state := c.cmd.ProcessState
	switch {
	case clues.Known.Line > 0: // Line is 0 if there is no such line
		f.blameLine(clues.Known, c.name)
	case c.endedBy(syscall.SIGKILL) && !clues.KilledItself:
		// A process that is killed cannot log why, so no line of its log is the cause.
		f.Cause = c.subject() + " was killed by signal 9, most often for lack of host memory"
		f.Text = "the kernel's log (dmesg) says whether it ran out of memory"
	case clues.Error.Line > 0:
		f.blameLine(clues.Error, c.name)
	case clues.Last.Line > 0:
		f.blameLine(clues.Last, c.name)
		f.Cause = c.exitMessage()
		if state.Exited() && !state.Success() {
			f.Cause += ": " + clues.Last.Cause
		}
	}
	return f
}

// endedBy reports whether a signal ended the command. It also accepts the exit code 128+signal, by which a shell, srun or
// docker reports that a signal ended its child.
func (c *command) endedBy(signal syscall.Signal) bool {
	reportedByParent := 128 + int(signal)
	status, _ := c.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signal() == signal || status.ExitStatus() == reportedByParent
}

// exitMessage says how the command has exited, without a look at its log.
func (c *command) exitMessage() string {
	return fmt.Sprintf("%s ended with %s", c.subject(), c.cmd.ProcessState)
}

// subject names what was running: the command, or still the setup before it.
func (c *command) subject() string {
	if !c.setupDone.Load() {
		return "setup"
	}
	return c.name
}

// clues returns the lines of the command's log that may say why it failed: the first with a known cause, the first error, and the
// last.
func (c *command) clues() Clues { return FindClues(c.log, c.logOffset, strings.TrimSpace) }

// blameLine makes a line of a log the failure's cause.
func (f *Failure) blameLine(clue model.Outcome, log string) {
	f.Cause = clue.Cause
	f.Text = clue.Text
	f.Log = log
	f.Line = clue.Line
}

// CauseFile, in an attempt's directory, is where a command that knows why it fails can say so, as a [model.Outcome].
const CauseFile = "cause.json"

// statedCause reads the attempt's CauseFile, if a command has written one.
func (c *command) statedCause() (stated model.Outcome, ok bool) {
	data, err := os.ReadFile(filepath.Join(filepath.Dir(c.log), CauseFile))
	if err != nil {
		return stated, false
	}
	err = json.Unmarshal(data, &stated)
	return stated, err == nil && stated.Cause != ""
}
