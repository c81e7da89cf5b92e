package slurm

import (
	"os/exec"
	"syscall"
)

// confine ends a command with its deadline or its caller. An sbatch that lived
// on could submit a job after its successor had found that there was none.
func confine(cmd *exec.Cmd) {
	// The group takes in the real command behind a site's wrapper script.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
