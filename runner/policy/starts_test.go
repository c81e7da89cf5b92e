package policy

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// These tests are of ExtraStarts, which says what further server starts a run's results call for. A sweep here is a simulated run whose
// jobs are numbered from 0. s.start gives a job's server, a function from a load to a trial, and s.starts lists the jobs started so far.

// wantStarts checks which jobs' servers were started, in order.
func wantStarts(t *testing.T, s *sweep, want ...int) {
	t.Helper()
	if !slices.Equal(s.starts, want) {
		t.Errorf("the servers were started in the order %v, want %v", s.starts, want)
	}
}

func wantSaid(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q does not say %q", text, part)
		}
	}
}

// A confirming start runs the best job or its nearest rival again, where a lucky server start could explain the lead.
func TestConfirming(t *testing.T) {
	for name, c := range map[string]struct {
		tpots  [][]float64 // for each job, its TPOT on each start; 0 fails
		starts []int       // the jobs that are started, in order
		real   bool        // whether the lead counts as real in the end
		says   string
	}{
		"a wide lead needs none":        {[][]float64{{30}, {20}, {26}}, []int{0, 1, 2}, true, "the lead is real: 30% ahead of 2"},
		"a lead of 20% can be luck":     {[][]float64{{20, 24}, {24}}, []int{0, 1, 0, 1}, false, "within the noise"},
		"a narrow lead that holds":      {[][]float64{{30}, {20}, {22}}, []int{0, 1, 2, 1, 2}, true, "the lead is real: 10% ahead of 2"},
		"a lucky start":                 {[][]float64{{30}, {20, 22}, {22}}, []int{0, 1, 2, 1, 2}, false, "within the noise"},
		"no more than two":              {[][]float64{{20, 26}, {21, 26}, {22}, {22.1}}, []int{0, 1, 2, 3, 0, 1}, false, "within the noise"},
		"the leader's start fails":      {[][]float64{{20, 0}, {22.6}}, []int{0, 1, 0, 1}, false, "no second start of both has confirmed it"},
		"the rival's start fails":       {[][]float64{{20}, {22.6, 0}}, []int{0, 1, 0, 1}, false, "no second start of both has confirmed it"},
		"one job has nobody to beat":    {[][]float64{{20}}, []int{0}, false, "no rival"},
		"a job that failed is no rival": {[][]float64{{20}, {0}}, []int{0, 1}, false, "no rival"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSweep(t, len(c.tpots), fixedTrials(3), atConcurrency(8)).withTPOTs(c.tpots...).run()
			wantStarts(t, s, c.starts...)
			best := s.ranking().Groups[0].Best()
			wantSaid(t, best.Sentence(), c.says)
			if best.LeadIsReal != c.real {
				t.Errorf("the lead is real: %v", best.LeadIsReal)
			}
			for i, job := range s.state.Jobs {
				if failed := job.State() == model.Failed; failed != (c.tpots[i][0] == 0) {
					t.Errorf("job %d is %s", i, job.State())
				}
			}
		})
	}
}

func TestAConfirmingStartSendsTheSameRequestsToTheContendersAlone(t *testing.T) {
	s := newSweep(t, 2, fixedTrials(2), atConcurrency(1), atConcurrency(8))
	var sent []int // for each trial of a confirming start: its load, and which set of requests it sends
	s.start = func(job int) server {
		return func(load float64, requests int) model.Trial {
			if len(s.starts) > 2 {
				sent = append(sent, int(load), requests)
			}
			if load == 1 {
				return trialOf(tpot, 10+10*float64(job))
			}
			return trialOf(tpot, 20)
		}
	}
	// Job 0 clearly wins at concurrency 1, in a load group of its own. The jobs tie at 8, so only that load is measured again.
	s.state.Plan.Jobs[0].LoadPoints[0].LoadGroup = "light"
	s.run()
	if want := []int{8, 1, 8, 2, 8, 1, 8, 2}; !slices.Equal(sent, want) {
		t.Errorf("loads and requests %v, want %v", sent, want)
	}
}

