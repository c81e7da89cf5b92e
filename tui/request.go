package tui

import (
	"context"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// A requestTask sends a run a request to cancel, retry or add trials. It runs in the background, and ends with a notice in the footer.
type requestTask struct {
	to      source.RunSource
	request source.Request
	wording source.Wording // optional; Done replaces the usual start of the notice, as with "GitHub is cancelling"
}

func (t *requestTask) cancels() bool {
	return t.request.Command == source.CancelJobs || t.request.Command == source.CancelRun
}

func (t *requestTask) activity() string {
	switch {
	case t.cancels():
		return "cancelling " + action.NameJobs(t.request.Jobs)
	case t.request.Command == source.AddTrials:
		return "adding trials"
	}
	return "retrying " + action.NameJobs(t.request.Jobs)
}

func (t *requestTask) run(ctx context.Context) (ui.Action, error) {
	jobs, err := t.to.Do(ctx, t.request)
	switch {
	case err != nil:
		return nil, err
	case t.wording.Done != "" && t.request.Command == source.CancelRun:
		return successNotice(t.wording.Done + " the run"), nil
	case t.wording.Done != "" && len(jobs) > 0:
		return successNotice(t.wording.Done + " " + action.NameJobs(jobs)), nil
	case t.cancels():
		return successNotice("stopped " + action.NameJobs(jobs) + "; r retries"), nil
	case t.request.Command == source.AddTrials && len(jobs) == 0:
		return ui.Notice{Text: ui.Caution("nothing was added: a job must end before it can start again")}, nil
	case t.request.Command == source.AddTrials:
		return successNotice("measuring " + display.Plural(len(jobs), "job") + " again"), nil
	case len(jobs) == 0:
		return successNotice("nothing to retry: no trial is missing"), nil
	}
	return successNotice("running the missing trials of " + action.NameJobs(jobs)), nil
}

// recordedIn reports whether this is a cancel whose jobs are all cancelling or have ended. The cancel then completes
// even if this process exits.
func (t *requestTask) recordedIn(run *source.Run) bool {
	if !t.cancels() || len(t.request.Jobs) == 0 {
		return false
	}
	for _, asked := range t.request.Jobs {
		job := run.State.Job(asked.ID)
		if job == nil || !job.State().Final() && job.State() != model.Cancelling {
			return false
		}
	}
	return true
}
