package readings

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/runner/devices"
)

// In these tests a series is a list of snapshots, each with the values that were read at one time. A worker is one process of a
// server, and a node is one host's GPUs. missing is NaN, and known is false for it.

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v within %v", what, got, want, tolerance)
	}
}

// metricOrNaN returns a metric's value, or NaN if it is not set.
func metricOrNaN(ms *model.Metrics, m model.Metric) float64 {
	if v, ok := ms.Get(m); ok {
		return v
	}
	return missing
}

// everySecond makes a time series with one snapshot each second. fill sets the values that were read at that time.
func everySecond(seconds int, fill func(at float64, v *values)) (s series) {
	for at := range seconds + 1 {
		x := snapshot{at: float64(at), values: noValues()}
		fill(x.at, &x.values)
		s = append(s, x)
	}
	return s
}

// h100Series returns the time series in a recording of nvidia-smi on a real H100. Its times are Unix times.
func h100Series(t *testing.T) (s series) {
	csv := readFixture(t, "h100", "nvidia-smi-lms500.csv")
	rows := strings.Split(csv, "\n")[1:]
	devices.ReadNvidiaStates(strings.NewReader(csv), []string{"GPU-00000000-0000-0000-0000-000000000000"}, func(states []devices.State) {
		stamp, _, _ := strings.Cut(rows[len(s)], ",")
		at, err := time.Parse("2006/01/02 15:04:05.000", stamp)
		if err != nil {
			t.Fatal(err)
		}
		s = append(s, snapshot{at: float64(at.UnixMilli()) / 1000, values: newReport(states).values()})
	})
	return s
}

func TestEnergyAgreesWithTheDriversOwnCounter(t *testing.T) {
	// NVML's energy counter over the same period: Unix time, and millijoules so far.
	var counter []struct{ T, MJ float64 }
	for line := range strings.Lines(readFixture(t, "h100", "nvml-energy.jsonl")) {
		counter = append(counter, struct{ T, MJ float64 }{})
		if err := json.Unmarshal([]byte(line), &counter[len(counter)-1]); err != nil {
			t.Fatal(err)
		}
	}
	first, last := counter[0], counter[len(counter)-1]
	w := span{first.T, last.T}
	joules := (last.MJ - first.MJ) / 1000

	// measure returns the metrics of two such nodes that produce 1000 tokens in all.
	measure := func(node series) *model.Metrics {
		var ms model.Metrics
		ms.Set(model.OutputTPS, 1000/w.seconds())
		jobSeries{nodes: []series{node, node}}.setMetrics(&ms, w, missing)
		return &ms
	}
	ms := measure(h100Series(t))
	// 1000 tokens on two nodes are 500 for each.
	t.Logf("%.0f J by the samples, %.0f J by the counter", 500*metricOrNaN(ms, model.JoulesPerOutputToken), joules)
	wantNear(t, "energy for each of 1000 tokens on two nodes", metricOrNaN(ms, model.JoulesPerOutputToken), 2*joules/1000, 0.03*2*joules/1000)
	wantNear(t, "power", metricOrNaN(ms, model.WattsPerGPU), joules/w.seconds(), 0.03*joules/w.seconds())

	// Snapshots are 0.5 s apart, and a gap of over 3 s makes power unknown.
	if ms := measure(slices.Delete(h100Series(t), 10, 14)); !known(metricOrNaN(ms, model.WattsPerGPU)) {
		t.Error("a gap of 2.5 s made power missing")
	}
	for name, gapped := range map[string]series{"middle": slices.Delete(h100Series(t), 10, 17), "start": h100Series(t)[8:], "end": h100Series(t)[:25]} {
		if ms := measure(gapped); known(metricOrNaN(ms, model.JoulesPerOutputToken)) || known(metricOrNaN(ms, model.WattsPerGPU)) {
			t.Errorf("a gap at the %s left %v", name, ms)
		}
	}
}

