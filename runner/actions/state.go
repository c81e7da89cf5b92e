package actions

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/github"
)

// newState converts GitHub's answers, which m.record holds, to a plan and events, and builds a State from them as for a local
// run.
func (m *Mirror) newState() *model.State {
	run := m.record.Run.Value
	plan := &model.Plan{Name: m.name(), Revision: 1, Commit: display.Printable(run.Commit), Executor: model.ExecutorActions, Margin: model.DefaultMargin}
	var events []*model.Event
	for _, j := range m.jobs {
		plan.Jobs = append(plan.Jobs, model.Job{ID: j.id, Key: j.id, Name: j.name, Title: j.title, Group: j.group, Runner: runnerKind(j.lastAttempt())})
		for i := range j.attempts {
			for _, e := range m.attemptEvents(&j.attempts[i], i < len(j.attempts)-1) {
				e.Job = j.id
				e.Attempt = i + 1
				events = append(events, e)
			}
		}
	}
	if m.pollErr != nil { // a Health event says why polling fails
		events = append(events, &model.Event{Kind: model.Health, Time: m.record.AsOf, Why: m.pollErr.Error()})
	}
	if m.record.Finished {
		events = append(events, m.endEvent())
	}
	state := &model.State{}
	state.Fold(model.Update{Plans: []*model.Plan{plan}, Events: events})
	return state
}

// runnerKind is the kind of GitHub runner that a job asked for: its runs-on labels.
func runnerKind(j *github.Job) string {
	labels := slices.DeleteFunc(slices.Clone(j.Labels), func(label string) bool { return label == "self-hosted" })
	return display.Printable(strings.Join(labels, ","))
}

// endEvent states how the run ended, which its jobs do not tell: a workflow may skip some, or let them fail.
func (m *Mirror) endEvent() *model.Event {
	run := m.record.Run.Value
	e := &model.Event{Kind: model.RunEnded, Time: run.Updated, Revision: 1, Outcome: &model.Outcome{State: stateOf(run.Conclusion)}}
	if e.Outcome.State == model.Skipped {
		e.Outcome.State = model.Cancelled
	}
	if e.Outcome.State == model.Failed && !slices.ContainsFunc(m.jobs, func(j *job) bool { return hasFailed(j.lastAttempt()) }) {
		e.Why = "No job failed, but GitHub ended the run with: " + inWords(run.Conclusion)
	}
	return e
}

// inWords writes one of GitHub's conclusions, such as timed_out, for people.
func inWords(value string) string {
	return display.Printable(strings.ReplaceAll(cmp.Or(value, "no conclusion"), "_", " "))
}

// attemptEvents describes one attempt at a job. If it has been re-run, it is over whatever GitHub says.
func (m *Mirror) attemptEvents(j *github.Job, rerun bool) []*model.Event {
	queued := cmp.Or(j.Created, j.Started, m.record.Run.Value.Created)
	started := cmp.Or(j.Started, queued)
	events := []*model.Event{
		{Kind: model.Submitting, Time: queued},
		{Kind: model.Submitted, Time: queued, ID: strconv.FormatInt(j.ID, 10)},
	}
	if hasStarted(j) {
		events = append(events,
			&model.Event{Kind: model.Started, Time: started, Node: &model.Node{Host: display.Printable(j.Runner)}},
			&model.Event{Kind: model.Ready, Time: started, Fingerprint: &model.Fingerprint{}})
	}
	if j.Status == github.Completed || rerun || m.record.Finished {
		outcome := m.outcome(j)
		ended := cmp.Or(j.Ended, started)
		return append(events,
			&model.Event{Kind: model.Finished, Time: ended, Outcome: &outcome},
			&model.Event{Kind: model.ResourcesFreed, Time: ended, Outcome: &outcome})
	}
	// Our cancel applies only to the jobs queued before it. A later job, such as one that collects results, still runs.
	if cancel := m.record.Cancel; !cancel.Time.IsZero() && cancel.Attempt == m.record.Run.Value.Attempt && !queued.After(cancel.Time) {
		events = append(events, &model.Event{Kind: model.CancelRequested, Time: cancel.Time})
	}
	if hasStarted(j) {
		return append(events, &model.Event{Kind: model.Progressed, Time: started, Progress: &model.Progress{Phase: model.PhaseSteps, ActionsStep: currentStep(j)}})
	}
	return append(events, &model.Event{Kind: model.Waiting, Time: queued, QueueStatus: &model.QueueStatus{Reason: waitReason(j)}})
}

func waitReason(j *github.Job) string {
	switch j.Status {
	case "waiting":
		return "for approval"
	case "pending":
		return "for its concurrency group"
	}
	if kind := runnerKind(j); kind != "" {
		return "for a runner: " + kind
	}
	return "for a runner"
}

func (m *Mirror) outcome(j *github.Job) model.Outcome {
	if j.Status != github.Completed {
		return model.Outcome{State: model.Cancelled, Cause: "the run ended without it"}
	}
	if !hasFailed(j) {
		return model.Outcome{State: stateOf(j.Conclusion)}
	}
	if found, ok := m.record.Causes[j.ID]; ok { // the cause that was found in the job's log
		return found
	}
	return causeWithoutLog(j)
}
