package job

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/proc"
)

// Names of commands, and so of their logs.
const (
	clientCommand = "client"
	evalCommand   = "eval"
	stopCommand   = "stop"
)

// A shell starts the job's commands: each in bash, after the sweep's setup script, with its output logged and its secrets masked.
type shell struct {
	env      *jobEnv
	attempt  store.Attempt
	setup    model.Template
	reaper   *proc.Reaper
	lifeline *os.File                // a pipe that reaches EOF once both of the attempt's sweeptui processes are gone
	abort    context.CancelCauseFunc // ends the attempt
	outDirs  int                     // how many newOutDir has made
}

// start starts a command. values fill in the template variables that are specific to this command, such as ${{ out }}.
func (s *shell) start(name string, text model.Template, values model.Params) (*command, error) {
	script, environment, err := s.script(text, values)
	if err != nil {
		return nil, err
	}
	c := &command{
		name:    name,
		cmd:     exec.Command("bash", "-c", script),
		log:     s.attempt.LogPath(name),
		exited:  make(chan struct{}),
		drained: make(chan struct{}), // closed once all its output is in the log
	}
	c.setupDone.Store(len(s.setup) == 0)
	output, err := s.openLog(c)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	c.cmd.Env = environment
	c.cmd.Stdout = output
	c.cmd.Stderr = output
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if len(s.setup) > 0 {
		// The script reports its variables once setup has run, so that secrets among them can be masked.
		if err := s.listenToSetup(c); err != nil {
			return nil, err
		}
		defer closeAll(c.cmd.ExtraFiles...)
	}
	if err := s.reaper.Start(c.cmd); err != nil {
		return nil, err
	}
	s.startGuard(c.cmd.Process.Pid)
	go func() {
		_ = c.cmd.Wait() // the result is in ProcessState
		close(c.exited)
	}()
	return c, nil
}

// openLog returns a pipe whose contents go to the command's log, with secrets masked.
func (s *shell) openLog(c *command) (*os.File, error) {
	log, err := s.attempt.Run.OpenLog(c.log)
	if err != nil && c.name == stopCommand {
		// The stop command has to run even if the run has been deleted, or the disk is full.
		log, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	}
	if err != nil {
		return nil, err
	}
	c.ignoreLogSoFar() // lines that are already in the log must not be blamed for a failure of this command
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	go func() {
		defer close(c.drained)
		defer reader.Close()
		masker := s.env.masker
		// traceListener finds the secrets that a setup script prints under `set -x`.
		copyErr := masker.Copy(log, io.TeeReader(reader, traceListener{masker, c}))
		if err := errors.Join(copyErr, log.Close()); err != nil {
			s.abort(err)
			_, _ = io.Copy(io.Discard, reader) // so that the command can still stop in good order
		}
	}()
	return writer, nil
}

// startGuard adds a guard process to a command's process group. The guard kills the group when the lifeline closes, so the command
// cannot outlive sweeptui's own processes.
func (s *shell) startGuard(group int) {
	guard := exec.Command("/bin/sh", "-c", "read _; kill -KILL 0") // wait for EOF, then kill the whole process group
	guard.Stdin = s.lifeline
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if err := s.reaper.Start(guard); err != nil {
		return // the group has ended already
	}
	go func() { _ = guard.Wait() }()
}

// run runs a command to its end. What it leaves in its process group ends with it.
func (s *shell) run(ctx context.Context, name string, text model.Template, values model.Params) error {
	c, err := s.start(name, text, values)
	if err != nil {
		return err
	}
	return c.wait(ctx)
}

// newOutDir makes an empty directory for the results of a command.
func (s *shell) newOutDir() (string, error) {
	if err := s.attempt.MakeOutputDir("out"); err != nil {
		return "", err
	}
	s.outDirs++
	dir := s.attempt.Path("out", strconv.Itoa(s.outDirs))
	return dir, os.MkdirAll(dir, 0o777)
}
