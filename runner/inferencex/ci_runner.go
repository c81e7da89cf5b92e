package inferencex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"sweeptui/model/inferencex"
	"sweeptui/results/store"
	"sweeptui/runner/executor/registry"
	"sweeptui/runner/job"
)

// ciRunnerFile, in the attempt's directory, holds the runner as JSON. It is written before anything that Stop would have to undo.
const ciRunnerFile = "agent.json"

// A ciRunner stands in for a GitHub Actions runner during one attempt. InferenceX's launchers (the scripts that start a server and
// benchmark it) expect to run on one, so it has a runner's name, and its own copy of the user's InferenceX checkout.
type ciRunner struct {
	inferencex.CIRunner
	InitialFiles map[string]job.FileVersion `json:"before,omitempty"` // logs and results that the copy had before the launcher ran

	slot int // the number of the directory that holds the copy; no two live runners of a run share one
}

// copyDir is the root of the runner's copy. Older versions of sweeptui saved only Workspace, which was then that root.
func (runner *ciRunner) copyDir() string { return cmp.Or(runner.Checkout, runner.Workspace) }

// newCIRunner makes a runner in the lowest free slot. The runner's name ends in the slot's last digit, because one launcher derives a
// port from that digit. Random letters before the digit make the name unique.
func newCIRunner(j *inferencex.Job, attempt store.Attempt) (*ciRunner, error) {
	if err := hideFromGit(j.CheckoutCopiesDir); err != nil {
		return nil, err
	}
	for slot := 0; ; slot++ {
		dir := filepath.Join(j.CheckoutCopiesDir, strconv.Itoa(slot))
		err := os.Mkdir(dir, 0o777)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("%s_%.5s%d", j.Launcher, store.NewID(), slot%10)
		runner := &ciRunner{slot: slot, CIRunner: inferencex.CIRunner{
			Name:        name,
			Checkout:    filepath.Join(dir, name),
			Workspace:   filepath.Join(dir, name, j.Dialect.Path(".")), // newer checkouts keep the project in a subdirectory
			PythonCache: filepath.Join(os.TempDir(), "pycache-"+name),
			RunID:       strconv.FormatInt(attempt.Run.Created.UnixMilli(), 10),
			Attempt:     strconv.Itoa(attempt.Number),
		}}
		return runner, writeJSON(attempt.Path(ciRunnerFile), runner)
	}
}

// ciRunnerOf reads an attempt's runner. It returns nil if the attempt ended before it had one.
func ciRunnerOf(attempt store.Attempt) (runner *ciRunner, err error) {
	data, err := os.ReadFile(attempt.Path(ciRunnerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &runner)
	return runner, err
}

// cancelSlurmJobs ends the Slurm jobs that bear the runner's name or were submitted from its copy.
func (runner *ciRunner) cancelSlurmJobs(ctx context.Context, log io.Writer) error {
	return registry.ReleaseAllocations(ctx, log, func(name, dir string) bool {
		return name == runner.Name || name == "inferencex-"+runner.Name || within(runner.copyDir(), dir)
	})
}

// remove deletes the copy, and so frees its slot.
func (runner *ciRunner) remove() error {
	err := errors.Join(removeAll(runner.copyDir()), os.RemoveAll(runner.PythonCache))
	_ = os.Remove(filepath.Dir(runner.copyDir())) // fails if another job has taken the slot since an earlier call
	return err
}

// removeIfUnused deletes a run's directory of copies, unless a runner still has a slot in it.
func removeIfUnused(copiesDir string) error {
	if slots, _ := fs.Glob(os.DirFS(copiesDir), "[0-9]*"); len(slots) > 0 { // the pattern is well formed
		return nil
	}
	return removeAll(copiesDir)
}

func removeAll(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return fmt.Errorf("%w; if a container left files of root's, remove %s with sudo", err, dir)
	}
	return nil
}

// Stop releases what an attempt's launcher allocated, saves its logs, and removes its copy.
func Stop(ctx context.Context, log io.Writer) error {
	j, attempt, err := currentAttempt()
	if err != nil {
		return err
	}
	runner, err := ciRunnerOf(attempt)
	if runner == nil || err != nil {
		return err
	}
	if err := runner.cancelSlurmJobs(ctx, log); err != nil {
		return err
	}
	err = restoreSecrets(ctx, j)
	if err == nil { // logs are saved only if the secrets to mask in them are known
		err = runner.save(attempt, j.Masker(os.Environ()))
	}
	return errors.Join(err, runner.remove())
}

// writeJSON writes a file atomically, indented as InferenceX's own files are.
func writeJSON[T any](path string, v T) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(path, append(data, '\n'))
}

func writeFile(path string, data []byte) error { return store.WriteFile(path, data, 0o666) }
