package slurm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sweeptui/runner/testenv"
)

// suspended, a scenario of TestEverydayUse, has Slurm suspend the jobs n1 and n2 in their first trials, as preemption does at some
// sites. Each job's client command creates the file at-gate-N and waits for the file "go". After the resume, n1's client finishes
// a trial that must count as invalid, and n2's fails once, as if it had timed out. Both jobs must still get two valid trials.
func suspended(t *testing.T, u *clusterUser) {
	client := `client:
  command: |
    ` + waitsForGoFile + `
    if [ ${{ n }} = 2 ] && mkdir timed-out; then exit 1; fi
    ${{ sweeptui }} bench --url ${{ url }} --isl 16 --osl 4 --concurrency 1 --requests 8 --json >${{ out }}/r.json`
	u.startRun(sweepYAML(2, "", client))
	ids := []string{u.awaitSlurmID("n1"), u.awaitSlurmID("n2")}
	testenv.Eventually(t, "the first trials run", func() bool { return u.exists("at-gate-1") && u.exists("at-gate-2") })
	u.cluster.Run("scontrol", "suspend", strings.Join(ids, ","))
	for _, id := range ids {
		testenv.Eventually(t, "the job has stopped", func() bool { return !slices.ContainsFunc(u.jobProcesses(id), u.isRunning) })
	}
	longEnough := time.After(5 * time.Second) // the shortest stop that counts as a suspension
	testenv.Eventually(t, "status says so", func() bool { return strings.Contains(u.Expect(0, "status", "s").Stdout, "suspended") })
	<-longEnough
	u.cluster.Run("scontrol", "resume", strings.Join(ids, ","))
	u.Write("go", "")
	u.Expect(0, "wait", "s")
	u.wantSlurmJobs(2)
	for name, want := range map[string][]bool{"n1": {false, true, true}, "n2": {true, true}} {
		var valid []bool
		for _, trial := range u.Rank("s").Config(name).Trials {
			valid = append(valid, trial.Valid)
		}
		if !slices.Equal(valid, want) {
			t.Errorf("the trials of %s are valid: %v, want %v", name, valid, want)
		}
	}
}

func (u *clusterUser) isRunning(p testenv.Descendant) bool {
	return !strings.Contains(u.Read(fmt.Sprint("/proc/", p.PID, "/status")), "T (stopped)")
}
