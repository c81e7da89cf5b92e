// Package source has the interfaces through which the screens read results and control runs, wherever those are stored.
//
// Every [Source] gives results. A [RunSource] also has jobs, with logs, and takes requests.
// Package rundir is the source for a run directory, package actionsrun for a run of GitHub Actions, and package files for saved results.
package source

import (
	"context"
	"time"

	"sweeptui/model"
	"sweeptui/results/report"
)

// A Source gives the screens something to show. Only Name and Progress must answer at once: the
// other methods are called in the background, and may wait for a disk or a network.
type Source interface {
	Name() string
	// Read returns all that is known now. Calls never overlap. An error of the first call closes
	// the source; after a later one, the screens show the error over the last contents, and try again.
	Read(ctx context.Context) (Contents, error)
	// Progress says how many of its files the first Read has got through, if it counts them.
	Progress() (done, total int)
	// Files lists the files on this machine that the results came from, or that a run has left.
	Files(ctx context.Context, results *model.Results) ([]File, error)
}

// A RunSource is a Source whose Contents have a Run.
type RunSource interface {
	Source
	// Logs lists a job's logs, the most useful first. A remote source fetches them now, into files.
	// If there can be none yet, the error says why, and is shown in their place.
	Logs(ctx context.Context, job *model.JobWithAttempts) ([]Log, error)
	// Do carries out a request that the Run does not refuse, and returns the jobs that it affects.
	Do(ctx context.Context, request Request) ([]*model.JobWithAttempts, error)
}

// An Editor is a RunSource whose sweep file can be changed while it runs.
type Editor interface {
	// PreviewEdit works out what the file, as it now is, would change. It changes nothing.
	PreviewEdit(ctx context.Context, file string) (Edit, error)
}

// An Edit is a change to a run that has not been applied yet.
type Edit interface {
	Changes() report.Edit          // which jobs are kept, run anew, cancelled and so on
	ShortNames() report.ShortNames // abbreviations of the jobs' names, before and after the edit
	Warnings() []string
	Apply() error
}

// Contents are the result of one Read of a source.
// They are immutable. That is cheap, because [model.State.With] shares with the old state all that new events leave alone.
type Contents struct {
	Name         string
	Locations    []string       // the paths or addresses that were read
	Results      *model.Results // the same pointer as before unless they have changed, which saves ranking them again
	Run          *Run           // nil for saved results
	Problems     []string       // errors that did not stop the read, such as a missing supervisor
	PollInterval time.Duration  // until the next Read is due; 0 if nothing changes by itself
}

// A Run is the state of a run's jobs, and says which commands the run accepts. Read returns the same pointer if nothing has changed.
type Run struct {
	State   *model.State
	Status  *report.Status
	Created time.Time
	Host    string

	// Gone says that the run has been deleted or moved. State and Status are then the last that were seen.
	Gone bool
	// ReadOnly says why the run takes no request at all, if it takes none.
	ReadOnly string
	// Refusals give the reason for each command that the run cannot carry out now. The command's key is then disabled.
	Refusals map[Command]string
	// Wording replaces the texts of commands that act differently on this run than on a run directory.
	Wording map[Command]Wording
	// RetriesCancelled says that RetryFailed also takes the jobs that were cancelled.
	RetriesCancelled bool
}

// Wording describes a command. An empty field means the default text.
type Wording struct {
	Help    string // the help text of the command's key
	Warning string // when the user is asked to confirm it
	Done    string // starts the notice of success, and is followed by the name of the run or the jobs
}

// Live reports whether the run is still running. It is false for a nil Run.
func (r *Run) Live() bool { return r != nil && !r.Gone && r.Status.State == model.Running }

// Refusal says why a command cannot be honoured. It is empty if it can.
func (r *Run) Refusal(command Command) string {
	if r.Gone {
		return "the run has been deleted or moved"
	}
	if r.ReadOnly != "" {
		return "read-only: " + r.ReadOnly
	}
	return r.Refusals[command]
}

// A Command is a kind of request.
type Command string

const (
	CancelJobs  Command = "cancel jobs"
	CancelRun   Command = "cancel the run"
	RetryJobs   Command = "retry jobs"
	RetryFailed Command = "retry failed jobs"
	AddTrials   Command = "add trials"
	EditSweep   Command = "edit the sweep" // carried out through an Editor
)

// A Request tells a run to cancel or retry jobs, or to add trials.
type Request struct {
	Command Command
	Jobs    []*model.JobWithAttempts // to cancel or retry; for CancelRun and RetryFailed, every job that the command applies to now

	Configs []*model.Config // for AddTrials: to measure again, on a fresh server start
}

// A Log is a file on this machine with a job's output.
type Log struct{ Name, Path string }

// A File holds results.
type File struct {
	Name, Path string
	Rewritten  bool // it is written anew each time the run ends
}

// A Catalog lists runs.
type Catalog interface {
	// Location says where the runs are.
	Location() string
	// Scan lists the runs, newest first, and reads the new events of the live runs or, if all is set, of every run.
	// Calls never overlap. It may return early with some runs unread, so that a long list fills in. With an error,
	// it returns the runs that it could list.
	Scan(all bool) ([]RunSummary, error)
}

// A RunSummary is what a list says of a run.
type RunSummary struct {
	Name, Location string
	Sweep          string // the sweep's name; empty until the run has been read
	Created        time.Time
	Status         *report.Status // nil until the run has been read
	Err            error
	Simulated      bool

	BestConfig, BestFigure string // the best config's name and figure; see [report.BestConfigSummary]
}

// Unread reports whether a later Scan has yet to read the run.
func (r RunSummary) Unread() bool { return r.Status == nil && r.Err == nil }

// Live reports whether the run goes on.
func (r RunSummary) Live() bool { return r.Status != nil && r.Status.State == model.Running }
