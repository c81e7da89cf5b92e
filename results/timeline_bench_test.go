package results_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/model/sweep"
	"sweeptui/results"
	"sweeptui/results/export"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
	"sweeptui/results/store"
	"sweeptui/runner/testenv"
)

// nightlySweep has 20 jobs of 5 loads. mns is short for max-num-seqs.
const nightlySweep = `name: nightly
matrix:
  tp: [1, 2, 4, 8]
  mns: [32, 64, 128, 256, 512]
server:
  command: vllm serve Qwen/Qwen3-30B-A3B -tp ${{ tp }} --max-num-seqs ${{ mns }} --port ${{ port }}
  gpus: ${{ tp }}
load: {isl: 1024, osl: 256, concurrency: [4, 8, 16, 32, 64]}
trials: 3
`

// writeNightlyRun writes a finished run of 100 configs with three trials each, without their samples.
func writeNightlyRun(dir string, random *rand.Rand) error {
	s, err := sweep.Parse("nightly.yaml", []byte(nightlySweep))
	if err != nil {
		return err
	}
	run, err := store.Create(dir, s.Plan, s.Source, "/bin/true", nil)
	if err != nil {
		return err
	}
	lease := store.Lease{Number: 1}
	journal, err := run.TakeLease(lease)
	if err != nil {
		return err
	}
	var events []*model.Event
	for i := range s.Plan.Jobs {
		events = append(events, nightlyJobEvents(&s.Plan.Jobs[i], random)...)
	}
	if err := journal.Append(append(events, &model.Event{Kind: model.RunEnded, Revision: 1})...); err != nil {
		return err
	}
	// Save the index, the cache of events that a supervisor leaves so that the run opens quickly.
	past, reader, err := run.History()
	return errors.Join(err, reader.SaveIndex(past), run.ReleaseLease(lease), journal.Close())
}

// nightlyJobEvents returns the events of a job that succeeded, with three trials at each load.
func nightlyJobEvents(job *model.Job, random *rand.Rand) []*model.Event {
	events := []*model.Event{{Kind: model.Submitted}, {Kind: model.Started, Node: &model.Node{Host: "n1"}},
		{Kind: model.Ready, Fingerprint: &model.Fingerprint{GPU: "NVIDIA H100", Server: "0.11.0"}}}
	for _, point := range job.LoadPoints {
		var trials []*model.Trial
		for number := 1; number <= 3; number++ {
			// The figures are made up. TPOT varies by 1.5% between trials, so that the history has noise to fit.
			recording := model.Recording{Seconds: 2000 / float64(point.Load.Concurrency)}
			tpot := 18 * (1 + 0.015*random.NormFloat64())
			for i := range 32 {
				ttft := 300 + 10*random.Float64()
				recording.Samples = append(recording.Samples, model.Sample{Start: float64(i) * 125, TTFT: ttft, E2E: ttft + 255*tpot, Input: 1024, Output: 256, Asked: 256})
				recording.ITL.Add(tpot)
			}
			m := &model.Measurement{PointKey: point.Key, Trial: stats.Summarize(recording)}
			m.Trial.Number = number
			m.Trial.Attempt = 1
			m.Trial.ServerStart = "1.1" // any label, if it is the same for all trials
			trials = append(trials, &m.Trial)
			pooled, _ := stats.PoolSummaries(trials)
			m.Pooled = &pooled
			events = append(events, &model.Event{Kind: model.Measured, Measurement: m})
		}
	}
	events = append(events, &model.Event{Kind: model.ResourcesFreed, Outcome: &model.Outcome{State: model.Succeeded}})
	for _, e := range events {
		e.Job = job.ID
		e.Attempt = 1
	}
	return events
}

// BenchmarkHistoryOfAYear times the whole command on 365 nightly runs of 100 configs, and on their exports.
func BenchmarkHistoryOfAYear(b *testing.B) {
	const nights = 365
	check := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	b.Setenv("XDG_STATE_HOME", b.TempDir())
	binary := testenv.Binary(b)
	dir := b.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	paths := map[string][]string{} // by kind: run directories, their CSV exports, or their JSON ("audit") exports
	for night := range nights {
		run := filepath.Join(dir, fmt.Sprint("night", night))
		check(writeNightlyRun(run, random))
		paths["runs"] = append(paths["runs"], run)
		found, err := results.Load([]string{run}, nil)
		check(err)
		for _, name := range []string{"csv", "audit"} {
			format, err := export.Lookup(name)
			check(err)
			file, err := os.Create(run + format.Extension)
			check(err)
			check(errors.Join(format.Write(file, found, export.Options{Options: rank.Options{By: found.Rank}}), file.Close()))
			paths[name] = append(paths[name], file.Name())
		}
	}
	for _, kind := range []string{"runs", "csv", "audit"} {
		b.Run(kind, func(b *testing.B) {
			var cpu time.Duration
			for b.Loop() {
				cmd := exec.Command(binary, append([]string{"history", "--by", "tpot.mean"}, paths[kind]...)...)
				out, err := cmd.Output()
				if err != nil || !strings.Contains(string(out), "100 configs over 365 runs") {
					b.Fatalf("%v: %s", err, out)
				}
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms")
		})
	}
}
