package slurm_test

import (
	"path/filepath"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests run the real binary on a real Slurm cluster, as a run named "s" whose job is n1 (see site_test.go). TestEverydayUse
// runs the first two functions. Expect's first argument is an exit code, and sweepYAML's is a number of jobs.

// overPartitionLimit asks for more time than the partition "short" allows. Slurm keeps such a job pending for ever, so plan and
// apply must refuse it, and an edit to a shorter limit must replace the stuck job.
func overPartitionLimit(t *testing.T, u *clusterUser) {
	withTimeout := func(timeout string) string {
		return sweepYAML(1, "", "slurm: {partition: short}", "resources: {timeout: "+timeout+"}")
	}
	u.startRun(withTimeout("2h"))
	if r := u.Expect(2, "plan", "sweep.yaml"); !strings.Contains(r.Stderr, "the partition short allows") {
		t.Errorf("plan says: %s", r.Stderr)
	}
	stuck := u.awaitSlurmID("n1")
	u.Write("sweep.yaml", withTimeout("1h"))
	if r := u.Expect(2, "apply", "s", "sweep.yaml"); !strings.Contains(r.Stderr, "the partition short allows") {
		t.Errorf("apply says: %s", r.Stderr)
	}
	u.Write("sweep.yaml", withTimeout("5m"))
	u.Expect(0, "plan", "sweep.yaml")
	u.Expect(0, "apply", "s", "sweep.yaml")
	u.wantSuccess(1)
	u.wantSlurmJobs(2) // the stuck job and its replacement
	if state := u.cluster.Job(stuck).State; state != "CANCELLED" {
		t.Errorf("the job that could never start is %s", state)
	}
}

// unsharedRun imitates a node that does not mount the run's file system, by changing the run's path in sbatch's arguments to one
// that does not exist. Slurm 22.05 then cannot open the output file. Later versions make its directory, and cannot find the
// binary.
func unsharedRun(_ *testing.T, u *clusterUser) {
	// The loop passes each argument through sed. $real is the real sbatch.
	u.wrapCommand("sbatch", `for arg; do shift; set -- "$@" "$(echo "$arg" | sed 's,/runs/s/,/on-the-node/,g')"; done; exec "$real" "$@"`)
	u.startRun(sweepYAML(1, ""))
	u.Expect(1, "wait", "s")
	u.wantEnding("n1", "failed", "shared file system")
}

// A site's job_submit plugin rejects jobs with "try again" until a file exists. The user must see its message, and the job must
// then run.
func TestAPluginsTryAgainIsShownAndWaitedOut(t *testing.T) {
	t.Parallel()
	acceptJobs := filepath.Join(t.TempDir(), "open")
	plugin := `function slurm_job_submit()
  if io.open("` + acceptJobs + `") then return slurm.SUCCESS end
  slurm.log_user("maintenance until noon, try again then")
  return slurm.ERROR
end
function slurm_job_modify() return slurm.SUCCESS end`
	cluster := testenv.Slurm(t, testenv.ClusterOptions{})
	u := logIn(t, cluster)
	u.Write(filepath.Join(filepath.Dir(cluster.ConfPath()), "job_submit.lua"), plugin)
	u.Write(cluster.ConfPath(), u.Read(cluster.ConfPath())+"JobSubmitPlugins=lua\n")
	cluster.StopController()
	cluster.Repair() // restarts the controller, which loads the plugin
	u.startRun(sweepYAML(1, ""))
	testenv.Eventually(t, "its words are shown", func() bool {
		return strings.Contains(u.Expect(0, "status", "s").Stdout, "maintenance until noon")
	})
	u.Write(acceptJobs, "")
	u.wantSuccess(1)
	u.wantSlurmJobs(1)
}
