package slurm_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"sweeptui/runner/testenv"
)

// These scenarios of TestEverydayUse check that the user's server.stop command runs, once and on the right node, however a job is
// killed. Each starts a run named "s" whose job n1 hangs after its first trial (see site_test.go).

// withStopLog makes each attempt of a sweep append its unique name to the file "starts" when its server starts. It
// adds a server.stop that appends that name and the node to the file "stops".
func withStopLog(sweep string) string {
	return strings.Replace(sweep, "server:\n  command: |\n",
		"server:\n  stop: echo ${{ job }} $SLURMD_NODENAME >>stops\n  command: |\n    echo ${{ job }} >>starts\n", 1)
}

// jobProcesses returns the two sweeptui processes of a Slurm job. Either cleans up if the other is killed.
func (u *clusterUser) jobProcesses(id string) []testenv.Descendant {
	return slices.DeleteFunc(u.Processes(), func(p testenv.Descendant) bool {
		return p.Getenv("SLURM_JOB_ID") != id || len(p.Args) < 2 || p.Args[1] != "job"
	})
}

// killBothProcesses kills a job's two sweeptui processes. It stops both first, so that neither can clean up after the other.
func (u *clusterUser) killBothProcesses(id string) bool {
	victims := u.jobProcesses(id)
	for _, p := range victims {
		_ = syscall.Kill(p.PID, syscall.SIGSTOP)
	}
	for _, p := range victims {
		p.Kill()
	}
	return len(victims) > 0
}

// jobLister returns a function that lists the run's jobs, even after the run directory has been moved or deleted.
func (u *clusterUser) jobLister() func() []testenv.SlurmJob {
	id := gjson.Get(u.Read("runs/s/run.json"), "id").Str
	return func() []testenv.SlurmJob {
		return slices.DeleteFunc(u.cluster.Jobs(), func(j testenv.SlurmJob) bool { return !strings.Contains(j.Name, "-"+id+"-") })
	}
}

func (u *clusterUser) moveRun() {
	u.t.Helper()
	if err := os.Rename(u.Path("runs/s"), u.Path("moved")); err != nil {
		u.t.Fatal(err)
	}
}

// wantNothingLeft checks that a run has left no process, allocation or saved environment, and that server.stop ran
// for every server that started, unless its node failed.
func (u *clusterUser) wantNothingLeft(jobs func() []testenv.SlurmJob) {
	u.t.Helper()
	testenv.Eventually(u.t, "no allocation is left", func() bool { return !slices.ContainsFunc(jobs(), testenv.SlurmJob.Alive) })
	testenv.Eventually(u.t, "no process is left", func() bool { return len(u.Processes()) == 0 })
	if saved, _ := filepath.Glob(u.Home + "/.local/state/sweeptui/*/*"); len(saved) > 0 {
		u.t.Errorf("saved environments are left: %v", saved)
	}
	for _, uniqueName := range strings.Fields(u.Read("starts")) {
		nodeFailed := slices.ContainsFunc(jobs(), func(j testenv.SlurmJob) bool { return j.Name == uniqueName && j.State == "NODE_FAIL" })
		if !nodeFailed && !strings.Contains(u.Read("stops"), uniqueName+" ") {
			u.t.Errorf("stop never ran for %s; Slurm has %+v", uniqueName, jobs())
		}
	}
}

// wantOneStopOn checks that stop has run once, on a node.
func (u *clusterUser) wantOneStopOn(node string) {
	u.t.Helper()
	if want := strings.TrimSpace(u.Read("starts")) + " " + node + "\n"; u.Read("stops") != want {
		u.t.Errorf("the stops are %q, want %q", u.Read("stops"), want)
	}
}

// bothProcessesKilled also leaves a sleep running in a session of its own, which the clean-up must find.
func bothProcessesKilled(_ *testing.T, u *clusterUser) {
	u.startRun(withStopLog(sweepYAML(1, "(setsid sleep 600 &); "+hangsOnce)))
	id := u.awaitHang("n1")
	u.killLoginNodeProcesses() // the allocation cleans up by itself
	u.killBothProcesses(id)
	testenv.Eventually(u.t, "the allocation ends", func() bool { return !u.cluster.Job(id).Alive() })
	u.wantOneStopOn(u.cluster.Job(id).Nodes)
	u.Expect(1, "wait", "s")
	u.wantEnding("n1", "failed", "killed")
	u.wantNothingLeft(u.jobs)
	u.wantSlurmJobs(1)
}

func wholeJobKilled(_ *testing.T, u *clusterUser) {
	u.startRun(withStopLog(sweepYAML(1, hangsOnce, "resources: {gpus: 1}")))
	id := u.awaitHang("n1")
	inJob := slices.DeleteFunc(u.Processes(), func(p testenv.Descendant) bool { return p.Getenv("SLURM_JOB_ID") != id })
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, p := range inJob {
			_ = syscall.Kill(p.PID, signal)
		}
	}
	u.Expect(1, "wait", "s")
	u.wantEnding("n1", "failed", "killed")
	u.wantOneStopOn(u.cluster.Job(id).Nodes)
	u.wantNothingLeft(u.jobs)
}

func movedRun(_ *testing.T, u *clusterUser) {
	u.startRun(withStopLog(sweepYAML(2, hangsOnce, neverStarts(2)...)))
	id := u.awaitHang("n1")
	u.awaitSlurmID("n2") // n2 stays pending
	jobs := u.jobLister()
	u.moveRun()
	u.wantNothingLeft(jobs)
	u.wantOneStopOn(u.cluster.Job(id).Nodes)
}

func killedAndDeleted(t *testing.T, u *clusterUser) {
	u.startRun(withStopLog(sweepYAML(1, hangsOnce)))
	id := u.awaitHang("n1")
	jobs := u.jobLister()
	u.killLoginNodeProcesses()
	for _, p := range u.jobProcesses(id) {
		_ = syscall.Kill(p.PID, syscall.SIGSTOP) // so that neither notices that the run has gone
	}
	testenv.Eventually(t, "the run is deleted", func() bool { return os.RemoveAll(u.Path("runs/s")) == nil })
	u.killBothProcesses(id)
	u.wantNothingLeft(jobs)
	u.wantOneStopOn(u.cluster.Job(id).Nodes)
}
