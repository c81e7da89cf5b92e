package policy

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/results/stats"
)

var long = flag.Bool("long", false, "run the simulations at the size whose figures are in docs/metrics.md")

func simulationSize(short, full int) int {
	if *long {
		return full
	}
	return short
}

var tpot, ttft, e2e = model.TPOT.At(model.Mean), model.TTFT.At(model.Mean), model.E2E.At(model.Mean)

// A job stands in for a job process: it asks for trials, and measures them with a function.
type job struct {
	name                string
	plan                *model.Plan
	points              []model.LoadPoint
	configs             []model.Config
	attempt             int
	userRequestedTrials int // 0 if none
	otherJobsConfigs    func() []model.Config
	measure             func(load float64) model.Trial
	loads               []float64 // of the trials run, in order
	lastRepeatOf        int       // the number of the earlier trial whose requests the newest trial sent again, or 0
}

func newJob(trials model.TrialCount, measure func(float64) model.Trial, points ...model.LoadPoint) *job {
	plan := &model.Plan{Trials: trials, Rank: tpot, Margin: model.DefaultMargin}
	return &job{name: "job", plan: plan, points: points, attempt: 1, measure: measure}
}

func fixedTrials(n int) model.TrialCount { return model.TrialCount{Min: n, Max: n} }

// atConcurrency makes a closed-loop point.
func atConcurrency(concurrency int, limits ...model.Limit) model.LoadPoint {
	return model.LoadPoint{Key: fmt.Sprint("c", concurrency), Load: model.Load{Concurrency: concurrency}, SLO: limits}
}

func limit(t testing.TB, text string) model.Limit {
	t.Helper()
	l, err := model.ParseLimit(text)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// trialOf makes a valid trial that has one figure.
func trialOf(m model.Metric, v float64) model.Trial {
	t := model.Trial{Completed: model.Known(100), Failed: model.Known(0), Seconds: 10}
	t.Metrics.Set(m, v)
	return t
}

// step runs one trial, if one is due.
func (j *job) step() bool {
	next, ok := Trial(Input{ // the function under test: it says which trial comes next
		Plan: j.plan, LoadPoints: j.points, Configs: j.configs, Attempt: j.attempt, OtherJobsConfigs: j.otherJobsConfigs,
		TrialsUserRequested: func(string) int { return j.userRequestedTrials },
		TrialsWanted: func(string) model.TrialCount {
			return model.TrialCount{Min: max(j.plan.Trials.Min, j.userRequestedTrials), Max: max(j.plan.Trials.Max, j.userRequestedTrials)}
		},
	})
	if !ok {
		return false
	}
	key := model.ConfigKey(next.Point.Key, next.ProbedLoad, nil)
	i := slices.IndexFunc(j.configs, func(c model.Config) bool { return c.Key == key })
	if i < 0 {
		c := model.Config{
			Name: j.name + key, Key: key, PointKey: next.Point.Key, Job: j.name, JobID: j.name, LoadGroup: next.Point.Key,
			Concurrency: next.Point.Load.Concurrency, SLO: next.Point.SLO, Search: next.Point.Search,
		}
		if c.Search != nil && c.Search.Axis == "rate" {
			c.Rate = next.ProbedLoad
		} else if c.Search != nil {
			c.Concurrency = int(next.ProbedLoad)
		}
		i = len(j.configs)
		j.configs = append(j.configs, c)
	}
	c := &j.configs[i]
	load := c.Rate + float64(c.Concurrency) // one of the two is 0
	trial := j.measure(load)
	trial.Number = len(c.Trials) + 1
	trial.Attempt = j.attempt
	trial.ServerStart = fmt.Sprint(j.attempt)
	trial.Ended = time.Unix(int64(len(j.loads)+1), 0)
	c.Trials = append(c.Trials, trial)
	j.loads = append(j.loads, load)
	j.lastRepeatOf = next.RepeatOf
	c.Pooled, c.Approximate = stats.PoolSummaries(c.Valid())
	return true
}

// run runs trials until none is due.
func (j *job) run(t testing.TB) *job {
	t.Helper()
	for j.step() {
		if len(j.loads) > 500 {
			t.Fatalf("the job does not end: %v", j.loads)
		}
	}
	return j
}
