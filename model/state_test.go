package model_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sweeptui/model"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// planOf makes a revision of a plan. Each job has the point "p", which all revisions share, and one point of this revision only.
func planOf(revision int, jobs ...string) *model.Plan {
	plan := &model.Plan{Revision: revision, Trials: model.TrialCount{Min: revision, Max: revision}}
	for _, id := range jobs {
		plan.Jobs = append(plan.Jobs, model.Job{ID: id, Name: id, LoadPoints: []model.LoadPoint{{Key: "p"}, {Key: fmt.Sprint("q", revision), Name: "q"}}})
	}
	return plan
}

// trialEvent makes the event of a finished trial at the point "p". e2e is the config's pooled mean latency so far.
func trialEvent(job string, number int, fingerprint string, e2e float64) *model.Event {
	m := &model.Measurement{PointKey: "p", Trial: model.Trial{Number: number, Fingerprint: fingerprint, Seconds: 10}}
	m.Pooled = &model.Metrics{}
	m.Pooled.Set(model.E2E.At(model.Mean), e2e)
	return &model.Event{Kind: model.Measured, Job: job, Attempt: 1, Measurement: m, Time: epoch}
}

// anyEvent draws an event of nearly any kind. Its values come from tiny ranges, so that events often collide.
var anyEvent = rapid.Custom(func(t *rapid.T) *model.Event {
	small := func(label string) int { return rapid.IntRange(1, 3).Draw(t, label) }
	job := rapid.SampledFrom([]string{"a", "b", "c", "unplanned"}).Draw(t, "job")
	e := trialEvent(job, small("number"), fmt.Sprint(small("fingerprint")), float64(small("e2e")))
	e.Kind = rapid.SampledFrom([]model.Kind{
		model.CancelRequested, model.RetryRequested, model.TrialsRequested, model.Submitting, model.Submitted, model.Deferred, model.Waiting, model.ResourcesFreed,
		model.Health, model.RunEnded, model.Started, model.Ready, model.Progressed, model.Measured, model.Measured, model.Scored, model.Finished,
		"new", // a kind that this version does not know
	}).Draw(t, "kind")
	e.Attempt = small("attempt")
	e.SubmitTry = small("try")
	e.Trials = small("trials")
	e.Revision = small("revision")
	e.Time = epoch.Add(time.Duration(small("time")) * time.Second)
	e.ID = fmt.Sprint(small("id"))
	e.Why = fmt.Sprint(small("why"))
	// Some events lack the fields that their kind needs, as a damaged journal line may.
	if rapid.IntRange(0, 9).Draw(t, "whole") > 0 {
		e.Outcome = &model.Outcome{State: rapid.SampledFrom([]model.JobState{model.Succeeded, model.Failed, model.Cancelled}).Draw(t, "state"), Cause: e.Why}
		e.QueueStatus = &model.QueueStatus{Reason: e.Why}
		e.Node = &model.Node{}
		e.Fingerprint = &model.Fingerprint{}
		e.Progress = &model.Progress{TrialNumber: e.SubmitTry}
	}
	return e
})

// describe prints all that a viewer can learn from a state.
func describe(s *model.State) string {
	why, since := s.Stale()
	text := fmt.Sprint(s.RunState(), why, since, s.Progress(epoch), len(s.Failures()), s.EndedAt())
	for _, job := range s.Jobs {
		attempts, _ := json.Marshal(job.Attempts)
		text += fmt.Sprintln(job.ID, job.RemovedByEdit, job.State(), job.Seconds(epoch), job.TrialsWanted("p"), job.Interrupted("p"), string(attempts))
	}
	configs, _ := json.Marshal(s.Results("r").Configs)
	return text + string(configs)
}

func TestAnyOrderOfUpdatesGivesTheSameState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := model.Update{Plans: []*model.Plan{planOf(1, "a", "b"), planOf(2, "c", "a")}, Events: rapid.SliceOfN(anyEvent, 0, 60).Draw(t, "events")}
		var pieces []model.Update
		for _, plan := range whole.Plans {
			pieces = append(pieces, model.Update{Plans: []*model.Plan{plan}})
		}
		for _, e := range whole.Events {
			pieces = append(pieces, model.Update{Events: []*model.Event{e}})
		}
		var once, shuffled model.State
		once.Fold(whole)
		// Half of the pieces are folded in twice.
		for _, piece := range rapid.Permutation(append(pieces, pieces[:len(pieces)/2]...)).Draw(t, "order") {
			shuffled.Fold(piece)
		}
		if want, got := describe(&once), describe(&shuffled); got != want {
			t.Fatalf("in order:\n%s\nshuffled, with repeats:\n%s", want, got)
		}
	})
}

