// Package devices finds a host's accelerators, and shares them out so that no two jobs ever have the same device.
package devices

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
)

// A Pool is the set of devices that a run may use.
type Pool struct {
	Variable string   // the visibility variable, such as CUDA_VISIBLE_DEVICES
	IDs      []string // ascending
	Detected bool     // IDs were detected on the host, not assigned to the run, so other programs may be using some
	scope    string   // prefixes the names of the lock files by which jobs claim devices, so that simulated pools do not share locks
}

// simulatedVariable is the visibility variable of the simulated server's imaginary GPUs.
// Sweeps share those GPUs only if their files are in the same directory.
const simulatedVariable = "SIM_DEVICES"

// NewPool takes the devices that the plan lists, else those in the environment's visibility variable, else all that the host has.
func NewPool(plan *model.Plan, environment []string) Pool {
	pool := Pool{Variable: cmp.Or(plan.Local.Variable, model.DefaultDeviceVariable), IDs: slices.Clone(plan.Local.Devices)}
	if plan.Simulated && pool.Variable == simulatedVariable {
		pool.scope = model.Hash(plan.Dir) + "-"
	}
	mask, masked := model.Getenv(environment, pool.Variable)
	if len(pool.IDs) == 0 && masked {
		pool.IDs = FromMask(mask)
	} else if len(pool.IDs) == 0 {
		pool.IDs = detectIDs(pool.Variable, environment)
		pool.Detected = true
	}
	slices.SortFunc(pool.IDs, numerically)
	pool.IDs = slices.Compact(pool.IDs)
	return pool
}

// FromMask returns the ids in the value of a visibility variable, such as "0,1". As in CUDA, -1 hides all ids after it.
// NoDevFiles is what Slurm sets for a job that has no GPU device.
func FromMask(mask string) []string {
	ids := strings.FieldsFunc(mask, func(r rune) bool { return r == ',' || r == ' ' })
	if i := slices.IndexFunc(ids, func(id string) bool { return id[0] == '-' || id == "NoDevFiles" }); i >= 0 {
		return ids[:i]
	}
	return ids
}

// Fits returns an error if the job needs more than this host could ever give it.
func (p Pool) Fits(job *model.Job) error {
	switch need := job.Resources.GPUs; {
	case job.Resources.Nodes > 1:
		return fmt.Errorf("needs %d nodes, and a local run has one; use the slurm executor", job.Resources.Nodes)
	case need > len(p.IDs) && p.Detected:
		return fmt.Errorf("needs %s, and this host has %d; if it has more, list them in local.devices", display.Plural(need, "GPU"), len(p.IDs))
	case need > len(p.IDs):
		return fmt.Errorf("needs %s, and local.devices or %s gives it %d", display.Plural(need, "GPU"), p.Variable, len(p.IDs))
	}
	return nil
}

// Environment returns the variables that make the devices with these ids visible to a job.
func (p Pool) Environment(ids []string) []string {
	environment := []string{p.Variable + "=" + strings.Join(ids, ",")}
	if p.Detected && p.Variable == model.DefaultDeviceVariable {
		// nvidia-smi numbers GPUs by bus, but CUDA by speed unless it is told otherwise.
		environment = append(environment, "CUDA_DEVICE_ORDER=PCI_BUS_ID")
	}
	return environment
}
