package slurm_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sweeptui/runner/testenv"
)

// These are scenarios of TestEverydayUse. Each starts a run named "s", with jobs n1, n2, ..., on a real Slurm cluster. A hangsOnce
// job hangs in its first attempt, and a waitsForGoFile job waits for the file "go" (see site_test.go).

// runOnOtherLoginNode runs a command as on another login node: under another host name.
func (u *clusterUser) runOnOtherLoginNode(args ...string) {
	u.t.Helper()
	cmd := u.Command(args...)
	cmd.Path = testenv.Need(u.t, "unshare")
	cmd.Args = slices.Concat([]string{"unshare", "--uts", "sh", "-c", `hostname login2 && exec "$@"`, "sh"}, cmd.Args)
	if r := testenv.Start(u.t, cmd).Wait(); r.Code != 0 {
		u.t.Fatalf("on login2, sweeptui %v: %+v", args, r)
	}
}

// otherLoginNode steers a run from a second login node. That node must leave a live supervisor alone, and replace a dead one,
// which shows in a second lease (the file that names the run's supervisor).
func otherLoginNode(t *testing.T, u *clusterUser) {
	if exec.Command(testenv.Need(t, "unshare"), "--uts", "true").Run() != nil {
		testenv.Skip(t, "a second host name needs a UTS namespace, and so root")
	}
	u.startRun(sweepYAML(3, hangsOnce, "max-parallel: 2"))
	u.awaitHang("n1")
	u.awaitHang("n2")
	first := u.Status("s").Supervisor

	u.runOnOtherLoginNode("cancel", "s", "n1")
	u.wantEnding("n1", "cancelled", "")
	if now := u.Status("s").Supervisor; now != first {
		t.Errorf("a live supervisor %+v was replaced by %+v", first, now)
	}

	u.awaitHang("n3")
	u.killLoginNodeProcesses()
	u.runOnOtherLoginNode("cancel", "s")
	u.wantNoAllocation()
	u.runOnOtherLoginNode("retry", "s")
	u.runOnOtherLoginNode("wait", "s")
	if lease := u.Read("runs/s/supervisors/2/lease.json"); gjson.Get(lease, "host").Str != "login2" {
		t.Errorf("the second lease is %s", lease)
	}
	u.wantSuccess(3)
	u.wantSlurmJobs(6) // each of the three jobs was cancelled, and retried
}

// otherCluster has two clusters share a file system, with slurm.conf at the same path on both, as at a real site. A command on the
// wrong cluster must not start a supervisor. The test's own cluster is called "rig".
func otherCluster(t *testing.T, u *clusterUser) {
	other := testenv.Slurm(t, testenv.ClusterOptions{Conf: []string{"ClusterName=other"}})
	u.Setenv("SLURM_CONF", u.Write("slurm.conf", u.Read(u.cluster.ConfPath())))
	u.startRun(sweepYAML(2, waitsForGoFile, "max-parallel: 1"))
	u.awaitSlurmID("n1")
	u.killLoginNodeProcesses()

	u.Write("slurm.conf", u.Read(other.ConfPath()))
	if r := u.Run("status", "s"); !strings.Contains(r.Stderr, "cluster other, not rig") || len(u.loginNodeProcesses()) > 0 {
		t.Errorf("on the other cluster, status left %+v running and said: %s", u.loginNodeProcesses(), r.Stderr)
	}

	u.Write("slurm.conf", u.Read(u.cluster.ConfPath()))
	u.Unsetenv("SLURM_CONF") // a new shell, in which the site's environment module has not set it
	u.Write("go", "")
	u.wantSuccess(2)
	u.wantSlurmJobs(2)
}
