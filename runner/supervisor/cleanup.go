package supervisor

import (
	"context"
	"log"
	"os"
	"time"

	"sweeptui/model"
	"sweeptui/runner/policy"
)

// cleanUp has the executor clean up after an attempt whose processes were killed first, and reports whether that is done.
// Until then the attempt is not over, and its devices go to no other job of the run.
func (s *supervisor) cleanUp(ctx context.Context, a policy.ActiveAttempt) bool {
	if a.Started == nil || a.CleanedUp != nil {
		return true
	}
	done, err := s.executor.CleanUp(ctx, s.launchOf(a, s.cleanUpEnvironment(a)), *a.Started.Node)
	if err != nil {
		log.Printf("cleaning up after %s: %v", a.Job.Name, err)
		return true
	}
	if !done {
		s.polls.expectChange(s.pace)
	}
	return done
}

func (s *supervisor) cleanUpEnvironment(a policy.ActiveAttempt) []string {
	environment, _, err := s.run.Environment(a.Submission())
	if err != nil {
		return os.Environ() // a stop command seldom needs more
	}
	return environment
}

// abandonRun stops the jobs of a run that has been deleted or moved, and cleans up after each.
// No later supervisor could do so, since the run's records are gone.
func (s *supervisor) abandonRun(ctx context.Context) error {
	attempts := policy.WithExecutor(s.state)
	environments := map[string][]string{} // by submission
	for _, a := range attempts {
		if environments[a.Submission()] == nil {
			environments[a.Submission()] = s.cleanUpEnvironment(a)
		}
	}
	if err := s.run.ForgetAllEnvironments(); err != nil {
		log.Print(err)
	}
	for pause := s.pace.Eager; len(attempts) > 0; pause = min(2*pause, s.pace.Quiet) {
		if err := s.executor.Cancel(ctx, s.handles(attempts)); err != nil {
			log.Print(err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		attempts = s.cleanUpEnded(ctx, attempts, environments)
	}
	s.run.ForgetCleanUps()
	return nil
}

// cleanUpEnded cleans up after an abandoned run's attempts that have ended, and returns those that may still be alive.
// With the journals gone, it cannot tell which have cleaned up by themselves, but repeating a clean-up is harmless.
func (s *supervisor) cleanUpEnded(ctx context.Context, attempts []policy.ActiveAttempt, environments map[string][]string) (alive []policy.ActiveAttempt) {
	statuses, err := s.executor.Poll(ctx, s.handles(attempts))
	if err != nil {
		log.Print(err)
		return attempts
	}
	for _, a := range attempts {
		if status, known := statuses[s.dir(a).Token()]; known && status.Ended == nil {
			alive = append(alive, a)
			continue
		}
		var node model.Node
		if a.Started != nil {
			node = *a.Started.Node
		}
		if _, err := s.executor.CleanUp(ctx, s.launchOf(a, environments[a.Submission()]), node); err != nil {
			log.Printf("cleaning up after %s: %v", a.Job.Name, err)
		}
	}
	return alive
}
