package job

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"sweeptui/model"
	"sweeptui/runner/devices"
	"sweeptui/runner/load"
	"sweeptui/runner/proc"
	"sweeptui/runner/readings"
)

// A server starts, resets and stops the job's server. A job without one still goes through start and stop,
// which record its fingerprint and clean up after it.
type server struct {
	job         *model.Job
	recorder    *recorder // writes the attempt's journal
	shell       *shell    // runs the sweep's commands in the attempt's environment
	fingerprint *fingerprinter
	stopTimeout time.Duration
	starts      int

	// The other fields describe the current start.
	commands       []*command
	client         *load.Client    // nil if the job has no server
	runningCtx     context.Context // ends with the attempt, or when a command exits
	ports          *portGuard      // notices other programs on the job's ports; nil unless the job started the server
	sampler        *readings.Sampler
	warmedUpConfig string
}

// A commandExit is the cause with which server.runningCtx ends when one of the server's commands exits.
type commandExit struct{ command *command }

func (e commandExit) Error() string { return e.command.exitMessage() }

// start returns once the server has answered a request like those of l, and the fingerprint is recorded.
func (s *server) start(ctx context.Context, l model.Load) error {
	s.recorder.enterPhase(model.Progress{Phase: model.PhaseStarting})
	running, end := context.WithCancelCause(ctx)
	s.runningCtx = running
	s.starts++
	s.warmedUpConfig = ""
	earlierPIDs := s.gpuProcesses()
	gpu := make(chan string, 1)
	go func() { gpu <- s.gpuModel() }()
	if err := s.launch(end); err != nil {
		return err
	}
	if s.job.Server != nil {
		if err := s.connect(ctx, l); err != nil {
			return err
		}
	}
	s.startReadings(earlierPIDs, s.layersOnCPU())
	for _, c := range s.commands {
		c.ignoreLogSoFar() // so that no line of the start-up is blamed for a later failure
	}
	s.fingerprint.base.GPU = <-gpu
	fingerprint := s.fingerprint.ofServer()
	return s.recorder.record(model.Event{Kind: model.Ready, Fingerprint: &fingerprint})
}

// launch hashes the files that the server reads, and starts its commands. It calls end when one of them exits.
func (s *server) launch(end context.CancelCauseFunc) error {
	if err := s.fingerprint.hashServerFiles(); err != nil {
		return err
	}
	if s.job.Server == nil || len(s.job.Server.Commands) == 0 {
		return nil
	}
	port := s.shell.env.port
	if portInUse(port) {
		return portTaken(port)
	}
	// A sweep with a stop command probably has a detached server, which is not this process's descendant.
	s.ports = &portGuard{firstPort: port, detached: len(s.job.Stop) > 0, checked: map[string]bool{}}
	for _, spec := range s.job.Server.Commands {
		c, err := s.shell.start(spec.Name, spec.Text, nil)
		if err != nil {
			return err
		}
		s.commands = append(s.commands, c)
		go func() {
			<-c.exited
			end(commandExit{c})
		}()
	}
	return nil
}

// startedByJob reports whether the job started the server. If not, the sweep gives only a URL, or has no server at all.
func (s *server) startedByJob() bool { return len(s.commands) > 0 }

func (s *server) gpuModel() string {
	allocation := s.shell.env.allocation
	if len(allocation.Devices) == 0 {
		return ""
	}
	var name string
	s.shell.reaper.WhilePaused(func() { name = devices.Model(allocation.DeviceVariable, allocation.Devices) }) // it runs and waits for a tool such as nvidia-smi
	return name
}

// connect waits until the server is ready, and adds its version and model to the fingerprint.
func (s *server) connect(ctx context.Context, l model.Load) error {
	target := load.Target{URL: s.shell.env.url, APIKey: os.Getenv("OPENAI_API_KEY"), Own: s.startedByJob()}
	target.HangTimeout = s.job.Server.HangTimeout
	if !s.startedByJob() {
		target.Salt = s.recorder.attempt.UniqueName() // varies the prompts, which this server may have cached from earlier attempts
	}
	client, err := load.New(target)
	if err != nil {
		return err
	}
	s.client = client
	if err := s.awaitReady(ctx, l); err != nil {
		return err
	}
	identity := client.Identify(s.runningCtx)
	s.fingerprint.base.Server = identity.Version
	if !s.startedByJob() && l.Model == "" {
		s.fingerprint.base.Model = identity.Model
	}
	return nil
}

