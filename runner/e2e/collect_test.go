package e2e

import (
	"testing"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner"
	"sweeptui/runner/testenv"
)

// A plan's Collect command runs when all jobs have ended, to write the run's artifacts.
func TestAFailedCollectFailsTheRunWithItsReason(t *testing.T) {
	u := newUser(t)
	s, err := runner.Prepare(u.Write("r.yaml", "server:\n  command: "+quickServer+"\ntrials: 1\n"+smallLoad), "")
	if err != nil {
		t.Fatal(err)
	}
	// Only `sweeptui inferencex run` makes such plans. A sweep file has no key for the command, so the test sets it here.
	s.Plan.Collect = model.Literal("echo working; echo 'no room for results.json' >&2; exit 1")
	run, err := store.Create(u.Path("runs/r"), s.Plan, s.Source, testenv.Binary(t), u.Environ())
	if err != nil {
		t.Fatal(err)
	}
	defer run.ForgetEnvironments(s.Plan.Submission)
	contains(t, u.Expect(1, "wait", "r").Stderr, "collecting the artifacts failed: no room for results.json")
	equal(t, "the run's state", u.Status("r").State, "failed")
	equal(t, "the job's state", u.Status("r").Job("r").State, "succeeded")
}