// Each trial's event carries the config's pooled figures so far, so a later trial supersedes the figures of an earlier one.
func TestDroppingSupersededPooledFiguresChangesNoConfig(t *testing.T) {
	anyTrial := rapid.Custom(func(t *rapid.T) *model.Event {
		small := func(label string, most int) int { return rapid.IntRange(1, most).Draw(t, label) }
		e := trialEvent("a", small("number", 12), fmt.Sprint(small("fingerprint", 2)), float64(small("e2e", 100)))
		e.Measurement.Trial.StoppedEarly = small("cut", 4) == 1
		e.Time = epoch.Add(time.Duration(small("time", 1<<30)))
		return e
	})
	configs := func(events []*model.Event) string {
		var s model.State
		s.Fold(model.Update{Plans: []*model.Plan{planOf(1, "a")}, Events: events})
		return string(model.ValueOf(s.Results("r").Configs))
	}
	dropped := false
	rapid.Check(t, func(t *rapid.T) {
		events := rapid.SliceOfN(anyTrial, 1, 8).Draw(t, "trials")
		smaller := model.WithoutSupersededPooledFigures(events)
		dropped = dropped || smaller[0].Measurement.Pooled == nil
		if got, want := configs(smaller), configs(events); got != want || want == "" {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
	if !dropped {
		t.Error("no pool was ever dropped")
	}
}

func TestOnlyTheNewestFingerprintCounts(t *testing.T) {
	var s model.State
	s.Fold(model.Update{Plans: []*model.Plan{planOf(1, "a")}, Events: []*model.Event{
		trialEvent("a", 1, "old", 100), trialEvent("a", 2, "old", 110), trialEvent("a", 3, "new", 50),
	}})
	c := s.Results("r").Configs[0]
	if pooled, _ := c.Pooled.Get(model.E2E.At(model.Mean)); len(c.Trials) != 1 || len(c.Superseded) != 2 || pooled != 50 {
		t.Errorf("%d trials count and %d are superseded, with a pooled %v; want 1, 2 and 50", len(c.Trials), len(c.Superseded), pooled)
	}
}

func TestASearchThatEndedBeforeItsFirstProbeIsListed(t *testing.T) {
	plan := planOf(1, "crashed", "loading")
	for i := range plan.Jobs {
		plan.Jobs[i].LoadPoints = []model.LoadPoint{{Key: "p", Search: &model.Search{Axis: "concurrency", Low: 4, High: 64, Step: 4}}}
	}
	var s model.State
	s.Fold(model.Update{Plans: []*model.Plan{plan}, Events: []*model.Event{
		{Kind: model.Finished, Job: "crashed", Attempt: 1, Outcome: &model.Outcome{State: model.Failed}, Time: epoch},
		{Kind: model.ResourcesFreed, Job: "crashed", Attempt: 1, Time: epoch},
	}})
	if configs := s.Results("r").Configs; len(configs) != 1 || configs[0].Name != "crashed" || configs[0].Search == nil {
		t.Errorf("configs: %+v", configs)
	}
}

// A job records Finished when it ends. ResourcesFreed follows once its processes and its allocation are gone.
func TestAJobIsCancellingUntilItsAllocationIsGone(t *testing.T) {
	var s model.State
	s.Fold(model.Update{Plans: []*model.Plan{planOf(1, "a")}})
	for _, step := range []struct {
		event model.Event
		want  model.JobState
	}{
		{model.Event{Kind: model.Submitted}, model.Queued},
		{model.Event{Kind: model.Started, Node: &model.Node{}}, model.Starting},
		{model.Event{Kind: model.Ready, Fingerprint: &model.Fingerprint{}}, model.Running},
		{model.Event{Kind: model.CancelRequested}, model.Cancelling},
		{model.Event{Kind: model.Finished, Outcome: &model.Outcome{State: model.Failed, Interrupted: true}}, model.Cancelling},
		{model.Event{Kind: model.ResourcesFreed, Outcome: &model.Outcome{State: model.Cancelled}}, model.Cancelled},
		{model.Event{Kind: model.RetryRequested, Attempt: 2}, model.Queued},
	} {
		step.event.Job = "a"
		step.event.Attempt = max(step.event.Attempt, 1)
		s.Fold(model.Update{Events: []*model.Event{&step.event}})
		if got := s.Job("a").State(); got != step.want {
			t.Errorf("after %s the job is %s, want %s", step.event.Kind, got, step.want)
		}
	}
}
