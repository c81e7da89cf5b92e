package inferencex

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sweeptui/model/display"
	"sweeptui/model/inferencex"
	"sweeptui/model/lazy"
)

// This file gets InferenceX's matrix: the JSON list of benchmarks that InferenceX's generator script prints for its CI. Newer
// checkouts of InferenceX have a Python package, whose generator is run. For older ones, inferencex.Generate does the same in Go.
// An inferencex.Dialect says which version a checkout is, and inferencex.ProjectDir is the folder that holds the package.

// generatorOutput names, in messages, the matrix that a checkout's own generator printed.
const generatorOutput = "the generator's output"

// findRoot returns the root of the checkout: the current directory, or its parent when in ProjectDir.
func findRoot() (string, error) {
	dir, err := realPath(".")
	if err == nil && filepath.Base(dir) == inferencex.ProjectDir {
		return filepath.Dir(dir), nil
	}
	return dir, err
}

// PrintMatrix returns the JSON that InferenceX's generator prints for some arguments, and any warnings.
func PrintMatrix(ctx context.Context, args []string) (printed []byte, notes []string, err error) {
	root, err := findRoot()
	if err != nil {
		return nil, nil, err
	}
	if _, err := os.Stat(filepath.Join(root, inferencex.ProjectDir, "infx/matrix/generate.py")); err == nil {
		printed, err := generate(ctx, root, args)
		return printed, nil, err
	}
	m, err := inferencex.Generate(args, readIn("."))
	if err != nil {
		return nil, nil, err
	}
	printed, err = json.Marshal(m.Entries)
	return append(printed, '\n'), m.Warnings, err
}

// generate runs the checkout's own generator. Paths in args may be relative to the checkout's root or to ProjectDir.
func generate(ctx context.Context, root string, args []string) ([]byte, error) {
	if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		return nil, inferencex.ErrHelp
	}
	args = slices.Clone(args)
	for i := range args {
		args[i] = strings.TrimPrefix(args[i], inferencex.ProjectDir+"/")
	}
	return runPython(ctx, root, "infx.matrix.generate", args...)
}

func readGenerated(ctx context.Context, d inferencex.Dialect, root string, args []string) (*inferencex.Matrix, error) {
	printed, err := generate(ctx, root, args)
	if err != nil {
		return nil, err
	}
	return inferencex.ReadMatrix(d, generatorOutput, printed, readIn(root))
}

// readMatrixFile reads a matrix from a file, or from the standard input for "-". The matrix gets the file's absolute path as its
// name only if the file can be read again later, which restoreSecrets needs.
func readMatrixFile(d inferencex.Dialect, path string, read inferencex.ReadFile) (*inferencex.Matrix, error) {
	file := os.Stdin
	name := "the piped matrix"
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		file = opened
		if resolved, err := realPath(path); err == nil {
			name = resolved
		}
	}
	printed, err := io.ReadAll(io.LimitReader(file, inferencex.MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	return inferencex.ReadMatrix(d, name, printed, read)
}

// restoreSecrets reads the secrets in a job's settings again from the generator or file that its matrix came from, since the run
// directory never stores them.
// It must be called in the checkout's root.
func restoreSecrets(ctx context.Context, j *inferencex.Job) error {
	if j.Source.Generator != nil { // the generator's arguments
		return j.Unmask(func(string) ([]byte, error) { return generate(ctx, ".", j.Source.Generator) })
	}
	return j.Unmask(readIn("."))
}

// wrongPython matches how an interpreter that is too old, or lacks a package, fails.
var wrongPython = lazy.Regexp(`(?m)^(ModuleNotFoundError|ImportError|SyntaxError)\b`)

// runPython runs a module of the checkout's package in its project directory, and returns what it prints.
func runPython(ctx context.Context, root, module string, args ...string) ([]byte, error) {
	python := inferencex.Python(os.Environ())
	if strings.Contains(python, "/") && !filepath.IsAbs(python) {
		return nil, fmt.Errorf("$%s must be an absolute path, since jobs run in copies of the checkout", inferencex.PythonVariable)
	}
	cmd := exec.CommandContext(ctx, python, append([]string{"-m", module}, args...)...)
	cmd.Dir = filepath.Join(root, inferencex.ProjectDir)
	cmd.Env = append(cmd.Environ(), "PYTHONDONTWRITEBYTECODE=1", "PYTHONPATH=.")
	out, err := cmd.Output()
	if err == nil {
		return out, nil
	}
	why := err.Error()
	exit, exited := errors.AsType[*exec.ExitError](err)
	if exited && len(bytes.TrimSpace(exit.Stderr)) > 0 {
		why = pythonError(string(exit.Stderr))
	}
	if !exited || wrongPython().MatchString(why) {
		return nil, fmt.Errorf("%s cannot run this checkout's %s: %s\nIt needs Python 3.12 or later, with the dependencies in %s/pyproject.toml. "+
			"Set %s to the absolute path of such an interpreter", python, module, why, inferencex.ProjectDir, inferencex.PythonVariable)
	}
	err = fmt.Errorf("the checkout's %s failed: %s", module, why)
	if exit.ExitCode() == 2 { // as argparse exits
		return nil, inferencex.UsageError{Cause: err}
	}
	return nil, err
}

// pythonError drops the frames of a traceback.
func pythonError(stderr string) string {
	if i := strings.LastIndex(stderr, "  File \""); i >= 0 {
		frame := indentedLines().FindString(stderr[i:])
		stderr = stderr[i+len(frame):]
	}
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(stderr)) {
		lines = append(lines, display.Printable(strings.TrimSuffix(line, "\n")))
	}
	return strings.Join(lines, "\n")
}

var indentedLines = lazy.Regexp(`^( .*\n)*`)
