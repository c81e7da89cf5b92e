package jobs

import (
	"math"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
)

const (
	// valuesPerTrial is how many chart values stand for one trial, however many requests it has.
	valuesPerTrial = model.SparklinePoints
	// maxReservedTrials is the most trials for which a chart reserves room before they have run.
	maxReservedTrials = 100
)

// latenciesByArrival returns a config's latencies in the order of the requests' arrival, valuesPerTrial values for each trial.
// The rest of a running trial, and the trials still to come, are NaN.
func latenciesByArrival(job *model.JobWithAttempts, c *model.Config, latency model.Latency) (values []float64) {
	for i := range c.Trials {
		values = append(values, chart.Resample(report.TrialByArrival(&c.Trials[i], latency), valuesPerTrial)...)
	}
	trials := len(c.Trials)
	if progress := runningTrial(job, c); progress != nil {
		values = append(values, chart.Resample(report.ByArrival(progress.Sparkline, latency), valuesDone(progress))...)
		trials++
	}
	if c.Search == nil && job.State() != model.Succeeded {
		planned := job.TrialsWanted(c.Key).Min
		trials = max(trials, min(planned, maxReservedTrials))
	}
	for len(values) < trials*valuesPerTrial {
		values = append(values, math.NaN())
	}
	return values
}

// runningTrial returns the progress of the trial that the job is running for a config, or nil.
func runningTrial(job *model.JobWithAttempts, c *model.Config) *model.Progress {
	progress := job.LiveProgress()
	// Progress is stale if its trial is among the config's valid trials already.
	if progress == nil || progress.Phase != model.PhaseTrial || progress.ConfigKey != c.Key || progress.TrialNumber <= len(c.Valid()) {
		return nil
	}
	return progress
}

// valuesDone is how many of its valuesPerTrial values a running trial has so far.
func valuesDone(progress *model.Progress) int {
	return min(int(math.Ceil(progress.FractionDone*valuesPerTrial)), valuesPerTrial)
}

// outsideWindow returns, for each value from latenciesByArrival, the fraction of it that lies outside the steady window.
// length is the number of those values.
func outsideWindow(c *model.Config, latency model.Latency, length int) []float64 {
	values := make([]float64, length)
	for i := range c.Trials {
		copy(values[i*valuesPerTrial:], chart.Resample(report.OutsideSteadyWindow(c.Trials[i].Sparkline, latency), valuesPerTrial))
	}
	return values
}

// loadSteps returns sparkline values of latency against load, one flat step for each load. rows are the job's configs. A
// load without a finished trial shows its running trial instead.
func loadSteps(job *model.JobWithAttempts, rows []*rank.Row, results *report.JobResults) (values []float64) {
	for _, row := range rows {
		step := []float64{row.Pooled(results.ChartedLatency).Or(math.NaN())}
		if len(row.Config.Trials) == 0 {
			step = latenciesByArrival(job, row.Config, results.SparklineLatency)
			step = step[:min(len(step), valuesPerTrial)]
		}
		values = append(values, chart.Resample(step, valuesPerTrial)...)
	}
	return values
}
