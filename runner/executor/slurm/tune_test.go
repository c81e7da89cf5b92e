package slurm_test

import "testing"

// tuning has every row but the first run out of memory, which is a result and fails nothing.
func tuning(t *testing.T, l *login) {
	l.submit(sweep(30, `mkdir first || { echo "CUDA out of memory"; exit 1; }`, "tune: {budget: 4}"))
	l.Expect(0, "wait", "s")
	l.wantSubmitted(4)
	l.wantNoAllocation()
	if status := l.Status("s"); status.Count("pruned") != 26 || status.Count("failed") != 3 {
		t.Errorf("the jobs ended as %+v", status.Jobs)
	}
}
