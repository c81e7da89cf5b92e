package supervisor

import (
	"sweeptui/model"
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
	return &model.Event{Kind: model.Released, Job: a.Job.ID, Attempt: a.Number, Outcome: outcome}
}
