package slurm_test

import "testing"

// tuning, a scenario of TestEverydayUse, tunes over 30 rows with a budget of 4, and checks that only 4 reach Slurm. Every row but
// the first runs out of GPU memory. Tuning takes that as a result, so the run still succeeds.
func tuning(t *testing.T, u *clusterUser) {
	u.startRun(sweepYAML(30, `mkdir first || { echo "CUDA out of memory"; exit 1; }`, "tune: {budget: 4}"))
	u.Expect(0, "wait", "s")
	u.wantSlurmJobs(4)
	u.wantNoAllocation()
	if status := u.Status("s"); status.Count("pruned") != 26 || status.Count("failed") != 3 {
		t.Errorf("the jobs ended as %+v", status.Jobs)
	}
}
