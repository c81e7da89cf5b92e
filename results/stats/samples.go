package stats

import "sweeptui/model"

// CountedSamples returns the samples that a trial's latencies were computed from: its steady window's, or else all.
func CountedSamples(trial *model.Trial, r model.Recording) []model.Sample {
	if w, ok := steadyWindow(r); ok && trial.Window == model.Steady {
		return w.samples
	}
	return r.Samples
}
