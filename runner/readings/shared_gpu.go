package readings

import (
	"fmt"
	"os"
	"slices"

	"sweeptui/runner/devices"
	"sweeptui/runner/proc"
)

// Ownership holds the facts that tell a job's own GPU processes from another program's.
type Ownership struct {
	Judged         bool  // whether to look for other programs; false if the job starts no server, since any process might then be the server
	Root           int   // the pid of the ancestor of all the job's commands
	Earlier        []int // processes that were on the GPUs before the server was started
	Detached       bool  // the server may run outside Root's tree, as in a container
	DetachedClient bool  // so may the client, whose processes come later
}

// ProcessesOn lists the processes on some of this node's GPUs, for [Ownership.Earlier].
func ProcessesOn(variable string, ids []string) (pids []int) {
	sensors := devices.OpenSensors(variable, ids)
	if sensors == nil {
		return nil
	}
	for _, p := range sensors.Processes() {
		pids = append(pids, p.PID)
	}
	return pids
}

// A lineage is what the process table says of a process that the GPU driver lists. The driver gives
// the host's pids, so inside a container even the job's own processes are not visible.
type lineage struct {
	visible    bool // the process table has the pid
	descendant bool // of Ownership.Root
	cgroup     string
}

// A sharedGPUWatch looks for another program on the job's GPUs. It reports one only if the process is certainly not the job's.
type sharedGPUWatch struct {
	Ownership
	sensors devices.Sensors
	lookUp  func(devices.Process) lineage

	presumedOwn map[int]bool // pids that came with the server's start and so count as the job's; nil until the first check
	ownCgroups  []string
	// seesActivity is set once the driver has shown that it can tell which process is busy.
	seesActivity bool
}

func newSharedGPUWatch(o Ownership, sensors devices.Sensors) *sharedGPUWatch {
	return &sharedGPUWatch{Ownership: o, sensors: sensors, lookUp: func(p devices.Process) lineage { return lineageOf(p, o.Root) }}
}

// findOtherProgram names another program that is busy on the GPUs, if there is one.
func (w *sharedGPUWatch) findOtherProgram() string {
	if !w.Judged {
		return ""
	}
	foreign := w.foreignProcesses(w.sensors.Processes())
	if len(foreign) == 0 {
		return ""
	}
	// A desktop or a notebook that only holds memory slows nothing down.
	activity := w.sensors.Activity() // by pid, the share of the GPU's time that it uses
	for _, share := range activity {
		w.seesActivity = w.seesActivity || share > 0
	}
	const idleShare = 0.02
	for _, p := range foreign {
		share, listed := activity[p.PID]
		mayBeBusy := !listed || share > idleShare
		// If the driver cannot tell which process is busy, any load on the GPU counts against the other program.
		if mayBeBusy || (!w.seesActivity && w.sensors.Busy()) {
			return fmt.Sprintf("%s with pid %d", p.Name, p.PID)
		}
	}
	return ""
}

// foreignProcesses returns the processes that are certainly not the job's. Its first call, made just after the server has
// started, takes the doubtful ones to be the server's and remembers their cgroups.
func (w *sharedGPUWatch) foreignProcesses(processes []devices.Process) (found []devices.Process) {
	lineages := make([]lineage, len(processes))
	for i, p := range processes {
		lineages[i] = w.lookUp(p)
	}
	// If the server is visible as the job's descendant, then so is every other process that the job runs.
	allInTree := !w.Detached && slices.ContainsFunc(lineages, func(l lineage) bool { return l.descendant })
	isFirstCheck := w.presumedOwn == nil
	if isFirstCheck {
		w.presumedOwn = map[int]bool{}
	}
	for i, p := range processes {
		l := lineages[i]
		switch {
		case l.descendant || w.presumedOwn[p.PID]: // the job's own
		case slices.Contains(w.Earlier, p.PID):
			found = append(found, p)
		case w.DetachedClient: // any new process may be the job's client
		case l.visible && allInTree:
			found = append(found, p)
		case isFirstCheck:
			w.presumedOwn[p.PID] = true
			w.ownCgroups = append(w.ownCgroups, l.cgroup)
		case l.visible && !slices.Contains(w.ownCgroups, l.cgroup) && w.knowsOwnCgroups():
			found = append(found, p)
		}
	}
	return found
}

// knowsOwnCgroups reports whether ownCgroups can be trusted. It cannot if the server's processes were not visible,
// or if a detached server had not yet used a GPU at the first check.
func (w *sharedGPUWatch) knowsOwnCgroups() bool {
	if len(w.ownCgroups) == 0 {
		return !w.Detached
	}
	return !slices.Contains(w.ownCgroups, "")
}

func lineageOf(p devices.Process, root int) lineage {
	process, err := proc.Find(p.PID)
	if err != nil || p.Unnamed {
		return lineage{}
	}
	cgroup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", p.PID)) // it may have gone
	l := lineage{visible: true, cgroup: string(cgroup)}
	for err == nil && !l.descendant && process.Parent > 0 {
		l.descendant = process.Parent == root
		process, err = proc.Find(process.Parent)
	}
	// A chain that breaks off, as when a parent has just exited, proves nothing.
	if err != nil && !l.descendant {
		return lineage{}
	}
	return l
}
