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

// evaluate runs an eval job, which as upstream succeeds only with passing scores.
func (l *launch) evaluate(ctx context.Context) error {
	check, err := l.scoreCheck(ctx)
	if err != nil {
		return err
	}
	exit, err := l.callLauncher(ctx)
	if err != nil {
		return err
	}
	if err := l.agent.save(l.attempt, l.masker); err != nil {
		return err
	}
	dir, err := readEval(l.attempt)
	if !exit.Success() || err != nil || len(dir.Files) == 0 {
		return l.explain(exit, cmp.Or(err, errMissing))
	}
	if err := check(dir); err != nil {
		return err
	}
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

// scoreCheck returns the check of an eval's scores. A fault in the thresholds shows now, before the GPUs are taken.
func (l *launch) scoreCheck(ctx context.Context) (func(inferencex.EvalDir) error, error) {
	if l.job.Dialect.HasPythonPackage() {
		return func(inferencex.EvalDir) error { return l.validateScores(ctx) }, nil
	}
	thresholds, err := l.job.Thresholds(readIn(l.agent.Workspace))
	return func(dir inferencex.EvalDir) error {
		err := l.job.CheckEval(dir, thresholds)
		if low, isLow := errors.AsType[*inferencex.LowScore](err); isLow {
			return l.fail(low.Task+" scored below its threshold", err.Error())
		}
		return err
	}, err
}

// validateScores leaves the verdict to the checkout, whose evals have metrics and thresholds of their own.
func (l *launch) validateScores(ctx context.Context) error {
	exit, err := l.call(ctx, inferencex.Python(os.Environ()), l.job.ScoreValidator()...)
	if err != nil || exit.Success() {
		return err
	}
	const cause = "the checkout's validator refuses the eval's scores"
	return l.fail(cause, cause+"; the end of "+launcherLog+".log says why")
}

// readEval reads what was saved of an eval, with paths within the run. It skips a broken file, and reports the first.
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
		case file.Name() == inferencex.EvalMeta:
			dir.Meta = fields
		default:
			dir.Files = append(dir.Files, inferencex.EvalFile{Path: strings.TrimPrefix(path, attempt.Run.Dir+"/"), Fields: fields})
		}
	}
	return dir, broken
}
