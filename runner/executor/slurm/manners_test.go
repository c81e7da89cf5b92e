package slurm_test

import (
	"testing"

	"sweeptui/runner/testenv"
)

// TestALargeRunPollsNoMoreThanASmallOne counts the calls of Slurm's commands by two users, whose runs of 500 and 5 jobs stay
// pending. Unlike the other tests, it does not shorten the supervisor's polling intervals.
func TestALargeRunPollsNoMoreThanASmallOne(t *testing.T) {
	withAndWithoutAccounting(t, nil, func(t *testing.T, cluster *testenv.Cluster) {
		small, large := logIn(t, cluster), logIn(t, cluster)
		for _, u := range []*clusterUser{small, large} {
			u.Unsetenv("SWEEPTUI_TIME_SCALE")
		}
		const queued = "slurm: {args: [--begin=now+1day]}"
		large.startRun(sweepYAML(500, "", queued))
		small.startRun(sweepYAML(5, "", queued))
		testenv.Eventually(t, "all are submitted, and the small run has settled to its quiet pace", func() bool {
			return large.calls("sbatch") == 500 && small.calls("squeue") >= 5
		})
		for range 3 { // viewers read files, and ask Slurm nothing
			large.Status("s")
		}
		// Half a minute has passed at least. The two runs poll at different moments, so one extra poll is allowed.
		polls := func(u *clusterUser) int { return u.calls("squeue") + u.calls("sacct") }
		if polls(large) > polls(small)+1 || large.calls("scontrol --all") > 2 {
			t.Errorf("500 jobs cost %d polls, and 5 jobs %d", polls(large), polls(small))
		}
		t.Logf("polls: %d for 500 jobs, %d for 5", polls(large), polls(small))

		large.Expect(0, "cancel", "s")
		large.wantNoAllocation()
		if calls := large.calls("scancel"); calls != 1 {
			t.Errorf("cancelling took %d calls of scancel", calls)
		}
	})
}
