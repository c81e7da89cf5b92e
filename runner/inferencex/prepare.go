// Package inferencex runs the benchmarks of InferenceX, an open benchmark suite ("upstream"), from the user's git checkout of it.
// Upstream's generator script prints a matrix of benchmarks, and its CI runs each with a launcher: a script that starts a server
// and measures it. This package calls the same launchers, each in a private copy of the checkout.
//
// [Prepare] and [Sweep.Start] make an ordinary run of local jobs. Each has the client that [NewClient] gives, and its
// commands call back into this package: [Launch] calls the launcher, [Stop] cleans up after every attempt, and [Collect]
// writes the artifacts whenever the run ends.
package inferencex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/inferencex"
	"sweeptui/model/sweep"
	"sweeptui/results/store"
	"sweeptui/runner"
	"sweeptui/runner/job"
)

const (
	// copiesPrefix begins the name of the directory that holds a run's copies of the checkout.
	copiesPrefix = ".inferencex-"
	// snapshot names the subdirectory with the checkout as it was when the run began. First attempts copy it, so that the
	// user can go on working while jobs wait; a retry copies the checkout itself, to take in a fix.
	snapshot = "snapshot"
)

// readIn reads the files of the checkout at root.
func readIn(root string) inferencex.ReadFile {
	return func(path string) ([]byte, error) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(root, path)
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return io.ReadAll(io.LimitReader(file, inferencex.MaxFileSize+1))
	}
}

// Options are sweeptui's own additions to upstream's arguments.
type Options struct {
	Matrix            string   // a file that upstream's generator printed, in place of arguments; - is the standard input
	Launchers         []string // which launcher to use: NAME, or LABEL=NAME for the jobs of one CI runner label
	MaxParallel       int      // 0: as many as upstream has CI runners
	CheckoutCopiesDir string   // where copies of the checkout go; empty for beside the run
}

// A Sweep is a matrix that is ready to run from the current directory.
type Sweep struct {
	Matrix *inferencex.Matrix
	Jobs   []*inferencex.Job
	Slots  int // how many jobs may run at once

	root      string // of the checkout
	copiesDir string // Options.CheckoutCopiesDir
}

// Prepare takes the arguments of upstream's generator. It writes nothing.
func Prepare(ctx context.Context, args []string, o Options) (*Sweep, error) {
	root, err := findRoot()
	if err != nil {
		return nil, err
	}
	read := readIn(root)
	dialect, err := inferencex.DialectOf(read) // which version of InferenceX this is
	if err != nil {
		return nil, err
	}
	s := &Sweep{root: root, Slots: o.MaxParallel, copiesDir: o.CheckoutCopiesDir}
	switch {
	case o.Matrix != "":
		s.Matrix, err = readMatrixFile(dialect, o.Matrix, read)
	case dialect.HasPythonPackage(): // newer versions have a Python package, infx, whose generator is run
		s.Matrix, err = readGenerated(ctx, dialect, root, args)
	default: // our own port of the older generator
		s.Matrix, err = inferencex.Generate(args, read)
	}
	if err != nil {
		return nil, err
	}
	if len(s.Matrix.Entries) == 0 {
		return nil, errors.New("the matrix is empty, so there is nothing to run; no config passed the generator's filters")
	}
	s.Jobs, err = s.Matrix.Jobs(read, o.Launchers)
	if err != nil {
		return nil, err
	}
	if err := s.rememberSource(args); err != nil {
		return nil, err
	}
	if s.Slots == 0 {
		s.Slots = s.Matrix.Slots(s.Jobs, read)
	}
	return s, nil
}

// rememberSource makes sure that a job whose additional-settings (extra variables in the matrix) hold a secret can read the secret
// from the matrix's source when it starts. The run directory never stores secrets.
func (s *Sweep) rememberSource(args []string) error {
	for _, j := range s.Jobs {
		switch {
		case !j.HasSecrets():
		case j.Source.File == generatorOutput:
			j.Source.Generator = args
		case j.Source.Entry > 0 && !filepath.IsAbs(j.Source.File): // a JSON matrix without a path came through a pipe
			return fmt.Errorf("the additional-settings of %s hold a secret, which a run does not keep; give --matrix a file that stays", j.Name)
		}
	}
	return nil
}

