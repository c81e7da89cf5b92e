package devices

import (
	"cmp"
	"context"
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// The visibility variables of AMD and of Huawei Ascend, which do what CUDA_VISIBLE_DEVICES does for NVIDIA.
// The variable that a run uses tells us the vendor.
const (
	rocrVariable   = "ROCR_VISIBLE_DEVICES"
	hipVariable    = "HIP_VISIBLE_DEVICES"
	ascendVariable = "ASCEND_RT_VISIBLE_DEVICES"
)

// kfd is the sysfs directory in which AMD's compute driver lists its GPUs and their processes.
const kfd = "/sys/class/kfd/kfd"

// detectIDs returns the ids of the host's devices, for the vendor whose visibility variable is given.
func detectIDs(variable string, environment []string) (ids []string) {
	count := 0
	switch variable {
	case model.DefaultDeviceVariable:
		const index, migMode = 0, 1 // columns
		modes := queryNvidia(environment, "--query-gpu=index,mig.mode.current")
		for _, row := range queryNvidia(environment, "--query-gpu=index,uuid") {
			// Skip a GPU that MIG has partitioned: its index would select one slice, which would be measured as a whole GPU.
			if !slices.ContainsFunc(modes, func(mode []string) bool { return mode[index] == row[index] && mode[migMode] == "Enabled" }) {
				ids = append(ids, row[index])
			}
		}
	case rocrVariable, hipVariable:
		count = len(amdGPUs(kfd))
	case ascendVariable:
		// Each card is a /dev/davinciN. The variable takes logical ids, which count from 0 whichever cards a container was given.
		cards, _ := filepath.Glob("/dev/davinci[0-9]*") // the pattern is valid
		count = len(cards)
	}
	for i := range count {
		ids = append(ids, strconv.Itoa(i))
	}
	return ids
}

// Model returns the product names of the GPUs with the given ids, or "" if they are not known.
func Model(variable string, ids []string) string {
	var names []string
	switch variable {
	case model.DefaultDeviceVariable:
		const index, uuid, name = 0, 1, 2 // columns
		rows := queryNvidia(os.Environ(), "--query-gpu=index,uuid,name")
		for _, row := range rows {
			// A job that sees no more GPUs than it has ids has them all, even if a container or Slurm has renumbered them.
			if slices.Contains(ids, row[index]) || slices.Contains(ids, row[uuid]) || len(rows) <= len(ids) {
				names = append(names, row[name])
			}
		}
	case rocrVariable, hipVariable:
		names = readMatching("/sys/class/drm/card*/device/product_name")
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// computeProcesses maps the id of each busy device to the pid of one process that uses the device.
func computeProcesses(variable string, environment []string) map[string]string {
	switch variable {
	case model.DefaultDeviceVariable:
		return nvidiaProcesses(environment)
	case rocrVariable, hipVariable:
		return amdProcesses(kfd)
	case ascendVariable:
		return ascendProcesses(runTool(environment, "npu-smi", "info"), runTool(environment, "npu-smi", "info", "-m"))
	}
	return nil
}

func nvidiaProcesses(environment []string) map[string]string {
	busy := map[string]string{}
	apps := queryNvidia(environment, "--query-compute-apps=gpu_uuid,pid,process_name")
	if len(apps) == 0 {
		return busy
	}
	for _, gpu := range queryNvidia(environment, "--query-gpu=index,uuid") {
		index, uuid := gpu[0], gpu[1]
		for _, app := range apps {
			appUUID, pid, name := app[0], app[1], app[2]
			if appUUID == uuid && !isMPSServer(name) { // NVIDIA's Multi-Process Service daemon does no work of its own
				busy[index] = pid
			}
		}
	}
	return busy
}

// amdGPUs returns the driver's id of each GPU, in the order in which ROCm numbers them.
func amdGPUs(kfd string) []string {
	// The topology lists CPUs too, with the id 0.
	return slices.DeleteFunc(readMatching(kfd+"/topology/nodes/*/gpu_id"), func(id string) bool { return id == "0" })
}

func amdProcesses(kfd string) map[string]string {
	busy := map[string]string{}
	for i, gpu := range amdGPUs(kfd) {
		for _, pid := range amdUsers(kfd, gpu) {
			busy[strconv.Itoa(i)] = pid
		}
	}
	return busy
}

var (
	ascendProcess = lazy.Regexp(`(?m)^\| *(\d+) +(\d+) *\| *(\d+) *\|`) // card, chip, process id
	ascendChip    = lazy.Regexp(`(?m)^[ \t]*(\d+) +(\d+) +(\d+)\s`)     // card, chip, logical id

	// Ascend 950 has one chip to a card, and its tables have no column for it.
	ascend950Card    = lazy.Regexp(`(?m)^\| *(\d+) *\| *[A-Za-z]`)  // card, then its name
	ascend950Process = lazy.Regexp(`(?m)^\| *(\d+) *\| *(\d+) *\|`) // card, process id
)

// ascendProcesses reads the outputs of `npu-smi info` and `npu-smi info -m`.
func ascendProcesses(info, mapping string) map[string]string {
	busy := map[string]string{}
	for _, process := range ascendProcess().FindAllStringSubmatch(info, -1) {
		for _, chip := range ascendChip().FindAllStringSubmatch(mapping, -1) {
			if sameCardAndChip := process[1] == chip[1] && process[2] == chip[2]; sameCardAndChip {
				logicalID, pid := chip[3], process[3]
				busy[logicalID] = pid
			}
		}
	}
	// On Ascend 950 the mapping lacks logical ids, which number the visible cards from 0.
	for logical, card := range ascend950Card().FindAllStringSubmatch(info, -1) {
		for _, process := range ascend950Process().FindAllStringSubmatch(info, -1) {
			if process[1] == card[1] {
				busy[strconv.Itoa(logical)] = process[2]
			}
		}
	}
	return busy
}

// queryNvidia runs a query of nvidia-smi, and returns the rows that have all of its columns.
func queryNvidia(environment []string, query string) [][]string {
	table := csv.NewReader(strings.NewReader(runTool(environment, "nvidia-smi", query, "--format=csv,noheader")))
	table.TrimLeadingSpace = true
	table.LazyQuotes = true
	table.FieldsPerRecord = -1
	rows, _ := table.ReadAll() // with LazyQuotes, parsing cannot fail
	return slices.DeleteFunc(rows, func(row []string) bool { return len(row) <= strings.Count(query, ",") })
}

// runTool returns what a vendor's tool prints, or nothing on a host without the driver.
func runTool(environment []string, command ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	// Through env, so that it is found on the PATH of the user's own command.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", command...)
	cmd.Env = environment
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return string(out)
}

// readMatching returns the text of each file that matches a glob pattern, in numerical order of their paths.
func readMatching(pattern string) (texts []string) {
	paths, _ := filepath.Glob(pattern) // the patterns are valid
	slices.SortFunc(paths, numerically)
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil {
			texts = append(texts, strings.TrimSpace(string(text)))
		}
	}
	return texts
}

// numerically orders texts that differ only in a number.
func numerically(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
