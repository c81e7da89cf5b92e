package proc

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// macOS has no subreaper. An orphan still ends with its process group, unless it has left that too.
func adoptOrphans() error { return nil }

func fromKernel(k *unix.KinfoProc) Process {
	const zombie = 5
	return Process{
		ID:     ID{PID: int(k.Proc.P_pid), Started: k.Proc.P_starttime.Nano()},
		Parent: int(k.Eproc.Ppid), Name: unix.ByteSliceToString(k.Proc.P_comm[:]), Zombie: k.Proc.P_stat == zombie,
	}
}

// Find returns the process with a pid.
func Find(pid int) (Process, error) {
	k, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, os.ErrNotExist
	}
	return fromKernel(k), nil
}

// All lists the processes that can be seen.
func All() (all []Process) {
	table, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // on an error the list is empty
	for i := range table {
		all = append(all, fromKernel(&table[i]))
	}
	return all
}

// Args returns a process's arguments, each followed by a null byte, and then its environment.
func Args(pid int) []byte {
	args, _ := unix.SysctlRaw("kern.procargs2", pid) // it may have gone
	return args
}

// Executable returns the path that this program was started from.
func Executable() string {
	path, _ := os.Executable() // the kernel always gives one
	return path
}

// UsageOf always fails: on macOS, a process's CPU time and I/O cannot be read without cgo.
func UsageOf(int) (Usage, error) { return Usage{}, errors.ErrUnsupported }
