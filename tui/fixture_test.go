package tui

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/model/sweep"
	"sweeptui/results/stats"
	"sweeptui/results/store"
)

// hostile is text that would clear the screen, ring the bell and turn the line around if it reached a terminal.
const hostile = "\x1b[2J\a\u202e模型"

const clusterSweep = `
name: cluster
simulated: true
matrix:
  case: [done, slow, running, loading, waiting, never, oom1, oom2, stopped]
resources: {gpus: 2}
server:
  command: serve --case ${{ case }} --port ${{ port }}
load: {isl: 64, osl: 8, concurrency: [4, 16]}
eval: {command: "score ${{ out }}", min-score: 0.9, where: case == "slow"}
slo: [ttft.mean <= 900ms]
trials: 2
slurm: {partition: gpu}
`

// A fixture writes a run's events by hand.
type fixture struct {
	t       *testing.T
	run     *store.Run
	plan    *model.Plan
	journal *store.Journal
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newFixture makes a run under the runs directory.
func newFixture(t *testing.T, name, text string) *fixture {
	t.Helper()
	return fixtureOf(t, name, parseSweep(name, text))
}

func parseSweep(name, text string) *sweep.Sweep {
	s := must(sweep.Parse(name+".yaml", []byte(text)))
	s.Plan.Jobs[0].Title = "the long name " + hostile
	return s
}

func fixtureOf(t *testing.T, name string, s *sweep.Sweep) *fixture {
	t.Helper()
	f := &fixture{t: t, plan: s.Plan, run: must(store.Create(filepath.Join(store.Root(), name), s.Plan, s.Source, "/bin/sh", nil))}
	f.journal = must(f.run.TakeLease(store.Lease{Number: 1}))
	t.Cleanup(func() { _ = f.journal.Close() })
	return f
}

func isolate(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("SWEEPTUI_RUNS", t.TempDir())
}

func (f *fixture) add(job int, events ...*model.Event) {
	for _, e := range events {
		e.Job, e.Attempt = f.plan.Jobs[job].ID, 1
	}
	journal := f.journal
	if events[len(events)-1].Kind == model.Progressed { // only the last of these in a journal is read
		attempt := f.run.Attempt(f.plan.Jobs[job].ID, 1)
		must(attempt.Claim())
		journal = must(attempt.Journal())
		defer func() { _ = journal.Close() }()
	}
	if err := journal.Append(events...); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) start(job int) {
	f.add(job, &model.Event{Kind: model.Submitted, ID: "471" + strconv.Itoa(job)}, &model.Event{Kind: model.Started, Node: &model.Node{Host: "n3"}})
}

// measure adds two trials at each load, whose TTFT is in proportion to the load.
func (f *fixture) measure(job int, ttft float64) {
	f.start(job)
	f.add(job, &model.Event{Kind: model.Ready, Fingerprint: &model.Fingerprint{}})
	for _, point := range f.plan.Jobs[job].Points {
		f.measureAt(job, point.Key, point.Load.Concurrency, 0, ttft)
	}
}

// measureAt adds two trials at one load, which may be a search's probe.
func (f *fixture) measureAt(job int, point string, concurrency int, probe, ttft float64) {
	attempt := f.run.Attempt(f.plan.Jobs[job].ID, 1)
	var recordings []model.Recording
	for number := 1; number <= 2; number++ {
		recording := model.Recording{Seconds: ttft / 10}
		for i := range 8 * concurrency {
			first := ttft*float64(concurrency) + float64(i%5+number)
			recording.Samples = append(recording.Samples, model.Sample{Start: float64(i), TTFT: first, E2E: 3 * first, Input: 64, Output: 8})
		}
		recordings = append(recordings, recording)
		trial := stats.Summarize(recording)
		trial.ServerStart = "1"
		trial.Number = number
		trial.File = must(attempt.SaveRecording(model.ConfigKey(point, probe, nil), number, recording))
		measurement := &model.Measurement{Point: point, Probe: probe, Trial: trial, Pooled: new(stats.Pool(recordings))}
		f.add(job, &model.Event{Kind: model.Measured, Measurement: measurement})
	}
}

func (f *fixture) end(job int, outcome model.Outcome) {
	f.add(job, &model.Event{Kind: model.Released, Outcome: &outcome})
}

func (f *fixture) log(job int, text string) {
	path := f.run.Attempt(f.plan.Jobs[job].ID, 1).LogPath("server")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		f.t.Fatal("cannot write", path)
	}
}

// clusterRun is live, and has a job in each state.
func clusterRun(t *testing.T) *fixture {
	f := newFixture(t, "cluster", clusterSweep)
	f.measure(0, 20)
	f.log(0, "loading "+hostile+"\nready\n")
	f.end(0, model.Outcome{State: model.Succeeded})
	f.measure(1, 100)
	f.end(1, model.Outcome{State: model.Succeeded})
	f.start(2)
	key := f.plan.Jobs[2].Points[0].Key
	f.add(2, &model.Event{Kind: model.Ready, Fingerprint: &model.Fingerprint{}}, &model.Event{Kind: model.Progressed, Progress: &model.Progress{
		Phase: model.PhaseTrial, Config: key, Point: key, Trial: 1, Done: 0.41, Sparkline: model.Sparkline{TTFT: []float32{100, 900, 7000}},
	}})
	f.start(3)
	f.add(3, &model.Event{Kind: model.Progressed, Progress: &model.Progress{Phase: model.PhaseStarting}})
	f.add(4, &model.Event{Kind: model.Submitted, ID: "4714"}, &model.Event{Kind: model.Waiting, Wait: &model.Wait{
		Reason: "Resources", Start: time.Date(2031, 5, 6, 7, 8, 0, 0, time.Local), Nodes: "n[1-2]",
	}})
	f.add(5, &model.Event{Kind: model.Submitted, ID: "4715"}, &model.Event{Kind: model.Waiting, Wait: &model.Wait{Reason: "PartitionTimeLimit", Never: true}})
	for _, job := range []int{6, 7} {
		f.start(job)
		f.end(job, model.Outcome{State: model.Failed, Cause: "out of GPU memory", Phase: model.PhaseStarting, Text: "torch.OutOfMemoryError " + hostile, Log: "server", Line: 212})
	}
	f.end(8, model.Outcome{State: model.Cancelled})
	f.start(9)
	f.add(9, &model.Event{Kind: model.Scored, Score: model.Known(0.85)})
	f.end(9, model.Outcome{State: model.Succeeded})
	return f
}

// finishedRun has two jobs with the given TTFTs.
func finishedRun(t *testing.T, name string, ttfts ...float64) *fixture {
	f := newFixture(t, name, `
matrix: {tp: [1, 2]}
server: {command: "serve -tp ${{ tp }} --port ${{ port }}"}
load: {isl: 64, osl: 8, concurrency: 4}
`)
	for job, ttft := range ttfts {
		f.measure(job, ttft)
		f.end(job, model.Outcome{State: model.Succeeded})
	}
	f.add(0, &model.Event{Kind: model.RunEnded, Revision: 1})
	return f
}
