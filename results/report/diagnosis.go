package report

import (
	"math"

	"sweeptui/model"
	"sweeptui/results/diagnosis"
	"sweeptui/results/rank"
)

// Diagnosis says in one sentence what held a row back. Its word is empty without evidence.
func Diagnosis(row *rank.Row) Badge {
	d, ok := diagnosis.Of(row.Config)
	switch {
	case !ok:
		return Badge{}
	case d.Bottleneck == model.NoBottleneck:
		return Badge{Word: d.Sentence()}
	}
	return Badge{"◆", d.Sentence(), Warning}
}

// Diagnoses has a line for each row with a bottleneck, and for the best row even without one.
// Of a search, only the answer and the lowest miss are of interest.
func Diagnoses(rows []*rank.Row) (lines []Field) {
	for _, row := range rows {
		if probe := ProbeOf(row); probe != nil && probe != row.Search.Answer && probe != row.Search.Miss {
			continue
		}
		d, ok := diagnosis.Of(row.Config)
		if ok && (d.Bottleneck != model.NoBottleneck || row.Verdict == rank.Best) {
			lines = append(lines, Field{row.Config.Name, d.Sentence()})
		}
	}
	return lines
}

// rivalDiagnosis is a sentence on what holds a rival back, if the best row is free of it.
func rivalDiagnosis(best, rival *rank.Row) []string {
	own, _ := diagnosis.Of(best.Config)
	theirs, ok := diagnosis.Of(rival.Config)
	if !ok || theirs.Bottleneck == model.NoBottleneck || theirs.Finding == own.Finding {
		return nil
	}
	return []string{rival.Config.Name + " is " + theirs.String() + "."}
}

// A PlottedReading is drawn under a job's latency.
type PlottedReading struct {
	Label  string
	Metric model.Metric
}

// PlottedReadings are in the order in which they are drawn.
var PlottedReadings = []PlottedReading{{"queue", model.WaitingMean}, {"KV", model.KVUsageMean}, {"power", model.WattsPerGPU}}

// ReadingByArrival is [ByArrival] for a reading.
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
