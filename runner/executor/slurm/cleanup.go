package slurm

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/runner/executor"
)

// cleanUpQueueTime is how long an attempt is kept open for a clean-up that is still queued. It runs later all the same.
const cleanUpQueueTime = 2 * time.Minute

// cleanUpRunTime leaves room around the five minutes that a stop command has by default.
const cleanUpRunTime = 7 * time.Minute

// CleanUp submits a small job to the attempt's node. That is needed only if Slurm has killed the batch script too,
// as it does a little while after TERM; otherwise the script has cleaned up.
func (e *Executor) CleanUp(ctx context.Context, launch executor.Launch, node model.Node) (bool, error) {
	if len(launch.Job.Stop) == 0 {
		return true, nil // Slurm has ended the processes, and nothing else is to be done
	}
	name := launch.Attempt.Token() + "-stop"
	records, err := e.queue(ctx, []executor.Handle{{Token: name}})
	if err != nil {
		return false, nil // the next poll reports the outage
	}
	submitted, known := e.cleanUps[name]
	if !known {
		e.cleanUps[name] = time.Now()
		if len(records) > 0 { // an earlier supervisor's
			return false, nil
		}
		return false, e.submitCleanUp(ctx, launch, node, name)
	}
	awaited := func(r record) bool {
		if r.state == "PENDING" {
			return time.Since(submitted) < cleanUpQueueTime
		}
		return r.outcome() == nil
	}
	return !slices.ContainsFunc(records, awaited), nil
}

func (e *Executor) submitCleanUp(ctx context.Context, launch executor.Launch, node model.Node, name string) error {
	command, err := jobCommand(launch)
	if err != nil {
		return err
	}
	// It asks for what the job had on this node: sites' rules have let that through, and a stop command may look at the GPUs.
	need := launch.Job.Resources
	need.Nodes = 1
	need.Timeout = cleanUpRunTime
	if limit := launch.Job.Resources.Timeout; limit > 0 {
		need.Timeout = min(limit, cleanUpRunTime)
	}
	request, err := e.request(ctx, launch.Plan.Slurm, need)
	if err != nil {
		return err
	}
	request = append(request, "--nodes=1", "--nodelist="+node.Host)
	_, err = e.sbatch(ctx, launch, request, name, fmt.Sprintf("%s=1 exec %s", executor.CleanUpVariable, command))
	return err
}
