package slurm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sweeptui/runner/executor"
)

// A cancel signals every process of the allocation, and a clean-up that has only just started cannot catch that yet.
func TestTheBatchScriptRepeatsACleanUpThatASignalEnded(t *testing.T) {
	dir := t.TempDir()
	program := `
[ -n "$` + executor.CleanUpVariable + `" ] || kill -KILL $$
[ -e signalled ] || { : >signalled; kill -TERM $$; }
echo cleaned up`
	if err := os.WriteFile(filepath.Join(dir, "job.sh"), []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	script := exec.Command("sh", "-c", fmt.Sprintf(jobScript, "/bin/sh", "job.sh", executor.CleanUpVariable))
	script.Dir = dir
	out, err := script.Output()
	if string(out) != "cleaned up\n" || script.ProcessState.ExitCode() != exitBySignal+9 {
		t.Errorf("the script printed %q and ended with %v; want one clean-up, and the killed job's exit code", out, err)
	}
}
