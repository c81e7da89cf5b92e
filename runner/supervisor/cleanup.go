package supervisor

import (
	"context"
	"log"
	"os"
	"time"

	"sweeptui/model"
	"sweeptui/runner/policy"
)

// cleanUp asks the executor to clean up (stop leftover processes and run server.stop) after an attempt that was killed before it
// could do so itself. It reports whether the clean-up is done. Until then the attempt is not over, and its devices go to no other
// job of the run.
func (s *supervisor) cleanUp(ctx context.Context, a policy.ActiveAttempt) bool {
	// An attempt with no record at all may still have run, since its journal may have been deleted before it was read.
	endedBeforeStart := a.Started == nil && a.Finished != nil
	if endedBeforeStart || a.CleanedUp != nil {
		return true
	}
	done, err := s.executor.CleanUp(ctx, s.launchOf(a, s.cleanUpEnvironment(a)), nodeOf(a))
	if err != nil {
		log.Printf("cleaning up after %s: %v", a.Job.Name, err)
		return true
	}
	if !done {
		s.polls.expectChange(s.pace) // poll again soon
	}
	return done
}

// nodeOf returns where an attempt ran. It is zero if the attempt is not known to have started.
func nodeOf(a policy.ActiveAttempt) model.Node {
	if a.Started == nil {
		return model.Node{}
	}
	return *a.Started.Node
}

// cleanUpEnvironment returns the environment variables that the attempt ran with, or this process's if those cannot be read.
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
	attempts := policy.WithExecutor(s.state) // those that were submitted, or may have been, and are not over
	environments := map[string][]string{}    // by submission
	for _, a := range attempts {
		if environments[a.Submission()] == nil {
			environments[a.Submission()] = s.cleanUpEnvironment(a)
		}
	}
	if err := s.run.ForgetAllEnvironments(); err != nil { // the saved variables lie outside the run, and hold secrets
		log.Print(err)
	}
	for pause := s.pace.MinPollGap; len(attempts) > 0; pause = min(2*pause, s.pace.MaxPollGap) {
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
	s.run.ForgetCleanUps() // deletes what the jobs saved outside the run so that server.stop could be run later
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
		status, known := statuses[s.attemptDir(a).UniqueName()]
		if known && status.Ended == nil {
			alive = append(alive, a)
			continue
		}
		if _, err := s.executor.CleanUp(ctx, s.launchOf(a, environments[a.Submission()]), nodeOf(a)); err != nil {
			log.Printf("cleaning up after %s: %v", a.Job.Name, err)
		}
	}
	return alive
}
