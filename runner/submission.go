package runner

import (
	"os"

	"sweeptui/model"
	"sweeptui/results/store"
)

// submit saves this process's environment, writes requests for work whose attempts will run with that environment, and makes sure
// that the run has a supervisor.
func submit(run *store.Run, secrets []string, requests []*model.Event) error {
	environmentID, err := run.SaveEnvironment(append(os.Environ(), secrets...))
	if err != nil {
		return err
	}
	for _, e := range requests {
		e.Submission = environmentID
	}
	if err := run.Request(requests...); err != nil {
		run.ForgetEnvironments(environmentID)
		return err
	}
	return Wake(run)
}
