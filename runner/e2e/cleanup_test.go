package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests kill, move or delete a live run, named "r", and check that nothing is left: no process, no saved environment,
// and no server whose server.stop command has not run. quickServer is the command of a simulated server. In the sweeps' scripts,
// `if mkdir first` is true only the first time. A job is two `sweeptui job` processes: a monitor and its child, the worker.

// waitingSweep is a sweep of two jobs, one at a time, whose servers wait for the file "go".
// Each job appends its n to the file "starts" as it starts, and to "stops" as it stops.
const waitingSweep = `matrix: {n: [1, 2]}
confirm: false
server:
  command: echo ${{ n }} >> starts; until [ -e go ]; do sleep 0.05; done; ` + quickServer + `
  stop: echo ${{ n }} >> stops
trials: 1
` + smallLoad

func needProc(t *testing.T) {
	t.Helper()
	if _, err := os.Stat("/proc/self"); err != nil {
		t.Skip("the test finds processes through /proc")
	}
}

// savedEnvironments lists the files outside the run directory that keep the user's environment variables for the jobs.
func savedEnvironments(u *testenv.User) []string { return glob(u, u.Home+"/.local/state/sweeptui/*/*") }

// killTogether kills processes so that none gets to clean up after another.
func killTogether(victims []testenv.Descendant) {
	for _, p := range victims {
		_ = syscall.Kill(p.PID, syscall.SIGSTOP)
	}
	for _, p := range victims {
		p.Kill()
	}
}

func TestARunThatIsMovedOrDeletedLeavesNothing(t *testing.T) {
	t.Parallel()
	needProc(t)
	move := func(u *testenv.User) error { return os.Rename(u.Path("runs/r"), u.Path("moved")) }
	remove := func(u *testenv.User) error { return os.RemoveAll(u.Path("runs/r")) }
	for name, c := range map[string]struct {
		takeAway     func(*testenv.User) error
		unsupervised bool
	}{
		"moved":                        {move, false},
		"deleted":                      {remove, false},
		"deleted without a supervisor": {remove, true},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			// The stop command also shows that the run's copy of sweeptui can still be executed.
			startSweep(u, strings.Replace(waitingSweep, "stop: ", "stop: ${{ sweeptui }} --help >/dev/null && ", 1))
			awaitFile(t, u, "starts")
			if c.unsupervised {
				killTogether(processesWithArg(u, "supervise"))
			}
			testenv.Eventually(t, "the run is taken away", func() bool { return c.takeAway(u) == nil })
			testenv.Eventually(t, "no process is left", func() bool { return len(u.Processes()) == 0 })
			equal(t, "the servers started", u.Read("starts"), "1\n")
			equal(t, "the stop commands run", u.Read("stops"), "1\n")
			equal(t, "the count of saved environments", len(savedEnvironments(u)), 0)
			equal(t, "the count of directories in the run's place", len(glob(u, "runs/*")), 0)
		})
	}
}

func TestStopRunsIfBothJobProcessesAreKilledAndTheRunIsRemoved(t *testing.T) {
	t.Parallel()
	needProc(t)
	for _, how := range []string{"moved", "deleted"} {
		t.Run(how, func(t *testing.T) {
			u := newUser(t)
			// The server leaves a child in another session, which killing its process group would miss.
			sweep := strings.Replace(waitingSweep, "echo ${{ n }} >> starts;", "(setsid sleep 600 &); echo ${{ n }} >> starts;", 1)
			startSweep(u, strings.Replace(sweep, "stop: ", "stop: ${{ sweeptui }} --help >/dev/null && ", 1))
			awaitFile(t, u, "starts")
			supervisor := processesWithArg(u, "supervise")[0]
			_ = syscall.Kill(supervisor.PID, syscall.SIGSTOP) // so that it wakes to find the job killed and the run gone
			killTogether(processesWithArg(u, "job"))
			if err := os.Rename(u.Path("runs/r"), u.Path("moved")); err != nil {
				t.Fatal(err)
			}
			if how == "deleted" {
				testenv.Eventually(t, "the run is deleted", func() bool { return os.RemoveAll(u.Path("moved")) == nil })
			}
			_ = syscall.Kill(supervisor.PID, syscall.SIGCONT)
			testenv.Eventually(t, "no process is left", func() bool { return len(u.Processes()) == 0 })
			equal(t, "the stop commands run", u.Read("stops"), "1\n")
			equal(t, "the count of saved environments", len(savedEnvironments(u)), 0)
			equal(t, "the count of directories in the run's place", len(glob(u, "runs/*")), 0)
		})
	}
}

