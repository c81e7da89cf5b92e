package devices

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sweeptui/model"
)

// Reasons for a lower clock, from nvml.h.
const (
	reasonPowerCap = 0x4
	reasonsThermal = 0x20 | 0x40
)

// reasonFields are nvidia-smi's names for the field with those bits: the current name, then the one of older drivers.
var reasonFields = []string{"clocks_event_reasons.active", "clocks_throttle_reasons.active"}

type nvidiaSensors struct{ uuids []string }

// openNvidia returns sensors for the GPUs that ids name by index or UUID prefix, or nil if one is not found.
func openNvidia(ids []string) Sensors {
	const index, uuid, name = 0, 1, 2
	rows := queryNvidia(os.Environ(), "--query-gpu=index,uuid,name")
	// Unless it is told otherwise, CUDA numbers GPUs of different kinds by speed, and nvidia-smi by bus.
	mixed := slices.ContainsFunc(rows, func(row []string) bool { return row[name] != rows[0][name] })
	indicesAgree := !mixed || os.Getenv("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"
	// Where a cgroup or a container hides the other GPUs, the rest are numbered anew, so ids need not match: all GPUs are ours.
	seesOnlyOwn := len(rows) == len(ids) && !strings.HasPrefix(ids[0], "MIG-")
	var sensors nvidiaSensors
	for _, row := range rows {
		namesThisGPU := func(id string) bool { return indicesAgree && id == row[index] || strings.HasPrefix(row[uuid], id) }
		if seesOnlyOwn || slices.ContainsFunc(ids, namesThisGPU) {
			sensors.uuids = append(sensors.uuids, row[uuid])
		}
	}
	if len(sensors.uuids) != len(ids) {
		return nil
	}
	return sensors
}

// Watch keeps one nvidia-smi running, since starting the tool costs as much as a minute of polling.
// It restarts a tool that has worked, and tries the older field name if the tool reports nothing.
func (s nvidiaSensors) Watch(ctx context.Context, report func([]State)) {
	for _, reasons := range reasonFields {
		for s.runUntilExit(ctx, reasons, report) {
			time.Sleep(sensorInterval)
		}
	}
}

// runUntilExit runs nvidia-smi in its looping mode, and returns whether it reported any state.
func (s nvidiaSensors) runUntilExit(ctx context.Context, reasons string, report func([]State)) (reported bool) {
	cmd := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=uuid,power.draw,utilization.gpu,memory.used,"+reasons,
		"--format=csv", "-lms", strconv.FormatInt(sensorInterval.Milliseconds(), 10))
	output, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return false
	}
	ReadNvidiaStates(output, s.uuids, func(states []State) {
		reported = true
		report(states)
	})
	output.Close()
	_ = cmd.Wait() // the exit status does not matter, only whether any state was read
	return reported
}

// ReadNvidiaStates reads nvidia-smi's CSV, and reports each time that all of the GPUs have had a row.
func ReadNvidiaStates(csv io.Reader, uuids []string, report func([]State)) {
	var header []string
	latest := map[string]State{}
	for lines := bufio.NewScanner(csv); lines.Scan(); {
		cells := strings.Split(lines.Text(), ",")
		for i, cell := range cells {
			cells[i], _, _ = strings.Cut(strings.TrimSpace(cell), " ") // without its unit
		}
		if slices.Contains(cells, "uuid") {
			header = cells
			continue
		}
		field := func(name string) string {
			if i := slices.Index(header, name); i >= 0 && i < len(cells) {
				return cells[i]
			}
			return ""
		}
		if slices.Contains(uuids, field("uuid")) {
			latest[field("uuid")] = nvidiaState(field)
		}
		if len(latest) < len(uuids) {
			continue
		}
		states := make([]State, len(uuids))
		for i, uuid := range uuids {
			states[i] = latest[uuid]
		}
		report(states)
		clear(latest)
	}
}

func nvidiaState(field func(name string) string) State {
	reasons, _ := strconv.ParseUint(cmp.Or(field(reasonFields[0]), field(reasonFields[1])), 0, 64) // 0 for [N/A]
	return State{
		Watts:       parseScaled(field("power.draw"), 1),
		Util:        parseScaled(field("utilization.gpu"), 100),
		Memory:      parseScaled(field("memory.used"), 1).Value,
		Hot:         reasons&reasonsThermal != 0,
		PowerCapped: reasons&reasonPowerCap != 0,
	}
}

// parseScaled parses a sensor's number and divides it by divisor. The result is unknown if the text is not a plausible number.
func parseScaled(text string, divisor float64) model.Optional[float64] {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !(v >= 0 && v < 1e18) {
		return model.Optional[float64]{}
	}
	return model.Known(v / divisor)
}

// Processes lists the processes on the GPUs. One in another pid namespace has a placeholder in brackets for a name.
func (s nvidiaSensors) Processes() (found []Process) {
	const uuid, processID, name = 0, 1, 2 // columns
	for _, row := range queryNvidia(os.Environ(), "--query-compute-apps=gpu_uuid,pid,process_name") {
		pid, err := strconv.Atoi(row[processID])
		if err == nil && slices.Contains(s.uuids, row[uuid]) && !isMPSServer(row[name]) {
			found = append(found, Process{PID: pid, Name: filepath.Base(row[name]), Unnamed: strings.HasPrefix(row[name], "[")})
		}
	}
	return found
}

// isMPSServer reports whether a process is NVIDIA's MPS daemon, which runs other processes' work and stays on an idle GPU.
func isMPSServer(name string) bool { return strings.Contains(name, "nvidia-cuda-mps") }

// Activity returns, by pid, the share of the time in which a process had a GPU. It takes one sample of nvidia-smi's process monitor.
func (s nvidiaSensors) Activity() map[int]float64 {
	const pid, sm = 1, 3 // columns; sm is the utilization in percent, or "-" for an idle process
	activity := map[int]float64{}
	table := runTool(os.Environ(), "nvidia-smi", "pmon", "-i", strings.Join(s.uuids, ","), "-c", "1", "-s", "u")
	for line := range strings.Lines(table) {
		cells := strings.Fields(line)
		if isMPSServer(line) {
			return nil // MPS attributes its clients' activity to its server, so the figures by process mean nothing
		}
		if len(cells) <= sm {
			continue
		}
		if process, err := strconv.Atoi(cells[pid]); err == nil {
			activity[process] = max(activity[process], parseScaled(cells[sm], 100).Value)
		}
	}
	return activity
}

func (s nvidiaSensors) Busy() bool {
	return slices.ContainsFunc(queryNvidia(os.Environ(), "--query-gpu=uuid,utilization.gpu"), func(row []string) bool {
		return slices.Contains(s.uuids, row[0]) && parseScaled(strings.TrimSuffix(row[1], " %"), 100).Value >= busyUtil
	})
}
