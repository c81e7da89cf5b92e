package slurm

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/runner/executor"
)

const (
	// cleanUpQueueTime is how long the supervisor waits for a pending clean-up job. The job stays queued after that, and still
	// runs.
	cleanUpQueueTime = 2 * time.Minute
	// cleanUpRunTime leaves room around the five minutes that a stop command has by default.
	cleanUpRunTime = 7 * time.Minute
)

// A cleanUp is a Slurm job that runs the user's server.stop command for an attempt that was killed before it could.
type cleanUp struct {
	began     time.Time
	submitted bool
}

// CleanUp submits a small job to the attempt's node, and reports whether it has finished. The job is needed only if Slurm has
// killed the batch script too, as it does a little while after TERM; otherwise the script has cleaned up.
func (e *Executor) CleanUp(ctx context.Context, launch executor.Launch, node model.Node) (bool, error) {
	if len(launch.Job.Stop) == 0 {
		return true, nil // Slurm has ended the processes, and nothing else is to be done
	}
	if node.Host == "" {
		return true, nil // as far as is known, it never left the queue
	}
	if launch.Attempt.Run.Gone() {
		return true, nil // the run was deleted or moved, so a new job would have no binary to run
	}
	uniqueName := launch.Attempt.UniqueName() // the name of the attempt's Slurm job
	name := uniqueName + "-stop"
	records, err := e.listQueue(ctx, []executor.Handle{{UniqueName: uniqueName}, {UniqueName: name}})
	if err != nil {
		return false, nil // the next poll reports the outage
	}
	isCleanUp := func(r jobRecord) bool { return r.name == name }
	if slices.ContainsFunc(records, func(r jobRecord) bool { return !isCleanUp(r) && r.needsNoCleanUp() }) {
		return true, nil
	}
	c := e.cleanUps[name]
	if c == nil {
		c = &cleanUp{began: time.Now(), submitted: slices.ContainsFunc(records, isCleanUp)} // an earlier supervisor may have submitted it
		e.cleanUps[name] = c
	}
	mayQueue := time.Since(c.began) < cleanUpQueueTime
	if !c.submitted {
		err := e.submitCleanUp(ctx, launch, node, name)
		if _, busy := errors.AsType[*executor.Busy](err); busy && mayQueue {
			return false, nil
		}
		c.submitted = true
		return false, err
	}
	awaited := func(r jobRecord) bool {
		if r.state == "PENDING" {
			return mayQueue
		}
		return r.outcome() == nil // it has not ended
	}
	return !slices.ContainsFunc(records, awaited), nil
}

// needsNoCleanUp reports whether the job's ending shows that it cleaned up by itself, or that its node is gone.
func (r jobRecord) needsNoCleanUp() bool {
	switch r.state {
	case "COMPLETED", "NODE_FAIL", "BOOT_FAIL":
		return true
	}
	return r.exitCode == executor.ExitFailed // the attempt lived to record its own failure
}

func (e *Executor) submitCleanUp(ctx context.Context, launch executor.Launch, node model.Node, name string) error {
	command, err := jobCommand(launch)
	if err != nil {
		return err
	}
	// The stop command is shown the devices that the job had. CleanUpVariable makes the job process do nothing but clean up.
	visibleDevices := cmp.Or(launch.Plan.Local.Variable, model.DefaultDeviceVariable) + "=" + strings.Join(node.Devices, ",")
	env, err := quote("exec", "env", executor.CleanUpVariable+"=1", visibleDevices)
	if err != nil {
		return err
	}
	timeout := min(cmp.Or(launch.Job.Resources.Timeout, cleanUpRunTime), cleanUpRunTime)
	// A small job starts soonest. If the site refuses it, ask for the attempt's own resources, which the site has accepted before.
	small := model.Resources{CPUs: 1, Memory: "1G", Timeout: timeout}
	own := launch.Job.Resources
	own.Timeout = timeout
	for _, need := range []model.Resources{small, own} {
		var request []string
		request, err = e.request(ctx, launch.Plan.Slurm, need)
		if err != nil {
			return err
		}
		request = append(request, "--nodes=1", "--nodelist="+node.Host)
		_, err = e.sbatch(ctx, launch, request, name, env+" "+command)
		if _, refused := errors.AsType[*executor.Refused](err); !refused {
			break
		}
	}
	return err
}