// A run counts as gone only once its run.json is, and a recursive delete may remove its folders before that file.
func TestStopRunsAfterAKillInARunThatIsHalfDeleted(t *testing.T) {
	t.Parallel()
	needProc(t)
	for deleted, killsMonitor := range map[string]bool{"bin": true, "plans": true, "jobs": false} {
		t.Run(deleted, func(t *testing.T) {
			u := newUser(t)
			// The server's shell writes its parent's pid, which is the worker's, to "starts".
			sweep := strings.Replace(waitingSweep, "echo ${{ n }} >> starts;", "(setsid sleep 600 &); echo $PPID >> starts;", 1)
			startSweep(u, strings.Replace(sweep, "[1, 2]", "[1]", 1))
			awaitFile(t, u, "starts")
			victims := slices.DeleteFunc(processesWithArg(u, "job"), func(p testenv.Descendant) bool {
				isWorker := fmt.Sprintln(p.PID) == u.Read("starts")
				return !isWorker && !killsMonitor
			})
			testenv.Eventually(t, "a part is deleted", func() bool { return os.RemoveAll(u.Path("runs/r/"+deleted)) == nil })
			killTogether(victims)
			awaitFile(t, u, "stops")
			testenv.Eventually(t, "the rest is deleted", func() bool { return os.RemoveAll(u.Path("runs/r")) == nil })
			testenv.Eventually(t, "no process is left", func() bool { return len(u.Processes()) == 0 })
			equal(t, "the count of saved environments", len(savedEnvironments(u)), 0)
		})
	}
}

// The server's command deletes its job's journal and kills the job at once, so the supervisor has had no time to read of the start.
func TestStopRunsAfterAKillWhoseJournalWasDeletedUnread(t *testing.T) {
	u := newUser(t)
	needProc(t)
	const sabotage = `(setsid sleep 600 &); rm runs/r/jobs/*/1/journal.jsonl; read -r _ _ _ monitor _ < /proc/$PPID/stat; kill -9 $monitor $PPID;`
	sweep := strings.Replace(waitingSweep, "echo ${{ n }} >> starts;", sabotage, 1)
	runSweep(u, 1, strings.Replace(sweep, "[1, 2]", "[1]", 1))
	testenv.Eventually(t, "no process is left", func() bool { return len(u.Processes()) == 0 })
	equal(t, "the stop commands run", u.Read("stops"), "1\n")
}

func TestTheNextRunRemovesTheEnvironmentOfARunDeletedWithNoProcessAlive(t *testing.T) {
	u := newUser(t)
	needProc(t)
	startSweep(u, waitingSweep)
	awaitFile(t, u, "starts")
	testenv.Eventually(t, "no process is left", func() bool {
		killTogether(u.Processes())
		return len(u.Processes()) == 0
	})
	if err := os.RemoveAll(u.Path("runs/r")); err != nil {
		t.Fatal(err)
	}
	runSweep(u, 0, "server:\n  command: "+quickServer+"\ntrials: 1\n"+smallLoad)
	// Only *.env files count: the file that says how to run server.stop holds no secret, and stays for an hour.
	equal(t, "the count of saved environments", len(glob(u, u.Home+"/.local/state/sweeptui/*/*.env")), 0)
}

func TestStopRunsAgainIfTheJobIsKilledJustAfterItFinished(t *testing.T) {
	u := newUser(t)
	needProc(t)
	startSweep(u, "server:\n  command: "+quickServer+"\n  stop: if mkdir first; then echo > in-stop; sleep 600; fi; echo >> stops\ntrials: 1\n"+smallLoad)
	awaitFile(t, u, "in-stop")
	killTogether(processesWithArg(u, "job"))
	u.Expect(0, "wait", "r")
	equal(t, "the count of stop commands that came to their end", lineCount(u, "stops"), 1)
	testenv.Eventually(t, "no process is left", func() bool { return len(u.Processes()) == 0 })
}

func TestStopRunsAgainIfASchedulersSignalEndsIt(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, "server:\n  command: "+quickServer+"\n  stop: if mkdir first; then kill -TERM $$; fi; echo >> stops\ntrials: 1\n"+smallLoad)
	equal(t, "the count of stop commands that came to their end", lineCount(u, "stops"), 1)
}

// escapingChildSweep is a sweep whose first server leaves a child in another session, without its environment.
// Any later server writes to the file "survivors" if that child is alive, and not a zombie (state Z).
func escapingChildSweep(u *testenv.User, matrix string) string {
	return matrix + `
resources: {gpus: 1}
local: {variable: ` + privateDeviceVariable(u) + `, devices: [0]}
server:
  command: |
    if mkdir first; then
      (setsid env -i HOME=$HOME /bin/sh -c 'echo $$ > child; exec sleep 600' &)
      sleep 600
    fi
    grep -s 'State:.[^Z]' /proc/$(cat child)/status >> survivors
    ` + quickServer + `
trials: 1
` + smallLoad
}