// resetCache empties the server's prefix cache, if the sweep has server.reset.
func (s *server) resetCache(ctx context.Context) error {
	if s.job.Server == nil || len(s.job.Server.Reset) == 0 {
		return nil
	}
	s.warmedUpConfig = ""
	path, err := s.shell.env.render(s.job.Server.Reset, nil)
	if err == nil {
		err = s.client.Reset(s.runningCtx, path)
	}
	if s.runningCtx.Err() != nil {
		return s.whyEnded(ctx)
	}
	if err != nil {
		return requestFailure("the cache was not reset", err.Error())
	}
	return nil
}

// stop leaves nothing of the job running.
func (s *server) stop() {
	proc.StopDescendants(killGracePeriod)
	for _, c := range s.commands {
		c.drain() // waits for the last of its output
	}
	s.commands = nil
	if len(s.job.Stop) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.stopTimeout)
	defer cancel()
	terminated, err := s.runStop(ctx)
	if terminated {
		// Slurm sends TERM to all of a job's processes, which may hit a stop command that is already running. Run it again.
		_, err = s.runStop(ctx)
	}
	if err != nil {
		s.recorder.logf("the stop command failed: %v", err)
	}
	proc.StopDescendants(killGracePeriod)
}

// runStop runs the stop command, and reports whether TERM has ended it.
func (s *server) runStop(ctx context.Context) (terminated bool, err error) {
	// The run, with its binary, may have been moved or deleted since the job began.
	// So ${{ sweeptui }} is pointed at the running executable.
	self := model.Params{{Name: "sweeptui", Value: model.ValueOf(proc.Executable())}}
	c, err := s.shell.start(stopCommand, s.job.Stop, self)
	if err != nil {
		return false, err
	}
	err = c.wait(ctx)
	return ctx.Err() == nil && c.endedBy(syscall.SIGTERM), err
}

// withLoggedCause replaces a failure's cause if the server's logs show a known one, such as lack of GPU memory.
func (s *server) withLoggedCause(f *Failure) *Failure {
	for _, c := range s.commands {
		known := c.clues().Known // the first log line with a known cause; Line is 0 if there is none
		if known.Line > 0 && known.Cause != f.Cause {
			f.blameLine(known, c.name)
			break
		}
	}
	return f
}

// hasEnded reports whether the server has stopped, after requests have failed. It waits a moment, since a dying server closes its connections first.
func (s *server) hasEnded() bool {
	if s.startedByJob() {
		select {
		case <-s.runningCtx.Done():
		case <-time.After(500 * time.Millisecond):
		}
	}
	return s.runningCtx.Err() != nil
}

// rootCause returns err, unless the server has ended: then err is only a symptom, and it returns why the server ended.
func (s *server) rootCause(ctx context.Context, err error) error {
	if err != nil && s.hasEnded() {
		return s.whyEnded(ctx)
	}
	return err
}

// whyEnded returns why the server is no longer running. ctx is the attempt's.
func (s *server) whyEnded(ctx context.Context) error {
	// A signal to the whole job may reach the server before it reaches this process, so wait for it a moment.
	select {
	case <-ctx.Done():
	case <-time.After(s.shell.env.allocation.SignalLag):
	}
	exit, exited := errors.AsType[commandExit](context.Cause(s.runningCtx))
	if ctx.Err() != nil || !exited {
		return context.Cause(ctx)
	}
	c := exit.command
	f := c.failure()
	// The sweep's setup succeeded, the server's command then exited with 0, and its log shows no other cause.
	exitedCleanly := c.cmd.ProcessState.Success() && c.setupDone.Load() && f.Cause == c.exitMessage()
	if exitedCleanly && s.recorder.phase == model.PhaseStarting {
		f.Text = "a server has to stay in the foreground; if this one is put in the background (&, docker run -d), leave that out"
	}
	return f
}
