package policy

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"sweeptui/model"
)

// tunedSweep makes a simulated run in which tuning chooses the rows to start. The matrix has a row for each x and y below size.
// TPOT is lowest at x = 7 and y = 2. In a matrix of size under 100, the server fails to start from x = 9 on.
// The sweep that it returns plays the supervisor and the jobs: fold records an event, and starts lists the job of each server start.
func tunedSweep(t testing.TB, size int, tune model.Tune, points ...model.LoadPoint) *sweep {
	plan := &model.Plan{
		Revision: 1, Submission: submission, Trials: fixedTrials(1), Rank: tpot, Margin: model.DefaultMargin, Tune: &tune, Executor: model.ExecutorLocal,
	}
	for i := range size * size {
		params := model.Params{{Name: "x", Value: model.ValueOf(i / size)}, {Name: "y", Value: model.ValueOf(i % size)}}
		plan.Jobs = append(plan.Jobs, model.Job{ID: fmt.Sprint(i), Name: fmt.Sprintf("x%d_y%d", i/size, i%size), Params: params, LoadPoints: points})
	}
	s := &sweep{t: t, state: &model.State{}, clock: time.Unix(1e9, 0)}
	s.state.Fold(model.Update{Plans: []*model.Plan{plan}})
	s.start = func(job int) server {
		x, y := float64(job/size), float64(job%size)
		if x >= 9 && size < 100 {
			return nil
		}
		return func(load float64, _ int) model.Trial {
			latency := load * (10 + (x-7)*(x-7) + (y-2)*(y-2))
			trial := trialOf(tpot, latency)
			trial.Metrics.Set(model.OutputTPS, load*1000/(5+latency/load))
			return trial
		}
	}
	return s
}

func (s *sweep) tuner() *Tuner { return NewTuner(s.state, NewMatrix(s.state)) }

// offers lists the rows that tuning would start now: the most promising, and then smaller ones for backfill.
func (s *sweep) offers() []ActiveAttempt { return slices.Collect(s.tuner().Offers()) }

// tune runs one row at a time until tuning stops, and says why it has. An offer's Choice is the event that chooses its row.
func (s *sweep) tune() model.TuningStop {
	for {
		tuner := s.tuner()
		if stop := tuner.Status().Stop; stop != "" {
			return stop
		}
		s.fold(tuner.offers[0].Choice)
		s.runQueued()
	}
}

func (s *sweep) wantBest(t *testing.T, job string) {
	t.Helper()
	for _, g := range s.ranking().Groups {
		if best := g.Best(); best == nil || best.Config.Job != job {
			t.Errorf("after %d starts the first of %q is %s, want %s", len(s.starts), g.Name(), g.Rows[0].Config.Name, job)
		}
	}
}

func TestTuningSettlesOnTheLowestLatencyOfEachWorkload(t *testing.T) {
	short, long := atConcurrency(1), atConcurrency(2)
	short.Workload = "short"
	long.Workload = "long"
	s := tunedSweep(t, 12, model.Tune{}, short, long)
	// Tuning must need under a third of the 144 rows.
	if stop := s.tune(); stop != model.StopSettled || len(s.starts) > 45 {
		t.Errorf("it is %s after %d starts", stop, len(s.starts))
	}
	s.wantBest(t, "x7_y2")
}

func TestTuningFindsTheBestRowWhenEachRowSearchesItsLoad(t *testing.T) {
	search := model.Search{Axis: "concurrency", Low: 1, High: 64, Step: 1}
	s := tunedSweep(t, 12, model.Tune{Budget: 20}, model.LoadPoint{Key: "search", Search: &search, SLO: []model.Limit{limit(t, "tpot.mean <= 300ms")}})
	s.state.Plan.Rank = model.OutputTPS
	if stop := s.tune(); stop != model.StopBudget || len(s.starts) != 20 {
		t.Errorf("it is %s after %d starts", stop, len(s.starts))
	}
	s.wantBest(t, "x7_y2")
}

func TestTuningForTheFrontier(t *testing.T) {
	s := tunedSweep(t, 12, model.Tune{Budget: 20, Goal: model.GoalFrontier}, atConcurrency(1), atConcurrency(4))
	s.state.Plan.Rank = model.OutputTPS
	s.tune()
	s.wantBest(t, "x7_y2")
	last := s.state.Jobs[s.starts[len(s.starts)-1]]
	if reason := last.LastAttempt().RetryCause().Reason; reason != model.ChosenToExtendFrontier {
		t.Errorf("the last row was chosen to %s", reason)
	}
}

