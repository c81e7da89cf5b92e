package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"sweeptui/model"
)

// Create makes a run for a plan, in dir or, if that is empty, under Root, the directory of all runs. sweep is the plan's file with its
// secrets masked, binary is this program, and environment is what the plan's jobs will get.
// If it fails, it leaves nothing behind.
func Create(dir string, plan *model.Plan, sweep []byte, binary string, environment []string) (*Run, error) {
	dir, madeDir, err := makeRunDir(dir, plan.Name)
	if err != nil {
		return nil, err
	}
	run, err := newRun(dir)
	if err != nil {
		if madeDir {
			_ = os.Remove(dir) // it stays if another command has made its run there
		}
		return nil, err
	}
	run.madeDir = madeDir
	if err := run.writeInitialFiles(plan, sweep, binary, environment); err != nil {
		return nil, errors.Join(err, run.Discard())
	}
	return run, nil
}

func (r *Run) writeInitialFiles(plan *model.Plan, sweep []byte, binary string, environment []string) error {
	submission, err := r.SaveEnvironment(environment)
	if err != nil {
		return err
	}
	plan.Revision = 1
	plan.Submission = submission
	if err := r.copyBinary(binary); err != nil {
		return err
	}
	if err := r.AddPlan(plan, sweep); err != nil {
		return err
	}
	// The reserve is a filler file that is deleted when the disk fills, so that the run can still record the failure.
	if err := WriteFile(r.path(reserveFile), make([]byte, reserveBytes), 0o666); err != nil {
		return err
	}
	// The header comes last, because it is what marks the directory as a run.
	return writeJSON(r.path(headerFile), r.Header)
}

// Discard undoes Create, for a run that could not be started. A directory that the user had made stays, empty.
func (r *Run) Discard() error {
	entries, err := os.ReadDir(r.Dir)
	errs := []error{err, r.ForgetAllEnvironments()}
	for _, entry := range entries {
		errs = append(errs, os.RemoveAll(r.path(entry.Name())))
	}
	if r.madeDir {
		errs = append(errs, os.Remove(r.Dir))
	}
	return errors.Join(errs...)
}

// makeRunDir returns an empty directory, and whether it had to make it.
func makeRunDir(dir, name string) (path string, made bool, err error) {
	if dir != "" {
		entries, err := os.ReadDir(dir)
		if len(entries) > 0 {
			return "", false, fmt.Errorf("%s is not empty; choose a new directory, or go on with a run by `sweeptui retry` or `apply`", dir)
		}
		return dir, errors.Is(err, fs.ErrNotExist), os.MkdirAll(dir, 0o777)
	}
	if err := os.MkdirAll(Root(), 0o777); err != nil {
		return "", false, err
	}
	base := filepath.Join(Root(), model.Slug(name))
	path = base
	for n := 2; ; n++ {
		if err := os.Mkdir(path, 0o777); !errors.Is(err, fs.ErrExist) {
			return path, true, err
		}
		path = base + "-" + strconv.Itoa(n)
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
	if err := errors.Join(hostErr, stateErr); err != nil {
		return nil, err
	}
	id := NewID()
	// Origin and Inode tell the run from a copy of it. Private, outside the run, holds its environment variables, which may be secret.
	header := Header{Format: Format, ID: id, Created: time.Now(), Host: host, Origin: dir, Inode: stat.Ino, Private: filepath.Join(state, id)}
	// Of two commands that were given one empty directory, only one gets past this.
	return &Run{Dir: dir, Header: header}, os.Mkdir(filepath.Join(dir, "bin"), 0o777)
}

// AddPlan saves a revision of the plan: 1 for a new run, and the next number for each edit of the sweep. It fails if another
// command has taken that number.
func (r *Run) AddPlan(plan *model.Plan, sweep []byte) error {
	// publishDir fills a temporary directory and renames it into place, which fails if the revision exists.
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
