package jobs

import (
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
)

// readingStrips returns a one-row chart for each of a config's server and GPU readings. length is the number of values
// in the latency chart above them. Both have valuesPerTrial values for each trial, so they line up.
func readingStrips(job *model.JobWithAttempts, c *model.Config, length int) (strips []chart.Strip) {
	for _, reading := range report.PlottedReadings {
		values := slices.Repeat([]float64{math.NaN()}, max(length, (len(c.Trials)+1)*valuesPerTrial))
		for i := range c.Trials {
			line := report.ReadingByArrival(c.Trials[i].Sparkline, reading.Metric)
			copy(values[i*valuesPerTrial:], chart.Resample(line, valuesPerTrial))
		}
		if progress := runningTrial(job, c); progress != nil {
			line := report.ReadingByArrival(progress.Sparkline, reading.Metric)
			points := valuesDone(progress)
			if points == 0 {
				points = len(line) // an external client reports no progress
			}
			copy(values[len(c.Trials)*valuesPerTrial:], chart.Resample(line, points))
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
