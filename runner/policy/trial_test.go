package policy

import (
	"slices"
	"testing"

	"sweeptui/model"
)

// newJob makes a stand-in for a job process. Its run method asks the policy for trials until there are none, measures each with
// j.measure, and appends its concurrency to j.loads. atConcurrency(8) makes a point whose key is "c8".

// constantTPOT is a server with a TPOT of 10 ms at any load.
func constantTPOT(float64) model.Trial { return trialOf(tpot, 10) }

// wantLoads checks the concurrency of each trial that the job has run, in order.
func wantLoads(t *testing.T, j *job, want ...float64) {
	t.Helper()
	if !slices.Equal(j.loads, want) {
		t.Errorf("ran %v, want %v", j.loads, want)
	}
}

func TestFixedCountsFinishTheLightestLoadFirst(t *testing.T) {
	wantLoads(t, newJob(fixedTrials(2), constantTPOT, atConcurrency(64), atConcurrency(1), atConcurrency(8)).run(t), 1, 1, 8, 8, 64, 64)
}

func TestAnInvalidTrialEndsItsPointUntilARetry(t *testing.T) {
	j := newJob(fixedTrials(3), nil, atConcurrency(1), atConcurrency(8))
	j.measure = func(float64) model.Trial {
		if len(j.loads) == 1 { // the second trial
			return model.Trial{Invalid: "no output tokens"}
		}
		return trialOf(tpot, 10)
	}
	wantLoads(t, j.run(t), 1, 1, 8, 8, 8)
	j.attempt = 2
	j.loads = []float64{0, 0} // padding, so that measure gives no invalid trial again
	wantLoads(t, j.run(t), 0, 0, 1, 1)
}

func TestMoreTrialsOrANewPointRunOnlyWhatIsMissing(t *testing.T) {
	j := newJob(fixedTrials(1), constantTPOT, atConcurrency(8)).run(t)
	j.points = append(j.points, atConcurrency(2))
	j.userRequestedTrials = 2
	j.attempt = 2
	wantLoads(t, j.run(t), 8, 2, 2, 8)
}

func TestAMissedLimitIsNotRepeatedUntilItPasses(t *testing.T) {
	values := []float64{53, 52, 50.9, 1, 1} // TPOT of each trial; a fourth would bring the mean within the limit
	for _, trials := range []model.TrialCount{fixedTrials(3), {Min: 3, Max: 5}} {
		j := newJob(trials, nil, atConcurrency(8, limit(t, "tpot.mean <= 51ms")))
		j.measure = func(float64) model.Trial { return trialOf(tpot, values[len(j.loads)]) }
		j.otherJobsConfigs = func() []model.Config { return nil }
		j.run(t)
		j.attempt = 2 // a retry must add no trial either
		wantLoads(t, j.run(t), 8, 8, 8)
	}
}

func TestAJobEndsThoughItsClientNoLongerReportsAConfig(t *testing.T) {
	j := newJob(fixedTrials(3), constantTPOT, atConcurrency(8))
	once := trialOf(tpot, 10)
	once.Number = 1
	once.Attempt = 1
	j.configs = []model.Config{{Name: "gone", Key: "c8-gone", PointKey: "c8", Trials: []model.Trial{once}}}
	wantLoads(t, j.run(t), 8, 8, 8)
}

// Each call of a user's client (a ClientRun) reports a new config here, so no config ever reaches three trials.
func TestAClientThatPicksNewLoadsEachTimeRunsAsOftenAsAsked(t *testing.T) {
	in := Input{LoadPoints: []model.LoadPoint{atConcurrency(0)}, Attempt: 1, TrialsWanted: func(string) model.TrialCount { return fixedTrials(3) }}
	for run := 1; run <= 4; run++ {
		if _, due := Trial(in); due != (run <= 3) {
			t.Fatalf("run %d is due: %v", run, due)
		}
		in.Configs = append(in.Configs, model.Config{PointKey: "c0", Trials: []model.Trial{{Number: 1, Attempt: 1, ClientRun: run}}})
	}
}