func TestLoadsOfOneJobNeedNoConfirming(t *testing.T) {
	s := newSweep(t, 1, fixedTrials(3), atConcurrency(32), atConcurrency(64))
	s.state.Plan.Rank = model.OutputTPS
	s.start = func(int) server {
		return func(load float64, _ int) model.Trial { return trialOf(model.OutputTPS, 1000+3*load) }
	}
	wantStarts(t, s.run(), 0)
	if best := s.ranking().Groups[0].Best(); !best.LeadIsReal {
		t.Error(best.Sentence())
	}
}

func TestEachWorkloadGetsItsOwnTwoStarts(t *testing.T) {
	short, long := atConcurrency(1), atConcurrency(2)
	short.Workload = "short"
	long.Workload = "long"
	s := newSweep(t, 4, fixedTrials(2), short, long)
	s.start = func(job int) server {
		return func(load float64, _ int) model.Trial {
			if job/2 == int(load)-1 { // jobs 0 and 1 tie for the lead in the short workload, and 2 and 3 in the long
				return trialOf(tpot, 10)
			}
			return trialOf(tpot, 20)
		}
	}
	wantStarts(t, s.run(), 0, 1, 2, 3, 0, 1, 2, 3)
}

func TestOnlyARunThatHasJustEndedByItselfGetsConfirmingStarts(t *testing.T) {
	tied := func() *sweep {
		return newSweep(t, 3, fixedTrials(3), atConcurrency(8)).withTPOTs([]float64{20}, []float64{20}, []float64{20})
	}
	cancel := func(s *sweep, job *model.JobWithAttempts) {
		s.fold(&model.Event{Kind: model.CancelRequested, Job: job.ID, Attempt: 1})
		s.fold(&model.Event{Kind: model.ResourcesFreed, Job: job.ID, Attempt: 1, Outcome: &model.Outcome{State: model.Cancelled}})
	}

	off := tied()
	off.state.Plan.Confirm = false
	wantStarts(t, off.run(), 0, 1, 2)

	endedEarlier := tied()
	endedEarlier.runQueued()
	// The function says that no `run`, `retry` or `apply` was given since the run ended; alwaysActive says the opposite.
	if starts := ExtraStarts(endedEarlier.state, func(string) bool { return false }); len(starts) > 0 {
		t.Errorf("a run that had ended gets %v", starts)
	}

	stopped := tied()
	for i, job := range stopped.state.Jobs[:2] {
		stopped.end(job, stopped.attempt(i, job, 1))
	}
	if starts := ExtraStarts(stopped.state, alwaysActive); len(starts) > 0 {
		t.Errorf("a run with a job left gets %v", starts)
	}
	cancel(stopped, stopped.state.Jobs[2])
	wantStarts(t, stopped.run(), 0, 1)

	// The others ran on after this cancel, so it was not meant for the whole run.
	oneCancelled := tied()
	cancel(oneCancelled, oneCancelled.state.Jobs[0])
	wantStarts(t, oneCancelled.run(), 1, 2, 1, 2)
}

// A confirming start on other hardware or software, here "another GPU", runs no trial. The 2 is the attempt's number.
func TestACheckOnAChangedSetupMeasuresNothing(t *testing.T) {
	s := newSweep(t, 2, fixedTrials(3), atConcurrency(8)).withTPOTs([]float64{20}, []float64{20})
	s.runQueued()
	start := ExtraStarts(s.state, alwaysActive)[0]
	s.fold(start.Event())
	if _, due := Trial(For(s.state, start.Job, 2, nil)); !due {
		t.Error("nothing is due on the same setup")
	}
	if step, due := Trial(For(s.state, start.Job, 2, func(*model.LoadPoint) string { return "another GPU" })); due {
		t.Errorf("%+v would displace the trials that were to be confirmed", step)
	}
}

// searchSweep makes a run whose jobs each search for the highest load (their answer) with a TPOT of at most 50 ms.
func searchSweep(t *testing.T, jobs int, search model.Search) *sweep {
	s := newSweep(t, jobs, fixedTrials(3), model.LoadPoint{Key: "search", Search: &search, SLO: []model.Limit{limit(t, "tpot.mean <= 50ms")}})
	s.state.Plan.Rank = model.OutputTPS
	return s
}

