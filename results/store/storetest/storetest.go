// Package storetest writes finished runs of any size, for benchmarks.
package storetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/model/sweep"
	"sweeptui/results/stats"
	"sweeptui/results/store"
)

// Each job has this many trials, of this many samples.
const (
	Trials  = 10
	Samples = 400
)

// Sweep returns a sweep file with this many jobs, rounded down to a multiple of 50: each batch size has 5 x 10 of them.
func Sweep(jobs int) string {
	var batches []string
	for i := range jobs / 50 {
		batches = append(batches, fmt.Sprint(256*(i+1)))
	}
	return fmt.Sprintf(`name: large
simulated: true
matrix:
  tp: [1, 2, 4, 8, 16]
  mns: [8, 16, 24, 32, 48, 64, 96, 128, 256, 512]
  batch: [%s]
server:
  command: vllm serve Qwen/Qwen3-30B-A3B -tp ${{ tp }} --max-num-seqs ${{ mns }} --max-num-batched-tokens ${{ batch }} --port ${{ port }}
  gpus: ${{ tp }}
load: {isl: 1024, osl: 256, concurrency: 40}
slo: [ttft.p90 <= 2s]
trials: %d
`, strings.Join(batches, ", "), Trials)
}

// Run writes the run of Sweep(jobs) into dir, as its jobs and its supervisor would have left it.
// To save disk space, its sample files are hard links to those of 50 template trials.
func Run(t testing.TB, dir string, jobs int) *store.Run {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	s, err := sweep.Parse("large.yaml", []byte(Sweep(jobs)))
	check(err)
	// /bin/sh stands in for the sweeptui binary, of which a run keeps a copy.
	run, err := store.Create(dir, s.Plan, s.Source, "/bin/sh", nil)
	check(err)
	lease := store.Lease{Number: 1}
	supervisorJournal, err := run.TakeLease(lease)
	check(err)
	random := rand.New(rand.NewPCG(1, 1))
	var templates []model.Trial
	for i := range 50 {
		recording := randomRecording(random)
		trial := stats.Summarize(recording)
		stats.CountGoodput(&trial, recording, s.Plan.Jobs[0].LoadPoints[0].SLO)
		// "kind" stands in for a config's key, so that these files do not collide with the job's own.
		trial.File, err = run.Attempt(s.Plan.Jobs[0].ID, 1).SaveRecording("kind", i, recording)
		check(err)
		templates = append(templates, trial)
	}
	var events []*model.Event
	for i := range s.Plan.Jobs {
		job := &s.Plan.Jobs[i]
		check(writeJob(run, job, templates, random))
		events = append(events, &model.Event{Kind: model.Submitting, Job: job.ID, Attempt: 1, SubmitTry: 1},
			&model.Event{Kind: model.Submitted, Job: job.ID, Attempt: 1, SubmitTry: 1, ID: fmt.Sprint(i)},
			&model.Event{Kind: model.ResourcesFreed, Job: job.ID, Attempt: 1, Outcome: &model.Outcome{State: model.Succeeded}})
	}
	check(supervisorJournal.Append(append(events, &model.Event{Kind: model.RunEnded, Revision: 1})...))
	// A finished run has an index, which caches the state that its journals give.
	past, reader, err := run.History()
	check(errors.Join(err, reader.SaveIndex(past), run.ReleaseLease(lease), supervisorJournal.Close()))
	return run
}

// randomRecording returns the samples of one trial: a request every 125 ms, for 50 seconds.
func randomRecording(random *rand.Rand) (r model.Recording) {
	r.Seconds = 50 + random.Float64()
	r.RequestsHash = strings.Repeat(model.Hash(random.Int()), 6)[:64] // as long as the SHA-256 of a real trial's requests
	for i := range Samples {
		ttft := 300 + 50*random.Float64()
		tpot := 18 + random.Float64()
		r.Samples = append(r.Samples, model.Sample{Start: float64(i) * 125, TTFT: ttft, E2E: ttft + 255*tpot, Input: 1024, Output: 256, Asked: 256})
		r.ITL.Add(tpot)
	}
	return r
}

// writeJob writes the journal, sample files and log of a job that succeeded. Its trials are drawn from templates, with their
// latencies scaled by a random factor for the job.
func writeJob(run *store.Run, job *model.Job, templates []model.Trial, random *rand.Rand) error {
	attempt := run.Attempt(job.ID, 1)
	slowness := 1 + random.Float64()
	if err := os.MkdirAll(attempt.Path("trials"), 0o777); err != nil {
		return err
	}
	events := []*model.Event{{Kind: model.Started, Node: &model.Node{Host: "n1"}}, {Kind: model.Ready, Fingerprint: &model.Fingerprint{}}}
	var trials []*model.Trial
	for number := 1; number <= Trials; number++ {
		m := &model.Measurement{PointKey: job.LoadPoints[0].Key, Trial: templates[random.IntN(len(templates))]}
		trial := &m.Trial
		path := attempt.Path("trials", fmt.Sprintf("%s-%d.json", m.PointKey, number))
		if err := os.Link(filepath.Join(run.Dir, trial.File), path); err != nil {
			return err
		}
		trial.Number = number
		trial.Attempt = 1
		trial.ServerStart = "1.1" // the first attempt's first server start
		trial.Fingerprint = job.Key
		trial.File = strings.TrimPrefix(path, run.Dir+"/")
		for metric, v := range trial.Metrics.All() {
			if metric.IsLatency() {
				trial.Metrics.Set(metric, v*slowness)
			}
		}
		trials = append(trials, trial)
		pooled, _ := stats.PoolSummaries(trials)
		m.Pooled = &pooled
		events = append(events, &model.Event{Kind: model.Measured, Measurement: m})
	}
	events = append(events, &model.Event{Kind: model.Finished, Outcome: &model.Outcome{State: model.Succeeded}})
	for _, e := range events {
		e.Job = job.ID
		e.Attempt = 1
	}
	journal, err := attempt.Journal()
	if err != nil {
		return err
	}
	return errors.Join(journal.Append(events...), journal.Close(), os.WriteFile(attempt.LogPath("server"), []byte("ready\n"), 0o666))
}
