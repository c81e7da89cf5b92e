package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// A run keeps a copy of the binary that started it. These tests start the run "r" with an older sweeptui, and go on with this
// one.

var olderRelease = flag.String("older", "", "a released `sweeptui` for the upgrade tests to start their runs with")

// installOlder returns the path of another sweeptui: the release that -older names, or else a copy of this binary with one
// word of its help changed.
func installOlder(t *testing.T, u *testenv.User) string {
	t.Helper()
	if *olderRelease != "" {
		return *olderRelease
	}
	program := bytes.ReplaceAll([]byte(u.Read(testenv.Binary(t))), []byte("Run LLM-serving"), []byte("Old LLM-serving"))
	path := u.Write("older/sweeptui", string(program))
	if err := os.Chmod(path, 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// startWithOlder starts a sweep as the run "r", and returns when its first job runs.
func startWithOlder(t *testing.T, u *testenv.User, sweep string) {
	t.Helper()
	needProc(t)
	u.Write("r.yaml", sweep)
	older := installOlder(t, u)
	// Running the new file fails with "text file busy" while a parallel test's fork has it open.
	testenv.Eventually(t, "the older binary starts a run", func() bool {
		cmd := exec.Command(older, "run", "r.yaml", "--detach")
		cmd.Dir = u.Dir
		cmd.Env = u.Environ()
		return cmd.Run() == nil
	})
	awaitFile(t, u, "workers") // see binaryNotingSweep
}

// binaryNotingSweep has servers that write into the file "workers" whether their job's worker process is the old or the new
// binary, and then wait for the file "go". A line such as "1 old" is from the job n1.
func binaryNotingSweep(t *testing.T, concurrency string) string {
	return `matrix: {n: [1, 2]}
server:
  command: |
    cmp -s /proc/$PPID/exe ` + testenv.Binary(t) + ` && which=new || which=old
    echo ${{ n }} $which >> workers
    until [ -e go ]; do sleep 0.05; done
    ` + quickServer + `
trials: 1
load: {isl: 16, osl: 4, concurrency: ` + concurrency + `, requests: 6, warmup: 1}
`
}

func wantOneNewSupervisor(t *testing.T, u *testenv.User) {
	t.Helper()
	supervisors := processesWithArg(u, "supervise")
	equal(t, "the count of supervisors", len(supervisors), 1)
	for _, p := range supervisors {
		equal(t, "whether the supervisor is the new binary", u.Read(fmt.Sprintf("/proc/%d/exe", p.PID)) == u.Read(testenv.Binary(t)), true)
	}
}

func TestANewerBinaryTakesOverALiveRunThatItRetries(t *testing.T) {
	u := newUser(t)
	startWithOlder(t, u, binaryNotingSweep(t, "2"))
	u.Expect(0, "cancel", "r", "n2")
	equal(t, "the count of supervisors after a cancel, which asks for no work", len(glob(u, "runs/r/supervisors/*")), 1)
	u.Expect(0, "retry", "r", "n2")
	wantOneNewSupervisor(t, u)
	u.Write("go", "")
	u.Expect(0, "wait", "r")
	// More lines may follow, from the extra server starts that confirm a narrow win.
	if workers := u.Read("workers"); !strings.HasPrefix(workers, "1 old\n2 new\n") || strings.Count(workers, "old") != 1 {
		t.Errorf("the jobs ran on:\n%s", workers)
	}
}

func TestALoadThatANewerBinaryAddsIsMeasuredByIt(t *testing.T) {
	u := newUser(t)
	startWithOlder(t, u, binaryNotingSweep(t, "[1]"))
	// The job n1 is running on the old binary, so it must start again to get the added load.
	u.Write("r.yaml", "confirm: false\n"+binaryNotingSweep(t, "[1, 2]"))
	contains(t, u.Expect(0, "apply", "r", "r.yaml").Stdout, "1 job run anew: n1")
	wantOneNewSupervisor(t, u)
	testenv.Eventually(t, "the first job starts again", func() bool { return lineCount(u, "workers") == 2 })
	u.Write("go", "")
	u.Expect(0, "wait", "r")
	equal(t, "what the jobs ran on", u.Read("workers"), "1 old\n1 new\n2 new\n")
	equal(t, "the count of configs", len(u.Rank("r").Configs), 4) // two jobs at two loads
}

// index.gob caches the state that the journals give. `rank` must rewrite an index that it cannot read.
func TestAFinishedRunGetsAnIndexThatThisVersionCanRead(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, "server:\n  command: "+quickServer+"\ntrials: 1\n"+smallLoad)
	testenv.Eventually(t, "the supervisor has gone", func() bool { return len(u.Processes()) == 0 })
	u.Write("runs/r/index.gob", "of another layout")
	before := u.Expect(0, "rank", "r").Stdout
	// With the journal gone, only the index can tell of the trial.
	if err := os.Remove(glob(u, "runs/r/jobs/*/1/journal.jsonl")[0]); err != nil {
		t.Fatal(err)
	}
	equal(t, "the ranking from the index", u.Expect(0, "rank", "r").Stdout, before)
}