func TestAChildThatEscapedAKilledJobIsGoneBeforeItsDeviceIsReused(t *testing.T) {
	u := newUser(t)
	needProc(t)
	startSweep(u, escapingChildSweep(u, "matrix: {n: [1, 2]}\nenv: {N: \"${{ n }}\"}"))
	awaitFile(t, u, "child")
	killTogether(processesWithArg(u, "job"))
	u.Expect(1, "wait", "r")
	equal(t, "the second job's state", u.Status("r").Job("n2").State, "succeeded")
	equal(t, "the child's state when the second job began", u.Read("survivors"), "")
}

func TestAnotherRunWaitsForTheDeviceOfAKilledJob(t *testing.T) {
	u := newUser(t)
	needProc(t)
	startSweep(u, escapingChildSweep(u, ""))
	child := awaitFile(t, u, "child")
	killTogether(slices.Concat(processesWithArg(u, "supervise"), processesWithArg(u, "job")))
	u.Expect(0, "run", "r.yaml", "--detach", "--dir", "runs/other")
	testenv.Eventually(t, "the wait is shown", func() bool {
		return strings.Contains(u.Expect(0, "status", "runs/other").Stdout, "process "+child)
	})
	u.Expect(1, "wait", "runs/r") // its new supervisor cleans up
	u.Expect(0, "wait", "runs/other")
	equal(t, "the child's state when the other run's job began", u.Read("survivors"), "")
}

func TestJobsWaitForASavedEnvironmentThatCannotBeRead(t *testing.T) {
	u := newUser(t)
	startSweep(u, waitingSweep)
	awaitFile(t, u, "starts")
	stateDir := filepath.Join(u.Home, ".local")
	if err := os.Rename(stateDir, stateDir+"-unmounted"); err != nil {
		t.Fatal(err)
	}
	u.Write("go", "")
	testenv.Eventually(t, "the wait is shown", func() bool {
		return strings.Contains(u.Expect(0, "status", "r").Stdout, "waiting for its saved environment")
	})
	if err := os.Rename(stateDir+"-unmounted", stateDir); err != nil {
		t.Fatal(err)
	}
	u.Expect(0, "wait", "r")
	equal(t, "the servers started", u.Read("starts"), "1\n2\n")
}

func TestCancelOnExit(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t)
			u.Write("r.yaml", waitingSweep)
			run := u.Start("run", "r.yaml", "--cancel-on-exit")
			awaitFile(t, u, "starts")
			run.Signal(signal)
			equal(t, "the exit code", run.Wait().Code, 130) // as after Ctrl-C
			equal(t, "the stop commands run by then", u.Read("stops"), "1\n")
			equal(t, "the count of cancelled jobs", u.Status("r").Count("cancelled"), 2)
			equal(t, "the servers started", u.Read("starts"), "1\n")
		})
	}
}

func TestCancellingALongQueueWritesLittle(t *testing.T) {
	const jobs = 500
	u := newUser(t)
	values := make([]string, jobs)
	for i := range values {
		values[i] = fmt.Sprint(i + 1)
	}
	startSweep(u, strings.Replace(waitingSweep, "1, 2", strings.Join(values, ", "), 1))
	awaitFile(t, u, "starts")
	u.Expect(0, "cancel", "r")
	equal(t, "the count of cancelled jobs", u.Status("r").Count("cancelled"), jobs)
	entries := 0
	err := filepath.WalkDir(u.Path("runs/r"), func(_ string, _ fs.DirEntry, err error) error {
		entries++
		return err
	})
	// A job that never started should cost no file, and only a few bytes of the journal.
	if err != nil || entries > 50 {
		t.Errorf("the run has %d files and directories (%v)", entries, err)
	}
	written := u.Read(glob(u, "runs/r/requests/*")[0]) + u.Read("runs/r/supervisors/1/journal.jsonl")
	if len(written) > 50*jobs {
		t.Errorf("the request and the supervisor's journal have %d bytes", len(written))
	}
}

func TestAStartThatFailsLeavesNoDirectory(t *testing.T) {
	u := newUser(t)
	u.Write("go", "")
	u.Write("r.yaml", waitingSweep)
	state := u.Getenv("XDG_STATE_HOME")
	u.Setenv("XDG_STATE_HOME", u.Write("not-a-directory", ""))
	u.Expect(2, "run", "r.yaml")
	u.Expect(2, "run", "r.yaml", "--dir", "runs/r")
	equal(t, "the count of directories left", len(glob(u, "runs/*")), 0)
	u.Setenv("XDG_STATE_HOME", state)
	u.Expect(0, "run", "r.yaml", "--dir", "runs/r")
}
