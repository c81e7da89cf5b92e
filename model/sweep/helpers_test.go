package sweep

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
)

// Valid parts of a sweep file, for tests that are about something else.
const (
	anyServer = "server: {command: 'serve ${{ port }}'}\n"
	anyLoad   = "load: {isl: 8, osl: 4, concurrency: 2}\n"
)

// serverWithArgs returns the end of a sweep file: a server whose command has these extra arguments, and a load.
func serverWithArgs(args string) string {
	return "server:\n  command: >-\n    serve ${{ port }} " + args + "\n" + anyLoad
}

// mustParse expands a sweep file that must be valid.
func mustParse(t testing.TB, text string) *Sweep {
	t.Helper()
	s, err := Parse("dir/study.yaml", []byte(text), executors...)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return s
}

// jobsOf returns the planned jobs of a sweep file.
func jobsOf(t testing.TB, text string) []model.Job {
	t.Helper()
	return mustParse(t, text).Plan.Jobs
}

// wantRefused checks that a sweep file gives an error at line, whose message contains cause. It returns the whole message.
func wantRefused(t testing.TB, text string, line int, cause string) string {
	t.Helper()
	_, err := Parse("study.yaml", []byte(text), executors...)
	fault, ok := errors.AsType[*Error](err)
	if !ok || fault.Line != line || line > 0 && fault.Column < 1 || !strings.Contains(fault.Cause, cause) {
		t.Errorf("got %v\nwant %q on line %d of:\n%.600s", err, cause, line, text)
		return ""
	}
	return fault.Error()
}

// mapToStrings applies show to each item.
func mapToStrings[T any](list []T, show func(T) string) (shown []string) {
	for _, item := range list {
		shown = append(shown, show(item))
	}
	return shown
}

func jobName(j model.Job) string { return j.Name }

// serverArgs returns the extra arguments of a job from serverWithArgs, with their expressions filled in.
func serverArgs(j model.Job) string {
	return strings.TrimSpace(strings.TrimPrefix(j.Command(), "serve ${{ port }}"))
}

func wantStrings(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}

var executors = []string{"local", "slurm"}
