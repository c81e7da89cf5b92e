package jobs

import (
	"math"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
)

const (
	pointsPerTrial = model.SparklinePoints
	// maxDueTrials bounds the gap that is left for trials still to come.
	maxDueTrials = 100
)

// byArrival returns a config's latencies in the order of the requests' arrival, pointsPerTrial values for each trial.
// The rest of a running trial, and the trials still to come, are NaN.
func byArrival(job *model.JobTrack, c *model.Config, latency model.Latency) (values []float64) {
	for i := range c.Trials {
		values = append(values, chart.Resample(report.TrialByArrival(&c.Trials[i], latency), pointsPerTrial)...)
	}
	trials := len(c.Trials)
	if progress := runningTrial(job, c); progress != nil {
		values = append(values, chart.Resample(report.ByArrival(progress.Sparkline, latency), pointsDone(progress))...)
		trials++
	}
	if c.Search == nil && job.State() != model.Succeeded {
		trials = max(trials, min(job.Count(c.Key).Min, maxDueTrials))
	}
	for len(values) < trials*pointsPerTrial {
		values = append(values, math.NaN())
	}
	return values
}

// runningTrial returns the progress of the trial that the job is running for a config, or nil.
func runningTrial(job *model.JobTrack, c *model.Config) *model.Progress {
	progress := job.Live()
	if progress == nil || progress.Phase != model.PhaseTrial || progress.Config != c.Key || progress.Trial <= len(c.Valid()) {
		return nil
	}
	return progress
}

// pointsDone is how many of its pointsPerTrial values a running trial has so far.
func pointsDone(progress *model.Progress) int {
	return min(int(math.Ceil(progress.Done*pointsPerTrial)), pointsPerTrial)
}

// leftOut returns, for each of the length values from byArrival, how much of it lies outside the steady window (in
// ramp-up or drain), from 0 to 1.
func leftOut(c *model.Config, latency model.Latency, length int) []float64 {
	values := make([]float64, length)
	for i := range c.Trials {
		copy(values[i*pointsPerTrial:], chart.Resample(report.LeftOut(c.Trials[i].Sparkline, latency), pointsPerTrial))
	}
	return values
}

// loadSteps returns sparkline values of latency against load, one flat step for each load. A load without a finished
// trial shows its running trial instead.
func loadSteps(job *model.JobTrack, rows []*rank.Row, results *report.JobResults) (values []float64) {
	for _, row := range rows {
		step := []float64{row.Pooled(results.Plotted).Or(math.NaN())}
		if len(row.Config.Trials) == 0 {
			step = byArrival(job, row.Config, results.Latency)
			step = step[:min(len(step), pointsPerTrial)]
		}
		values = append(values, chart.Resample(step, pointsPerTrial)...)
	}
	return values
}
