package job

import (
	"time"

	"sweeptui/runner/proc"
)

// A stallDetector tells whether the job's processes have all stopped working, as in a deadlock or at a prompt.
// Whatever it cannot see counts as work, since killing a healthy server while it starts can waste an hour.
type stallDetector struct {
	since     time.Time              // when work was last seen
	before    map[proc.ID]proc.Usage // each process's usage at that time
	lastCheck time.Time
}

// stalledFor reports whether the same processes have used almost no CPU or I/O for the length of limit.
func (d *stallDetector) stalledFor(limit time.Duration) bool {
	const checksPerLimit = 20
	if time.Since(d.lastCheck) < limit/checksPerLimit {
		return false
	}
	d.lastCheck = time.Now()
	now, visible := usageOfJob()
	if !visible || hasWorked(d.before, now, limit) {
		d.since = time.Now()
		d.before = now
	}
	return time.Since(d.since) >= limit
}

// usageOfJob returns the usage of each of the job's processes. visible is false if work may be going on that usage does not show.
func usageOfJob() (usage map[proc.ID]proc.Usage, visible bool) {
	usage = map[proc.ID]proc.Usage{}
	for _, p := range proc.Descendants() {
		used, err := proc.UsageOf(p.PID)
		if err != nil || used.InDiskWait || hidesWork(p) {
			return nil, false
		}
		usage[p.ID] = used
	}
	return usage, true
}

// hasWorked reports whether any process has started, ended, or used more CPU or I/O than an idle program's timers would.
func hasWorked(before, now map[proc.ID]proc.Usage, period time.Duration) bool {
	const idleBytes = 1 << 20
	idleCPU := period / 200 // 0.5% of one core
	for id, used := range now {
		earlier, known := before[id]
		if !known || used.CPU-earlier.CPU > idleCPU || used.Bytes-earlier.Bytes > idleBytes {
			return true
		}
	}
	return len(now) == 0 || len(now) != len(before)
}
