package devices

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"sweeptui/model"
)

// writeTree writes executable files, given by relative path, into a new directory and returns the directory.
func writeTree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text+"\n"), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// The stand-in nvidia-smi lists three GPUs, and says that GPU 0 is in MIG mode.
func TestAGPUInMIGModeIsNotTakenForAWholeOne(t *testing.T) {
	dir := writeTree(t, map[string]string{"nvidia-smi": `#!/bin/sh
case $1 in
  *mig*) printf '0, Enabled\n1, Disabled\n2, [N/A]\n' ;;
  *) printf '0, GPU-a\n1, GPU-b\n2, GPU-c\n' ;;
esac`})
	if got := detectIDs(model.DefaultDeviceVariable, []string{"PATH=" + dir}); !slices.Equal(got, []string{"1", "2"}) {
		t.Errorf("found %v", got)
	}
}

// The tree imitates the AMD driver's sysfs directory. The topology lists a CPU (id 0) and two GPUs. Only process 42 holds much
// memory, on the second GPU. The result maps a device's index to the process that uses it.
func TestProcessesOnAMD(t *testing.T) {
	dir := writeTree(t, map[string]string{
		"topology/nodes/0/gpu_id": "0", "topology/nodes/9/gpu_id": "900", "topology/nodes/10/gpu_id": "100",
		"proc/42/vram_900": "4096", "proc/42/vram_100": "8000000000", "proc/43/vram_900": "0",
	})
	if got := amdProcesses(dir); !maps.Equal(got, map[string]string{"1": "42"}) {
		t.Errorf("got %v", got)
	}
}

// info and mapping are the outputs of `npu-smi info` and `npu-smi info -m`, the tool of Huawei's Ascend NPUs.
// Process 4242 runs on chip 1 of card 5, whose logical id is 3.
func TestProcessesOnAscend(t *testing.T) {
	const info = `| 4     Ascend910           | OK            | 170.1       40                0    / 0             |
| 0     8                   | 0000:9C:00.0  | 0           0    / 0          3000 / 65536         |
| NPU     Chip              | Process id    | Process name             | Process memory(MB)      |
| No running processes found in NPU 4                                                            |
| 5       1                 | 4242          | python                   | 50000                   |
`
	const mapping = "\tNPU ID    Chip ID    Chip Logic ID    Chip Name\n" +
		"\t4    0    0    Ascend910\n\t4    1    1    Ascend910\n\t4    2    -    Mcu\n\t5    0    2    Ascend910\n\t5    1    3    Ascend910\n"
	if got := ascendProcesses(info, mapping); !maps.Equal(got, map[string]string{"3": "4242"}) {
		t.Errorf("got %v", got)
	}
}

// Ascend 950 prints no logical ids, so card 5, the second one listed, is device 1.
func TestProcessesOnAscend950(t *testing.T) {
	const info = `| NPU ID | Name             | Health        | Power(W)    Temp(C)           Hugepages-Usage(page) |
| 2      | Ascend950PR      | OK            | 201.0       50                0     / 0             |
|        |                  | 0000:0E:00.0  | 0           0    / 0          5000  / 131072        |
| 5      | Ascend950PR      | OK            | 310.0       60                0     / 0             |
|        |                  | 0000:57:00.0  | 90          0    / 0          120000/ 131072        |
| NPU ID                    | Process id    | Process name             | Process memory(MB)       |
| No running processes found in NPU 2                                                             |
| 5                         | 4242          | python                   | 115000                   |
`
	const mapping = "NPU ID   Slot ID   Chip ID   Chip Phy-ID  Chip Name\n2   0   0   2   Ascend950PR\n5   0   0   5   Ascend950PR\n"
	if got := ascendProcesses(info, mapping); !maps.Equal(got, map[string]string{"1": "4242"}) {
		t.Errorf("got %v", got)
	}
}
