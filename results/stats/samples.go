package stats

import "sweeptui/model"

// CountedSamples returns the samples of a trial's recording that stand behind its latencies.
func CountedSamples(trial *model.Trial, r model.Recording) []model.Sample {
	if w, ok := steadyWindow(r); ok && trial.Window == model.Steady {
		return w.samples
	}
	return r.Samples
}
