package proc

import (
	"os"
	"time"
)

// Marked lists the other live processes that descend from one that called Mark with this token.
func Marked(token string) []Process {
	var found []Process
	for _, p := range All() {
		if p.PID != os.Getpid() && !p.Zombie && hasMark(p.PID, token) {
			found = append(found, p)
		}
	}
	return found
}

// StopMarked stops the processes that Marked lists, as StopDescendants does.
func StopMarked(token string, grace time.Duration) {
	stopAll(func() []Process { return Marked(token) }, grace)
}
