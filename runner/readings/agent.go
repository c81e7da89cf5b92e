package readings

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"sweeptui/model"
	"sweeptui/runner/devices"
)

// An assignment tells an agent, the process that a job runs on each of its nodes, which GPUs to read.
type assignment struct {
	Variable  string    // such as CUDA_VISIBLE_DEVICES
	Devices   []string  // if empty, the ids in that environment variable
	Ownership Ownership // tells the job's GPU processes from other programs'
}

// A report is one line of an agent's output: a node's GPUs at one moment.
type report struct {
	Node         string
	GPUs         int
	Watts        model.Optional[float64] // of all together
	Util         model.Optional[float64]
	Hot          int    // GPUs that are throttled by heat
	PowerCapped  int    // GPUs that are held at their power limit
	OtherProgram string `json:"Stranger"` // another program that uses one of the GPUs
}

func newReport(states []devices.State) report {
	r := report{GPUs: len(states), Watts: model.Known(0.0), Util: model.Known(0.0)}
	for _, gpu := range states {
		r.Watts.Value += gpu.Watts.Value
		r.Watts.Known = r.Watts.Known && gpu.Watts.Known
		r.Util.Value += gpu.Util.Value / float64(len(states))
		r.Util.Known = r.Util.Known && gpu.Util.Known
		if gpu.Hot {
			r.Hot++
		}
		if gpu.PowerCapped {
			r.PowerCapped++
		}
	}
	return r
}

// values converts the report to the form that time series hold: an array with a number, or NaN (missing), for each quantity.
func (r report) values() values {
	v := noValues()
	v[gpuCount] = float64(r.GPUs)
	v[watts] = r.Watts.Or(missing)
	v[gpuUtil] = r.Util.Or(missing)
	v[gpusHot] = float64(r.Hot)
	v[powerCapped] = float64(r.PowerCapped) / float64(r.GPUs)
	if r.OtherProgram != "" {
		v[gpusShared] = 1
	}
	return v
}

// Listing a GPU's processes means running the vendor's tool, so it is done seldom unless the memory in use has changed.
const (
	listingInterval = 5 * time.Second
	minListingPause = 2 * time.Second
)

// Agent writes a JSON report on this node's GPUs at intervals, until ctx ends or out is closed.
// argument is an assignment as JSON. Agent returns at once if the GPUs cannot be read.
func Agent(ctx context.Context, argument string, out io.Writer) error {
	var task assignment
	if err := json.Unmarshal([]byte(argument), &task); err != nil {
		return fmt.Errorf("this command is for a job: %w", err)
	}
	if len(task.Devices) == 0 {
		task.Devices = devices.FromMask(os.Getenv(task.Variable)) // splits the list of ids
	}
	sensors := devices.OpenSensors(task.Variable, task.Devices)
	if sensors == nil {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watch := newSharedGPUWatch(task.Ownership, sensors)
	var otherProgram atomic.Value
	otherProgram.Store(watch.findOtherProgram())
	memoryChanged := make(chan struct{}, 1)
	go func() {
		for awaitListing(ctx, memoryChanged) {
			otherProgram.Store(watch.findOtherProgram())
		}
	}()

	host, _ := os.Hostname() // the pid tells nodes apart too
	encoder := json.NewEncoder(out)
	lastMemory := 0.0
	sensors.Watch(ctx, func(states []devices.State) {
		memory := 0.0
		for _, gpu := range states {
			memory += gpu.Memory
		}
		if memory != lastMemory && len(memoryChanged) == 0 {
			memoryChanged <- struct{}{}
		}
		lastMemory = memory
		r := newReport(states)
		r.Node = fmt.Sprint(host, ":", os.Getpid())
		r.OtherProgram, _ = otherProgram.Load().(string)
		if encoder.Encode(r) != nil {
			stop()
		}
	})
	return nil
}

// awaitListing waits until the GPUs' processes should be listed again. It returns false if ctx ends first.
func awaitListing(ctx context.Context, memoryChanged <-chan struct{}) bool {
	time.Sleep(minListingPause)
	select {
	case <-ctx.Done():
	case <-memoryChanged:
	case <-time.After(listingInterval - minListingPause):
	}
	return ctx.Err() == nil
}
