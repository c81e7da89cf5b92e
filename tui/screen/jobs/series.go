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
	// mostDueTrials bounds the gap that is left for trials still to come.
	mostDueTrials = 100
)

// byArrival lays a config's trials end to end, with the running one as far as it has come, and gaps for those that are due.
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
		trials = max(trials, min(job.Count(c.Key).Min, mostDueTrials))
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

func pointsDone(progress *model.Progress) int {
	return min(int(math.Ceil(progress.Done*pointsPerTrial)), pointsPerTrial)
}

// leftOut goes with byArrival, for so many of its values.
func leftOut(c *model.Config, latency model.Latency, length int) []float64 {
	values := make([]float64, length)
	for i := range c.Trials {
		copy(values[i*pointsPerTrial:], chart.Resample(report.LeftOut(c.Trials[i].Sparkline, latency), pointsPerTrial))
	}
	return values
}

// loadSteps is latency against load. A load that has no figure yet shows its first trial as that grows.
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
