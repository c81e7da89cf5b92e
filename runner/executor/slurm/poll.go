package slurm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"sweeptui/model"
	"sweeptui/runner/executor"
)

// A record is what squeue or sacct says of one job.
type record struct {
	id, name, state, reason, nodes string
	start                          time.Time
	exitCode, signal               int
	preempted                      bool
}

// Poll makes one squeue for all handles, and one sacct for those that have aged out of it.
func (e *Executor) Poll(ctx context.Context, handles []executor.Handle) (map[string]executor.Status, error) {
	records, err := e.queue(ctx, handles)
	if err != nil {
		return nil, err
	}
	statuses := summarise(records)
	forgotten := slices.DeleteFunc(slices.Clone(handles), func(h executor.Handle) bool { return statuses[h.Token].ID != "" })
	for token, status := range summarise(e.history(ctx, forgotten)) {
		// Accounting can miss an ending; the controller has said that the job is not alive.
		if status.Ended != nil {
			statuses[token] = status
		}
	}
	return statuses, nil
}

// Cancel takes its ids from a fresh listing by token, since Slurm reuses ids.
func (e *Executor) Cancel(ctx context.Context, handles []executor.Handle) error {
	records, err := e.queue(ctx, handles)
	var ids []string
	for _, r := range records {
		if r.outcome() == nil && r.state != "COMPLETING" {
			ids = append(ids, r.id)
		}
	}
	if len(ids) > 0 {
		_, err = e.query(ctx, "scancel", ids...)
	}
	return err
}

func (e *Executor) queue(ctx context.Context, handles []executor.Handle) ([]record, error) {
	out, err := e.query(ctx, "squeue", "--me", "--noheader", "--all", "--states=all",
		"--Format=JobID:|,Name:|,State:|,StartTime:|,NodeList:|,exit_code:|,PreemptTime:|,Reason:")
	return own(parseQueue(out), handles), err
}

func parseQueue(squeue string) (records []record) {
	for _, row := range rows(squeue, 8) {
		r := record{id: row[0], name: row[1], state: row[2], nodes: row[4], preempted: number(row[6]) > 0, reason: row[7]}
		if start := number(row[3]); start > 0 {
			r.start = time.Unix(int64(start), 0).UTC()
		}
		status := syscall.WaitStatus(number(row[5]))
		r.exitCode, r.signal = status.ExitStatus(), int(status.Signal())
		records = append(records, r)
	}
	return records
}

// history returns what accounting has. Without it, the jobs' own records decide.
func (e *Executor) history(ctx context.Context, handles []executor.Handle) (records []record) {
	// A day's slack covers the clocks and the time zones of other hosts.
	since := fmt.Sprintf("--starttime=now-%ddays", int(max(time.Since(e.since).Hours(), 0)/24)+2)
	for some := range slices.Chunk(handles, 500) { // one argument holds 128 KiB
		if e.noAccounting {
			break
		}
		names := make([]string, len(some))
		for i, h := range some {
			names[i] = h.Token
		}
		out, err := e.query(ctx, "sacct", "--allocations", "--noheader", "--parsable2", since,
			"--name="+strings.Join(names, ","), "--format=JobIDRaw,JobName,State,ExitCode,NodeList")
		if err != nil {
			e.noAccounting = strings.Contains(err.Error(), "accounting storage is disabled")
			break
		}
		records = append(records, parseHistory(out)...)
	}
	return own(records, handles)
}

func parseHistory(sacct string) (records []record) {
	for _, row := range rows(sacct, 5) {
		state, _, _ := strings.Cut(row[2], " ") // CANCELLED by 1000
		code, signal, _ := strings.Cut(row[3], ":")
		records = append(records, record{id: row[0], name: row[1], state: state, exitCode: number(code), signal: number(signal), nodes: row[4]})
	}
	return records
}

func own(records []record, handles []executor.Handle) []record {
	tokens := make(map[string]bool, len(handles))
	for _, h := range handles {
		tokens[h.Token] = true
	}
	return slices.DeleteFunc(records, func(r record) bool { return !tokens[r.name] })
}

// summarise gives each token a status. Should two jobs bear one, it lives while either does.
func summarise(records []record) map[string]executor.Status {
	statuses := make(map[string]executor.Status, len(records))
	for _, r := range records {
		if before, seen := statuses[r.name]; !seen || before.Ended != nil {
			statuses[r.name] = executor.Status{ID: r.id, Wait: r.wait(), Ended: r.outcome()}
		}
	}
	return statuses
}

// never matches the reasons that waiting does not cure.
var never = regexp.MustCompile(`^(Partition(Node|Time)Limit|PartitionConfig|DependencyNeverSatisfied|BadConstraints|Invalid(Account|QOS)|(Account|QOS)NotAllowed|QOSMin\w+|\w*Max\w+Per(Job|Node)(Limit)?|MaxMemPerLimit)$`)

func (r record) wait() model.Wait {
	switch r.state {
	case "RUNNING":
		return model.Wait{Nodes: r.nodes}
	case "PENDING":
		wait := model.Wait{Reason: r.reason, Start: r.start, Never: never.MatchString(r.reason)}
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
	outcome, ended := endings[r.state]
	switch {
	case r.state == "FAILED" && r.preempted: // its workers were signalled as its time of grace began
		outcome = endings["PREEMPTED"]
	case r.state == "FAILED" && r.exitCode == executor.ExitFailed:
		outcome = model.Outcome{State: model.Failed}
	case r.state == "FAILED" && (r.exitCode == executor.ExitClaimed || r.exitCode == 1):
		// A controller that restarts without its last state kills the jobs that it has just started, and may start them again.
		outcome = model.Outcome{State: model.Failed, Cause: "Slurm aborted the job", Transient: true}
	case r.state == "FAILED" && r.signal == launchFailure:
		outcome = model.Outcome{State: model.Failed, Cause: "Slurm could not launch the job: is the run directory on a shared file system?"}
	case r.state == "FAILED" && r.signal > 0:
		outcome = model.Outcome{State: model.Failed, Cause: fmt.Sprintf("the job process was killed by signal %d", r.signal)}
	case r.state == "FAILED":
		outcome = model.Outcome{State: model.Failed, Cause: fmt.Sprintf("the job process exited with code %d", r.exitCode)}
	case !ended:
		return nil
	}
	return &outcome
}

// launchFailure stands in the place of a signal when the job's output could not be opened.
const launchFailure = 53
