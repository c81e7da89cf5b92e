package supervisor

import (
	"context"
	"log"
	"os"
	"time"

	"sweeptui/runner/policy"
)

// cleanUp sees to an attempt whose processes were killed before they could clean up, and reports whether that is done.
// Until then the attempt is not over, and its devices go to no other job of the run.
func (s *supervisor) cleanUp(ctx context.Context, a policy.ActiveAttempt) bool {
	if a.Started == nil || a.CleanedUp != nil {
		return true
	}
	environment, _, err := s.run.Environment(a.Submission())
	if err != nil {
		environment = os.Environ() // a stop command seldom needs more
	}
	done, err := s.executor.CleanUp(ctx, s.launchOf(a, environment), *a.Started.Node)
	if err != nil {
		log.Printf("cleaning up after %s: %v", a.Job.Name, err)
		return true
	}
	if !done {
		s.polls.expectChange(s.pace)
	}
	return done
}

// abandonRun stops the jobs of a run that has been deleted or moved, since nothing could stop them later.
func (s *supervisor) abandonRun(ctx context.Context) error {
	if err := s.run.ForgetAllEnvironments(); err != nil {
		log.Print(err)
	}
	handles := s.handles(policy.WithExecutor(s.state))
	for len(handles) > 0 {
		err := s.executor.Cancel(ctx, handles)
		if err == nil {
			break
		}
		log.Print(err)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(s.pace.Quiet):
		}
	}
	return nil
}
