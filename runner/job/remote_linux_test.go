package job

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"sweeptui/runner/proc"
	"sweeptui/runner/testenv"
)

// startIdle starts a descendant that does nothing, under another program's name.
func startIdle(t *testing.T, name string) {
	t.Helper()
	link := filepath.Join(t.TempDir(), name)
	if err := os.Symlink(testenv.Need(t, "bash"), link); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(link, "-c", "read")
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	testenv.Start(t, cmd)
	testenv.Eventually(t, name+" has started", func() bool {
		return slices.ContainsFunc(proc.Descendants(), func(p proc.Process) bool { return p.Name == name })
	})
}

// Two checks depend on which programs a job is running. portGuard reports a listener on the job's port that is not the job's
// descendant, unless a program such as docker may have started the server outside the process tree. usageOfJob, which detects a
// stalled start from CPU and disk use, also gives up if a program such as mpirun may be waiting for work done elsewhere.
func TestPortAndStallChecksAllowForProgramsThatRunTheServerElsewhere(t *testing.T) {
	for name, want := range map[string]struct{ reportsListener, usageVisible bool }{
		"vllm":         {reportsListener: true, usageVisible: true},
		"sudo":         {reportsListener: true, usageVisible: true},
		"mpirun":       {reportsListener: true},
		"prterun":      {reportsListener: true},
		"modal":        {reportsListener: true},
		"tail":         {reportsListener: true},
		"docker":       {},
		"ssh":          {},
		"srun":         {},
		"journalctl":   {},
		"tmux: client": {},
	} {
		t.Run(name, func(t *testing.T) {
			startIdle(t, name)
			// The test is not its own descendant, so this is another program's socket.
			foreign, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer foreign.Close()
			guard := portGuard{firstPort: foreign.Addr().(*net.TCPAddr).Port, checked: map[string]bool{}}
			if err := guard.check(); (err != nil) != want.reportsListener {
				t.Errorf("the port guard says %v", err)
			}
			// Retry, since usage is also not visible while the new process waits for the disk.
			testenv.Eventually(t, "work is visible only if the program hides none", func() bool {
				_, visible := usageOfJob()
				return visible == want.usageVisible
			})
		})
	}
}

// A detaching program, such as docker, has a daemon run its command outside the job's process tree.
func TestDetachingProgramsAreFoundInACommand(t *testing.T) {
	for command, want := range map[string]bool{
		"docker run --gpus all bench":           true,
		"sudo /usr/bin/podman run bench":        true,
		"id=$(docker create bench)":             true,
		"tmux new-session -d bench":             true,
		"sudo vllm bench serve":                 false,
		"mpiexec -n 2 bench | tail":             false,
		"bench --label docker-free --model sky": false,
	} {
		if got := namesDetachingProgram(command); got != want {
			t.Errorf("%q: %t, want %t", command, got, want)
		}
	}
}
