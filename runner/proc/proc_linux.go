package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process a subreaper: orphans among its descendants become its children.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// Find returns the process with a pid.
func Find(pid int) (Process, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name, in parentheses, may hold anything.
	open := bytes.IndexByte(stat, '(')
	end := bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[end+1:]))
	if err != nil || open < 0 || len(fields) < 20 {
		return Process{}, os.ErrNotExist
	}
	p := Process{ID: ID{PID: pid}, Name: string(stat[open+1 : end])}
	// fields[0] is the state, [1] the parent's pid, [17] the number of threads, and [19] the start time in ticks since boot.
	// While other threads of a zombie are still exiting, it holds its files and its GPU memory.
	p.Zombie = (fields[0] == "Z" || fields[0] == "X") && (fields[17] == "1" || fields[17] == "0")
	p.Parent, _ = strconv.Atoi(fields[1])
	p.Started, err = strconv.ParseInt(fields[19], 10, 64)
	return p, err
}

// All lists the processes that can be seen.
func All() (all []Process) {
	entries, _ := os.ReadDir("/proc") // on an error the list is empty
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, err := Find(pid); err == nil {
				all = append(all, p)
			}
		}
	}
	return all
}

// Args returns a process's arguments, each followed by a null byte.
func Args(pid int) []byte {
	args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // it may have gone
	return args
}

// Executable returns a path that runs this program for as long as this process lives, even if its file has been deleted.
func Executable() string {
	own := fmt.Sprintf("/proc/%d/exe", os.Getpid())
	if path, err := os.Readlink(own); err == nil && !strings.HasSuffix(path, " (deleted)") {
		return path
	}
	return own
}

// UsageOf returns a process's CPU time and I/O so far. It fails for a process that has gone, or is another user's.
func UsageOf(pid int) (Usage, error) {
	const tick = 10 * time.Millisecond // USER_HZ
	stat, statErr := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	counters, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if statErr != nil || err != nil || len(fields) < 15 {
		return Usage{}, os.ErrNotExist
	}
	usage := Usage{InDiskWait: fields[0] == "D"}
	for _, field := range fields[11:15] { // user and system time: its own, and that of the children it has waited for
		ticks, _ := strconv.Atoi(field)
		usage.CPU += time.Duration(ticks) * tick
	}
	for line := range strings.Lines(string(counters)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if name == "rchar" || name == "wchar" || name == "read_bytes" { // read_bytes also counts reads through mmap
			count, _ := strconv.ParseInt(value, 10, 64)
			usage.Bytes += count
		}
	}
	return usage, nil
}