func TestFiguresAreOfTheSteadyWindow(t *testing.T) {
	worker := everySecond(30, func(at float64, v *values) {
		v[running] = 8
		v[waiting] = 0
		if at >= 10 && at <= 20 {
			v[waiting] = 6
		}
		v[preemptions] = 100 + at
		v[cacheQueries] = 100 * at
		v[cacheHits] = 75 * max(at-10, 0)
	})
	trial := model.Trial{Window: model.Steady, Steady: model.SteadySpan{From: 10, To: 20}, WholeMetrics: &model.Metrics{}, Readings: &model.Readings{}}
	// Both the trial and the load client's whole run last from 0 to 30 s.
	jobSeries{server: worker, workers: []series{worker}}.summarize(&trial, span{0, 30}, span{0, 30})
	wantNear(t, "the queue", metricOrNaN(&trial.Metrics, model.WaitingMean), 6, 1e-9)
	wantNear(t, "the whole trial's queue", metricOrNaN(trial.WholeMetrics, model.WaitingMean), 2.2, 1e-9) // 6 for 11 of the 30 seconds
	wantNear(t, "the hit rate", metricOrNaN(&trial.Metrics, model.CacheHitRate), 0.75, 1e-9)
	wantNear(t, "preemptions", metricOrNaN(&trial.Metrics, model.Preemptions), 30, 0) // these are counted over the client's whole run
	wantNear(t, "waiting for the batch", trial.Readings.WaitedForBatch, 1, 0)         // the share of queueing time spent behind a full batch
	for _, m := range []model.Metric{model.KVUsageMean, model.SpecAcceptLength, model.WattsPerGPU, model.GPUUtil, model.JoulesPerOutputToken} {
		if known(metricOrNaN(&trial.Metrics, m)) {
			t.Errorf("%s was never read, and is %v", m, metricOrNaN(&trial.Metrics, m))
		}
	}
}

func TestWhatWasSeenOnlyInPartIsMissing(t *testing.T) {
	steady := everySecond(60, func(at float64, v *values) {
		v[waiting] = 1
		v[preemptions] = at
		v[watts] = 100
		v[gpuCount] = 1
	})
	restarted := everySecond(60, func(at float64, v *values) { v[preemptions] = math.Mod(at, 40) }) // its counter returns to 0 at 40 s
	for name, all := range map[string]jobSeries{
		"a page that fell silent": {server: steady[:10], workers: []series{steady[:10]}},
		"a worker that restarted": {workers: []series{steady, restarted}},
		"one node of two":         {nodes: []series{steady}, lacksNodes: true},
	} {
		trial := model.Trial{Readings: &model.Readings{}}
		all.summarize(&trial, span{0, 60}, span{0, 60})
		if !trial.Metrics.IsZero() {
			t.Errorf("%s gave %s", name, trial.Metrics.AppendJSON(nil))
		}
	}
}

func TestAnHourOfAClustersReadingsTakesUnderAMegabyte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	worker := everySecond(3600, func(at float64, v *values) {
		v[running] = float64(random.IntN(2048))
		v[waiting] = float64(random.IntN(2048))
		v[kvUsage] = random.Float64()
		for _, q := range []quantity{preemptions, cacheHits, cacheQueries, specTokens, specSteps} {
			v[q] = 1e10 + at*123457 // counters with many digits
		}
	})
	// GPUs are read twice a second, so an hour has 7200 snapshots.
	node := everySecond(7200, func(_ float64, v *values) {
		*v = report{GPUs: 8, Watts: model.Known(5600 * random.Float64()), Util: model.Known(random.Float64())}.values()
	})
	for _, n := range []int{1, 2, 16} {
		cluster := jobSeries{workers: slices.Repeat([]series{worker}, n), nodes: slices.Repeat([]series{node}, n)}
		data, err := json.Marshal(cluster.toSave(span{0, 7200}))
		t.Logf("%d workers and nodes: %d bytes", n, len(data))
		if err != nil || len(data) > 500_000 {
			t.Error("too large, or", err)
		}
	}
}

func TestLayersOnTheCPUAreFoundInTheLog(t *testing.T) {
	// Neither of these is a fault: all layers are on the GPU, or the job has no GPU.
	for log, hasGPUs := range map[string]bool{"offloaded 23/23 layers to GPU": true, "offloaded 0/23 layers to GPU": false} {
		if got := OffloadIn([]byte(log), hasGPUs); got != (model.Offload{}) {
			t.Errorf("%s gave %v", log, got)
		}
	}
	if got := OffloadIn([]byte(readFixture(t, "h100", "silent-cpu-offload.log")), true); got != (model.Offload{CPULayers: 15, Layers: 23}) {
		t.Error(got)
	}
}
