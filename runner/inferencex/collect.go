package inferencex

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"sweeptui/model"
	"sweeptui/model/inferencex"
	"sweeptui/results/export"
	"sweeptui/results/rank"
	"sweeptui/results/store"
)

// attemptCounts is the entry of run_stats.json for one kind of machine.
type attemptCounts struct {
	Succeeded int `json:"n_success"`
	Total     int `json:"total"`
}

// Collect runs when a run has ended. It writes into out the three files that InferenceX's CI would upload: benchmark results, eval
// (accuracy) results, and success counts. It then deletes the jobs' copies of the InferenceX checkout. run_stats.json lists
// machineKinds even if they had no job.
func Collect(ctx context.Context, runDir, out string, machineKinds []string, log io.Writer) error {
	run, err := store.Open(runDir)
	if err != nil {
		return err
	}
	if why := run.ReadOnly(); why != "" {
		return errors.New("the run is read-only: " + why)
	}
	state, _, err := run.Load()
	if err != nil {
		return err
	}
	stats := map[string]*attemptCounts{}
	for _, kind := range machineKinds {
		stats[kind] = &attemptCounts{}
	}
	var evals []inferencex.EvalDir
	var dialect inferencex.Dialect // the version of InferenceX's file formats
	var copiesDir string
	for _, job := range state.Jobs {
		j, err := inferencex.JobOf(job.Job)
		if err != nil {
			continue // not an InferenceX job: the user added it with `apply`
		}
		dialect = j.Dialect
		copiesDir = j.CheckoutCopiesDir
		if stats[j.MachineKind] == nil {
			stats[j.MachineKind] = &attemptCounts{}
		}
		stats[j.MachineKind].add(job)
		if j.Eval {
			evals = append(evals, lastEval(run, job))
		}
	}
	var rows bytes.Buffer
	err = export.InferenceX.Write(&rows, state.Results(run.Name()), export.Options{Options: rank.Options{By: state.Plan.Rank}})
	if err == nil {
		err = writeFile(filepath.Join(out, "agg_bmk.json"), rows.Bytes())
	}
	return errors.Join(err,
		writeJSON(filepath.Join(out, "agg_eval_all.json"), dialect.EvalRows(evals)),
		writeJSON(filepath.Join(out, "run_stats.json"), stats),
		clearCopies(ctx, run, state, copiesDir, log))
}

func (c *attemptCounts) add(job *model.JobWithAttempts) {
	for _, a := range job.Attempts {
		if a.State() != model.Skipped {
			c.Total++
		}
		if a.State() == model.Succeeded {
			c.Succeeded++
		}
	}
}

// lastEval returns the eval results of the newest attempt that has any, whether or not they passed.
func lastEval(run *store.Run, job *model.JobWithAttempts) (dir inferencex.EvalDir) {
	for _, a := range slices.Backward(job.Attempts) {
		dir, _ = readEval(run.Attempt(job.ID, a.Number)) // if a file is broken, the attempt has already reported that
		if len(dir.Files) > 0 {
			break
		}
	}
	return dir
}

// clearCopies removes the copies of the checkout, after cancelling any Slurm jobs that may still use them.
func clearCopies(ctx context.Context, run *store.Run, state *model.State, copiesDir string, log io.Writer) error {
	for _, job := range state.Jobs {
		for _, attempt := range job.Attempts {
			if !attempt.Over() {
				return nil // a retry has come in, and the run will end again
			}
			if err := cancelLeftoverJobs(ctx, run.Attempt(job.ID, attempt.Number), log); err != nil {
				return err
			}
		}
	}
	if err := removeAll(copiesDir); err != nil { // only logged, since the artifacts do not depend on it
		fmt.Fprintln(log, errors.Join(err, hideFromGit(copiesDir)))
	}
	return nil
}

// cancelLeftoverJobs cancels the Slurm jobs that an attempt's launcher submitted, if the attempt was killed before it could clean up.
// Such an attempt still has its copy of the checkout.
func cancelLeftoverJobs(ctx context.Context, attempt store.Attempt, log io.Writer) error {
	runner, err := ciRunnerOf(attempt) // our stand-in for the GitHub Actions runner that the launcher expects
	if runner == nil || err != nil {
		return err
	}
	_, statErr := os.Stat(runner.Workspace)
	if hasCopy := statErr == nil; hasCopy {
		return runner.cancelSlurmJobs(ctx, log)
	}
	return nil
}
