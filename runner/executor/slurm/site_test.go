package slurm_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests drive the real binary on real clusters. They mostly wait, so more
// of them run at once than there are cores.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // a default, which the command line overrides
	os.Exit(m.Run())
}

// A scenario is a test that runs on a cluster that it is given.
type scenario struct {
	name string
	run  func(*testing.T, *login)
}

// onBothSites runs a test with and without accounting.
func onBothSites(t *testing.T, conf []string, test func(*testing.T, *testenv.Cluster)) {
	t.Parallel()
	for name, accounting := range map[string]bool{"plain": false, "accounting": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, testenv.Slurm(t, testenv.ClusterOptions{Accounting: accounting, Conf: conf}))
		})
	}
}

// A login is a user on a login node whose calls to Slurm are recorded.
type login struct {
	*testenv.User
	t       *testing.T
	cluster *testenv.Cluster
}

func logIn(t *testing.T, cluster *testenv.Cluster) *login {
	l := &login{cluster.NewUser(t), t, cluster}
	l.Setenv("SWEEPTUI_TIME_SCALE", "0.1")
	l.Setenv("PATH", l.Path("bin")+":"+l.Getenv("PATH"))
	for _, program := range []string{"sbatch", "squeue", "sacct", "scancel", "scontrol"} {
		l.wrap(program, `exec "$real" "$@"`)
	}
	return l
}

// wrap puts a script in front of one of Slurm's commands. It runs in the user's directory.
func (l *login) wrap(program, script string) {
	l.Write("bin/"+program, fmt.Sprintf("#!/bin/sh\nreal=%s\ncd %s\necho \"%s $*\" >>calls\n%s\n", testenv.Need(l.t, program), l.Dir, program, script))
}

// calls counts the calls of a program so far.
func (l *login) calls(program string) int {
	return strings.Count("\n"+l.Read("calls"), "\n"+program+" ")
}

func (l *login) exists(file string) bool {
	_, err := os.Stat(l.Path(file))
	return err == nil
}

// Shell code that a job runs before its server.
const (
	// gated holds the job until the test writes the file "go".
	gated = `touch at-gate-${{ n }}; until [ -e go ]; do sleep 0.2; done`
	// hangsOnce has the job's first attempt save one trial and hang in the second.
	hangsOnce = `if mkdir tried-${{ n }}; then fault=hang; fi`
)

// trials is how many each job of a test's sweep has.
const trials = 2

// sweep returns a sweep of quick jobs n1, n2, ... More top-level keys must include the slurm block or the executor.
func sweep(jobs int, before string, more ...string) string {
	values := make([]string, jobs)
	for i := range values {
		values[i] = fmt.Sprint(i + 1)
	}
	if !slices.ContainsFunc(more, func(line string) bool { return strings.HasPrefix(line, "slurm:") }) {
		more = append(more, "slurm: {partition: gpu}")
	}
	return fmt.Sprintf(`name: s
confirm: false
matrix: {n: [%s]}
server:
  command: |
    %s
    exec ${{ sweeptui }} simulate --port ${{ port }} --seed ${{ n }} --speed 20 --fault="$fault" --fault-after 12
load: {isl: 16, osl: 4, concurrency: 1, requests: 8, warmup: 0}
trials: %d
%s
`, strings.Join(values, ", "), before, trials, strings.Join(more, "\n"))
}

// neverStarts returns the keys with which one job of a sweep stays pending, on any version of Slurm.
func neverStarts(job int) []string {
	return []string{"slurm: {partition: short}", fmt.Sprintf(`resources: {timeout: "${{ n == %d ? '1h' : '10m' }}"}`, job)}
}

// submit starts a sweep as the run "s", and leaves it to itself.
func (l *login) submit(sweep string) {
	l.t.Helper()
	l.Write("sweep.yaml", sweep)
	l.Expect(0, "run", "sweep.yaml", "--detach", "--dir", "runs/s")
}

// awaitJob waits until a job of the run meets a condition.
func (l *login) awaitJob(name, what string, cond func(testenv.JobStatus) bool) testenv.JobStatus {
	l.t.Helper()
	return l.Await("s", name+" "+what, func(s testenv.Status) bool { return cond(s.Job(name)) }).Job(name)
}

func (l *login) awaitID(name string) string {
	l.t.Helper()
	return l.awaitJob(name, "has an id", func(j testenv.JobStatus) bool { return j.SchedulerID != "" }).SchedulerID
}

// awaitHang returns the id of a hangsOnce job that has come that far.
func (l *login) awaitHang(name string) string {
	l.t.Helper()
	return l.awaitJob(name, "has saved a trial", func(j testenv.JobStatus) bool { return j.TrialsDone == 1 && j.SchedulerID != "" }).SchedulerID
}

// jobs lists what Slurm has of the run, which is known by its id in the jobs' names.
func (l *login) jobs() []testenv.SlurmJob {
	l.t.Helper()
	return l.jobsLater()()
}

func (l *login) wantNoAllocation() {
	l.t.Helper()
	if jobs := l.jobs(); slices.ContainsFunc(jobs, testenv.SlurmJob.Alive) {
		l.t.Errorf("allocations are left: %+v", jobs)
	}
}

// wantSuccess waits for the run, and checks that each job has each of its trials once.
func (l *login) wantSuccess(jobs int) {
	l.t.Helper()
	l.Expect(0, "wait", "s")
	l.wantNoAllocation()
	configs := l.Rank("s").Configs
	if len(configs) != jobs {
		l.t.Errorf("%d configs, want %d", len(configs), jobs)
	}
	for _, c := range configs {
		if len(c.Trials) != trials || slices.ContainsFunc(c.Trials, func(t testenv.Trial) bool { return !t.Valid }) {
			l.t.Errorf("%s has the trials %+v, want %d valid ones", c.Name, c.Trials, trials)
		}
	}
}

func (l *login) wantSubmitted(want int) {
	l.t.Helper()
	if jobs := l.jobs(); len(jobs) != want {
		l.t.Errorf("Slurm got %d jobs, want %d: %+v", len(jobs), want, jobs)
	}
}

func (l *login) wantEnding(name, state, cause string) {
	l.t.Helper()
	if j := l.Status("s").Job(name); j.State != state || !strings.Contains(j.Cause, cause) {
		l.t.Errorf("%s is %s (%s), want %s (%s)", name, j.State, j.Cause, state, cause)
	}
}

// loginSide lists the user's processes that are in no allocation.
func (l *login) loginSide() []testenv.Descendant {
	return slices.DeleteFunc(l.Processes(), func(p testenv.Descendant) bool { return p.Getenv("SLURM_JOB_ID") != "" })
}

func (l *login) killLoginSide() {
	l.t.Helper()
	testenv.Eventually(l.t, "the login node is empty", func() bool {
		left := l.loginSide()
		for _, p := range left {
			p.Kill()
		}
		return len(left) == 0
	})
}
