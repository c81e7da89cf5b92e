package tui

import (
	"testing"

	"sweeptui/model"
)

// The Jobs screen draws each reading (queue length, KV cache usage, GPU power) as a one-row chart under the latency chart.
func TestARunningJobShowsItsReadingsUnderItsLatency(t *testing.T) {
	lines := &model.ReadingLines{Waiting: []float32{0, 10, 20, 31}, KVUsage: []float32{0.1, model.NoReading, 0.1, 0.12}, Watts: []float32{100, 400, 400, 410}}
	latency := []float32{100, 200, 300, 400}
	for name, progress := range map[string]model.Progress{
		"the built-in client": {FractionDone: 0.25, Sparkline: model.Sparkline{TTFT: latency, TPOT: latency, E2E: latency, Readings: lines}},
		"a user's client":     {Sparkline: model.Sparkline{Readings: lines}},
	} {
		t.Run(name, func(t *testing.T) {
			useTempDirs(t)
			f := newFixture(t, "live", "server: {command: 'serve --port ${{ port }}'}\nload: {isl: 64, osl: 8, concurrency: 4}")
			progress.Phase = model.PhaseTrial
			progress.ConfigKey = f.plan.Jobs[0].LoadPoints[0].Key
			progress.TrialNumber = 1
			f.startJob(0)
			f.addEvents(0, &model.Event{Kind: model.Ready, Fingerprint: &model.Fingerprint{}}, &model.Event{Kind: model.Progressed, Progress: &progress})
			// Each chart is checked by its label and its first bar. The last text is their caption.
			openViewer(t, 80, 24, f.run.Dir).assertShows("queue │▁", "KV │▂", "power │▂", "queue 31, KV 12%, power 410 W")
		})
	}
}

func TestAJobWithSeveralLoadsShowsItsRunningTrialsReadings(t *testing.T) {
	useTempDirs(t)
	s := parseSweep("live", "matrix: {tp: [1, 2, 4, 8], mns: [8, 16, 32, 64]}\n"+
		"server: {command: 'serve ${{ tp }} ${{ mns }} --port ${{ port }}'}\nload: {isl: 64, osl: 8, concurrency: [4, 16]}")
	s.Plan.Jobs[0].Title = "" // parseSweep sets a long title, which would take room in the pane
	f := fixtureOf(t, "live", s)
	points := f.plan.Jobs[0].LoadPoints
	f.startJob(0)
	f.addEvents(0, &model.Event{Kind: model.Ready, Fingerprint: &model.Fingerprint{}})
	f.measureAt(0, points[0].Key, 4, 0, 20) // the first load, concurrency 4, is finished; the second is running
	latency := []float32{100, 200}
	lines := &model.ReadingLines{Waiting: []float32{0, 31}, KVUsage: []float32{0.1, 0.12}, Watts: []float32{100, 410}}
	f.addEvents(0, &model.Event{Kind: model.Progressed, Progress: &model.Progress{
		Phase: model.PhaseTrial, ConfigKey: points[1].Key, TrialNumber: 1, FractionDone: 0.25,
		Sparkline: model.Sparkline{TTFT: latency, TPOT: latency, E2E: latency, Readings: lines},
	}})
	openViewer(t, 80, 24, f.run.Dir).assertShows("queue │", "KV │", "power │", "queue 31, KV 12%, power 410 W")
	openViewer(t, 160, 48, f.run.Dir).assertShows("by concurrency", "queue │", "KV │", "power │")
}
