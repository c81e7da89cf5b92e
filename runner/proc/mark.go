package proc

import (
	"os"
	"time"
)

// Marked lists the live processes, other than this one, that descend from a process that called [Mark] with this name. A mark is
// inherited, so it finds a job's processes even after their parents have been killed.
func Marked(uniqueName string) []Process {
	var found []Process
	for _, p := range All() {
		if p.PID != os.Getpid() && !p.Zombie && hasMark(p.PID, uniqueName) {
			found = append(found, p)
		}
	}
	return found
}

// StopMarked sends TERM to the processes that Marked lists, KILL after the grace period, and returns when all are gone.
func StopMarked(uniqueName string, grace time.Duration) {
	stopAll(func() []Process { return Marked(uniqueName) }, grace)
}
