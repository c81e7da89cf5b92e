package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/sweep"
	"sweeptui/runner/executor/registry"
	"sweeptui/runner/job"
	"sweeptui/runner/load"
)

// Prepare expands a sweep file, and checks the files that it names. executor, if not empty, overrides the file's.
func Prepare(path, executor string) (*sweep.Sweep, error) {
	s, err := parse(path)
	if err != nil {
		return nil, err
	}
	plan := s.Plan
	plan.File, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	plan.Dir, err = workingDir(plan.File)
	if err != nil {
		return nil, err
	}
	plan.Executor = cmp.Or(executor, plan.Executor)
	plan.Commit = Commit(plan.Dir)
	if err := checkFiles(plan); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.Notes = append(s.Notes, load.DescribeFiles(plan)...)
	s.Notes = append(s.Notes, load.ContextWarnings(plan)...)
	s.Notes = append(s.Notes, load.RareClassWarnings(plan)...) // about classes of a mix that may get no request
	return s, nil
}

// workingDir returns where the commands of a sweep file run.
func workingDir(file string) (string, error) {
	if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
		return filepath.Dir(file), nil
	}
	return os.Getwd() // a pipe has no directory
}

func parse(path string) (*sweep.Sweep, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, sweep.MaxBytes+1)) // one byte more, so that Parse sees that the file is too large
	if err != nil {
		return nil, err
	}
	return sweep.Parse(path, data, registry.Names()...)
}

// Commit returns the short hash of the git commit that dir is checked out at, with -dirty after edits. It is empty outside a
// checkout.
func Commit(dir string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	git := func(args ...string) string {
		cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", dir}, args...)...)
		out, _ := cmd.Output() // most directories are not checkouts
		return strings.TrimSpace(string(out))
	}
	commit := git("rev-parse", "--short=12", "--verify", "-q", "HEAD")
	if commit != "" && git("status", "--porcelain", "--untracked-files=no") != "" {
		commit += "-dirty"
	}
	return commit
}

// checkFiles checks the files that the jobs will read (those listed under inputs, traces and prompt files), so that a mistake
// shows now and not after a server has started.
func checkFiles(plan *model.Plan) error {
	type loadsKey struct {
		hash        string
		cacheResets bool // the server's prefix cache is emptied between trials, so prompts may repeat
	}
	checkedInputs := map[string]bool{}
	checkedLoads := map[loadsKey]bool{}
	for i := range plan.Jobs {
		j := &plan.Jobs[i]
		for _, input := range j.Inputs {
			if checkedInputs[input] {
				continue
			}
			checkedInputs[input] = true
			if _, err := job.InputFiles(inDir(plan.Dir, input)); err != nil {
				return err
			}
		}
		loads := loadsFromFiles(plan.Dir, j)
		if len(loads) == 0 {
			continue
		}
		key := loadsKey{hash: model.Hash(loads), cacheResets: len(j.Server.Reset) > 0 || j.Server.Restart}
		if checkedLoads[key] {
			continue
		}
		checkedLoads[key] = true
		if err := load.CheckAll(loads, plan.Trials.Max, key.cacheResets); err != nil {
			return err
		}
	}
	return nil
}

// loadsFromFiles returns the job's loads that read a trace or a file of prompts. For a search it returns the heaviest load. It
// skips points that the user's own client command measures, since sweeptui reads no file for those.
func loadsFromFiles(dir string, j *model.Job) []model.Load {
	var loads []model.Load
	for _, point := range j.LoadPoints {
		l := point.Load
		if point.ForUserClient || len(l.Files()) == 0 {
			continue
		}
		if point.Search != nil {
			heaviest, _ := point.At(point.Search.High) // the parser has checked that this succeeds
			l = heaviest.Load
		}
		loads = append(loads, l.WithPaths(func(path string) string { return inDir(dir, path) }))
	}
	return loads
}

func inDir(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
