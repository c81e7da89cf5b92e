package slurm

import (
	"fmt"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/runner/executor"
)

// This file says what Slurm's states, reasons and exit codes mean for an attempt. A jobRecord is what Slurm reports of one job.
// The executor.Exit codes are those of sweeptui's own job process.

// permanentReason matches the reasons for which a pending job will never start.
var permanentReason = lazy.Regexp(`^(Partition(Node|Time)Limit|PartitionConfig|DependencyNeverSatisfied|BadConstraints|Reservation(Deleted|Invalid)|Invalid(Account|QOS)|(Account|QOS)NotAllowed|QOSMin\w+|\w*Max\w+Per(Job|Node)(Limit)?|MaxMemPerLimit)$`)

// queueStatus says why a live job is pending, or which nodes it runs on.
func (r jobRecord) queueStatus() model.QueueStatus {
	switch r.state {
	case "RUNNING":
		return model.QueueStatus{Nodes: r.nodes}
	case "PENDING":
		wait := model.QueueStatus{Reason: r.reason, Start: r.start, NeverStarts: permanentReason().MatchString(r.reason)}
		if wait.Reason == "None" { // the scheduler has not looked at it yet
			wait.Reason = ""
		}
		return wait
	case "SUSPENDED", "STOPPED":
		return model.QueueStatus{Reason: model.Suspended, Nodes: r.nodes}
	}
	return model.QueueStatus{Reason: strings.ToLower(r.state), Nodes: r.nodes}
}

// endings map Slurm's final states to outcomes. The exit code is ignored, since a job that is stopped at its time limit may well
// exit 0. Transient means that the job is retried automatically, and Interrupted that this cause overrides the job's own.
var endings = map[string]model.Outcome{
	"COMPLETED":     {State: model.Succeeded},
	"CANCELLED":     {State: model.Cancelled, Cause: "cancelled from outside (scancel)"},
	"TIMEOUT":       {State: model.Failed, Cause: executor.CauseTimeLimit},
	"DEADLINE":      {State: model.Failed, Cause: "Slurm's deadline passed"},
	"OUT_OF_MEMORY": {State: model.Failed, Cause: executor.CauseHostMemory, Interrupted: true},
	"PREEMPTED":     {State: model.Failed, Cause: "preempted", Transient: true},
	"NODE_FAIL":     {State: model.Failed, Cause: "node failure", Transient: true},
	"BOOT_FAIL":     {State: model.Failed, Cause: "node failure", Transient: true},
}

// outcome returns how the job ended, or nil if it is alive. A job in an unknown state counts as alive.
func (r jobRecord) outcome() *model.Outcome {
	if r.state == "FAILED" {
		return new(r.failure())
	}
	if outcome, ended := endings[r.state]; ended {
		return &outcome
	}
	return nil
}

const (
	// launchFailure is the signal number that Slurm reports when it could not open the job's output file.
	launchFailure = 53
	// exitAborted is the code of a job that Slurm aborts itself.
	exitAborted = 1

	// The shell's codes, which the batch script passes on.
	exitCannotRun = 126
	exitNotFound  = 127
	exitBySignal  = 128 // plus the signal
)

const sharedHint = "is the run directory on a shared file system?"

// failure explains the state FAILED.
func (r jobRecord) failure() model.Outcome {
	failed := func(cause string) model.Outcome { return model.Outcome{State: model.Failed, Cause: cause} }
	switch {
	case r.preempted: // with GraceTime, Slurm signals the job's steps first, and the job then fails by itself
		return endings["PREEMPTED"]
	case r.reason == "BadConstraints": // the record of a request that sbatch has refused
		return failed("Slurm has no nodes that suit the job")
	case r.exitCode == executor.ExitFailed:
		return failed("") // the job has recorded its own cause
	case r.exitCode == executor.ExitClaimed || r.exitCode == exitAborted: // ExitClaimed: the attempt had been started before
		// A controller that restarts without its last state kills the jobs that it has just started, and may start them again.
		return model.Outcome{State: model.Failed, Cause: "Slurm aborted the job", Transient: true}
	case r.signal == launchFailure:
		return failed("Slurm could not launch the job: " + sharedHint)
	case r.exitCode == exitNotFound:
		// Since 23.02 Slurm makes a missing output directory on the node, so the job gets this far.
		return failed("the node could not find sweeptui: " + sharedHint)
	case r.exitCode == exitCannotRun:
		return failed("the node could not run sweeptui: if its architecture differs, set slurm.binary")
	case r.exitCode == executor.ExitFault: // the job process could not run the attempt
		return failed("the job could not start: see its job.log, and if that is empty, " + sharedHint)
	case r.signal > 0:
		return failed(fmt.Sprintf("the job process was killed by signal %d", r.signal))
	case r.exitCode > exitBySignal:
		return failed(fmt.Sprintf("the job process was killed by signal %d", r.exitCode-exitBySignal))
	}
	return failed(fmt.Sprintf("the job process exited with code %d", r.exitCode))
}
