package slurm_test

import (
	"os/user"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
	"sweeptui/tui/termtest"
)

// TestTrouble runs the scenarios that disturb a whole cluster, one after the other. Each starts a run named "s", with jobs n1, n2,
// ... A hangsOnce job hangs in its first attempt, after one trial. A waitsForGoFile job creates the file at-gate-N and waits for
// the file "go" (see site_test.go). sweepYAML takes the number of jobs, shell code to run before each server, and further keys.
// In that code, fault=hang makes the simulated server hang after one trial. u.Expect runs sweeptui, and checks its exit code.
func TestTrouble(t *testing.T) {
	conf := []string{
		"MessageTimeout=4",
		"PreemptType=preempt/partition_prio", "PreemptMode=REQUEUE", "PartitionName=urgent Nodes=ALL PriorityTier=9",
		"PartitionName=graceful Nodes=ALL GraceTime=300",
	}
	withAndWithoutAccounting(t, conf, func(t *testing.T, cluster *testenv.Cluster) {
		for _, s := range []scenario{
			{"a preempted job is retried as often as retries allows", preemption},
			{"preemption with a time of grace is no failure of the job", gracefulPreemption},
			{"a job is retried after a node failure", nodeFailure},
			{"an outage makes rows stale and submits nothing twice", outage},
		} {
			t.Run(s.name, func(t *testing.T) { s.run(t, logIn(t, cluster)) })
			cluster.Repair()
		}
	})
}

// preempt has Slurm preempt a job, by submitting a job of higher priority to the same node.
func (u *clusterUser) preempt(id string) {
	u.t.Helper()
	u.cluster.Run("sbatch", "--partition=urgent", "--exclusive", "--nodelist="+u.cluster.Job(id).Nodes, "--wrap=true")
}

// preemption preempts two attempts of a job that allows one automatic retry. The job must fail, and succeed when the user retries
// it.
func preemption(t *testing.T, u *clusterUser) {
	// Each mkdir succeeds only once: the first attempt hangs, the second waits, and the third runs freely.
	u.startRun(sweepYAML(1, "if mkdir first; then fault=hang; elif mkdir second; then "+waitsForGoFile+"; fi", "retries: 1"))
	u.preempt(u.awaitHang("n1"))
	testenv.Eventually(t, "the second attempt runs", func() bool { return u.exists("at-gate-1") })
	u.preempt(u.awaitSlurmID("n1"))
	u.Expect(1, "wait", "s")
	u.wantEnding("n1", "failed", "preempted")
	u.wantNoAllocation() // Slurm has not requeued them as well
	u.wantSlurmJobs(2)
	u.Expect(0, "retry", "s")
	u.wantSuccess(1)
}

// gracefulPreemption has Slurm signal only the server, which srun started, and not sweeptui's own process.
func gracefulPreemption(_ *testing.T, u *clusterUser) {
	u.startRun(strings.Replace(sweepYAML(1, hangsOnce, "slurm: {partition: graceful}"), "exec ", "exec srun ", 1))
	u.preempt(u.awaitHang("n1"))
	u.Expect(0, "wait", "s")
	u.wantEnding("n1", "succeeded", "")
	u.wantSlurmJobs(2)
}

func nodeFailure(t *testing.T, u *clusterUser) {
	u.startRun(sweepYAML(1, hangsOnce))
	id := u.awaitHang("n1")
	saved := u.Rank("s").Config("n1").Trials[0].Metrics["e2e.mean"]
	u.cluster.DownNode(u.cluster.Job(id).Nodes)
	u.wantSuccess(1)
	u.wantSlurmJobs(2)
	if first := u.Rank("s").Config("n1").Trials[0].Metrics["e2e.mean"]; first != saved {
		t.Errorf("the first trial ran again: %g, then %g", saved, first)
	}
}

