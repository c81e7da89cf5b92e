package readings

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"
)

// AgentCommand is the hidden subcommand that runs an agent: the process that reads one node's GPUs and prints reports. See [Agent].
const AgentCommand = "read-gpus"

// GPUs describes the GPUs of a job, on all of its nodes.
type GPUs struct {
	Variable     string   // the visibility variable, such as CUDA_VISIBLE_DEVICES
	Devices      []string // on this node
	Nodes        int
	OnOtherNodes []string  // the prefix, such as srun and its options, that runs a command once on each of the other nodes
	Ownership    Ownership // tells the job's GPU processes from other programs'
}

// agentTimeout is how long the first trial waits for every node to report.
const agentTimeout = 5 * time.Second

// agents are the processes that read the GPUs, one on each node.
type agents struct {
	options Options
	log     *snapshotLog // collects their reports as time series
	running atomic.Int32
	waited  bool // await has already waited for these agents
}

func (a *agents) start() {
	gpus := a.options.GPUs
	self, err := os.Executable()
	if gpus == nil || err != nil {
		return
	}
	a.waited = false
	a.startOne([]string{self}, assignment{Variable: gpus.Variable, Devices: gpus.Devices, Ownership: gpus.Ownership})
	if len(gpus.OnOtherNodes) > 0 {
		// Our pids mean nothing on another node, and the job's processes there are not our descendants.
		elsewhere := assignment{Variable: gpus.Variable, Ownership: gpus.Ownership}
		elsewhere.Ownership.Root = 0        // the pid from which the job's processes descend
		elsewhere.Ownership.Earlier = nil   // the pids that were on the GPUs before the server
		elsewhere.Ownership.Detached = true // the server may be outside our process tree
		a.startOne(append(slices.Clone(gpus.OnOtherNodes), self), elsewhere)
	}
}

func (a *agents) startOne(command []string, task assignment) {
	argument, _ := json.Marshal(task) // plain data
	cmd := exec.Command(command[0], append(command[1:], AgentCommand, string(argument))...)
	cmd.Stderr = os.Stderr
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = a.options.Start(cmd)
	}
	if err != nil {
		a.options.Note("readings: the GPUs cannot be read: %v", err)
		return
	}
	a.running.Add(1)
	go func() {
		defer a.running.Add(-1)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			var r report
			if json.Unmarshal(lines.Bytes(), &r) == nil && r.GPUs > 0 {
				a.log.addNode(r.Node, r.values(), r.OtherProgram)
			}
		}
		output.Close()
		_ = cmd.Wait() // the agent has written any error to the job's log
	}()
}

// await waits for every node's first report, but only on the first call after the agents have started.
// If the agents had reported and have all exited since, it first starts them again.
func (a *agents) await(ctx context.Context) {
	reported := func() int { return len(a.log.series().nodes) }
	if a.running.Load() == 0 && reported() > 0 {
		a.log.forgetNodes()
		a.start()
	}
	if a.waited {
		return
	}
	a.waited = true
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	for ctx.Err() == nil && a.running.Load() > 0 && reported() < a.options.GPUs.Nodes {
		time.Sleep(10 * time.Millisecond)
	}
}
