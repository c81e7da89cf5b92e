package supervisor

import (
	"slices"

	"sweeptui/model"
	"sweeptui/runner/executor"
	"sweeptui/runner/policy"
)

// The events that a supervisor records about an attempt.

func submitting(a policy.ActiveAttempt, try int) *model.Event {
	return &model.Event{Kind: model.Submitting, Job: a.Job.ID, Attempt: a.Number, Try: try}
}

func submitted(a policy.ActiveAttempt, try int, id string) *model.Event {
	return &model.Event{Kind: model.Submitted, Job: a.Job.ID, Attempt: a.Number, Try: try, ID: id}
}

func deferred(a policy.ActiveAttempt, try int) *model.Event {
	return &model.Event{Kind: model.Deferred, Job: a.Job.ID, Attempt: a.Number, Try: try}
}

func waiting(a policy.ActiveAttempt, wait model.Wait) *model.Event {
	return &model.Event{Kind: model.Waiting, Job: a.Job.ID, Attempt: a.Number, Wait: &wait}
}

func released(a policy.ActiveAttempt, outcome *model.Outcome) *model.Event {
	return &model.Event{Kind: model.Released, Job: a.Job.ID, Attempt: a.Number, Outcome: outcome, External: isExternal(outcome)}
}

// externalCauses are failures that have nothing to do with a job's settings.
var externalCauses = []string{causeLost, executor.CauseKilled, executor.CauseSignal, executor.CauseDiskFull, executor.CausePortTaken}

func isExternal(outcome *model.Outcome) bool { return slices.Contains(externalCauses, outcome.Cause) }

// withChoice returns e, preceded by the event that records tuning's choice of the attempt's row if that is not recorded yet.
func withChoice(a policy.ActiveAttempt, e *model.Event) []*model.Event {
	if a.Choice == nil {
		return []*model.Event{e}
	}
	return []*model.Event{a.Choice, e}
}
