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

// agentFile, in the attempt's directory, holds the agent as JSON. It is written before anything that Stop would have to undo.
const agentFile = "agent.json"

// An agent stands in for a GitHub Actions runner during one attempt. InferenceX's launchers (the scripts that start a server and
// benchmark it) expect to run on one, so an agent has a runner's name, and its own copy of the user's InferenceX checkout.
type agent struct {
	inferencex.Agent
	Before map[string]job.FileVersion `json:"before,omitempty"` // logs and results that the copy had before the launcher ran

	slot int // the number of the directory that holds the copy; no two live agents of a run share one
}

// copyDir is the root of the agent's copy. Older versions of sweeptui saved only Workspace, which was then that root.
func (a *agent) copyDir() string { return cmp.Or(a.Checkout, a.Workspace) }

// newAgent makes an agent in the lowest free slot. The agent's name ends in the slot's last digit, because one launcher derives a
// port from that digit. Random letters before the digit make the name unique.
func newAgent(j *inferencex.Job, attempt store.Attempt) (*agent, error) {
	if err := hideFromGit(j.Copies); err != nil {
		return nil, err
	}
	for slot := 0; ; slot++ {
		dir := filepath.Join(j.Copies, strconv.Itoa(slot))
		err := os.Mkdir(dir, 0o777)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("%s_%.5s%d", j.Launcher, store.NewID(), slot%10)
		a := &agent{slot: slot, Agent: inferencex.Agent{
			Name:        name,
			Checkout:    filepath.Join(dir, name),
			Workspace:   filepath.Join(dir, name, j.Dialect.Path(".")), // newer checkouts keep the project in a subdirectory
			PythonCache: filepath.Join(os.TempDir(), "pycache-"+name),
			RunID:       strconv.FormatInt(attempt.Run.Created.UnixMilli(), 10),
			Attempt:     strconv.Itoa(attempt.Number),
		}}
		return a, writeJSON(attempt.Path(agentFile), a)
	}
}

// agentOf reads an attempt's agent. It returns nil if the attempt ended before it had one.
func agentOf(attempt store.Attempt) (a *agent, err error) {
	data, err := os.ReadFile(attempt.Path(agentFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &a)
	return a, err
}

// release ends the Slurm jobs that bear the agent's name or were submitted from its copy.
func (a *agent) release(ctx context.Context, log io.Writer) error {
	return registry.ReleaseAllocations(ctx, log, func(name, dir string) bool {
		return name == a.Name || name == "inferencex-"+a.Name || within(a.copyDir(), dir)
	})
}

// remove deletes the copy, and so frees its slot.
func (a *agent) remove() error {
	err := errors.Join(removeAll(a.copyDir()), os.RemoveAll(a.PythonCache))
	_ = os.Remove(filepath.Dir(a.copyDir())) // fails if another job has taken the slot since an earlier call
	return err
}

// removeIfUnused deletes a run's directory of copies, unless an agent still has a slot in it.
func removeIfUnused(copies string) error {
	if slots, _ := fs.Glob(os.DirFS(copies), "[0-9]*"); len(slots) > 0 { // the pattern is well formed
		return nil
	}
	return removeAll(copies)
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
	a, err := agentOf(attempt)
	if a == nil || err != nil {
		return err
	}
	if err := a.release(ctx, log); err != nil {
		return err
	}
	err = restoreSecrets(ctx, j)
	if err == nil { // logs are saved only if the secrets to mask in them are known
		err = a.save(attempt, j.Masker(os.Environ()))
	}
	return errors.Join(err, a.remove())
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
