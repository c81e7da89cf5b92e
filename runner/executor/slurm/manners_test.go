package slurm_test

import (
	"testing"

	"sweeptui/runner/testenv"
)

// TestALargeRunPollsNoMoreThanASmallOne watches two runs side by side at the product's own pace.
func TestALargeRunPollsNoMoreThanASmallOne(t *testing.T) {
	onBothSites(t, nil, func(t *testing.T, cluster *testenv.Cluster) {
		small, large := logIn(t, cluster), logIn(t, cluster)
		for _, l := range []*login{small, large} {
			l.Unsetenv("SWEEPTUI_TIME_SCALE")
		}
		const queued = "slurm: {args: [--begin=now+1day]}"
		large.submit(sweep(500, "", queued))
		small.submit(sweep(5, "", queued))
		testenv.Eventually(t, "all are submitted, and the small run has settled to its quiet pace", func() bool {
			return large.calls("sbatch") == 500 && small.calls("squeue") >= 5
		})
		for range 3 { // viewers read files, and ask Slurm nothing
			large.Status("s")
		}
		// Half a minute has passed at least. The two poll at different moments, hence the one to spare.
		polls := func(l *login) int { return l.calls("squeue") + l.calls("sacct") }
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
