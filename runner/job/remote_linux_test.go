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

func TestEachCheckAllowsOnlyForTheProgramsThatCanMisleadIt(t *testing.T) {
	for name, want := range map[string]struct{ seesStranger, seesWork bool }{
		"vllm":         {seesStranger: true, seesWork: true},
		"sudo":         {seesStranger: true, seesWork: true},
		"mpirun":       {seesStranger: true},
		"prterun":      {seesStranger: true},
		"modal":        {seesStranger: true},
		"tail":         {seesStranger: true},
		"docker":       {},
		"ssh":          {},
		"srun":         {},
		"journalctl":   {},
		"tmux: client": {},
	} {
		t.Run(name, func(t *testing.T) {
			startIdle(t, name)
			// The test is not its own descendant, so this is another program's socket.
			stranger, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer stranger.Close()
			guard := portGuard{firstPort: stranger.Addr().(*net.TCPAddr).Port, checked: map[string]bool{}}
			if err := guard.check(); (err != nil) != want.seesStranger {
				t.Errorf("the port guard says %v", err)
			}
			// A process that is still being read from disk also hides work.
			testenv.Eventually(t, "work is visible only if the program hides none", func() bool {
				_, visible := usageOfJob()
				return visible == want.seesWork
			})
		})
	}
}

func TestAClientThatMayUseTheGPUFromOutsideTheJobIsKnownByItsCommand(t *testing.T) {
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