// realPath returns the absolute path with links resolved, which is how Slurm records a working directory.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// plan returns the run's plan. It makes the checkout's scripts part of each job's fingerprint, so that trials from before and
// after an edit of a script are never pooled.
func (s *Sweep) plan(copiesDir string) *model.Plan {
	plan := s.Matrix.Plan(s.Jobs, copiesDir)
	plan.Dir = s.root
	plan.Commit = runner.Commit(s.root)
	plan.MaxParallel = s.Slots
	scripts := slices.DeleteFunc(s.Matrix.Dialect.ScriptDirs(), func(dir string) bool {
		files, _ := job.InputFiles(filepath.Join(copiesDir, snapshot, dir)) // a checkout need not have them all
		return len(files) == 0
	})
	for i := range plan.Jobs {
		j := &plan.Jobs[i]
		j.Inputs = slices.Concat(j.Inputs, scripts)
		j.Snapshot = filepath.Join(copiesDir, snapshot)
	}
	return plan
}

// Start makes the run, in dir or under the runs directory, and starts its supervisor.
func (s *Sweep) Start(ctx context.Context, dir string) (*store.Run, error) {
	if s.Matrix.Dialect.HasPythonPackage() {
		if _, err := runPython(ctx, s.root, "infx.launch", "--help"); err != nil { // a broken Python setup would fail every job
			return nil, err
		}
	}
	copiesDir, err := s.makeCopiesDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%w; --copies names another place for the jobs' copies of the checkout", err)
	}
	var run *store.Run
	err = copyCheckout(ctx, s.root, filepath.Join(copiesDir, snapshot))
	if err == nil {
		run, err = runner.Start(&sweep.Sweep{Plan: s.plan(copiesDir)}, dir)
	}
	if run == nil {
		return nil, errors.Join(err, os.RemoveAll(copiesDir))
	}
	return run, errors.Join(err, hideFromGit(run.Dir))
}

// makeCopiesDir makes the directory for copies of the checkout. By default it is beside the run, to be on the same
// shared file system, but not inside it, since a checkout may hold secrets.
func (s *Sweep) makeCopiesDir(runDir string) (string, error) {
	parent := s.copiesDir
	if parent == "" && runDir == "" {
		parent = store.Root()
	} else if parent == "" {
		parent = filepath.Join(runDir, "..")
	}
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	parent, err := realPath(parent)
	if err != nil {
		return "", err
	}
	copiesDir := filepath.Join(parent, copiesPrefix+store.NewID())
	return copiesDir, hideFromGit(copiesDir)
}

// hideFromGit makes a directory that `git status` does not show, since runs lie in the checkout by default.
func hideFromGit(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, ".gitignore"), []byte("*\n"))
}

// Describe prints each job with its launcher and the variables that it is given.
func (s *Sweep) Describe(w io.Writer) {
	for _, j := range s.Jobs {
		// Placeholders stand for the values that are known only once the job runs.
		runner := inferencex.CIRunner{
			Name:        j.Launcher + "_xxxxx0",
			Checkout:    "COPY",
			Workspace:   filepath.Join("COPY", j.Dialect.Path(".")),
			PythonCache: "TEMP",
			RunID:       "RUN",
			Attempt:     "1",
		}
		environment := j.Environment(runner, os.Environ())
		masker := j.Masker(os.Environ())
		command, _ := model.Words.Quote(model.ValueOf(j.Command())) // quoting for a shell fails only on a NUL byte
		fmt.Fprintf(w, "%s / %s\n  %s\n  %s\n", j.Group(), j.Name, display.Printable(j.Title), display.Printable(command))
		for _, entry := range slices.Sorted(slices.Values(j.Environment(runner, nil))) {
			name, _, _ := strings.Cut(entry, "=")
			value, _ := model.Getenv(environment, name)
			word, _ := model.OneWord.Quote(model.ValueOf(masker.Mask(value))) // a variable has no NUL
			fmt.Fprintf(w, "    %s\n", display.Printable(name+"="+word))
		}
		fmt.Fprintln(w)
	}
}
