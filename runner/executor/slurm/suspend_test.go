package slurm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sweeptui/runner/testenv"
)

// suspended has Slurm suspend a job in its first trial, as preemption does at some sites. The client is the user's own, so that
// the trial can be held at a gate.
func suspended(t *testing.T, u *clusterUser) {
	client := `client:
  command: |
    ` + waitsForGoFile + `
    ${{ sweeptui }} bench --url ${{ url }} --isl 16 --osl 4 --concurrency 1 --requests 8 --json >${{ out }}/r.json`
	u.startRun(sweepYAML(1, "", client))
	id := u.awaitSlurmID("n1")
	testenv.Eventually(t, "the first trial runs", func() bool { return u.exists("at-gate-1") })
	u.cluster.Run("scontrol", "suspend", id)
	isRunning := func(p testenv.Descendant) bool {
		return !strings.Contains(u.Read(fmt.Sprint("/proc/", p.PID, "/status")), "T (stopped)")
	}
	testenv.Eventually(t, "the job has stopped", func() bool { return !slices.ContainsFunc(u.jobProcesses(id), isRunning) })
	longEnough := time.After(5 * time.Second) // the shortest stop that counts as a suspension
	testenv.Eventually(t, "status says so", func() bool { return strings.Contains(u.Expect(0, "status", "s").Stdout, "suspended") })
	<-longEnough
	u.cluster.Run("scontrol", "resume", id)
	testenv.Eventually(t, "the job goes on", func() bool { return slices.ContainsFunc(u.jobProcesses(id), isRunning) })
	u.Write("go", "")
	u.Expect(0, "wait", "s")
	u.wantSlurmJobs(1)
	var valid []bool
	for _, trial := range u.Rank("s").Configs[0].Trials {
		valid = append(valid, trial.Valid)
	}
	if !slices.Equal(valid, []bool{false, true, true}) {
		t.Errorf("the trials are valid: %v, want all but the first of three", valid)
	}
}