// outage freezes and then stops Slurm's controller. Meanwhile the screen must stay usable and mark its rows as stale.
func outage(t *testing.T, u *clusterUser) {
	u.startRun(sweepYAML(3, waitsForGoFile, "max-parallel: 2"))
	// Wait for both jobs to run first. A controller that is stopped while it starts a job loses the job, which is then submitted again.
	testenv.Eventually(t, "two jobs run", func() bool { return u.exists("at-gate-1") && u.exists("at-gate-2") })
	term := u.openTUI("open", "s")
	isStale := func(screen string) bool { return strings.Contains(screen, "stale") }
	for _, trouble := range []struct{ begin, end func() }{
		{u.cluster.FreezeController, u.cluster.ThawController},
		{u.cluster.StopController, u.cluster.Repair},
	} {
		trouble.begin()
		term.WaitUntil("rows are stale", isStale)
		term.Send("/", "n2", "\r")
		term.WaitUntil("the filter works", func(screen string) bool { return !strings.Contains(screen, " n3 ") })
		term.Send(termtest.Esc)
		term.WaitFor(" n3 ")
		if s := u.Status("s"); s.Count("failed") > 0 || u.calls("sbatch") != 2 {
			t.Errorf("after %d calls of sbatch: %+v", u.calls("sbatch"), s)
		}
		trouble.end()
		term.WaitUntil("rows are fresh", func(screen string) bool { return !isStale(screen) })
	}
	u.Write("go", "")
	u.wantSuccess(3)
	u.wantSlurmJobs(3)
}

// TestAgedOutJobs has Slurm forget jobs while no supervisor looks.
func TestAgedOutJobs(t *testing.T) {
	withAndWithoutAccounting(t, []string{"MinJobAge=2"}, func(t *testing.T, cluster *testenv.Cluster) {
		u := logIn(t, cluster)
		// n1 will succeed, n2 is cancelled while it runs, and n3 while it is pending. Only accounting can still tell of the cancels.
		u.startRun(sweepYAML(3, `[ ${{ n }} = 1 ] || fault=hang; `+waitsForGoFile, neverStarts(3)...))
		ids := []string{u.awaitSlurmID("n1"), u.awaitSlurmID("n2"), u.awaitSlurmID("n3")}
		testenv.Eventually(t, "two jobs run", func() bool { return u.exists("at-gate-1") && u.exists("at-gate-2") })
		u.killLoginNodeProcesses()
		cluster.Run("scancel", ids[1], ids[2])
		u.Write("go", "")
		testenv.Eventually(t, "Slurm forgets them", func() bool { return len(u.jobs()) == 0 })
		u.Expect(1, "wait", "s")
		u.wantEnding("n1", "succeeded", "")
		if cluster.Accounting {
			u.wantEnding("n2", "cancelled", "scancel")
			u.wantEnding("n3", "cancelled", "scancel")
		} else {
			u.wantEnding("n2", "failed", "")
			u.wantEnding("n3", "failed", "lost")
		}
		if calls := u.calls("sbatch"); calls != 3 {
			t.Errorf("%d calls of sbatch for 3 jobs", calls)
		}
	})
}

// submitLimit, a scenario of TestEverydayUse, runs five jobs under an account that may have only two submitted at once.
func submitLimit(t *testing.T, u *clusterUser) {
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	u.cluster.Run("sacctmgr", "-i", "add", "account", "capped")
	u.cluster.Run("sacctmgr", "-i", "add", "user", me.Username, "account=capped", "MaxSubmitJobs=2")
	testenv.Eventually(t, "the controller knows the account", func() bool {
		_, err := u.cluster.Try("sbatch", "--test-only", "--account=capped", "--wrap=true")
		return err == nil
	})
	u.startRun(sweepYAML(5, waitsForGoFile, "slurm: {account: capped}"))
	testenv.Eventually(t, "the limit is shown", func() bool { return strings.Contains(u.Expect(0, "status", "s").Stdout, "AssocMaxSubmitJobLimit") })
	u.wantSlurmJobs(2)
	u.Write("go", "")
	u.wantSuccess(5)
	u.wantSlurmJobs(5)
}
