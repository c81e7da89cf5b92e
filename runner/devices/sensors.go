package devices

import (
	"context"
	"time"

	"sweeptui/model"
)

// sensorInterval is how often GPUs are read.
const sensorInterval = 500 * time.Millisecond

// busyUtil is the utilisation at or above which a GPU counts as busy.
const busyUtil = 0.5

// A State is what a GPU's driver says of it at one moment.
type State struct {
	Watts       model.Optional[float64]
	Util        model.Optional[float64] // from 0 to 1
	Memory      float64                 // in use, in the driver's unit
	Hot         bool                    // throttled by heat
	PowerCapped bool
}

// A Process is a process that the driver lists as using a GPU.
type Process struct {
	PID     int // in the host's namespace
	Name    string
	Unnamed bool // the vendor's tool found no such process, so PID belongs to another pid namespace
}

// Sensors read some of a host's GPUs.
type Sensors interface {
	// Watch reports the state of every GPU at intervals, until ctx ends or the GPUs cannot be read.
	Watch(ctx context.Context, report func([]State))
	// Processes lists the processes that use the GPUs.
	Processes() []Process
	// Activity returns, by pid, the share of the last second in which a process had a GPU. It is empty if the driver cannot tell.
	Activity() map[int]float64
	// Busy reports whether any of the GPUs is busy.
	Busy() bool
}

// OpenSensors returns sensors for the GPUs with the given ids, or nil if it cannot identify them all.
// variable, such as CUDA_VISIBLE_DEVICES, is where the ids come from, and tells the vendor.
func OpenSensors(variable string, ids []string) Sensors {
	if len(ids) == 0 {
		return nil
	}
	switch variable {
	case model.DefaultDeviceVariable:
		return openNvidia(ids)
	case rocrVariable, hipVariable:
		return openAMD("/sys/class", ids)
	}
	return nil
}
