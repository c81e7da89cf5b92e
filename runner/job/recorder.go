package job

import (
	"fmt"
	"os"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/redact"
	"sweeptui/results/store"
)

// planTimeout is how long a network file system may take to show this node the job's plan.
const planTimeout = 2 * time.Minute

// A recorder reads the run's state, and writes the attempt's journal and its own log.
type recorder struct {
	attempt store.Attempt
	journal *store.Journal // nil if the run had gone before it could be opened
	reader  *store.Reader
	state   *model.State
	job     *model.JobWithAttempts // this job in state
	masker  redact.Masker
	phase   model.Phase // what the attempt is doing, such as starting the server or warming up
}

func openRecorder(attempt store.Attempt) (*recorder, error) {
	state, reader, err := attempt.Run.Load()
	if err != nil {
		return nil, err
	}
	// The supervisor's record of this attempt may not have reached this node yet.
	reader.Follow(attempt)
	r := &recorder{attempt: attempt, reader: reader, state: state}
	if err := r.awaitJob(); err != nil {
		return nil, err
	}
	r.journal, err = attempt.Journal()
	return r, err
}

// awaitJob reads the run until a plan with this attempt's job is visible.
func (r *recorder) awaitJob() error {
	deadline := time.Now().Add(planTimeout)
	for {
		if err := r.refresh(); err != nil {
			return err
		}
		r.job = r.state.Job(r.attempt.Job)
		if r.job != nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("no plan of %s has the job %s", r.attempt.Run.Dir, r.attempt.Job)
		}
		time.Sleep(time.Second)
	}
}

// refresh brings the state up to date with the run directory.
func (r *recorder) refresh() error {
	update, err := r.reader.Read()
	r.state.Fold(update)
	return err
}

// checkNotCancelled reads the newest plan and requests, and returns an error if the attempt was cancelled or an edit removed its job.
func (r *recorder) checkNotCancelled() error {
	if err := checkRunExists(r.attempt.Run); err != nil {
		return err
	}
	if err := r.refresh(); err != nil {
		return err
	}
	if r.job.RemovedByEdit || r.thisAttempt().Cancel != nil {
		return &Failure{model.Outcome{State: model.Cancelled}}
	}
	return nil
}

// checkRunExists must be called before a write, which would otherwise recreate the directory of a deleted run.
func checkRunExists(run *store.Run) error {
	if run.Gone() {
		return Fail(causeRunGone, "")
	}
	return nil
}

// thisAttempt is the attempt as the run's state has it.
func (r *recorder) thisAttempt() *model.Attempt {
	if r.attempt.Number > len(r.job.Attempts) {
		return &model.Attempt{}
	}
	return r.job.Attempts[r.attempt.Number-1]
}

func (r *recorder) record(e model.Event) error {
	if r.journal == nil {
		return Fail(causeRunGone, "")
	}
	e.Job = r.attempt.Job
	e.Attempt = r.attempt.Number
	return r.journal.Append(&e)
}

// reportProgress records progress. It ignores errors: progress is only displayed, and a full disk shows when the next trial is saved.
func (r *recorder) reportProgress(p model.Progress) {
	_ = r.record(model.Event{Kind: model.Progressed, Progress: &p})
}

// enterPhase reports the start of a phase.
func (r *recorder) enterPhase(p model.Progress) {
	r.phase = p.Phase
	r.reportProgress(p)
}

// logf writes a line to the attempt's own log.
func (r *recorder) logf(format string, args ...any) {
	fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), r.sanitize(fmt.Sprintf(format, args...)))
}

// sanitize makes text from a server or a command fit to be saved: short, printable and without secrets.
func (r *recorder) sanitize(text string) string {
	return fmt.Sprintf("%.500s", display.Printable(r.masker.Mask(text)))
}
