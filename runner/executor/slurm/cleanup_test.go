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

// withStop has each attempt of a sweep note its token when its server starts, and its node too when stop runs.
func withStop(sweep string) string {
	return strings.Replace(sweep, "server:\n  command: |\n",
		"server:\n  stop: echo ${{ job }} $SLURMD_NODENAME >>stops\n  command: |\n    echo ${{ job }} >>starts\n", 1)
}

// jobProcesses returns the monitor and the worker of an allocation.
func (l *login) jobProcesses(id string) []testenv.Descendant {
	return slices.DeleteFunc(l.Processes(), func(p testenv.Descendant) bool {
		return p.Getenv("SLURM_JOB_ID") != id || len(p.Args) < 2 || p.Args[1] != "job"
	})
}

// killBothProcesses kills them so that neither can clean up after the other.
func (l *login) killBothProcesses(id string) bool {
	victims := l.jobProcesses(id)
	for _, p := range victims {
		_ = syscall.Kill(p.PID, syscall.SIGSTOP)
	}
	for _, p := range victims {
		p.Kill()
	}
	return len(victims) > 0
}

// jobsLater returns a function that lists the run's jobs, and still does when the run has gone.
func (l *login) jobsLater() func() []testenv.SlurmJob {
	id := gjson.Get(l.Read("runs/s/run.json"), "id").Str
	return func() []testenv.SlurmJob {
		return slices.DeleteFunc(l.cluster.Jobs(), func(j testenv.SlurmJob) bool { return !strings.Contains(j.Name, "-"+id+"-") })
	}
}

func (l *login) moveRun() {
	l.t.Helper()
	if err := os.Rename(l.Path("runs/s"), l.Path("moved")); err != nil {
		l.t.Fatal(err)
	}
}

// wantNothingLeft checks a run of withStop for processes, allocations, saved environments and stops that were skipped.
func (l *login) wantNothingLeft(jobs func() []testenv.SlurmJob) {
	l.t.Helper()
	testenv.Eventually(l.t, "no allocation is left", func() bool { return !slices.ContainsFunc(jobs(), testenv.SlurmJob.Alive) })
	testenv.Eventually(l.t, "no process is left", func() bool { return len(l.Processes()) == 0 })
	if saved, _ := filepath.Glob(l.Home + "/.local/state/sweeptui/*/*"); len(saved) > 0 {
		l.t.Errorf("saved environments are left: %v", saved)
	}
	for _, token := range strings.Fields(l.Read("starts")) {
		nodeFailed := slices.ContainsFunc(jobs(), func(j testenv.SlurmJob) bool { return j.Name == token && j.State == "NODE_FAIL" })
		if !nodeFailed && !strings.Contains(l.Read("stops"), token+" ") {
			l.t.Errorf("stop never ran for %s; Slurm has %+v", token, jobs())
		}
	}
}

// wantOneStopOn checks that stop has run once, on a node.
func (l *login) wantOneStopOn(node string) {
	l.t.Helper()
	if want := strings.TrimSpace(l.Read("starts")) + " " + node + "\n"; l.Read("stops") != want {
		l.t.Errorf("the stops are %q, want %q", l.Read("stops"), want)
	}
}

func bothProcessesKilled(_ *testing.T, l *login) {
	l.submit(withStop(sweep(1, "(setsid sleep 600 &); "+hangsOnce)))
	id := l.awaitHang("n1")
	l.killLoginSide() // the allocation cleans up by itself
	l.killBothProcesses(id)
	testenv.Eventually(l.t, "the allocation ends", func() bool { return !l.cluster.Job(id).Alive() })
	l.wantOneStopOn(l.cluster.Job(id).Nodes)
	l.Expect(1, "wait", "s")
	l.wantEnding("n1", "failed", "killed")
	l.wantNothingLeft(l.jobs)
	l.wantSubmitted(1)
}

func wholeJobKilled(_ *testing.T, l *login) {
	l.submit(withStop(sweep(1, hangsOnce, "resources: {gpus: 1}")))
	id := l.awaitHang("n1")
	inJob := slices.DeleteFunc(l.Processes(), func(p testenv.Descendant) bool { return p.Getenv("SLURM_JOB_ID") != id })
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, p := range inJob {
			_ = syscall.Kill(p.PID, signal)
		}
	}
	l.Expect(1, "wait", "s")
	l.wantEnding("n1", "failed", "killed")
	l.wantOneStopOn(l.cluster.Job(id).Nodes)
	l.wantNothingLeft(l.jobs)
}

func movedRun(_ *testing.T, l *login) {
	l.submit(withStop(sweep(2, hangsOnce, neverStarts(2)...)))
	id := l.awaitHang("n1")
	l.awaitID("n2") // which can only wait
	jobs := l.jobsLater()
	l.moveRun()
	l.wantNothingLeft(jobs)
	l.wantOneStopOn(l.cluster.Job(id).Nodes)
}

func killedAndDeleted(t *testing.T, l *login) {
	l.submit(withStop(sweep(1, hangsOnce)))
	id := l.awaitHang("n1")
	jobs := l.jobsLater()
	l.killLoginSide()
	for _, p := range l.jobProcesses(id) {
		_ = syscall.Kill(p.PID, syscall.SIGSTOP) // so that neither notices that the run has gone
	}
	testenv.Eventually(t, "the run is deleted", func() bool { return os.RemoveAll(l.Path("runs/s")) == nil })
	l.killBothProcesses(id)
	l.wantNothingLeft(jobs)
	l.wantOneStopOn(l.cluster.Job(id).Nodes)
}
