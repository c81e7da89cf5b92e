package tui

import (
	"testing"

	"sweeptui/model"
)

func TestARunningJobShowsItsReadingsUnderItsLatency(t *testing.T) {
	lines := &model.ReadingLines{Waiting: []float32{0, 10, 20, 31}, KVUsage: []float32{0.1, model.NoReading, 0.1, 0.12}, Watts: []float32{100, 400, 400, 410}}
	latency := []float32{100, 200, 300, 400}
	for name, progress := range map[string]model.Progress{
		"the built-in client": {Done: 0.25, Sparkline: model.Sparkline{TTFT: latency, TPOT: latency, E2E: latency, Readings: lines}},
		"a user's client":     {Sparkline: model.Sparkline{Readings: lines}},
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			f := newFixture(t, "live", "server: {command: 'serve --port ${{ port }}'}\nload: {isl: 64, osl: 8, concurrency: 4}")
			progress.Phase = model.PhaseTrial
			progress.Config = f.plan.Jobs[0].Points[0].Key
			progress.Trial = 1
			f.start(0)
			f.add(0, &model.Event{Kind: model.Ready, Fingerprint: &model.Fingerprint{}}, &model.Event{Kind: model.Progressed, Progress: &progress})
			drive(t, 80, 24, f.run.Dir).shows("queue │▁", "KV │▂", "power │▂", "queue 31, KV 12%, power 410 W")
		})
	}
}

func TestAJobWithSeveralLoadsShowsItsRunningTrialsReadings(t *testing.T) {
	isolate(t)
	s := parseSweep("live", "matrix: {tp: [1, 2, 4, 8], mns: [8, 16, 32, 64]}\n"+
		"server: {command: 'serve ${{ tp }} ${{ mns }} --port ${{ port }}'}\nload: {isl: 64, osl: 8, concurrency: [4, 16]}")
	s.Plan.Jobs[0].Title = ""
	f := fixtureOf(t, "live", s)
	points := f.plan.Jobs[0].Points
	f.start(0)
	f.add(0, &model.Event{Kind: model.Ready, Fingerprint: &model.Fingerprint{}})
	f.measureAt(0, points[0].Key, 4, 0, 20)
	latency := []float32{100, 200}
	lines := &model.ReadingLines{Waiting: []float32{0, 31}, KVUsage: []float32{0.1, 0.12}, Watts: []float32{100, 410}}
	f.add(0, &model.Event{Kind: model.Progressed, Progress: &model.Progress{
		Phase: model.PhaseTrial, Config: points[1].Key, Trial: 1, Done: 0.25,
		Sparkline: model.Sparkline{TTFT: latency, TPOT: latency, E2E: latency, Readings: lines},
	}})
	drive(t, 80, 24, f.run.Dir).shows("queue │", "KV │", "power │", "queue 31, KV 12%, power 410 W")
	drive(t, 160, 48, f.run.Dir).shows("by concurrency", "queue │", "KV │", "power │")
}
