// Package actionsrun lets the screens watch, cancel and retry a GitHub Actions run. It works through an actions.Mirror, which is
// a local cache of the run's jobs, logs and artifacts.
package actionsrun

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/runner/actions"
	"sweeptui/tui/source"
	"sweeptui/tui/source/files"
)

const (
	// maxPollInterval is the longest pause between reads, so that elapsed times keep moving on screen. The mirror limits its own
	// requests to GitHub.
	maxPollInterval = time.Second
	// downloadTime is how long a read downloads before it shows what it has.
	downloadTime = time.Second
	// attemptsWithLogs is how many of a job's newest attempts offer their logs.
	attemptsWithLogs = 3
)

// IsRun reports whether an argument is meant as the URL of a run.
func IsRun(arg string) bool { return actions.IsURL(arg) }

// A Source follows one run.
type Source struct {
	url    string
	mirror func() (*actions.Mirror, error)
	last   *source.Run // from the previous Read; reused while a finished run does not change
}

// New returns the source for a run's URL. It reads nothing yet.
func New(url string) *Source {
	return &Source{url: url, mirror: sync.OnceValues(func() (*actions.Mirror, error) { return actions.Open(url) })}
}

func (s *Source) Name() string { return s.url }

func (s *Source) Progress() (done, total int) { return 0, 0 }

func (s *Source) Read(ctx context.Context) (source.Contents, error) {
	mirror, err := s.mirror()
	if err != nil {
		return source.Contents{}, err
	}
	mirrored, err := mirror.Read(ctx, actions.Needs{Causes: true, Results: true, Within: downloadTime})
	if err != nil {
		return source.Contents{}, err
	}
	if s.last == nil || s.last.Live() || s.last.State != mirrored.State {
		status := report.NewStatus(mirrored.State, time.Now())
		s.last = &source.Run{
			State: mirrored.State, Status: status, Created: mirrored.Run.Created, Host: mirror.Host(),
			ReadOnly: mirror.ReadOnly(), Refusals: refusals(status), Wording: wording, RetriesCancelled: true,
		}
	}
	contents := source.Contents{
		Name: mirrored.Name, Locations: []string{mirror.URL()}, Results: mirrored.Results, Run: s.last,
		PollInterval: min(mirrored.Pause, maxPollInterval),
	}
	if mirrored.Err != nil && s.last.Status.WhyStale == "" { // otherwise the status already says why it is out of date
		contents.Problems = []string{mirrored.Err.Error()}
	}
	return contents, nil
}

// refusals gives the reason for each command that an Actions run cannot carry out now.
func refusals(status *report.Status) map[source.Command]string {
	refused := map[source.Command]string{
		source.CancelJobs: actions.ErrCancelJob.Error() + "; C does that", // C is the key that cancels the whole run
		source.AddTrials:  actions.ErrTrials.Error(),
		source.EditSweep:  "an Actions run stays on the commit that started it",
	}
	if status.State == model.Running {
		refused[source.RetryJobs] = actions.ErrStillGoing.Error()
		refused[source.RetryFailed] = actions.ErrStillGoing.Error()
	}
	return refused
}

// wording replaces the usual texts of the commands that act differently on GitHub.
var wording = map[source.Command]source.Wording{
	source.CancelRun: {
		Warning: "GitHub stops the whole run, and lets the jobs' clean-up steps finish. Results that were uploaded still rank.",
		Done:    "GitHub is cancelling",
	},
	source.RetryJobs:   {Help: "re-run the job, and those that depend on it", Done: "GitHub is re-running"},
	source.RetryFailed: {Help: "re-run all that failed or were cancelled", Done: "GitHub is re-running"},
}

// Files lists the artifacts that hold results.
func (s *Source) Files(_ context.Context, results *model.Results) ([]source.File, error) {
	found := files.List(results)
	for i := range found {
		found[i].Name = actions.ArtifactName(found[i].Path)
	}
	return found, nil
}

// Logs lists the log of the newest attempt, and then those of the attempts before it that GitHub still has.
func (s *Source) Logs(ctx context.Context, job *model.JobWithAttempts) (logs []source.Log, err error) {
	mirror, err := s.mirror()
	if err != nil {
		return nil, err
	}
	for _, attempt := range slices.Backward(job.Attempts[max(len(job.Attempts)-attemptsWithLogs, 0):]) {
		path, err := mirror.Log(ctx, attempt)
		if err != nil && attempt == job.LastAttempt() {
			return nil, err
		}
		if path == "" {
			continue
		}
		name := actions.LogName + " log"
		if len(job.Attempts) > 1 {
			name += fmt.Sprintf(", attempt %d", attempt.Number)
		}
		logs = append(logs, source.Log{Name: name, Path: path})
	}
	return logs, nil
}

func (s *Source) Do(ctx context.Context, request source.Request) ([]*model.JobWithAttempts, error) {
	mirror, err := s.mirror()
	if err != nil {
		return nil, err
	}
	switch request.Command {
	case source.CancelRun:
		return mirror.Cancel(ctx)
	case source.RetryFailed:
		return mirror.Retry(ctx, nil)
	case source.RetryJobs:
		if len(request.Jobs) == 0 { // the mirror would take an empty list as all failed jobs
			return nil, nil
		}
		return mirror.Retry(ctx, report.JobIDs(request.Jobs))
	}
	return nil, fmt.Errorf("GitHub cannot %s", request.Command)
}
