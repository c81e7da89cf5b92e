package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"sweeptui/model/lazy"
	"sweeptui/results/store"
	"sweeptui/runner/executor"
)

// A cachedRefusal is a cached rejection by sbatch. Until it expires, jobs with the same request (sbatch's options) get it too,
// so that one mistake costs one call of sbatch.
type cachedRefusal struct {
	*executor.Refused
	until time.Time
}

// Submit hands an attempt to sbatch.
func (e *Executor) Submit(ctx context.Context, launch executor.Launch) (string, error) {
	request, err := e.request(ctx, launch.Plan.Slurm, launch.Job.Resources)
	if err != nil {
		return "", err
	}
	// An edit of the sweep or a retry changes the key, so that sbatch is asked afresh.
	requestKey := fmt.Sprint(launch.Plan.Revision, launch.Attempt.Number, request)
	r := e.refusals[requestKey]
	if time.Now().Before(r.until) {
		return "", r.Refused
	}
	script, err := batchScript(launch)
	if err != nil {
		return "", &executor.Refused{Cause: err.Error()}
	}
	if err := makeLog(launch.Attempt); err != nil {
		return "", &executor.Refused{Cause: err.Error()}
	}
	if err := launch.Commit(); err != nil { // the supervisor records that the job may exist from here on
		return "", err
	}
	id, err := e.sbatch(ctx, launch, request, launch.Attempt.UniqueName(), script)
	if refused, ok := errors.AsType[*executor.Refused](err); ok {
		e.refusals[requestKey] = cachedRefusal{refused, time.Now().Add(10 * time.Second)}
	}
	return id, err
}

// makeLog makes the file that Slurm appends the job's output to. Left to itself, Slurm would let everybody read it.
func makeLog(attempt store.Attempt) error {
	if err := os.MkdirAll(attempt.Path(), 0o777); err != nil {
		return err
	}
	log, err := attempt.Run.OpenLog(attempt.LogPath(store.OwnLog))
	if err != nil {
		return err
	}
	return log.Close()
}

// sbatch submits a script that runs in the attempt's directory, and returns the job's id.
func (e *Executor) sbatch(ctx context.Context, launch executor.Launch, request []string, name, script string) (string, error) {
	log := outputPattern(launch.Attempt.LogPath(store.OwnLog))
	args := slices.Concat(request, []string{
		"--parsable", "--job-name=" + name, "--chdir=" + launch.Attempt.Path(), "--export=ALL",
		"--output=" + log, "--error=" + log, "--open-mode=append",
		"--no-requeue", // the supervisor starts the next attempt, and Slurm must not do so too
		"--wrap=" + script,
	})
	out, err := call(ctx, e.cluster.Environment(launch.Environment), "sbatch", args)
	if err != nil {
		return "", e.classify(err)
	}
	if match := jobID().FindStringSubmatch(out); match != nil {
		return match[1], nil
	}
	return "", fmt.Errorf("sbatch gave no job id: %q", out)
}

// jobID finds the id in sbatch's output. A cluster's name may follow the id, and a site's wrapper script may print other lines.
var jobID = lazy.Regexp(`(?m)^(\d+)(;\S+)?$`)

// outputPattern keeps sbatch from expanding anything in a path. A backslash turns all expansion off.
func outputPattern(path string) string {
	if strings.Contains(path, `\`) {
		return strings.ReplaceAll(path, `\`, `\\`)
	}
	return strings.ReplaceAll(path, "%", "%%")
}
