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

// hostileText would clear the screen, ring the bell and reverse the text's direction if it reached a terminal.
const hostileText = "\x1b[2J\a\u202e模型"

// clusterSweep has nine jobs, each named for the state that the fixture gives it, and a tenth that is the eval of "slow".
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

// A fixture fakes a run: it writes events into a real run directory, and no job ever runs. Its methods take a job's index in the plan.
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

// newFixture creates a run from the text of a sweep file, under the runs directory.
func newFixture(t *testing.T, name, text string) *fixture {
	t.Helper()
	return fixtureOf(t, name, parseSweep(name, text))
}

// parseSweep parses a sweep file, and puts control codes into the first job's title, to test that screens remove them.
func parseSweep(name, text string) *sweep.Sweep {
	s := must(sweep.Parse(name+".yaml", []byte(text)))
	s.Plan.Jobs[0].Title = "the long name " + hostileText
	return s
}

// fixtureOf creates a run from a parsed sweep.
func fixtureOf(t *testing.T, name string, s *sweep.Sweep) *fixture {
	t.Helper()
	run := must(store.Create(filepath.Join(store.Root(), name), s.Plan, s.Source, "/bin/sh", nil)) // /bin/sh stands in for the binary that a run keeps
	f := &fixture{t: t, plan: s.Plan, run: run}
	f.journal = must(f.run.TakeLease(store.Lease{Number: 1}))
	t.Cleanup(func() { _ = f.journal.Close() })
	return f
}

// useTempDirs gives the test its own directories for runs and state.
func useTempDirs(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("SWEEPTUI_RUNS", t.TempDir())
}

// addEvents records events for a job's first attempt.
func (f *fixture) addEvents(job int, events ...*model.Event) {
	for _, e := range events {
		e.Job = f.plan.Jobs[job].ID
		e.Attempt = 1
	}
	journal := f.journal
	// Only the last Progressed event of a journal is read, so each job's must go into the job's own journal.
	if events[len(events)-1].Kind == model.Progressed {
		attempt := f.run.Attempt(f.plan.Jobs[job].ID, 1)
		must(attempt.Claim())
		journal = must(attempt.Journal())
		defer func() { _ = journal.Close() }()
	}
	if err := journal.Append(events...); err != nil {
		f.t.Fatal(err)
	}
}

// startJob records that a job was submitted, with a made-up Slurm id, and has started.
func (f *fixture) startJob(job int) {
	f.addEvents(job, &model.Event{Kind: model.Submitted, ID: "471" + strconv.Itoa(job)}, &model.Event{Kind: model.Started, Node: &model.Node{Host: "n3"}})
}

// measureJob starts a job, and adds two trials at each of its loads. Their TTFT is about ttft ms times the concurrency.
func (f *fixture) measureJob(job int, ttft float64) {
	f.startJob(job)
	f.addEvents(job, &model.Event{Kind: model.Ready, Fingerprint: &model.Fingerprint{}})
	for _, point := range f.plan.Jobs[job].LoadPoints {
		f.measureAt(job, point.Key, point.Load.Concurrency, 0, ttft)
	}
}

// measureAt adds two trials at one of a job's loads, given by its key. probedLoad is the load that a search is trying, or 0.
func (f *fixture) measureAt(job int, pointKey string, concurrency int, probedLoad, ttft float64) {
	attempt := f.run.Attempt(f.plan.Jobs[job].ID, 1)
	var recordings []model.Recording
	for number := 1; number <= 2; number++ {
		recording := model.Recording{Seconds: ttft / 10}
		for i := range 8 * concurrency {
			// The last term makes requests and trials differ a little.
			sampleTTFT := ttft*float64(concurrency) + float64(i%5+number)
			recording.Samples = append(recording.Samples, model.Sample{Start: float64(i), TTFT: sampleTTFT, E2E: 3 * sampleTTFT, Input: 64, Output: 8})
		}
		recordings = append(recordings, recording)
		trial := stats.Summarize(recording)
		trial.ServerStart = "1"
		trial.Number = number
		trial.File = must(attempt.SaveRecording(model.ConfigKey(pointKey, probedLoad, nil), number, recording))
		measurement := &model.Measurement{PointKey: pointKey, ProbedLoad: probedLoad, Trial: trial, Pooled: new(stats.Pool(recordings))}
		f.addEvents(job, &model.Event{Kind: model.Measured, Measurement: measurement})
	}
}

