package store

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// Root is the directory that holds runs by name.
func Root() string {
	if root := os.Getenv("SWEEPTUI_RUNS"); root != "" {
		return root
	}
	return "runs"
}

// Resolve returns the path that a user means: the argument itself if it is a run, else the newest
// run of the sweep with that name, else the run with that name.
func Resolve(arg string) string {
	if IsRun(arg) {
		return arg
	}
	if runs := RunsOf(arg); len(runs) > 0 {
		return filepath.Join(Root(), runs[0].Name())
	}
	if named := filepath.Join(Root(), arg); IsRun(named) {
		return named
	}
	return arg
}

// runNumber matches what follows a sweep's name in the name of a run: nothing for the first run, and then -2, -3 and so on.
var runNumber = lazy.Regexp(`^(-\d+)?$`)

// RunsOf returns the runs of a sweep that lie under Root, newest first.
func RunsOf(sweep string) (runs []*Run) {
	entries, _ := os.ReadDir(Root()) // without the directory there are no runs
	for _, entry := range entries {
		suffix, ok := strings.CutPrefix(entry.Name(), sweep)
		if !ok || !runNumber().MatchString(suffix) {
			continue
		}
		// Only the name in the plan tells the second run of the sweep "llama" from the first run of the sweep "llama-2".
		run, err := openDir(filepath.Join(Root(), entry.Name()))
		if err == nil && run.Name() == entry.Name() && run.sweepName() == sweep {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, newestFirst)
	return runs
}

// sweepName returns the sweep's name as used in directory names, or "" if it cannot be read. It reads only the start of the
// plan, which may be large.
func (r *Run) sweepName() string {
	file, err := r.open(r.path("plans", "1", planFile))
	if err != nil {
		return ""
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	for _, want := range []json.Token{json.Delim('{'), "name"} {
		if token, _ := decoder.Token(); token != want {
			return ""
		}
	}
	var name string
	if decoder.Decode(&name) != nil {
		return ""
	}
	return model.Slug(name)
}

// List returns the runs in root, newest first, and the errors of any runs that could not be opened.
func List(root string) ([]*Run, error) {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var runs []*Run
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		if !IsRun(dir) {
			continue
		}
		run, openErr := openDir(dir)
		if openErr != nil {
			err = errors.Join(err, openErr)
			continue
		}
		runs = append(runs, run)
	}
	slices.SortFunc(runs, newestFirst)
	return runs, err
}

func newestFirst(a, b *Run) int { return b.Created.Compare(a.Created) }
