//go:build !linux

package slurm

import "os/exec"

// killWithCaller does nothing here. On Linux, which login nodes run, it kills a Slurm command when its caller dies.
func killWithCaller(*exec.Cmd) {}
