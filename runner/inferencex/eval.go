package inferencex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sweeptui/model/inferencex"
	"sweeptui/results/formats"
	"sweeptui/results/store"
)

// evaluate runs an eval (accuracy) job by calling its launcher, the InferenceX script that starts a server and tests it. As in
// InferenceX's CI, the job succeeds only if the scores reach their thresholds.
func (l *launch) evaluate(ctx context.Context) error {
	check, err := l.scoreCheck(ctx)
	if err != nil {
		return err
	}
	exit, err := l.callLauncher(ctx)
	if err != nil {
		return err
	}
	// The launcher wrote its results into the job's copy of the InferenceX repository (the checkout).
	// Save them in the attempt's directory, with secrets masked.
	if err := l.runner.save(l.attempt, l.masker); err != nil {
		return err
	}
	dir, err := readEval(l.attempt)
	if !exit.Success() || err != nil || len(dir.Files) == 0 {
		return l.explain(exit, cmp.Or(err, errMissing))
	}
	if err := check(dir); err != nil {
		return err
	}
	// Copy the scores to l.out, the directory from which the job's results are read.
	for _, file := range dir.Files {
		data, err := os.ReadFile(filepath.Join(l.attempt.Run.Dir, file.Path))
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(l.out, filepath.Base(file.Path)), data); err != nil {
			return err
		}
	}
	return nil
}

// scoreCheck returns the function that checks an eval's scores. It reads the thresholds now, so that a broken file shows before
// any GPUs are taken.
func (l *launch) scoreCheck(ctx context.Context) (func(inferencex.EvalDir) error, error) {
	if l.job.Dialect.HasPythonPackage() { // Dialect is the version of InferenceX; newer ones have their own validator
		return func(inferencex.EvalDir) error { return l.validateScores(ctx) }, nil
	}
	thresholds, err := l.job.Thresholds(readIn(l.runner.Workspace))
	return func(dir inferencex.EvalDir) error {
		err := l.job.CheckEval(dir, thresholds)
		if low, isLow := errors.AsType[*inferencex.LowScore](err); isLow {
			return l.fail(low.Task+" scored below its threshold", err.Error())
		}
		return err
	}, err
}

// validateScores runs the checkout's own validator, which knows each eval's metrics and thresholds.
func (l *launch) validateScores(ctx context.Context) error {
	exit, err := l.call(ctx, inferencex.Python(os.Environ()), l.job.ScoreValidator()...)
	if err != nil || exit.Success() {
		return err
	}
	const cause = "the checkout's validator refuses the eval's scores"
	return l.fail(cause, cause+"; the end of "+launcherLog+".log says why")
}

// readEval reads an attempt's saved eval results, with paths relative to the run. It skips broken files, and returns the first one's error.
func readEval(attempt store.Attempt) (dir inferencex.EvalDir, broken error) {
	entries, _ := os.ReadDir(attempt.Path(savedDir)) // nothing may have been saved
	var files []fs.FileInfo
	for _, entry := range entries {
		isResult, _ := filepath.Match("results*.json", entry.Name())
		if info, err := entry.Info(); err == nil && (isResult || entry.Name() == inferencex.EvalMeta) {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, file := range files {
		path := attempt.Path(savedDir, file.Name())
		data, readErr := os.ReadFile(path)
		fields, err := formats.ReadObject(data)
		err = cmp.Or(readErr, err)
		switch {
		case err != nil:
			broken = cmp.Or(broken, fmt.Errorf("%s cannot be read: %w", file.Name(), err))
		case file.Name() == inferencex.EvalMeta: // the eval's settings, not its scores
			dir.Meta = fields
		default:
			dir.Files = append(dir.Files, inferencex.EvalFile{Path: strings.TrimPrefix(path, attempt.Run.Dir+"/"), Fields: fields})
		}
	}
	return dir, broken
}
