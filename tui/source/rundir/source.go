// Package rundir lets the screens watch, cancel, retry and edit a run in a run directory, and list all such runs.
package rundir

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/results/store"
	"sweeptui/runner"
	"sweeptui/tui/source"
)

const (
	pollInterval = time.Second
	// attemptsWithLogs is how many of a job's newest attempts offer their logs.
	attemptsWithLogs = 5
)

// IsRun reports whether a path, or the name of a run, stands for a run directory.
func IsRun(path string) bool { return store.IsRun(store.Resolve(path)) }

// A Source follows one run.
type Source struct {
	// Unsupervised keeps the source from starting a supervisor for a live run that has none.
	Unsupervised bool

	path   string
	run    *store.Run // set by the first Read
	reader *store.Reader
	last   source.Contents
	waker  waker // restarts a missing supervisor, in the background
}

// New returns the source for a run's path or name. It reads nothing yet.
func New(path string) *Source { return &Source{path: path} }

func (s *Source) Name() string { return filepath.Base(s.path) }

// Progress is for sources that read many files. A run directory reports none.
func (s *Source) Progress() (done, total int) { return 0, 0 }

func (s *Source) Read(context.Context) (source.Contents, error) {
	var problems []string
	if s.run == nil {
		if err := s.open(); err != nil {
			return source.Contents{}, err
		}
	} else if s.run.Gone() {
		return s.lastSeen(), nil
	} else if err := s.catchUp(); err != nil {
		problems = append(problems, "cannot read the run: "+err.Error())
	}
	contents := s.last
	if contents.Run.Live() {
		contents.PollInterval = pollInterval
		if err := s.keepSupervised(); err != nil {
			problems = append(problems, "no supervisor: "+err.Error())
		}
	}
	contents.Problems = problems
	return contents, nil
}

// lastSeen returns what is known of a run that has been deleted or moved. Its figures can still be exported.
func (s *Source) lastSeen() source.Contents {
	run := *s.last.Run
	run.Gone = true
	contents := s.last
	contents.Run = &run
	contents.Problems = []string{"the run has been deleted or moved, which stops its jobs; this is its last known state"}
	return contents
}

func (s *Source) open() error {
	run, err := store.Open(s.path)
	if err != nil {
		return err
	}
	state, reader, err := run.Load()
	if err != nil {
		return err
	}
	s.run, s.reader = run, reader
	s.last = source.Contents{
		Name:      run.Name(),
		Locations: []string{run.Dir},
		Run:       &source.Run{Created: run.Created, Host: run.Host, ReadOnly: run.ReadOnly()},
	}
	s.setState(state, true)
	return nil
}

// catchUp applies the run's new events. On an error, it still applies those that could be read.
func (s *Source) catchUp() error {
	update, err := s.reader.Read()
	if s.last.Run.Live() || !update.Empty() {
		s.setState(s.last.Run.State.With(update), changesResults(update))
	}
	return err
}

// setState updates s.last, which Read returns, to a new state.
func (s *Source) setState(state *model.State, resultsChanged bool) {
	run := *s.last.Run
	run.State = state
	run.Refusals = nil // for each command that is disabled, the reason
	if state.Plan.File == "" {
		run.Refusals = map[source.Command]string{source.EditSweep: "this run was not made from a sweep file"}
	}
	var statusDone sync.WaitGroup
	statusDone.Go(func() { run.Status = report.NewStatus(state, time.Now()) })
	if resultsChanged {
		s.last.Results = state.Results(s.run.Name())
	}
	statusDone.Wait()
	s.last.Run = &run
}

// changesResults reports whether an update can change a ranking. Most updates hold only progress.
func changesResults(u model.Update) bool {
	matters := func(e *model.Event) bool { return e.Kind != model.Progressed && e.Kind != model.Waiting }
	return len(u.Plans) > 0 || slices.ContainsFunc(u.Events, matters)
}

func (s *Source) keepSupervised() error {
	if s.Unsupervised {
		return nil
	}
	return s.waker.wake(s.run)
}

// Files lists the artifacts that the run's collect step wrote after the last job, and then each trial's own file.
// The artifacts are marked Rewritten, since they are written anew each time the run ends.
func (s *Source) Files(_ context.Context, results *model.Results) ([]source.File, error) {
	var files []source.File
	for _, path := range s.run.Artifacts() {
		name, err := filepath.Rel(s.run.Dir, path)
		if err != nil {
			return nil, err
		}
		files = append(files, source.File{Name: name, Path: path, Rewritten: true})
	}
	for i := range results.Configs {
		trials := results.Configs[i].Trials
		for j := range trials {
			if name := trials[j].File; filepath.IsLocal(name) {
				files = append(files, source.File{Name: name, Path: filepath.Join(s.run.Dir, name)})
			}
		}
	}
	return files, nil
}

// Logs lists the logs of the newest attempt, and then those of the attempts before it.
func (s *Source) Logs(_ context.Context, job *model.JobWithAttempts) ([]source.Log, error) {
	var logs []source.Log
	newest := job.LastAttempt().Number
	for attempt := newest; attempt > max(newest-attemptsWithLogs, 0); attempt-- {
		for _, log := range s.run.Logs(job.ID, attempt) {
			name := log.Name + " log"
			if newest > 1 {
				name += fmt.Sprintf(", attempt %d", attempt)
			}
			logs = append(logs, source.Log{Name: name, Path: log.Path})
		}
	}
	if len(logs) == 0 {
		return nil, nil
	}
	return logs, checkReadable(logs[0].Path)
}

// checkReadable returns an error with advice if the log cannot be opened, as when it is private to another user.
func checkReadable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return store.ExplainLogError(err)
	}
	return file.Close()
}

// Do carries out a user's request, and returns the jobs that it affects.
func (s *Source) Do(ctx context.Context, request source.Request) ([]*model.JobWithAttempts, error) {
	const keepTrialCount = 0 // any other number would raise the count of trials
	if request.Command == source.AddTrials {
		state, _, err := s.run.Load()
		if err != nil {
			return nil, err
		}
		return runner.AddTrials(s.run, state, keepTrialCount, request.Configs)
	}
	if request.Command == source.CancelRun {
		return request.Jobs, runner.Cancel(ctx, s.run, nil)
	}
	if len(request.Jobs) == 0 { // the runner would take an empty list as all jobs
		return nil, nil
	}
	ids := report.JobIDs(request.Jobs)
	switch request.Command {
	case source.CancelJobs:
		return request.Jobs, runner.Cancel(ctx, s.run, ids)
	case source.RetryJobs, source.RetryFailed:
		state, _, err := s.run.Load()
		if err != nil {
			return nil, err
		}
		return runner.Retry(s.run, state, ids, keepTrialCount)
	}
	return nil, fmt.Errorf("a run directory cannot %s", request.Command)
}

func (s *Source) PreviewEdit(_ context.Context, file string) (source.Edit, error) {
	preview, err := runner.Preview(s.run, file)
	if err != nil {
		return nil, err
	}
	return edit{preview}, nil
}

// edit makes a runner.Edit a source.Edit.
type edit struct{ preview *runner.Edit }

func (e edit) Changes() report.Edit          { return e.preview.Edit }
func (e edit) ShortNames() report.ShortNames { return report.RowLabelsForJobs(e.preview.Jobs).Short }
func (e edit) Warnings() []string            { return e.preview.Notes }
func (e edit) Apply() error                  { return e.preview.Apply() }
