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

// agentFile is written before anything that Stop would have to undo.
const agentFile = "agent.json"

// An agent stands in for a GitHub runner during one attempt: it has a runner's name, and its own copy of the checkout.
type agent struct {
	inferencex.Agent
	Before map[string]job.FileVersion `json:"before,omitempty"` // logs and results that the copy had before the launcher ran

	slot int
}

// copyDir is the root of the agent's copy. An agent of an older run has only its workspace, which is that root.
func (a *agent) copyDir() string { return cmp.Or(a.Checkout, a.Workspace) }

// newAgent takes the lowest free slot. Its number ends the runner's name, because a launcher
// derives a port from that digit. The letters before it set the name apart from all others.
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
			Name: name, Checkout: filepath.Join(dir, name), Workspace: filepath.Join(dir, name, j.Dialect.Path(".")),
			PythonCache: filepath.Join(os.TempDir(), "pycache-"+name),
			RunID:       strconv.FormatInt(attempt.Run.Created.UnixMilli(), 10), Attempt: strconv.Itoa(attempt.Number),
		}}
		return a, writeJSON(attempt.Path(agentFile), a)
	}
}

// agentOf returns nil for an attempt that did not get as far as having one.
func agentOf(attempt store.Attempt) (a *agent, err error) {
	data, err := os.ReadFile(attempt.Path(agentFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return a, json.Unmarshal(data, &a)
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
	_ = os.Remove(filepath.Dir(a.copyDir())) // on a second call it may be another job's
	return err
}

func removeAll(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return fmt.Errorf("%w; if a container left files of root's, remove %s with sudo", err, dir)
	}
	return nil
}

// Stop releases what an attempt's launcher allocated, saves its logs, and removes its copy.
func Stop(ctx context.Context, log io.Writer) error {
	j, attempt, err := current()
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
	err = unmask(ctx, j)
	if err == nil { // without its secrets, logs cannot be masked
		err = a.save(attempt, j.Masker(os.Environ()))
	}
	return errors.Join(err, a.remove())
}

// writeJSON makes a file appear whole, indented as upstream's are.
func writeJSON[T any](path string, v T) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(path, append(data, '\n'))
}

func writeFile(path string, data []byte) error { return store.WriteFile(path, data, 0o666) }
