package runner

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"

	"sweeptui/model"
	"sweeptui/runner/job"
)

// cleanUp runs the stop command of a local attempt whose keeper and worker were killed together.
// A container would otherwise keep the devices that are about to be given to the next job.
func (s *supervisor) cleanUp(l live) {
	plan := s.state.Plan
	if plan.Executor != model.ExecutorLocal || l.Started == nil || l.Finished != nil || len(l.job.Stop) == 0 {
		return
	}
	environment, _, err := s.run.Environment(l.job.Submission(l.Attempt))
	cmd, node := exec.Command(s.run.Binary(), job.Args(s.dir(l))...), l.Started.Node
	cmd.Env, cmd.Stdout, cmd.Stderr = append(environment, fmt.Sprint(job.CleanUpVariable, "=", node.Port)), os.Stderr, os.Stderr
	if len(node.Devices) > 0 {
		cmd.Env = append(cmd.Env, plan.Local.Variable+"="+strings.Join(node.Devices, ","))
	}
	if err == nil {
		// Its input is the lifeline of the command's guard.
		_, err = cmd.StdinPipe()
	}
	if err == nil {
		err = cmd.Run()
	}
	if err != nil {
		log.Printf("cleaning up after %s: %v", l.job.Name, err)
	}
}