// endJob records the event that ends an attempt.
func (f *fixture) endJob(job int, outcome model.Outcome) {
	f.addEvents(job, &model.Event{Kind: model.ResourcesFreed, Outcome: &outcome})
}

// writeLog writes a job's server log.
func (f *fixture) writeLog(job int, text string) {
	path := f.run.Attempt(f.plan.Jobs[job].ID, 1).LogPath("server")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		f.t.Fatal("cannot write", path)
	}
}

// clusterRun fakes a live Slurm run that has a job in each state.
func clusterRun(t *testing.T) *fixture {
	f := newFixture(t, "cluster", clusterSweep)
	const done, slow, running, loading, waiting, never, oom1, oom2, stopped, eval = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9 // indexes of the jobs
	f.measureJob(done, 20)
	f.writeLog(done, "loading "+hostileText+"\nready\n")
	f.endJob(done, model.Outcome{State: model.Succeeded})
	f.measureJob(slow, 100)
	f.endJob(slow, model.Outcome{State: model.Succeeded})
	f.startJob(running)
	key := f.plan.Jobs[running].LoadPoints[0].Key
	midTrial := &model.Progress{
		Phase: model.PhaseTrial, ConfigKey: key, PointKey: key, TrialNumber: 1, FractionDone: 0.41,
		Sparkline: model.Sparkline{TTFT: []float32{100, 900, 7000}},
	}
	f.addEvents(running, &model.Event{Kind: model.Ready, Fingerprint: &model.Fingerprint{}}, &model.Event{Kind: model.Progressed, Progress: midTrial})
	f.startJob(loading)
	f.addEvents(loading, &model.Event{Kind: model.Progressed, Progress: &model.Progress{Phase: model.PhaseStarting}})
	f.addEvents(waiting, &model.Event{Kind: model.Submitted, ID: "4714"}, &model.Event{Kind: model.Waiting, QueueStatus: &model.QueueStatus{
		Reason: "Resources", Start: time.Date(2031, 5, 6, 7, 8, 0, 0, time.Local), Nodes: "n[1-2]",
	}})
	f.addEvents(never, &model.Event{Kind: model.Submitted, ID: "4715"}, &model.Event{Kind: model.Waiting, QueueStatus: &model.QueueStatus{Reason: "PartitionTimeLimit", NeverStarts: true}})
	for _, job := range []int{oom1, oom2} {
		f.startJob(job)
		f.endJob(job, model.Outcome{
			State: model.Failed, Cause: "out of GPU memory", Phase: model.PhaseStarting,
			Text: "torch.OutOfMemoryError " + hostileText, Log: "server", Line: 212,
		})
	}
	f.endJob(stopped, model.Outcome{State: model.Cancelled})
	f.startJob(eval)
	f.addEvents(eval, &model.Event{Kind: model.Scored, Score: model.Known(0.85)})
	f.endJob(eval, model.Outcome{State: model.Succeeded})
	return f
}

// finishedRun fakes a finished run of two jobs, tp1 and tp2, and passes each one's TTFT to measureJob.
func finishedRun(t *testing.T, name string, ttfts ...float64) *fixture {
	f := newFixture(t, name, `
matrix: {tp: [1, 2]}
server: {command: "serve -tp ${{ tp }} --port ${{ port }}"}
load: {isl: 64, osl: 8, concurrency: 4}
`)
	for job, ttft := range ttfts {
		f.measureJob(job, ttft)
		f.endJob(job, model.Outcome{State: model.Succeeded})
	}
	f.addEvents(0, &model.Event{Kind: model.RunEnded, Revision: 1})
	return f
}
