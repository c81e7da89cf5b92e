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

// executorContract is what the supervisor relies on, whichever executor it has.
var executorContract = map[string]func(*testing.T, *executorBench){
	"a job runs with its environment, and is seen to end": func(t *testing.T, b *executorBench) {
		b.Setenv("GREETING", "it's me")
		h := b.submit(0)
		b.awaitStart(0)
		if status := b.poll(h); status.Ended != nil || status.ID != h.ID || b.Read("started-0") != "it's me\n" {
			t.Errorf("%+v has the status %+v, and saw %q", h, status, b.Read("started-0"))
		}
		b.Write("end", "")
		b.awaitEnd(h)
	},
	"another process finds a job by its token, and cancels only that": func(t *testing.T, b *executorBench) {
		first, second := b.submit(0), b.submit(1)
		b.awaitStart(0)
		b.awaitStart(1)
		bare := executor.Handle{Token: first.Token}
		if status := b.poll(bare); status.ID != first.ID || status.Ended != nil {
			t.Errorf("found %+v, want the id %s", status, first.ID)
		}
		b.cancel(bare)
		b.awaitEnd(first)
		b.cancel(first) // a second time does no harm
		if status := b.poll(second); status.Ended != nil {
			t.Errorf("the other job ended too: %+v", status.Ended)
		}
		b.cancel(second)
		b.awaitEnd(second)
		testenv.Eventually(t, "nothing of them is left", func() bool { return len(b.Processes()) == 0 })
	},
	"an id that has gone to another job leaves that job alone": func(t *testing.T, b *executorBench) {
		h := b.submit(0)
		b.awaitStart(0)
		b.cancel(executor.Handle{Token: b.launch(1).Attempt.Token(), ID: b.reused(h.ID)})
		b.Write("end", "")
		b.awaitEnd(h)
		if b.Read("ended-0") == "" {
			t.Error("the job did not come to its own end")
		}
	},
	"a token that was never submitted is unknown": func(t *testing.T, b *executorBench) {
		if statuses, err := b.open().Poll(t.Context(), []executor.Handle{{Token: b.launch(0).Attempt.Token()}}); len(statuses) > 0 || err != nil {
			t.Errorf("got %+v, %v", statuses, err)
		}
	},
	"nothing is submitted unless the commit succeeds": func(t *testing.T, b *executorBench) {
		launch, veto := b.launch(0), errors.New("veto")
		launch.Commit = func() error { return veto }
		_, err := b.open().Submit(t.Context(), launch)
		if status := b.poll(executor.Handle{Token: launch.Attempt.Token()}); !errors.Is(err, veto) || status.ID != "" {
			t.Errorf("Submit gave %v, and the job is %+v", err, status)
		}
	},
	"a job that can never fit is refused": func(t *testing.T, b *executorBench) {
		launch := b.launch(0)
		launch.Job.Resources.GPUs = 99
		_, err := b.open().Submit(t.Context(), launch)
		if refused, ok := errors.AsType[*executor.Refused](err); !ok || refused.Cause == "" {
			t.Errorf("got %v, want a refusal", err)
		}
	},
}

func TestLocalExecutorKeepsTheContract(t *testing.T) {
	t.Parallel()
	// An id is a pid with its start time, and only the pid comes round again.
	reused := func(id string) string { return id + "0" }
	checkContract(t, model.ExecutorLocal, func() executor.Executor { return local.New() }, reused)
}

func TestSlurmExecutorKeepsTheContract(t *testing.T) {
	t.Parallel()
	site := model.Slurm{Cluster: model.Cluster{Conf: testenv.Slurm(t, testenv.ClusterOptions{}).ConfPath()}}
	checkContract(t, model.ExecutorSlurm, func() executor.Executor { return slurm.New(site, time.Now()) }, func(id string) string { return id })
}

// An executorBench is a run of two jobs that has no supervisor. Each call gets a new executor, as after a restart.
type executorBench struct {
	*testenv.User
	t      *testing.T
	open   func() executor.Executor
	reused func(id string) string // an id as an earlier job may have had it
	plan   *model.Plan
	run    *store.Run
}

func checkContract(t *testing.T, name string, open func() executor.Executor, reused func(string) string) {
	for what, check := range executorContract {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			b := &executorBench{User: testenv.NewUser(t), t: t, open: open, reused: reused}
			s, err := runner.Prepare(b.Write("sweep.yaml", `
matrix: {n: [0, 1]}
client:
  command: echo "$GREETING" >started-${{ n }}; until [ -e end ]; do sleep 0.1; done; date >ended-${{ n }} # ${{ out }}
trials: 1
local: {variable: TEST_DEVICES, devices: [0]}
`), name)
			b.must(err)
			b.plan = s.Plan
			b.run, err = store.Create(b.Path("run"), s.Plan, s.Source, testenv.Binary(t), nil)
			b.must(err)
			defer b.run.ForgetEnvironments(s.Plan.Submission)
			check(t, b)
		})
	}
}

func (b *executorBench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *executorBench) launch(n int) executor.Launch {
	attempt := b.run.Attempt(b.plan.Jobs[n].ID, 1)
	return executor.Launch{
		Plan: b.plan, Job: &b.plan.Jobs[n], Attempt: attempt, Args: job.Args(attempt), Environment: b.Environ(),
		Commit: func() error { return os.MkdirAll(attempt.Path(), 0o777) },
	}
}

func (b *executorBench) submit(n int) executor.Handle {
	b.t.Helper()
	id, err := b.open().Submit(b.t.Context(), b.launch(n))
	b.must(err)
	return executor.Handle{Token: b.launch(n).Attempt.Token(), ID: id}
}

func (b *executorBench) poll(h executor.Handle) executor.Status {
	b.t.Helper()
	statuses, err := b.open().Poll(b.t.Context(), []executor.Handle{h})
	b.must(err)
	return statuses[h.Token]
}

func (b *executorBench) cancel(h executor.Handle) {
	b.t.Helper()
	b.must(b.open().Cancel(b.t.Context(), []executor.Handle{h}))
}

func (b *executorBench) awaitStart(n int) {
	b.t.Helper()
	testenv.Eventually(b.t, "the job starts", func() bool { return b.Read(fmt.Sprint("started-", n)) != "" })
}

func (b *executorBench) awaitEnd(h executor.Handle) {
	b.t.Helper()
	testenv.Eventually(b.t, "the job is seen to end", func() bool { return b.poll(h).Ended != nil })
}
