package report

import (
	"fmt"
	"math"
	"strings"

	"sweeptui/model"
	"sweeptui/results/diagnosis"
	"sweeptui/results/rank"
)

// Diagnosis names, in one sentence, the bottleneck of a row (a config in a ranking).
// It is empty if there is no evidence.
func Diagnosis(row *rank.Row) Badge {
	d, ok := diagnosis.Of(row.Config)
	switch {
	case !ok:
		return Badge{}
	case d.Bottleneck == model.NoBottleneck:
		return Badge{Text: d.Sentence()}
	}
	return Badge{"◆", d.Sentence(), Warning}
}

// JobDiagnosis returns the diagnosis of a job's only config, or else of its first config with a bottleneck.
func JobDiagnosis(rows []*rank.Row) Badge {
	if len(rows) == 1 {
		return Diagnosis(rows[0])
	}
	for _, row := range rows {
		if d, ok := diagnosis.Of(row.Config); ok && d.Bottleneck != model.NoBottleneck {
			return Badge{"◆", d.About(LoadName(row)), Warning}
		}
	}
	return Badge{}
}

// mostDiagnoses is how many diagnoses are listed below a table before the rest are only counted.
const mostDiagnoses = 12

// Diagnoses returns a line for each row with a bottleneck, and for the best row even if it has none. Of the loads that a search tried
// (its probes), only two are listed: the heaviest load that passed (the answer), and the lightest that missed the limits.
func Diagnoses(rows []*rank.Row) (lines []string) {
	for _, row := range rows {
		if probe := ProbeOf(row); probe != nil && probe != row.Search.HighestPass && probe != row.Search.LowestMiss {
			continue
		}
		d, ok := diagnosis.Of(row.Config)
		if ok && (d.Bottleneck != model.NoBottleneck || row.Verdict == rank.Best) {
			lines = append(lines, d.About(row.Config.Name))
		}
	}
	if more := len(lines) - mostDiagnoses; more > 1 { // a single extra line takes no more room than its count would
		return append(lines[:mostDiagnoses], fmt.Sprintf("%d more have a bottleneck; rank --json names each.", more))
	}
	return lines
}

// rivalDiagnosis returns a sentence on a competing row's bottleneck, unless the best row has the same diagnosis.
func rivalDiagnosis(best, rival *rank.Row) []string {
	own, _ := diagnosis.Of(best.Config)
	theirs, ok := diagnosis.Of(rival.Config)
	if !ok || theirs.Bottleneck == model.NoBottleneck || theirs.Finding == own.Finding {
		return nil
	}
	return []string{theirs.About(rival.Config.Name)}
}

// A PlottedReading is a server or GPU metric that is charted below a job's latency.
type PlottedReading struct {
	Label  string
	Metric model.Metric
}

// PlottedReadings are in the order in which they are drawn.
var PlottedReadings = []PlottedReading{{"queue", model.WaitingMean}, {"KV", model.KVUsageMean}, {"power", model.WattsPerGPU}}

// ReadingByArrival returns a reading's values over the course of a trial, with NaN for a gap. They line up with the latencies that
// [ByArrival] gives in the order of the requests' arrival.
func ReadingByArrival(sparkline model.Sparkline, m model.Metric) []float64 {
	points := sparkline.Readings.Of(m)
	values := make([]float64, len(points))
	for i, v := range points {
		values[i] = float64(v)
		if v == model.NoReading {
			values[i] = math.NaN()
		}
	}
	return values
}

// LiveReadings gives the newest of a running trial's readings, as in "now: queue 31, KV 12%, power 410 W".
func LiveReadings(job *model.JobWithAttempts) string {
	progress := job.LiveProgress()
	if progress == nil {
		return ""
	}
	return readingsText("now", func(m model.Metric) (float64, bool) {
		line := progress.Sparkline.Readings.Of(m)
		if len(line) == 0 {
			return 0, false
		}
		return float64(line[len(line)-1]), line[len(line)-1] != model.NoReading
	})
}

// MeanReadings gives a config's readings averaged over its trials, as in "mean: queue 31, KV 12%, power 410 W".
func MeanReadings(c *model.Config) string { return readingsText("mean", c.Pooled.Get) }

func readingsText(prefix string, value func(model.Metric) (float64, bool)) string {
	var parts []string
	for _, reading := range PlottedReadings {
		if v, ok := value(reading.Metric); ok {
			parts = append(parts, reading.Label+" "+diagnosis.Rounded(reading.Metric, v))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return prefix + ": " + strings.Join(parts, ", ")
}
