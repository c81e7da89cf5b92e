package jobs

import (
	"cmp"
	"slices"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

const noJob = "no job is selected"

// confirmed carries a request that is ready to send: the user has agreed, or it needs no confirmation.
type confirmed struct{ request source.Request }

func ended(job *model.JobWithAttempts) bool      { return job.State().Final() }
func unfinished(job *model.JobWithAttempts) bool { return !ended(job) }

func failedOrSkipped(job *model.JobWithAttempts) bool {
	return job.State() == model.Failed || job.State() == model.Skipped
}

func failedOrCancelled(job *model.JobWithAttempts) bool {
	return job.State() == model.Failed || job.State() == model.Cancelled
}

func filterJobs(jobs []*model.JobWithAttempts, wanted func(*model.JobWithAttempts) bool) []*model.JobWithAttempts {
	return slices.DeleteFunc(slices.Clone(jobs), func(job *model.JobWithAttempts) bool { return !wanted(job) })
}

// targets are the jobs that the user has marked, or else the one under the cursor.
func (s *Screen) targets() []*model.JobWithAttempts {
	if len(s.marked) > 0 {
		return filterJobs(s.snapshot.Run.State.Jobs, func(job *model.JobWithAttempts) bool { return s.marked[job.ID] })
	}
	if job := s.selected().job; job != nil {
		return []*model.JobWithAttempts{job}
	}
	return nil
}

// cancelAndRetryKeys returns the keys that cancel and retry jobs. The run's source may reword a key's help, or refuse its command.
// Off and OffIf disable a key with a reason, and a hint lists it in the footer.
func (s *Screen) cancelAndRetryKeys() []ui.Key {
	run := s.snapshot.Run
	commandKey := func(keys, description string, command source.Command) ui.Key {
		return ui.NewKey(keys, cmp.Or(run.Wording[command].Help, description), command).Off(run.Refusal(command))
	}
	targets := s.targets()
	counts := run.Status.All // of all the run's jobs
	// On some sources, such as GitHub Actions, retrying the failed jobs takes the cancelled ones too.
	retriesCancelled := run.RetriesCancelled && run.Status.Jobs[model.Cancelled] > 0
	// Tuning may still choose more jobs to run, and a live GitHub Actions run may still add jobs.
	liveActionsRun := run.State.Plan.IsActionsRun() && run.Live()
	moreToCome := run.State.TuningMayChooseMore() || liveActionsRun
	cancelRun := commandKey("C", "cancel the whole run; it asks first", source.CancelRun).
		OffIf(counts.Ended == counts.Jobs && !moreToCome, "every job has ended")
	if run.Refusal(source.CancelJobs) != "" { // single jobs cannot be cancelled, so advertise this key instead
		cancelRun = cancelRun.WithHintIfOn("cancel the run")
	}
	return []ui.Key{
		commandKey("c", "cancel the job, or the marked ones; it asks first", source.CancelJobs).WithHint("cancel").
			OffIf(len(targets) == 0, noJob).
			OffIf(!slices.ContainsFunc(targets, unfinished), "nothing to cancel: "+action.NameJobs(targets)+" ended already"),
		commandKey("r", "run the missing trials of the job, or of the marked ones", source.RetryJobs).WithHint("retry").
			OffIf(len(targets) == 0, noJob).
			OffIf(!slices.ContainsFunc(targets, ended), "only a job that has ended can be retried"),
		commandKey("R", "retry all that failed, and those skipped for it", source.RetryFailed).
			OffIf(counts.Failed == 0 && !retriesCancelled, "no job has failed").WithHintIfOn("retry failed"),
		cancelRun,
	}
}

// cancelOrRetry builds the request for a cancel or retry command. A cancel needs the user's confirmation first.
func (s *Screen) cancelOrRetry(command source.Command) []ui.Action {
	state := s.snapshot.Run.State
	request := source.Request{Command: command}
	switch command {
	case source.CancelJobs:
		request.Jobs = filterJobs(s.targets(), unfinished)
		return ui.Actions(s.confirmCancel(request))
	case source.CancelRun:
		request.Jobs = filterJobs(state.Jobs, unfinished)
		return ui.Actions(s.confirmCancel(request))
	case source.RetryJobs:
		request.Jobs = filterJobs(s.targets(), ended)
	case source.RetryFailed:
		request.Jobs = filterJobs(state.JobsInLatestPlan(), failedOrSkipped)
		if s.snapshot.Run.RetriesCancelled {
			request.Jobs = filterJobs(state.JobsInLatestPlan(), failedOrCancelled)
		}
	}
	return s.handle(confirmed{request})
}

func (s *Screen) confirmCancel(request source.Request) ui.Action {
	text := cmp.Or(s.snapshot.Run.Wording[request.Command].Warning, "Finished trials are kept and still rank. A trial under way is discarded.")
	if len(request.Jobs) > 1 {
		text = action.ListNames(report.JobNames(request.Jobs), s.snapshot.JobNames.Short) + "\n\n" + text
	}
	what := action.NameJobs(request.Jobs)
	if len(request.Jobs) == 0 {
		what = "the run"
	}
	return ui.Confirm("Cancel "+what+"?", text, "yes, cancel", confirmed{request})
}
