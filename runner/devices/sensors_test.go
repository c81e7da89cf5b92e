package devices

import (
	"context"
	"os"
	"slices"
	"testing"

	"sweeptui/model"
	"sweeptui/runner/testenv"
)

func TestNvidiaStatesAreFoundAmongAllOfItsColumns(t *testing.T) {
	csv, err := os.Open(testenv.Shared(t, "data", "readings", "nvidia-smi-h100.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer csv.Close()
	var got []State
	ReadNvidiaStates(csv, []string{"GPU-00000000-0000-0000-0000-000000000000"}, func(states []State) { got = append(got, states...) })
	if len(got) != 2 || got[0].Util != model.Known(0.0) || got[1].Util.Value < 0.9 || got[1].Watts.Value <= got[0].Watts.Value || got[1].Hot {
		t.Errorf("want an idle GPU, then a busy one: %+v", got)
	}
}

func TestAMDSensorsReadOnlyTheJobsGPU(t *testing.T) {
	// A fake /sys/class with a CPU and two GPUs. The job has the second GPU (gpu_id 22), which only process 8 uses.
	// kfd is AMD's compute driver. hwmon gives microwatts and millidegrees: the GPU is near its power cap, and at its critical temperature.
	const nodes, second = "kfd/kfd/topology/nodes/", "drm/renderD136/device/"
	sysClass := writeTree(t, map[string]string{
		nodes + "0/gpu_id": "0\n", nodes + "0/properties": "drm_render_minor 0\n",
		nodes + "2/gpu_id": "11\n", nodes + "2/properties": "drm_render_minor 128\n",
		nodes + "10/gpu_id": "22\n", nodes + "10/properties": "simd_count 1216\ndrm_render_minor 136\nhive_id 1\n",
		second + "gpu_busy_percent":          "97\n",
		second + "hwmon/hwmon3/power1_input": "745000000\n",
		second + "hwmon/hwmon3/power1_cap":   "750000000\n",
		second + "hwmon/hwmon3/temp2_input":  "100000\n",
		second + "hwmon/hwmon3/temp2_crit":   "100000\n",
		"kfd/kfd/proc/7/vram_11":             "9000000000\n",
		"kfd/kfd/proc/7/vram_22":             "0\n",
		"kfd/kfd/proc/8/vram_22":             "9000000000\n",
	})
	sensors := openAMD(sysClass, []string{"1"}) // GPUs are numbered from 0
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	sensors.Watch(ctx, func(states []State) {
		stop()
		if want := []State{{Watts: model.Known(745.0), Util: model.Known(0.97), Hot: true, PowerCapped: true}}; !slices.Equal(states, want) {
			t.Errorf("got %+v", states)
		}
	})
	if found := sensors.Processes(); len(found) != 1 || found[0].PID != 8 {
		t.Errorf("got %+v", found)
	}
	if openAMD(sysClass, []string{"5"}) != nil {
		t.Error("a GPU that is not there has sensors")
	}
}
