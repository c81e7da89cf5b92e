package runner

import (
	"context"
	"fmt"
	"time"

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner/executor/registry"
	"sweeptui/runner/supervisor"
)

// Supervisor returns the run's newest lease (the file that says which process supervises the run), and whether that process is
// alive.
func Supervisor(run *store.Run) (lease store.Lease, alive bool, err error) {
	return supervisor.CurrentLease(run)
}

// Wake starts a supervisor for a run that has work left and no live supervisor. It leaves a read-only run alone.
func Wake(run *store.Run) error {
	if run.ReadOnly() != "" {
		// A run that was moved is read-only. Its environment variables, which are saved outside its directory, can be deleted.
		store.ForgetOrphanedEnvironments()
		return nil
	}
	if _, alive, err := supervisor.CurrentLease(run); alive || err != nil {
		return err
	}
	state, _, err := run.Load()
	if err != nil || state.Over() {
		return err
	}
	if err := checkReachable(run, state.Plan); err != nil {
		return err
	}
	return supervisor.Start(run)
}

// checkReachable returns an error if the run has no supervisor, and one started on this host could not see the run's jobs.
func checkReachable(run *store.Run, plan *model.Plan) error {
	if _, alive, err := supervisor.CurrentLease(run); alive || err != nil {
		return err
	}
	return registry.For(plan).Reach(run, plan)
}

// maxRestarts is how often in a row Watch starts a supervisor that gets nothing done.
const maxRestarts = 10

// Watch calls done with the run's state, and again after each change, until it returns true. It keeps a supervisor going.
func Watch(ctx context.Context, run *store.Run, done func(*model.State) bool) (*model.State, error) {
	state, reader, err := run.Load()
	if err != nil {
		return nil, err
	}
	if done(state) {
		return state, nil
	}
	began := time.Now()
	keepAlive := supervisorWatch{run: run}
	for {
		if err := keepAlive.check(); err != nil {
			return state, err
		}
		// The pause grows from 50 ms to a second over about half a minute: short waits get a quick answer, and long ones cost little.
		pause := min(50*time.Millisecond+time.Since(began)/30, time.Second)
		select {
		case <-ctx.Done():
			return state, ctx.Err()
		case <-time.After(pause):
		}
		update, err := reader.Read()
		state.Fold(update)
		if run.Gone() {
			return state, fmt.Errorf("%s has been deleted or moved", run.Dir)
		}
		if err != nil {
			return state, err
		}
		if update.Empty() {
			continue
		}
		keepAlive.restarts = 0
		if done(state) {
			return state, nil
		}
	}
}

// A supervisorWatch restarts a run's supervisor, at most once a second.
type supervisorWatch struct {
	run      *store.Run
	checked  time.Time
	restarts int // since the run last changed
}

func (w *supervisorWatch) check() error {
	if time.Since(w.checked) <= time.Second {
		return nil
	}
	w.checked = time.Now()
	if _, alive, _ := supervisor.CurrentLease(w.run); !alive { // Wake reports a lease that cannot be read
		w.restarts++
	}
	if w.restarts > maxRestarts {
		return fmt.Errorf("the supervisor of %s keeps stopping: %s", w.run.Name(), supervisor.LastLogLine(w.run))
	}
	if err := w.run.Writable(); err != nil {
		return err
	}
	return Wake(w.run)
}
