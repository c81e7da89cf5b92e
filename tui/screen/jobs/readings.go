package jobs

import (
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
)

// readingStrips returns a one-row chart for each of a config's server and GPU readings. Each has length values, trial
// after trial, so that it lines up with the latencies from byArrival.
func readingStrips(job *model.JobTrack, c *model.Config, length int) (strips []chart.Strip) {
	for _, reading := range report.PlottedReadings {
		values := slices.Repeat([]float64{math.NaN()}, max(length, (len(c.Trials)+1)*pointsPerTrial))
		for i := range c.Trials {
			line := report.ReadingByArrival(c.Trials[i].Sparkline, reading.Metric)
			copy(values[i*pointsPerTrial:], chart.Resample(line, pointsPerTrial))
		}
		if progress := runningTrial(job, c); progress != nil {
			line := report.ReadingByArrival(progress.Sparkline, reading.Metric)
			points := pointsDone(progress)
			if points == 0 {
				points = len(line) // an external client reports no progress
			}
			copy(values[len(c.Trials)*pointsPerTrial:], chart.Resample(line, points))
		}
		strip := chart.Strip{Label: reading.Label, Values: values[:length]}
		strip.Scale.Include(strip.Values...)
		if !strip.Scale.Empty() {
			strip.Scale.Include(0, 1) // so a fraction is drawn against 100%, and an empty queue stays flat
			strips = append(strips, strip)
		}
	}
	return strips
}
