package slurm

import (
	"os/exec"
	"syscall"
)

// killWithCaller has a Slurm command killed when its context ends or this process dies. An sbatch that lived on could submit a job
// after the next supervisor had found that there was none, and had submitted it again.
func killWithCaller(cmd *exec.Cmd) {
	// Killing the process group also ends the real command behind a site's wrapper script.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