func TestOnlyARowsOwnFailureIsAResult(t *testing.T) {
	for name, c := range map[string]struct {
		ending  model.Event
		results int // 1 if tuning learns from the row, 0 if it ignores the row
	}{
		"out of memory": {model.Event{Outcome: &model.Outcome{State: model.Failed, Cause: "out of GPU memory"}}, 1},
		"preempted":     {model.Event{Outcome: &model.Outcome{State: model.Failed, Transient: true}}, 0},
		"lost":          {model.Event{Outcome: &model.Outcome{State: model.Failed}, ExternalCause: true}, 0},
		"cancelled":     {model.Event{Outcome: &model.Outcome{State: model.Cancelled}}, 0},
	} {
		s := tunedSweep(t, 4, model.Tune{}, atConcurrency(1))
		first := s.offers()[0]
		s.fold(first.Choice)
		c.ending.Kind = model.ResourcesFreed
		c.ending.Job = first.Job.ID
		c.ending.Attempt = 1
		s.fold(&c.ending)
		if known := s.tuner().known; len(known.Results) != c.results || len(known.Ignored) != 1-c.results {
			t.Errorf("%s: %+v", name, known)
		}
	}
}

func TestTuningGivesUpIfNoRowRuns(t *testing.T) {
	s := tunedSweep(t, 30, model.Tune{}, atConcurrency(1))
	s.start = func(int) server { return nil }
	if stop := s.tune(); stop != model.StopFailures || len(s.starts) != giveUpAfter {
		t.Errorf("it is %s after %d starts", stop, len(s.starts))
	}
}

// The most promising row always needs four GPUs and never fits, so rows of one GPU are started as backfill.
// Together they may take only as many GPUs as that row needs.
func TestBackfillTakesNoMoreGPUsThanTheWaitingRowNeeds(t *testing.T) {
	s := tunedSweep(t, 12, model.Tune{}, atConcurrency(1))
	for _, job := range s.state.Jobs {
		job.Resources.GPUs = 1
	}
	filled := 0
	for ; filled < 10; filled++ {
		tuner := s.tuner()
		tuner.offers[0].Job.Resources.GPUs = 4
		offers := slices.Collect(tuner.Offers())
		if len(offers) == 1 {
			break
		}
		offers[0].Job.Resources.GPUs = 1
		s.fold(offers[1].Choice)
	}
	if filled != 4 {
		t.Errorf("%d rows of one GPU passed one of four", filled)
	}
}

// Tuning lets maxScheduled rows run at once unless the sweep sets max-parallel, and lets maxWaiting rows wait in the queue.
func TestASchedulersQueueHoldsOnlyAFewRows(t *testing.T) {
	s := tunedSweep(t, 12, model.Tune{}, atConcurrency(1))
	s.state.Plan.Executor = model.ExecutorSlurm
	// submit submits rows for as long as tuning may choose. start says whether the scheduler starts them.
	submit := func(start bool) (count int) {
		for ; MayChoose(s.state); count++ {
			a := s.offers()[0]
			s.fold(a.Choice)
			s.fold(&model.Event{Kind: model.Submitted, Job: a.Job.ID, Attempt: 1})
			if start {
				s.fold(&model.Event{Kind: model.Started, Job: a.Job.ID, Attempt: 1, Node: &model.Node{}})
			}
		}
		return count
	}
	if count := submit(true); count != maxScheduled {
		t.Errorf("%d rows run on an idle cluster", count)
	}
	s.state.Plan.MaxParallel = 100
	if count := submit(false); count != maxWaiting {
		t.Errorf("%d rows wait on a full cluster", count)
	}
}

// BenchmarkChoice covers all that a supervisor does between a result and the next row. The matrix has about 100,000 rows,
// and 200 of them, spread evenly, have results.
func BenchmarkChoice(b *testing.B) {
	s := tunedSweep(b, 317, model.Tune{}, atConcurrency(1), atConcurrency(2), atConcurrency(4))
	for i := range 200 {
		s.fold(s.state.Jobs[i*499].RetryEvent(submission, model.ChosenToExplore))
	}
	s.runQueued()
	matrix := NewMatrix(s.state)
	for b.Loop() {
		if NewTuner(s.state, matrix).Status().Next == "" {
			b.Fatal("no row was chosen")
		}
	}
}