// trialWithThroughput makes a trial with this TPOT, and the throughput that follows from it at this concurrency.
func trialWithThroughput(load, tpotMilliseconds float64) model.Trial {
	trial := trialOf(tpot, tpotMilliseconds)
	trial.Metrics.Set(model.OutputTPS, 1000*load/tpotMilliseconds)
	return trial
}

// TPOT is 38 ms plus the concurrency, so concurrency 12 is right at the limit, and noise decides whether a search ends at 8 or 12.
func TestIdenticalServersWithTheLimitOnAStepAreNotBehind(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	differingAnswers := 0 // from the best job's
	for range 100 {
		s := searchSweep(t, 4, model.Search{Axis: "concurrency", Low: 4, High: 32, Step: 4})
		s.start = func(int) server {
			luck := 1 + 0.005*random.NormFloat64()
			return func(load float64, _ int) model.Trial {
				return trialWithThroughput(load, (38+load)*luck*(1+0.002*random.NormFloat64()))
			}
		}
		rows := s.run().ranking().Groups[0].Ranked()
		for _, row := range rows[1:] {
			if row.Config.Concurrency != rows[0].Config.Concurrency {
				differingAnswers++
			}
			if row.Verdict == rank.Behind || rows[0].LeadIsReal {
				t.Fatalf("%s %s", rows[0].Sentence(), row.Sentence())
			}
		}
	}
	if differingAnswers < 50 {
		t.Errorf("only %d answers were a step apart, so this shows little", differingAnswers)
	}
}

// Job 1's TPOT is 8 ms higher, so its search ends at concurrency 8, and job 0's at 16.
func TestASearchThatEndsTwoStepsLowerIsBehind(t *testing.T) {
	s := searchSweep(t, 2, model.Search{Axis: "concurrency", Low: 4, High: 32, Step: 4})
	s.start = func(job int) server {
		return func(load float64, _ int) model.Trial { return trialWithThroughput(load, 32+8*float64(job)+load) }
	}
	rows := s.run().ranking().Groups[0].Ranked()
	if rows[1].Verdict != rank.Behind || !rows[0].LeadIsReal {
		t.Errorf("%s %s", rows[0].Sentence(), rows[1].Sentence())
	}
}

// degrading is a server that meets the limit up to concurrency 16, until it slows down after some trials.
func degrading(after int, slowdown float64) func(int) server {
	return func(int) server {
		trials := 0
		return func(load float64, _ int) model.Trial {
			trials++
			if trials > after {
				return trialWithThroughput(load, (16+2*load)*slowdown)
			}
			return trialWithThroughput(load, 16+2*load)
		}
	}
}

func TestAServerThatDegradesDuringASearchIsFoundAndChecked(t *testing.T) {
	search := model.Search{Axis: "concurrency", Low: 2, High: 32, Step: 2}
	steady := searchSweep(t, 1, search)
	steady.start = degrading(1000, 1) // it never slows down
	wantStarts(t, steady.run(), 0)
	for after := 1; after < steady.trials; after++ {
		for _, slowdown := range []float64{1.3, 2} {
			s := searchSweep(t, 1, search)
			s.state.Plan.Confirm = false
			s.start = degrading(after, slowdown)
			wantStarts(t, s.run(), 0, 0)
			ranking := s.ranking()
			wantSaid(t, ranking.Searches[0].Sentence(), "got slower as it served", "On a fresh start")
			if best := ranking.Groups[0].Best(); !best.Has(rank.FlagDrift) {
				t.Errorf("%v times slower after %d trials: flags %v", slowdown, after, best.FlagNames())
			}
		}
	}
}

func TestAnAnswerSurvivesAConfirmingStartThatBreaksDown(t *testing.T) {
	s := searchSweep(t, 2, model.Search{Axis: "concurrency", Low: 4, High: 32, Step: 4})
	s.start = func(int) server {
		return func(load float64, _ int) model.Trial {
			if len(s.starts) > 2 {
				return model.Trial{Invalid: "the server died under it"}
			}
			return trialWithThroughput(load, 32+load)
		}
	}
	wantStarts(t, s.run(), 0, 1, 0, 1)
	for _, search := range s.ranking().Searches {
		wantSaid(t, search.Sentence(), "The answer is concurrency 16.")
	}
}
