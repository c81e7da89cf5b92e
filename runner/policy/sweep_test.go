package policy

import (
	"fmt"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// A sweep simulates a whole run: it plays the supervisor and the jobs, one job at a time. The real code builds its state
// from events, and makes its decisions. Only the servers are simulated.
type sweep struct {
	t     testing.TB
	state *model.State
	// start starts a job's server. It returns nil if the server fails to start.
	start func(job int) server

	clock  time.Time
	starts []int // the job of each server start, in order
	trials int
}

// A server measures one trial. Trials with the same requestSet send the same requests.
type server func(load float64, requestSet int) model.Trial

// submission names the command (a run, retry or apply) that submitted the jobs. These tests need only one.
const submission = "first"

// alwaysActive lets ExtraStarts, which decides what servers to start once more, choose among the jobs of every submission.
func alwaysActive(string) bool { return true }

// newSweep makes a run of jobs named 0, 1, ... that all have the same points. A point is a fixed load, or a search for the
// heaviest load that meets the SLOs. The run ranks by TPOT, and confirms a narrow lead by starting the best servers again.
func newSweep(t testing.TB, jobs int, trials model.TrialCount, points ...model.LoadPoint) *sweep {
	plan := &model.Plan{Revision: 1, Submission: submission, Trials: trials, Rank: tpot, Margin: model.DefaultMargin, Confirm: true}
	for i := range jobs {
		plan.Jobs = append(plan.Jobs, model.Job{ID: fmt.Sprint(i), Name: fmt.Sprint(i), LoadPoints: points})
	}
	s := &sweep{t: t, state: &model.State{}, clock: time.Unix(1e9, 0)}
	s.state.Fold(model.Update{Plans: []*model.Plan{plan}})
	return s
}

// fold applies an event to the state, a second after the last.
func (s *sweep) fold(e *model.Event) {
	s.clock = s.clock.Add(time.Second)
	e.Time = s.clock
	s.state.Fold(model.Update{Events: []*model.Event{e}})
}

// run goes on until no job is left and no further start is wanted.
func (s *sweep) run() *sweep {
	for {
		s.runQueued()
		starts := ExtraStarts(s.state, alwaysActive)
		if len(starts) == 0 {
			return s
		}
		for _, start := range starts {
			s.fold(start.Event())
		}
		if len(s.starts) > 4*len(s.state.Jobs) { // more starts than any test needs
			s.t.Fatalf("the run does not end: %v", s.starts)
		}
	}
}

func (s *sweep) runQueued() {
	for i, job := range s.state.Jobs {
		if a := job.UnfinishedAttempt(); a != nil {
			s.end(job, s.attempt(i, job, a.Number))
		}
	}
}

// end records the ending of an attempt (one run of a job) as the job does (Finished), and then as the supervisor does once the
// job's processes are gone (ResourcesFreed).
func (s *sweep) end(job *model.JobWithAttempts, state model.JobState) {
	for _, kind := range []model.Kind{model.Finished, model.ResourcesFreed} {
		s.fold(&model.Event{Kind: kind, Job: job.ID, Attempt: len(job.Attempts), Outcome: &model.Outcome{State: state}})
	}
}

// attempt starts the server of the job at index, runs its trials, and returns how the attempt ended.
func (s *sweep) attempt(index int, job *model.JobWithAttempts, attempt int) model.JobState {
	s.clock = s.clock.Add(10 * time.Minute)
	measure := s.start(index)
	s.starts = append(s.starts, index)
	if measure == nil {
		return model.Failed
	}
	for range 500 { // more trials than any test needs
		input := For(s.state, job, attempt, nil)
		next, ok := Trial(input)
		if !ok {
			return model.Succeeded
		}
		key := model.ConfigKey(next.Point.Key, next.ProbedLoad, nil)
		number := job.NextTrialNumber(key)
		requestSet := next.RepeatOf // an earlier trial's set to send again, or 0 for the trial's own
		if requestSet == 0 {
			requestSet = number
		}
		load := next.ProbedLoad + float64(next.Point.Load.Concurrency) // one of the two is 0
		m := &model.Measurement{PointKey: next.Point.Key, ProbedLoad: next.ProbedLoad, Trial: measure(load, requestSet)}
		m.Trial.Number = number
		m.Trial.Attempt = attempt
		m.Trial.ServerStart = fmt.Sprint(attempt, ".1")         // the attempt's first and only start
		m.Trial.RequestsHash = fmt.Sprint(key, " ", requestSet) // a stand-in
		config := model.Config{Trials: []model.Trial{m.Trial}}
		for _, earlier := range job.Measured(key) {
			config.Trials = append(config.Trials, *earlier)
		}
		pooled, _ := stats.PoolSummaries(config.Valid())
		m.Pooled = &pooled
		s.fold(&model.Event{Kind: model.Measured, Job: job.ID, Attempt: attempt, Measurement: m})
		s.trials++
	}
	s.t.Fatalf("job %s does not end", job.ID)
	return model.Failed
}

func (s *sweep) ranking() *rank.Ranking { return rankBy(s.state.Plan, s.state.Results("").Configs) }

// withTPOTs gives each job's server a fixed TPOT on its first start, its second, and so on.
// The last value holds for later starts, and 0 makes the start fail.
func (s *sweep) withTPOTs(tpots ...[]float64) *sweep {
	started := make([]int, len(tpots))
	s.start = func(job int) server {
		v := tpots[job][min(started[job], len(tpots[job])-1)]
		started[job]++
		if v == 0 {
			return nil
		}
		return func(float64, int) model.Trial { return trialOf(tpot, v) }
	}
	return s
}
