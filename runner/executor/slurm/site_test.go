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
	run  func(*testing.T, *clusterUser)
}

// withAndWithoutAccounting runs a test on two new clusters, one with Slurm's accounting and one without. conf has more lines for slurm.conf.
func withAndWithoutAccounting(t *testing.T, conf []string, test func(*testing.T, *testenv.Cluster)) {
	t.Parallel()
	for name, accounting := range map[string]bool{"plain": false, "accounting": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, testenv.Slurm(t, testenv.ClusterOptions{Accounting: accounting, Conf: conf}))
		})
	}
}

// A clusterUser is a user on a login node whose calls to Slurm are recorded.
type clusterUser struct {
	*testenv.User
	t       *testing.T
	cluster *testenv.Cluster
}

// logIn returns a new user of the cluster, for whom the supervisor's waits are ten times shorter.
func logIn(t *testing.T, cluster *testenv.Cluster) *clusterUser {
	u := &clusterUser{cluster.NewUser(t), t, cluster}
	u.Setenv("SWEEPTUI_TIME_SCALE", "0.1")
	u.Setenv("PATH", u.Path("bin")+":"+u.Getenv("PATH"))
	for _, program := range []string{"sbatch", "squeue", "sacct", "scancel", "scontrol"} {
		u.wrapCommand(program, `exec "$real" "$@"`)
	}
	return u
}

// wrapCommand replaces one of Slurm's commands by a script, in which $real is the real command.
// The script runs in the user's directory, after the call has been logged in the file "calls".
func (u *clusterUser) wrapCommand(program, script string) {
	u.Write("bin/"+program, fmt.Sprintf("#!/bin/sh\nreal=%s\ncd %s\necho \"%s $*\" >>calls\n%s\n", testenv.Need(u.t, program), u.Dir, program, script))
}

// calls counts the calls of a program so far.
func (u *clusterUser) calls(program string) int {
	return strings.Count("\n"+u.Read("calls"), "\n"+program+" ")
}

func (u *clusterUser) exists(file string) bool {
	_, err := os.Stat(u.Path(file))
	return err == nil
}

// Shell code that a job runs before its server.
const (
	// waitsForGoFile creates the file at-gate-N, and holds job N until the test writes the file "go".
	waitsForGoFile = `touch at-gate-${{ n }}; until [ -e go ]; do sleep 0.2; done`
	// hangsOnce has the job's first attempt save one trial and hang in the second. It sets the $fault that sweepYAML passes
	// to the server, which strikes after 12 requests; a trial has 8.
	hangsOnce = `if mkdir tried-${{ n }}; then fault=hang; fi`
)

// trialsPerJob is how many each job of a test's sweep has.
const trialsPerJob = 2

// sweepYAML returns a sweep file of quick jobs n1, n2, ... on the simulated server. before is shell code that runs before the
// server, and more holds further top-level keys. Unless more has a slurm block, the jobs go to the partition "gpu".
func sweepYAML(jobs int, before string, more ...string) string {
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
`, strings.Join(values, ", "), before, trialsPerJob, strings.Join(more, "\n"))
}

// neverStarts returns sweep keys that keep one job pending, on any version of Slurm: its time limit is over the partition's.
func neverStarts(job int) []string {
	return []string{"slurm: {partition: short}", fmt.Sprintf(`resources: {timeout: "${{ n == %d ? '1h' : '10m' }}"}`, job)}
}

// startRun starts a sweep as the run "s", and does not wait for it.
func (u *clusterUser) startRun(sweep string) {
	u.t.Helper()
	u.Write("sweep.yaml", sweep)
	u.Expect(0, "run", "sweep.yaml", "--detach", "--dir", "runs/s")
}

// awaitJob waits until a job of the run meets a condition.
func (u *clusterUser) awaitJob(name, what string, cond func(testenv.JobStatus) bool) testenv.JobStatus {
	u.t.Helper()
	return u.Await("s", name+" "+what, func(s testenv.Status) bool { return cond(s.Job(name)) }).Job(name)
}

func (u *clusterUser) awaitSlurmID(name string) string {
	u.t.Helper()
	return u.awaitJob(name, "has an id", func(j testenv.JobStatus) bool { return j.SchedulerID != "" }).SchedulerID
}

// awaitHang waits until a hangsOnce job has saved its first trial, and returns its Slurm id.
func (u *clusterUser) awaitHang(name string) string {
	u.t.Helper()
	return u.awaitJob(name, "has saved a trial", func(j testenv.JobStatus) bool { return j.TrialsDone == 1 && j.SchedulerID != "" }).SchedulerID
}

// jobs lists the run's Slurm jobs, ended ones included.
func (u *clusterUser) jobs() []testenv.SlurmJob {
	u.t.Helper()
	return u.jobLister()()
}

func (u *clusterUser) wantNoAllocation() {
	u.t.Helper()
	if jobs := u.jobs(); slices.ContainsFunc(jobs, testenv.SlurmJob.Alive) {
		u.t.Errorf("allocations are left: %+v", jobs)
	}
}

// wantSuccess waits for the run, and checks that each job has each of its trials once.
func (u *clusterUser) wantSuccess(jobs int) {
	u.t.Helper()
	u.Expect(0, "wait", "s")
	u.wantNoAllocation()
	configs := u.Rank("s").Configs
	if len(configs) != jobs {
		u.t.Errorf("%d configs, want %d", len(configs), jobs)
	}
	for _, c := range configs {
		if len(c.Trials) != trialsPerJob || slices.ContainsFunc(c.Trials, func(t testenv.Trial) bool { return !t.Valid }) {
			u.t.Errorf("%s has the trials %+v, want %d valid ones", c.Name, c.Trials, trialsPerJob)
		}
	}
}

// wantSlurmJobs checks how many jobs Slurm has been given for the run.
func (u *clusterUser) wantSlurmJobs(want int) {
	u.t.Helper()
	if jobs := u.jobs(); len(jobs) != want {
		u.t.Errorf("Slurm got %d jobs, want %d: %+v", len(jobs), want, jobs)
	}
}

// wantEnding checks a job's state, and that its cause contains some text.
func (u *clusterUser) wantEnding(name, state, cause string) {
	u.t.Helper()
	if j := u.Status("s").Job(name); j.State != state || !strings.Contains(j.Cause, cause) {
		u.t.Errorf("%s is %s (%s), want %s (%s)", name, j.State, j.Cause, state, cause)
	}
}

// loginNodeProcesses lists the user's processes that are in no allocation, such as the supervisor.
func (u *clusterUser) loginNodeProcesses() []testenv.Descendant {
	return slices.DeleteFunc(u.Processes(), func(p testenv.Descendant) bool { return p.Getenv("SLURM_JOB_ID") != "" })
}

func (u *clusterUser) killLoginNodeProcesses() {
	u.t.Helper()
	testenv.Eventually(u.t, "the login node is empty", func() bool {
		left := u.loginNodeProcesses()
		for _, p := range left {
			p.Kill()
		}
		return len(left) == 0
	})
}
