package e2e

import (
	"os"
	"syscall"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests run the real binary. runSweep and startSweep write r.yaml and run it as "r", which is also the name of its one job.

func TestASignalEndsACommandThatIsStillReading(t *testing.T) {
	u := newUser(t)
	if err := syscall.Mkfifo(u.Path("r.yaml"), 0o600); err != nil {
		t.Fatal(err)
	}
	plan := u.Start("plan", "r.yaml")
	pipe, err := os.OpenFile(u.Path("r.yaml"), os.O_WRONLY, 0) // returns once the command is reading
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	plan.Signal(syscall.SIGTERM)                    // not SIGINT, which a child inherits as ignored if the tests run in the background
	equal(t, "the exit code", plan.Wait().Code, -1) // -1: ended by a signal
}

func TestOutputThatCannotBeWrittenIsAnError(t *testing.T) {
	u := newUser(t)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		testenv.Skip(t, "there is no /dev/full")
	}
	defer full.Close()
	runSweep(u, 0, "trials: 1\nserver:\n  command: echo hello; "+quickServer+"\n"+smallLoad)
	for _, args := range [][]string{{"rank", "r"}, {"status", "r"}, {"plan", "r.yaml"}, {"logs", "r", "r"}, {"wait", "r"}} {
		cmd := u.Command(args...)
		cmd.Stdout = full
		if cmd.Run() == nil {
			t.Errorf("%v exits 0", args)
		}
	}
}

func TestFollowingALogEndsWithTheJobEvenWithoutASupervisor(t *testing.T) {
	u := newUser(t)
	// The client creates the file "begun", waits for the test to create "go", and then prints its last line.
	startSweep(u, "client:\n  command: echo > begun; until [ -e go ]; do sleep 0.05; done; echo the end\n")
	awaitFile(t, u, "begun")
	for _, supervisor := range processesWithArg(u, "supervise") {
		supervisor.Kill()
	}
	logs := u.Start("logs", "r", "r", "-f")
	u.Write("go", "")
	contains(t, logs.Wait().Stdout, "the end")
}
