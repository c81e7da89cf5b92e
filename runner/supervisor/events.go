package supervisor

import (
	"slices"

	"sweeptui/model"
	"sweeptui/runner/executor"
	"sweeptui/runner/policy"
)

// The events that a supervisor records about an attempt.

// submitting is recorded just before the executor is called. try numbers the calls that are made for one attempt.
func submitting(a policy.ActiveAttempt, try int) *model.Event {
	return &model.Event{Kind: model.Submitting, Job: a.Job.ID, Attempt: a.Number, SubmitTry: try}
}

// submitted says that the executor has accepted the attempt, under an id of its own.
func submitted(a policy.ActiveAttempt, try int, id string) *model.Event {
	return &model.Event{Kind: model.Submitted, Job: a.Job.ID, Attempt: a.Number, SubmitTry: try, ID: id}
}

// deferred says that a try submitted nothing, so the attempt is back in the supervisor's queue.
func deferred(a policy.ActiveAttempt, try int) *model.Event {
	return &model.Event{Kind: model.Deferred, Job: a.Job.ID, Attempt: a.Number, SubmitTry: try}
}

// waiting says why the attempt has not started yet.
func waiting(a policy.ActiveAttempt, wait model.QueueStatus) *model.Event {
	return &model.Event{Kind: model.Waiting, Job: a.Job.ID, Attempt: a.Number, QueueStatus: &wait}
}

// resourcesFreed is an attempt's last event: its processes and its allocation are gone.
func resourcesFreed(a policy.ActiveAttempt, outcome *model.Outcome) *model.Event {
	return &model.Event{Kind: model.ResourcesFreed, Job: a.Job.ID, Attempt: a.Number, Outcome: outcome, ExternalCause: isExternal(outcome)}
}

// externalCauses are failures that have nothing to do with a job's settings.
var externalCauses = []string{causeLost, executor.CauseKilled, executor.CauseSignal, executor.CauseDiskFull, executor.CausePortTaken}

func isExternal(outcome *model.Outcome) bool { return slices.Contains(externalCauses, outcome.Cause) }

// withChoice returns e. If the attempt is of a row that tuning has only just chosen, the event that records the choice comes
// first.
func withChoice(a policy.ActiveAttempt, e *model.Event) []*model.Event {
	if a.Choice == nil {
		return []*model.Event{e}
	}
	return []*model.Event{a.Choice, e}
}
