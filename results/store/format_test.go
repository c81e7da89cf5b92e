package store_test

import (
	"fmt"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/store"
)

// The run in testdata was saved in version 1 of the run directory's format, by a sweep of simulated servers that was edited
// and retried. It is never regenerated, so it proves that old runs still open. Each edit makes a new revision of the plan.
// In want, tp1@1 is the config (a job at one load) that tp1 had in revision 1; the edit removed that job.
func TestARunOfFormat1OpensWhole(t *testing.T) {
	run, err := store.Open("testdata/format1")
	must(t, err)
	state, _, err := run.Load()
	must(t, err)
	var got strings.Builder
	fmt.Fprintln(&got, state.RunState(), state.Plan.Revision, state.Plan.Rank, state.Plan.Simulated)
	for _, job := range state.Jobs {
		fmt.Fprintln(&got, job.Name, job.State(), len(job.Attempts), job.RemovedByEdit)
	}
	for _, c := range state.Results("r").Configs {
		e2e, _ := c.Pooled.Get(model.E2E.At(model.Mean))
		perGPU, _ := c.Pooled.Get(model.OutputTPSPerGPU)
		var sum, samples float64
		for _, trial := range c.Valid() {
			recording, err := trial.Recording()
			must(t, err)
			for _, s := range recording.Samples {
				sum += s.E2E
				samples++
			}
		}
		fmt.Fprintf(&got, "%s %v: %.4f ms, %.0f per GPU, %v samples of %.4f ms\n", c.Name, c.SLO, e2e, perGPU, samples, sum/max(samples, 1))
	}
	// The run: its state, revision, metric and whether it is simulated. Each job: its state, attempts and whether an edit removed it.
	// Each config: its saved mean E2E, which must equal the mean of its samples.
	const want = `failed 2 e2e.mean true
tp2 succeeded 1 false
tp0 failed 2 false
tp1 succeeded 1 true
tp2 [e2e.p99 <= 10000ms]: 3.0652 ms, 787 per GPU, 6 samples of 3.0652 ms
tp0 [e2e.p99 <= 10000ms]: 0.0000 ms, 0 per GPU, 0 samples of 0.0000 ms
tp1@1 [e2e.p99 <= 10000ms]: 3.5987 ms, 1224 per GPU, 6 samples of 3.5987 ms
`
	if got.String() != want {
		t.Errorf("got:\n%swant:\n%s", &got, want)
	}
}
