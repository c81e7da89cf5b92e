package slurm_test

import (
	"os/user"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
	"sweeptui/tui/termtest"
)

// TestTrouble has the scenarios that upset a whole cluster, one after the other.
func TestTrouble(t *testing.T) {
	conf := []string{
		"MessageTimeout=4",
		"PreemptType=preempt/partition_prio", "PreemptMode=REQUEUE", "PartitionName=urgent Nodes=ALL PriorityTier=9",
		"PartitionName=graceful Nodes=ALL GraceTime=300",
	}
	onBothSites(t, conf, func(t *testing.T, cluster *testenv.Cluster) {
		for _, s := range []scenario{
			{"preemption earns attempts up to retries", preemption},
			{"preemption with a time of grace is no failure of the job", gracefulPreemption},
			{"a node failure earns an attempt", nodeFailure},
			{"an outage makes rows stale and submits nothing twice", outage},
		} {
			t.Run(s.name, func(t *testing.T) { s.run(t, logIn(t, cluster)) })
			cluster.Repair()
		}
	})
}

func (l *login) preempt(id string) {
	l.t.Helper()
	l.cluster.Run("sbatch", "--partition=urgent", "--exclusive", "--nodelist="+l.cluster.Job(id).Nodes, "--wrap=true")
}

func preemption(t *testing.T, l *login) {
	l.submit(sweep(1, "if mkdir first; then fault=hang; elif mkdir second; then "+gated+"; fi", "retries: 1"))
	l.preempt(l.awaitHang("n1"))
	testenv.Eventually(t, "the second attempt runs", func() bool { return l.exists("at-gate-1") })
	l.preempt(l.awaitID("n1"))
	l.Expect(1, "wait", "s")
	l.wantEnding("n1", "failed", "preempted")
	l.wantNoAllocation() // Slurm has not requeued them as well
	l.wantSubmitted(2)
	l.Expect(0, "retry", "s")
	l.wantSuccess(1)
}

// gracefulPreemption has Slurm signal only the server, which srun started, and let the job process be.
func gracefulPreemption(_ *testing.T, l *login) {
	l.submit(strings.Replace(sweep(1, hangsOnce, "slurm: {partition: graceful}"), "exec ", "exec srun ", 1))
	l.preempt(l.awaitHang("n1"))
	l.Expect(0, "wait", "s")
	l.wantEnding("n1", "succeeded", "")
	l.wantSubmitted(2)
}

func nodeFailure(t *testing.T, l *login) {
	l.submit(sweep(1, hangsOnce))
	id := l.awaitHang("n1")
	saved := l.Rank("s").Config("n1").Trials[0].Metrics["e2e.mean"]
	l.cluster.DownNode(l.cluster.Job(id).Nodes)
	l.wantSuccess(1)
	l.wantSubmitted(2)
	if first := l.Rank("s").Config("n1").Trials[0].Metrics["e2e.mean"]; first != saved {
		t.Errorf("the first trial ran again: %g, then %g", saved, first)
	}
}

func outage(t *testing.T, l *login) {
	l.submit(sweep(3, gated, "max-parallel: 2"))
	// A controller that is stopped as it starts a job forgets that it has, which would rightly cost another sbatch.
	testenv.Eventually(t, "two jobs run", func() bool { return l.exists("at-gate-1") && l.exists("at-gate-2") })
	term := l.screen("open", "s")
	isStale := func(screen string) bool { return strings.Contains(screen, "stale") }
	for _, trouble := range []struct{ begin, end func() }{
		{l.cluster.FreezeController, l.cluster.ThawController},
		{l.cluster.StopController, l.cluster.Repair},
	} {
		trouble.begin()
		term.WaitUntil("rows are stale", isStale)
		term.Send("/", "n2", "\r")
		term.WaitUntil("the filter works", func(screen string) bool { return !strings.Contains(screen, " n3 ") })
		term.Send(termtest.Esc)
		term.WaitFor(" n3 ")
		if s := l.Status("s"); s.Count("failed") > 0 || l.calls("sbatch") != 2 {
			t.Errorf("after %d calls of sbatch: %+v", l.calls("sbatch"), s)
		}
		trouble.end()
		term.WaitUntil("rows are fresh", func(screen string) bool { return !isStale(screen) })
	}
	l.Write("go", "")
	l.wantSuccess(3)
	l.wantSubmitted(3)
}

// TestAgedOutJobs has Slurm forget jobs while no supervisor looks.
func TestAgedOutJobs(t *testing.T) {
	onBothSites(t, []string{"MinJobAge=2"}, func(t *testing.T, cluster *testenv.Cluster) {
		l := logIn(t, cluster)
		l.submit(sweep(3, `[ ${{ n }} = 1 ] || fault=hang; `+gated, neverStarts(3)...))
		ids := []string{l.awaitID("n1"), l.awaitID("n2"), l.awaitID("n3")}
		testenv.Eventually(t, "two jobs run", func() bool { return l.exists("at-gate-1") && l.exists("at-gate-2") })
		l.killLoginSide()
		cluster.Run("scancel", ids[1], ids[2])
		l.Write("go", "")
		testenv.Eventually(t, "Slurm forgets them", func() bool { return len(l.jobs()) == 0 })
		l.Expect(1, "wait", "s")
		l.wantEnding("n1", "succeeded", "")
		if cluster.Accounting {
			l.wantEnding("n2", "cancelled", "scancel")
			l.wantEnding("n3", "cancelled", "scancel")
		} else {
			l.wantEnding("n2", "failed", "")
			l.wantEnding("n3", "failed", "lost")
		}
		if calls := l.calls("sbatch"); calls != 3 {
			t.Errorf("%d calls of sbatch for 3 jobs", calls)
		}
	})
}

func submitLimit(t *testing.T, l *login) {
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	l.cluster.Run("sacctmgr", "-i", "add", "account", "capped")
	l.cluster.Run("sacctmgr", "-i", "add", "user", me.Username, "account=capped", "MaxSubmitJobs=2")
	testenv.Eventually(t, "the controller knows the account", func() bool {
		_, err := l.cluster.Try("sbatch", "--test-only", "--account=capped", "--wrap=true")
		return err == nil
	})
	l.submit(sweep(5, gated, "slurm: {account: capped}"))
	testenv.Eventually(t, "the limit is shown", func() bool { return strings.Contains(l.Expect(0, "status", "s").Stdout, "AssocMaxSubmitJobLimit") })
	l.wantSubmitted(2)
	l.Write("go", "")
	l.wantSuccess(5)
	l.wantSubmitted(5)
}
