package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/formats"
	"sweeptui/runner/policy"
	"sweeptui/runner/proc"
)

// userClient runs the sweep's client.command once for each trial, and reads the files that it writes.
type userClient struct{}

// Needs asks the job to watch for a hung server, since the user's command would not notice one.
func (userClient) Needs() Needs { return Needs{HangGuard: true} }

func (userClient) Next(in policy.Input) []policy.NextTrial { return nextTrial(in) }

// WarmUp leaves warming up to the user's command.
func (userClient) WarmUp(context.Context, *Round) error { return nil }

func (userClient) Measure(ctx context.Context, round *Round) error {
	trial := round.Trials[0]
	round.Begin(trial)
	out, err := round.NewOutDir()
	if err != nil {
		return err
	}
	if limit := trial.Point.Load.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, Fail("the client took over "+display.Span(limit.Seconds()), ""))
		defer cancel()
	}
	results := &userResults{round: round, trial: trial, out: out}
	// The collector polls the directory out while the command runs, so that a cancel or a crash loses no finished trial.
	collector := &Collector{
		Find: func() []string { return jsonFiles(out) },
		Take: func([]string) error { return results.readWholeFiles() },
	}
	values := trial.Point.Values.With("trial", model.ValueOf(trial.number))
	stopShowing := round.showReadings(ctx, trial) // live, in the job's progress
	runErr := round.RunClient(ctx, values, out, collector)
	stopShowing()
	if !round.server.startedByJob() {
		proc.StopDescendants(killGracePeriod) // a server that the client command left running would answer the next trial
	}
	maskErr := round.MaskFiles(out) // hides secrets in them
	if runErr != nil {
		return runErr
	}
	if err := cmp.Or(maskErr, results.readAll()); err != nil {
		return err
	}
	finished := trial.progress(model.PhaseTrial)
	finished.FractionDone = 1
	round.recorder.reportProgress(finished)
	return nil
}

// readWholeFiles saves new trials while the client still runs. It reads only .json files: one that parses is complete, whereas a
// CSV or JSONL file may still be growing.
func (r *userResults) readWholeFiles() error {
	paths := slices.DeleteFunc(jsonFiles(r.out), func(path string) bool {
		_, err := formats.ReadFile(path)
		return err != nil
	})
	if len(paths) == 0 {
		return nil
	}
	found, _ := formats.Read(paths, formats.Options{}) // readAll reports what is wrong with them
	return r.saveNew(found)
}

// readAll saves the new trials in files of any format, once the client has succeeded.
func (r *userResults) readAll() error {
	// PreferSaved ignores logs and tables if there is a saved result file.
	found, readErr := formats.Read([]string{r.out}, formats.Options{PreferSaved: true})
	if errors.Is(readErr, formats.ErrNotResult) {
		return Fail(CauseNoResult, "the client exited 0 and left no result in "+r.out)
	}
	if err := r.saveNew(found); err != nil {
		return err
	}
	if readErr != nil || len(found.Problems) > 0 {
		return Fail(CauseUnreadable, cmp.Or(strings.Join(found.Problems, "; "), fmt.Sprint(readErr)))
	}
	return nil
}
