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

// AgentCommand is the hidden command of the binary that calls [Agent].
const AgentCommand = "read-gpus"

// GPUs are a job's own, on all of its nodes.
type GPUs struct {
	Variable     string   // the visibility variable, such as CUDA_VISIBLE_DEVICES
	Devices      []string // on this node
	Nodes        int
	OnOtherNodes []string // begins a command line that runs once on each of the others
	Ownership    Ownership
}

// agentTimeout is how long the first trial waits for every node to report.
const agentTimeout = 5 * time.Second

// agents are the processes that read the GPUs, one on each node.
type agents struct {
	options Options
	log     *sampleLog
	running atomic.Int32
	waited  bool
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
		// Process ids mean nothing on another node, where the job's processes are not below ours either.
		elsewhere := assignment{Variable: gpus.Variable, Ownership: gpus.Ownership}
		elsewhere.Ownership.Root = 0
		elsewhere.Ownership.Earlier = nil
		elsewhere.Ownership.Detached = true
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

// await waits once for every node's first report. Agents that had reported, and have been stopped since, start again.
func (a *agents) await(ctx context.Context) {
	reported := func() int { return len(a.log.sources().nodes) }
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
