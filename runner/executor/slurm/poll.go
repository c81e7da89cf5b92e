package slurm

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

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
		code, signal := parseExit(row[3])
		// Before 25.11, sacct takes 128 off the code by which a shell reports a signal. The job has no such codes of its own.
		if slices.Contains([]syscall.Signal{syscall.SIGABRT, syscall.SIGKILL, syscall.SIGTERM}, syscall.Signal(code)) {
			code += exitBySignal
		}
		records = append(records, record{id: row[0], name: row[1], state: state, exitCode: code, signal: signal, nodes: row[4]})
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
