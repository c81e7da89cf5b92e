package slurm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sweeptui/runner/executor"
)

// When the job process is killed, the batch script runs the same program again to clean up. scancel's TERM may kill that clean-up
// before it has set up its signal handler, so the script must try once more.
func TestTheBatchScriptRepeatsACleanUpThatASignalEnded(t *testing.T) {
	dir := t.TempDir()
	// The program stands in for sweeptui. As the job it kills itself; as the clean-up it dies of TERM the first time.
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
