//go:build !linux

package slurm

import "os/exec"

// confine adds nothing to the deadline's kill: login nodes run Linux.
func confine(*exec.Cmd) {}
