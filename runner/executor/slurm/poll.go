package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"sweeptui/runner/executor"
)

// A jobRecord is what squeue or sacct says of one job.
type jobRecord struct {
	id, name, state, reason, nodes string
	start                          time.Time
	exitCode, signal               int
	preempted                      bool
}

// Poll calls squeue once for all handles, and sacct for the jobs that squeue no longer lists.
// A handle's unique name is the name of its Slurm job.
func (e *Executor) Poll(ctx context.Context, handles []executor.Handle) (map[string]executor.Status, error) {
	records, err := e.listQueue(ctx, handles)
	if err != nil {
		return nil, err
	}
	statuses := summarise(records)
	forgotten := slices.DeleteFunc(slices.Clone(handles), func(h executor.Handle) bool { return statuses[h.UniqueName].ID != "" })
	for uniqueName, status := range summarise(e.listAccounting(ctx, forgotten)) {
		// Accounting can miss an ending. squeue has shown that the job is not alive, so ignore a record that says it is.
		if status.Ended != nil {
			statuses[uniqueName] = status
		}
	}
	return statuses, nil
}

// Cancel looks the jobs' ids up by name first, since Slurm reuses ids.
func (e *Executor) Cancel(ctx context.Context, handles []executor.Handle) error {
	records, err := e.listQueue(ctx, handles)
	if err != nil {
		return err
	}
	var errs []error
	for _, args := range e.scancelCalls(records) {
		_, err := e.query(ctx, "scancel", args...)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// scancelCalls returns the arguments of the calls that cancel the live jobs among records. One call will do, unless --clusters
// names several: scancel then takes an id to mean a job on each of them, so each job is cancelled by its name.
func (e *Executor) scancelCalls(records []jobRecord) (calls [][]string) {
	severalClusters := strings.Contains(e.clusters, ",") || e.clusters == "all"
	var ids []string
	for _, r := range records {
		switch {
		case r.outcome() != nil || r.state == "COMPLETING":
		case severalClusters:
			calls = append(calls, []string{"--name=" + r.name})
		default:
			ids = append(ids, r.id)
		}
	}
	if len(ids) > 0 {
		calls = append(calls, ids)
	}
	return calls
}

func (e *Executor) listQueue(ctx context.Context, handles []executor.Handle) ([]jobRecord, error) {
	out, err := e.query(ctx, "squeue", "--me", "--noheader", "--all", "--states=all",
		"--Format=JobID:|,Name:|,State:|,StartTime:|,NodeList:|,exit_code:|,PreemptTime:|,Reason:")
	return recordsOf(parseQueue(out), handles), err
}

func parseQueue(squeue string) (records []jobRecord) {
	for _, row := range rows(squeue, 8) {
		r := jobRecord{id: row[0], name: row[1], state: row[2], nodes: row[4], preempted: number(row[6]) > 0, reason: row[7]}
		if start := number(row[3]); start > 0 {
			r.start = time.Unix(int64(start), 0).UTC()
		}
		r.exitCode, r.signal = parseExit(row[5])
		records = append(records, r)
	}
	return records
}

// parseExit reads `code:signal`, or the raw wait status that squeue printed before Slurm 23.02.
func parseExit(text string) (code, signal int) {
	if codeText, signalText, found := strings.Cut(text, ":"); found {
		return number(codeText), number(signalText)
	}
	status := syscall.WaitStatus(number(text))
	return max(status.ExitStatus(), 0), max(int(status.Signal()), 0)
}

// listAccounting returns sacct's records of the jobs. If sacct fails, outcomes are taken from the jobs' own journals.
func (e *Executor) listAccounting(ctx context.Context, handles []executor.Handle) (records []jobRecord) {
	// No job of the run is older than e.since. Add one day to round up, and one for the clocks and time zones of other hosts.
	since := fmt.Sprintf("--starttime=now-%ddays", int(max(time.Since(e.since).Hours(), 0)/24)+2)
	for some := range slices.Chunk(handles, 500) { // so that --name stays within Linux's 128 KiB for one argument
		if e.noAccounting {
			break
		}
		names := make([]string, len(some))
		for i, h := range some {
			names[i] = h.UniqueName
		}
		out, err := e.query(ctx, "sacct", "--allocations", "--noheader", "--parsable2", since,
			"--name="+strings.Join(names, ","), "--format=JobIDRaw,JobName,State,ExitCode,NodeList")
		if err != nil {
			e.noAccounting = strings.Contains(err.Error(), "accounting storage is disabled")
			break
		}
		records = append(records, parseAccounting(out)...)
	}
	return recordsOf(records, handles)
}

func parseAccounting(sacct string) (records []jobRecord) {
	for _, row := range rows(sacct, 5) {
		state, _, _ := strings.Cut(row[2], " ") // CANCELLED by 1000
		code, signal := parseExit(row[3])
		// A shell exits with 128+N if signal N killed its command, and sacct before Slurm 25.11 reports that as N.
		// `sweeptui job` never exits with 6, 9 or 15 itself, so add the 128 back.
		if slices.Contains([]syscall.Signal{syscall.SIGABRT, syscall.SIGKILL, syscall.SIGTERM}, syscall.Signal(code)) {
			code += exitBySignal
		}
		records = append(records, jobRecord{id: row[0], name: row[1], state: state, exitCode: code, signal: signal, nodes: row[4]})
	}
	return records
}

// recordsOf keeps the records whose job name is the unique name of one of the handles.
func recordsOf(records []jobRecord, handles []executor.Handle) []jobRecord {
	wanted := make(map[string]bool, len(handles))
	for _, h := range handles {
		wanted[h.UniqueName] = true
	}
	return slices.DeleteFunc(records, func(r jobRecord) bool { return !wanted[r.name] })
}

// summarise gives each job name a status. If two jobs have the same name, it counts as alive while either job is.
func summarise(records []jobRecord) map[string]executor.Status {
	statuses := make(map[string]executor.Status, len(records))
	for _, r := range records {
		if before, seen := statuses[r.name]; !seen || before.Ended != nil {
			statuses[r.name] = executor.Status{ID: r.id, QueueStatus: r.queueStatus(), Ended: r.outcome()}
		}
	}
	return statuses
}
