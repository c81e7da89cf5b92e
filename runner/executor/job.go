package executor

import (
	"cmp"
	"os"
	"time"

	"sweeptui/model"
	"sweeptui/runner/devices"
)

// This file holds what executors share with the job process: the sweeptui process that they start to run an attempt.

// Exit codes of the job process. Any other means that it did not clean up.
const (
	ExitSucceeded = 0
	// ExitFailed says that the attempt has recorded why it failed.
	ExitFailed = 10
	// ExitClaimed says that the attempt was not run, because another process had already started it or given it up.
	ExitClaimed = 11
	// ExitFault says that the attempt could not be run. It is not 1, which Slurm gives to jobs that it aborts itself.
	ExitFault = 12
)

// Causes of failure that the job, the supervisor and the executors may all give.
const (
	CauseKilled     = "the job process was killed"
	CauseSignal     = "stopped by a signal from outside"
	CauseTimeLimit  = "time limit"
	CauseHostMemory = "out of host memory"
	CauseDiskFull   = "the disk or quota is full"
	CausePortTaken  = "address in use"
)

const (
	// LocksVariable says how many open lock files of GPUs, from descriptor 3 on, the job process inherits and must keep open.
	LocksVariable = "SWEEPTUI_LOCKS"
	// CleanUpVariable, if not empty, makes the job process only clean up after an attempt whose processes were killed.
	CleanUpVariable = "SWEEPTUI_CLEAN_UP"
)

// An Allocation is the nodes and devices that an attempt has been given.
type Allocation struct {
	Host      string   // this node's name, to show to users
	Hosts     []string // the job's nodes, this one first
	Addresses []string // at which each of Hosts is reached from the others

	DeviceVariable string   // the visibility variable, such as CUDA_VISIBLE_DEVICES
	Devices        []string // on this node
	HasDeviceList  bool     // the executor has set DeviceVariable, so the job's setup must not change it

	// OnOtherNodes is a command-line prefix, such as srun's, that runs a command once on each other node. The command sees the job's
	// devices, and takes no resources from the job's own commands. It is empty if there is one node.
	OnOtherNodes []string

	// SignalLag is how much later than the server the job process may receive a signal that was sent to the whole job.
	SignalLag time.Duration
}

// ThisHost returns the allocation of a job that has only this host, with the devices that its environment shows.
func ThisHost(plan *model.Plan, job *model.Job) Allocation {
	const loopback = "127.0.0.1"
	host, _ := os.Hostname() // it is only shown
	allocation := Allocation{
		Host:           host,
		Hosts:          []string{loopback},
		Addresses:      []string{loopback},
		DeviceVariable: cmp.Or(plan.Local.Variable, model.DefaultDeviceVariable),
	}
	if mask, set := os.LookupEnv(allocation.DeviceVariable); set && job.Resources.GPUs > 0 {
		allocation.Devices = devices.FromMask(mask)
		allocation.HasDeviceList = true
	}
	return allocation
}
