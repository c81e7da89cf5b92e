package executor_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner"
	"sweeptui/runner/executor"
	"sweeptui/runner/executor/local"
	"sweeptui/runner/executor/slurm"
	"sweeptui/runner/job"
	"sweeptui/runner/testenv"
)

// executorContract holds the checks that every executor must pass, by name. An id is what the executor calls an attempt: a pid, or
// a Slurm job id.
var executorContract = map[string]func(*testing.T, *executorFixture){
	"a job runs with its environment, and is seen to end": func(t *testing.T, f *executorFixture) {
		f.Setenv("GREETING", "it's me")
		h := f.submit(0)
		f.awaitStart(0)
		if status := f.poll(h); status.Ended != nil || status.ID != h.ID || f.Read("started-0") != "it's me\n" {
			t.Errorf("%+v has the status %+v, and saw %q", h, status, f.Read("started-0"))
		}
		f.Write("end", "")
		f.awaitEnd(h)
	},
	"another process finds a job by its unique name, and cancels only that": func(t *testing.T, f *executorFixture) {
		first := f.submit(0)
		second := f.submit(1)
		f.awaitStart(0)
		f.awaitStart(1)
		nameOnly := executor.Handle{UniqueName: first.UniqueName}
		if status := f.poll(nameOnly); status.ID != first.ID || status.Ended != nil {
			t.Errorf("found %+v, want the id %s", status, first.ID)
		}
		f.cancel(nameOnly)
		f.awaitEnd(first)
		f.cancel(first) // a second time does no harm
		if status := f.poll(second); status.Ended != nil {
			t.Errorf("the other job ended too: %+v", status.Ended)
		}
		f.cancel(second)
		f.awaitEnd(second)
		testenv.Eventually(t, "nothing of them is left", func() bool { return len(f.Processes()) == 0 })
	},
	"an id that has gone to another job leaves that job alone": func(t *testing.T, f *executorFixture) {
		h := f.submit(0)
		f.awaitStart(0)
		f.cancel(executor.Handle{UniqueName: f.launch(1).Attempt.UniqueName(), ID: f.reused(h.ID)})
		f.Write("end", "")
		f.awaitEnd(h)
		if f.Read("ended-0") == "" {
			t.Error("the job did not come to its own end")
		}
	},
	"a name that was never submitted is unknown": func(t *testing.T, f *executorFixture) {
		statuses, err := f.open().Poll(t.Context(), []executor.Handle{{UniqueName: f.launch(0).Attempt.UniqueName()}})
		if len(statuses) > 0 || err != nil {
			t.Errorf("got %+v, %v", statuses, err)
		}
	},
	// Launch.Commit is the supervisor's hook, which Submit calls just before the step that cannot be undone.
	"nothing is submitted unless the commit succeeds": func(t *testing.T, f *executorFixture) {
		launch := f.launch(0)
		veto := errors.New("veto")
		launch.Commit = func() error { return veto }
		_, err := f.open().Submit(t.Context(), launch)
		if status := f.poll(executor.Handle{UniqueName: launch.Attempt.UniqueName()}); !errors.Is(err, veto) || status.ID != "" {
			t.Errorf("Submit gave %v, and the job is %+v", err, status)
		}
	},
	"a job that can never fit is refused": func(t *testing.T, f *executorFixture) {
		launch := f.launch(0)
		launch.Job.Resources.GPUs = 99
		_, err := f.open().Submit(t.Context(), launch)
		if refused, ok := errors.AsType[*executor.Refused](err); !ok || refused.Cause == "" {
			t.Errorf("got %v, want a refusal", err)
		}
	},
}

func TestLocalExecutorKeepsTheContract(t *testing.T) {
	t.Parallel()
	// A local id is a pid with its start time, since a pid alone may be reused. An added digit changes the start time.
	reused := func(id string) string { return id + "0" }
	checkContract(t, model.ExecutorLocal, func() executor.Executor { return local.New() }, reused)
}

func TestSlurmExecutorKeepsTheContract(t *testing.T) {
	t.Parallel()
	settings := model.Slurm{Cluster: model.Cluster{Conf: testenv.Slurm(t, testenv.ClusterOptions{}).ConfPath()}}
	checkContract(t, model.ExecutorSlurm, func() executor.Executor { return slurm.New(settings, time.Now()) }, func(id string) string { return id })
}

// An executorFixture is a run of two jobs, 0 and 1, that has no supervisor. Job N writes the file started-N, waits for the file
// "end", and writes ended-N. Each call gets a new executor, as after a restart of the supervisor.
type executorFixture struct {
	*testenv.User
	t      *testing.T
	open   func() executor.Executor
	reused func(id string) string // returns the id of an imagined earlier job that had the same pid or Slurm id
	plan   *model.Plan
	run    *store.Run
}

// checkContract runs each check of executorContract on a fresh fixture.
func checkContract(t *testing.T, name string, open func() executor.Executor, reused func(string) string) {
	for what, check := range executorContract {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			f := &executorFixture{User: testenv.NewUser(t), t: t, open: open, reused: reused}
			s, err := runner.Prepare(f.Write("sweep.yaml", `
matrix: {n: [0, 1]}
client:
  command: echo "$GREETING" >started-${{ n }}; until [ -e end ]; do sleep 0.1; done; date >ended-${{ n }} # ${{ out }}
trials: 1
local: {variable: TEST_DEVICES, devices: [0]}
`), name)
			f.must(err)
			f.plan = s.Plan
			f.run, err = store.Create(f.Path("run"), s.Plan, s.Source, testenv.Binary(t), nil)
			f.must(err)
			defer f.run.ForgetEnvironments(s.Plan.Submission)
			check(t, f)
		})
	}
}

func (f *executorFixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *executorFixture) launch(n int) executor.Launch {
	attempt := f.run.Attempt(f.plan.Jobs[n].ID, 1)
	return executor.Launch{
		Plan: f.plan, Job: &f.plan.Jobs[n], Attempt: attempt, Args: job.Args(attempt), Environment: f.Environ(),
		Commit: func() error { return os.MkdirAll(attempt.Path(), 0o777) },
	}
}

func (f *executorFixture) submit(n int) executor.Handle {
	f.t.Helper()
	id, err := f.open().Submit(f.t.Context(), f.launch(n))
	f.must(err)
	return executor.Handle{UniqueName: f.launch(n).Attempt.UniqueName(), ID: id}
}

func (f *executorFixture) poll(h executor.Handle) executor.Status {
	f.t.Helper()
	statuses, err := f.open().Poll(f.t.Context(), []executor.Handle{h})
	f.must(err)
	return statuses[h.UniqueName]
}

func (f *executorFixture) cancel(h executor.Handle) {
	f.t.Helper()
	f.must(f.open().Cancel(f.t.Context(), []executor.Handle{h}))
}

func (f *executorFixture) awaitStart(n int) {
	f.t.Helper()
	testenv.Eventually(f.t, "the job starts", func() bool { return f.Read(fmt.Sprint("started-", n)) != "" })
}

func (f *executorFixture) awaitEnd(h executor.Handle) {
	f.t.Helper()
	testenv.Eventually(f.t, "the job is seen to end", func() bool { return f.poll(h).Ended != nil })
}
