package slurm_test

import (
	"path/filepath"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

func overPartitionLimit(t *testing.T, l *login) {
	withTimeout := func(timeout string) string {
		return sweep(1, "", "slurm: {partition: short}", "resources: {timeout: "+timeout+"}")
	}
	l.submit(withTimeout("2h"))
	if r := l.Expect(2, "plan", "sweep.yaml"); !strings.Contains(r.Stderr, "the partition short allows") {
		t.Errorf("plan says: %s", r.Stderr)
	}
	stuck := l.awaitID("n1")
	l.Write("sweep.yaml", withTimeout("1h"))
	if r := l.Expect(2, "apply", "s", "sweep.yaml"); !strings.Contains(r.Stderr, "the partition short allows") {
		t.Errorf("apply says: %s", r.Stderr)
	}
	l.Write("sweep.yaml", withTimeout("5m"))
	l.Expect(0, "plan", "sweep.yaml")
	l.Expect(0, "apply", "s", "sweep.yaml")
	l.wantSuccess(1)
	l.wantSubmitted(2)
	if state := l.cluster.Job(stuck).State; state != "CANCELLED" {
		t.Errorf("the job that could never start is %s", state)
	}
}

// unsharedRun has sbatch put a path that is missing in the place of the run's, as it is on a node that lacks its file system.
// Slurm 22.05 then cannot open the output. Later versions make its directory, and cannot find the binary.
func unsharedRun(_ *testing.T, l *login) {
	l.wrap("sbatch", `for arg; do shift; set -- "$@" "$(echo "$arg" | sed 's,/runs/s/,/on-the-node/,g')"; done; exec "$real" "$@"`)
	l.submit(sweep(1, ""))
	l.Expect(1, "wait", "s")
	l.wantEnding("n1", "failed", "shared file system")
}

func TestAPluginsTryAgainIsShownAndWaitedOut(t *testing.T) {
	t.Parallel()
	open := filepath.Join(t.TempDir(), "open")
	plugin := `function slurm_job_submit()
  if io.open("` + open + `") then return slurm.SUCCESS end
  slurm.log_user("maintenance until noon, try again then")
  return slurm.ERROR
end
function slurm_job_modify() return slurm.SUCCESS end`
	cluster := testenv.Slurm(t, testenv.ClusterOptions{})
	l := logIn(t, cluster)
	l.Write(filepath.Join(filepath.Dir(cluster.ConfPath()), "job_submit.lua"), plugin)
	l.Write(cluster.ConfPath(), l.Read(cluster.ConfPath())+"JobSubmitPlugins=lua\n")
	cluster.StopController()
	cluster.Repair()
	l.submit(sweep(1, ""))
	testenv.Eventually(t, "its words are shown", func() bool {
		return strings.Contains(l.Expect(0, "status", "s").Stdout, "maintenance until noon")
	})
	l.Write(open, "")
	l.wantSuccess(1)
	l.wantSubmitted(1)
}
