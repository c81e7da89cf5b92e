package jobs

import (
	"math"
	"slices"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
)

// readingStrips lays a config's readings out as byArrival does its latency, over so many values.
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
				points = len(line) // a user's client does not say how far it has come
			}
			copy(values[len(c.Trials)*pointsPerTrial:], chart.Resample(line, points))
		}
		strip := chart.Strip{Label: reading.Label, Values: values[:length]}
		strip.Scale.Include(strip.Values...)
		if !strip.Scale.Empty() {
			strip.Scale.Include(0, 1) // a share is drawn against the whole, and an empty queue stays flat
			strips = append(strips, strip)
		}
	}
	return strips
}
