package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"sweeptui/model"
)

// Create makes a run for a plan, in dir or, if that is empty, under Root. sweep is the plan's file with its
// secrets masked, binary is this program, and environment is what the plan's jobs will get.
func Create(dir string, plan *model.Plan, sweep []byte, binary string, environment []string) (*Run, error) {
	dir, err := makeRunDir(dir, plan.Name)
	if err != nil {
		return nil, err
	}
	run, err := newRun(dir)
	if err != nil {
		return nil, err
	}
	plan.Revision = 1
	if plan.Submission, err = run.SaveEnvironment(environment); err != nil {
		return nil, err
	}
	// The header comes last: without it the directory is no run.
	err = errors.Join(run.copyBinary(binary), run.AddPlan(plan, sweep), WriteFile(run.path(reserveFile), make([]byte, reserveBytes), 0o666))
	if err == nil {
		err = writeJSON(run.path(headerFile), run.Header)
	}
	if err != nil {
		run.ForgetEnvironments(plan.Submission)
		return nil, err
	}
	return run, nil
}

func makeRunDir(dir, name string) (string, error) {
	if dir != "" {
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			return "", fmt.Errorf("%s is not empty; choose a new directory, or go on with a run by `sweeptui retry` or `apply`", dir)
		}
		return dir, os.MkdirAll(dir, 0o777)
	}
	if err := os.MkdirAll(Root(), 0o777); err != nil {
		return "", err
	}
	base := filepath.Join(Root(), model.Slug(name))
	for n, dir := 2, base; ; n, dir = n+1, base+"-"+strconv.Itoa(n) {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

func newRun(dir string) (*Run, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(dir, &stat); err != nil {
		return nil, err
	}
	host, hostErr := os.Hostname()
	state, stateErr := stateDir()
	id := NewID()
	header := Header{Format: Format, ID: id, Created: time.Now(), Host: host, Origin: dir, Inode: stat.Ino, Private: filepath.Join(state, id)}
	// Of two commands that were given one empty directory, only one gets past this.
	return &Run{Dir: dir, Header: header}, errors.Join(hostErr, stateErr, os.Mkdir(filepath.Join(dir, "bin"), 0o777))
}

// copyBinary keeps the program with the run, because `go run` and upgrades remove the original.
// A hard link would not do: `cp` onto the installed program would write to the run's too.
func (r *Run) copyBinary(binary string) error {
	from, err := os.Open(binary)
	if err != nil {
		return err
	}
	defer from.Close()
	return writeWith(r.Binary(), 0o777, func(w io.Writer) error {
		_, err := io.Copy(w, from)
		return err
	})
}

// AddPlan saves a revision. It fails if another command has taken that number.
func (r *Run) AddPlan(plan *model.Plan, sweep []byte) error {
	err := publishDir(r.path("plans", strconv.Itoa(plan.Revision)), func(dir string) error {
		if len(sweep) > 0 {
			if err := WriteFile(filepath.Join(dir, "sweep.yaml"), sweep, 0o666); err != nil {
				return err
			}
		}
		return writeJSON(filepath.Join(dir, planFile), plan)
	})
	if errors.Is(err, fs.ErrExist) {
		return errors.New("the sweep was changed by another command in the meantime; apply it again")
	}
	return err
}

const planFile = "plan.json"
