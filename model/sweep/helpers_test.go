package sweep

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
)

const (
	anyServer = "server: {command: 'serve ${{ port }}'}\n"
	anyLoad   = "load: {isl: 8, osl: 4, concurrency: 2}\n"
)

// serving ends a sweep with a server that takes these arguments, and a load.
func serving(args string) string {
	return "server:\n  command: >-\n    serve ${{ port }} " + args + "\n" + anyLoad
}

func parse(t testing.TB, text string) *Sweep {
	t.Helper()
	s, err := Parse("dir/study.yaml", []byte(text), executors...)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return s
}

func jobs(t testing.TB, text string) []model.Job {
	t.Helper()
	return parse(t, text).Plan.Jobs
}

// refused checks that a sweep fails at a line, for a cause. It returns the whole message.
func refused(t testing.TB, text string, line int, cause string) string {
	t.Helper()
	_, err := Parse("study.yaml", []byte(text), executors...)
	fault, ok := errors.AsType[*Error](err)
	if !ok || fault.Line != line || line > 0 && fault.Column < 1 || !strings.Contains(fault.Cause, cause) {
		t.Errorf("got %v\nwant %q on line %d of:\n%.600s", err, cause, line, text)
		return ""
	}
	return fault.Error()
}

func each[T any](list []T, show func(T) string) (shown []string) {
	for _, item := range list {
		shown = append(shown, show(item))
	}
	return shown
}

func jobName(j model.Job) string { return j.Name }

// arguments returns what a job adds to the command of serving.
func arguments(j model.Job) string {
	return strings.TrimSpace(strings.TrimPrefix(j.Command(), "serve ${{ port }}"))
}

func same(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}

var executors = []string{"local", "slurm"}
