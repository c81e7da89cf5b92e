package readings

import (
	"context"
	"os"
	"testing"

	"sweeptui/runner/devices"
)

// fakeSensors report a fixed list of processes on GPUs that are always busy.
type fakeSensors struct {
	pids     []int
	activity map[int]float64
}

func (*fakeSensors) Watch(context.Context, func([]devices.State)) {}
func (*fakeSensors) Busy() bool                                   { return true }
func (s *fakeSensors) Activity() map[int]float64                  { return s.activity }

func (s *fakeSensors) Processes() (found []devices.Process) {
	for _, pid := range s.pids {
		found = append(found, devices.Process{PID: pid, Name: "python"})
	}
	return found
}

// A process is foreign if it belongs to a program other than the job.
func TestAProcessIsForeignOnlyOnProof(t *testing.T) {
	// These are pids. The hidden ones are missing from the process table, as the host's pids are inside a container.
	const own, inContainer, inSameContainer, neighbour, hidden, alsoHidden = 1, 2, 3, 4, 5, 6
	// A descendant is a process that the job started. The job and its neighbour are both in the login session's cgroup.
	table := map[int]lineage{
		own:             {visible: true, descendant: true, cgroup: "session"},
		inContainer:     {visible: true, cgroup: "docker-1"},
		inSameContainer: {visible: true, cgroup: "docker-1"},
		neighbour:       {visible: true, cgroup: "session"},
	}
	for name, c := range map[string]struct {
		// Detached and DetachedClient: the server, or the client, may run outside the job's process tree.
		// Earlier: the pids that were on the GPU before the server started.
		ownership    Ownership
		first, later []int           // the pids on the GPU at the first check, and those added before the second
		activity     map[int]float64 // by pid, the share of time on the GPU
		want         bool            // another program is reported
	}{
		"the job alone":                           {first: []int{own}},
		"a program that came during the start":    {first: []int{own, neighbour}, want: true},
		"a program that came later":               {first: []int{own}, later: []int{neighbour}, want: true},
		"a program that only holds memory":        {first: []int{own, neighbour}, activity: map[int]float64{own: 0.9, neighbour: 0}},
		"a driver that shows no one's activity":   {first: []int{own, neighbour}, activity: map[int]float64{own: 0, neighbour: 0}, want: true},
		"the job's container":                     {ownership: Ownership{Detached: true}, first: []int{inContainer}, later: []int{inSameContainer}},
		"a container started unbeknown to us":     {first: []int{inContainer}, later: []int{inSameContainer}},
		"a container that is late to use its GPU": {ownership: Ownership{Detached: true}, later: []int{inContainer}},
		"a program beside the job's container":    {ownership: Ownership{Detached: true}, first: []int{inContainer}, later: []int{neighbour}, want: true},
		"a client in a container":                 {ownership: Ownership{DetachedClient: true}, first: []int{own}, later: []int{inContainer}},
		"the host's pids, seen from a container":  {first: []int{hidden}, later: []int{alsoHidden, neighbour}},
		"a host's pid that was there before":      {ownership: Ownership{Earlier: []int{alsoHidden}}, first: []int{hidden, alsoHidden}, want: true},
	} {
		c.ownership.Judged = true // turns the check on
		sensors := &fakeSensors{pids: c.first, activity: c.activity}
		watch := newSharedGPUWatch(c.ownership, sensors)
		watch.lookUp = func(p devices.Process) lineage { return table[p.PID] }
		watch.findOtherProgram()
		sensors.pids = append(sensors.pids, c.later...)
		if got := watch.findOtherProgram(); (got != "") != c.want {
			t.Errorf("%s: the other program is %q", name, got)
		}
	}
}

func TestLineageFollowsRealParents(t *testing.T) {
	self := devices.Process{PID: os.Getpid()}
	nonexistent := devices.Process{PID: 1 << 30}
	// lineageOf's second argument is the pid of the ancestor to look for.
	if !lineageOf(self, os.Getppid()).descendant || lineageOf(self, -1).descendant || lineageOf(nonexistent, 1).visible {
		t.Error("this process is below its parent alone, and no process has that pid")
	}
}
