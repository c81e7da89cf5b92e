package slurm

import (
	"fmt"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/runner/executor"
)

// This file says what Slurm's states, reasons and exit codes mean for an attempt.

// never matches the reasons that waiting does not cure.
var never = lazy.Regexp(`^(Partition(Node|Time)Limit|PartitionConfig|DependencyNeverSatisfied|BadConstraints|Reservation(Deleted|Invalid)|Invalid(Account|QOS)|(Account|QOS)NotAllowed|QOSMin\w+|\w*Max\w+Per(Job|Node)(Limit)?|MaxMemPerLimit)$`)

func (r record) wait() model.Wait {
	switch r.state {
	case "RUNNING":
		return model.Wait{Nodes: r.nodes}
	case "PENDING":
		wait := model.Wait{Reason: r.reason, Start: r.start, Never: never().MatchString(r.reason)}
		if wait.Reason == "None" { // the scheduler has not looked at it yet
			wait.Reason = ""
		}
		return wait
	}
	return model.Wait{Reason: strings.ToLower(r.state), Nodes: r.nodes}
}

// endings go by state alone: a job that is stopped at its time limit may well exit 0.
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

// outcome is nil while the job lives, as it is taken to in any state that is not known here.
func (r record) outcome() *model.Outcome {
	if r.state == "FAILED" {
		return new(r.failure())
	}
	if outcome, ended := endings[r.state]; ended {
		return &outcome
	}
	return nil
}

const (
	// launchFailure stands in the place of a signal when the job's output could not be opened.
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
func (r record) failure() model.Outcome {
	failed := func(cause string) model.Outcome { return model.Outcome{State: model.Failed, Cause: cause} }
	switch {
	case r.preempted: // its workers were signalled as its time of grace began
		return endings["PREEMPTED"]
	case r.reason == "BadConstraints": // the record of a request that sbatch has refused
		return failed("Slurm has no nodes that suit the job")
	case r.exitCode == executor.ExitFailed:
		return failed("")
	case r.exitCode == executor.ExitClaimed || r.exitCode == exitAborted:
		// A controller that restarts without its last state kills the jobs that it has just started, and may start them again.
		return model.Outcome{State: model.Failed, Cause: "Slurm aborted the job", Transient: true}
	case r.signal == launchFailure:
		return failed("Slurm could not launch the job: " + sharedHint)
	case r.exitCode == exitNotFound:
		// Since 23.02 Slurm makes a missing output directory on the node, so the job gets this far.
		return failed("the node could not find sweeptui: " + sharedHint)
	case r.exitCode == exitCannotRun:
		return failed("the node could not run sweeptui: if its architecture differs, set slurm.binary")
	case r.exitCode == executor.ExitFault:
		return failed("the job could not start: see its job.log, and if that is empty, " + sharedHint)
	case r.signal > 0:
		return failed(fmt.Sprintf("the job process was killed by signal %d", r.signal))
	case r.exitCode > exitBySignal:
		return failed(fmt.Sprintf("the job process was killed by signal %d", r.exitCode-exitBySignal))
	}
	return failed(fmt.Sprintf("the job process exited with code %d", r.exitCode))
}
