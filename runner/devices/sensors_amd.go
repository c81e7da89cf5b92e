package devices

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"sweeptui/model/lazy"
)

// amdSensors read AMD GPUs through sysfs, so they need no vendor tool. GPUs are numbered as ROCm numbers them.
type amdSensors struct {
	kfd  string // the sysfs directory of KFD, AMD's compute driver
	gpus []amdGPU
}

type amdGPU struct {
	id     string // the driver's gpu_id
	device string // its directory in sysfs
}

// renderMinor finds the N of a GPU's device /dev/dri/renderDN.
var renderMinor = lazy.Regexp(`(?m)^drm_render_minor (\d+)$`)

// openAMD returns sensors for the GPUs with the given ROCm indices, or nil if one is not found. sysClass is /sys/class, except in tests.
func openAMD(sysClass string, ids []string) Sensors {
	sensors := amdSensors{kfd: sysClass + "/kfd/kfd"}
	nodes, _ := filepath.Glob(sensors.kfd + "/topology/nodes/*") // the pattern is valid
	slices.SortFunc(nodes, numerically)
	var all []amdGPU
	for _, node := range nodes {
		id := firstContent(node + "/gpu_id")
		minor := renderMinor().FindStringSubmatch(firstContent(node + "/properties"))
		if id != "" && id != "0" && minor != nil { // CPUs are listed too, with the id 0
			all = append(all, amdGPU{id: id, device: sysClass + "/drm/renderD" + minor[1] + "/device"})
		}
	}
	for i, gpu := range all {
		// A container that shows only the job's GPUs numbers them anew, so if the counts match, all are taken.
		if len(all) == len(ids) || slices.Contains(ids, strconv.Itoa(i)) {
			sensors.gpus = append(sensors.gpus, gpu)
		}
	}
	if len(sensors.gpus) != len(ids) {
		return nil
	}
	return sensors
}

// firstContent returns the text of the first non-empty file that matches a pattern.
func firstContent(pattern string) string { return cmp.Or(readMatching(pattern)...) }

func (s amdSensors) Watch(ctx context.Context, report func([]State)) {
	for ctx.Err() == nil {
		states := make([]State, len(s.gpus))
		for i, gpu := range s.gpus {
			states[i] = gpu.state()
		}
		report(states)
		time.Sleep(2 * sensorInterval) // half as often as usual, since each file is a call to the GPU's firmware
	}
}

func (g amdGPU) state() State {
	const microwattsPerWatt = 1e6
	const nearCap = 0.97                                     // from this share of its power cap on, a GPU counts as held back by the cap
	monitors, _ := filepath.Glob(g.device + "/hwmon/hwmon*") // the pattern is valid
	// read returns a file of the GPU's first hwmon directory, or of its device directory if it has none.
	read := func(name string) string { return firstContent(cmp.Or(cmp.Or(monitors...), g.device) + "/" + name) }
	state := State{
		Watts:  parseScaled(cmp.Or(read("power1_average"), read("power1_input")), microwattsPerWatt),
		Util:   parseScaled(firstContent(g.device+"/gpu_busy_percent"), 100),
		Memory: parseScaled(firstContent(g.device+"/mem_info_vram_used"), 1).Value,
	}
	limit := parseScaled(read("power1_cap"), microwattsPerWatt).Value
	state.PowerCapped = limit > 0 && state.Watts.Value >= nearCap*limit
	for _, sensor := range []string{"temp1", "temp2", "temp3"} { // edge, junction and memory
		critical := parseScaled(read(sensor+"_crit"), 1).Value
		state.Hot = state.Hot || critical > 0 && parseScaled(read(sensor+"_input"), 1).Value >= critical
	}
	return state
}

func (s amdSensors) Processes() (found []Process) {
	for _, gpu := range s.gpus {
		for _, text := range amdUsers(s.kfd, gpu.id) {
			pid, _ := strconv.Atoi(text) // the driver names the directories by pid
			found = append(found, Process{PID: pid, Name: cmp.Or(firstContent("/proc/"+text+"/comm"), "a process")})
		}
	}
	return found
}

// amdUsers lists the pids that use a GPU. The driver lists each of its processes under every GPU,
// so a process counts only where it holds memory.
func amdUsers(kfd, gpu string) (pids []string) {
	const idleBytes = 64 << 20                // up to this much does not count as holding memory
	processes, _ := os.ReadDir(kfd + "/proc") // none without the driver
	for _, process := range processes {
		if parseScaled(firstContent(filepath.Join(kfd, "proc", process.Name(), "vram_"+gpu)), 1).Value > idleBytes {
			pids = append(pids, process.Name())
		}
	}
	return pids
}

// Activity would give each process's share of the GPUs' time, which is not read for AMD.
func (amdSensors) Activity() map[int]float64 { return nil }

func (s amdSensors) Busy() bool {
	return slices.ContainsFunc(s.gpus, func(g amdGPU) bool { return g.state().Util.Value >= busyUtil })
}
