package slurm_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sweeptui/runner/testenv"
)

// elsewhere runs a command as on another login node: under another host name.
func (l *login) elsewhere(args ...string) {
	l.t.Helper()
	cmd := l.Command(args...)
	cmd.Path = testenv.Need(l.t, "unshare")
	cmd.Args = slices.Concat([]string{"unshare", "--uts", "sh", "-c", `hostname login2 && exec "$@"`, "sh"}, cmd.Args)
	if r := testenv.Start(l.t, cmd).Wait(); r.Code != 0 {
		l.t.Fatalf("on login2, sweeptui %v: %+v", args, r)
	}
}

func otherLoginNode(t *testing.T, l *login) {
	if exec.Command(testenv.Need(t, "unshare"), "--uts", "true").Run() != nil {
		testenv.Skip(t, "a second host name needs a UTS namespace, and so root")
	}
	l.submit(sweep(3, hangsOnce, "max-parallel: 2"))
	l.awaitHang("n1")
	l.awaitHang("n2")
	first := l.Status("s").Supervisor

	l.elsewhere("cancel", "s", "n1")
	l.wantEnding("n1", "cancelled", "")
	if now := l.Status("s").Supervisor; now != first {
		t.Errorf("a live supervisor %+v was replaced by %+v", first, now)
	}

	l.awaitHang("n3")
	l.killLoginSide()
	l.elsewhere("cancel", "s")
	l.wantNoAllocation()
	l.elsewhere("retry", "s")
	l.elsewhere("wait", "s")
	if lease := l.Read("runs/s/supervisors/2/lease.json"); gjson.Get(lease, "host").Str != "login2" {
		t.Errorf("the second lease is %s", lease)
	}
	l.wantSuccess(3)
	l.wantSubmitted(6)
}

// otherCluster has two clusters share a file system, with their settings under one path as at a real site.
func otherCluster(t *testing.T, l *login) {
	other := testenv.Slurm(t, testenv.ClusterOptions{Conf: []string{"ClusterName=other"}})
	l.Setenv("SLURM_CONF", l.Write("slurm.conf", l.Read(l.cluster.ConfPath())))
	l.submit(sweep(2, gated, "max-parallel: 1"))
	l.awaitID("n1")
	l.killLoginSide()

	l.Write("slurm.conf", l.Read(other.ConfPath()))
	if r := l.Run("status", "s"); !strings.Contains(r.Stderr, "cluster other, not rig") || len(l.loginSide()) > 0 {
		t.Errorf("on the other cluster, status left %+v running and said: %s", l.loginSide(), r.Stderr)
	}

	l.Write("slurm.conf", l.Read(l.cluster.ConfPath()))
	l.Unsetenv("SLURM_CONF") // a new shell, without the site's module
	l.Write("go", "")
	l.wantSuccess(2)
	l.wantSubmitted(2)
}
