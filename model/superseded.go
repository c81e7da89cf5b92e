package model

import "slices"

// WithoutSupersededPooledFigures returns events that describe the same results, and take less room.
// Each trial's event carries the figures of its config, pooled over the trials so far. Only the newest of those are ever shown,
// so the older ones can be dropped.
func WithoutSupersededPooledFigures(events []*Event) []*Event {
	out := slices.Clone(events)
	trialNumber := func(index int) int { return events[index].Measurement.Trial.Number }
	for _, indexes := range trialIndexesByConfig(events) {
		slices.SortFunc(indexes, func(a, b int) int { return trialNumber(a) - trialNumber(b) })
		distinct := slices.CompactFunc(slices.Clone(indexes), func(a, b int) bool { return trialNumber(a) == trialNumber(b) })
		if len(distinct) < len(indexes) {
			continue // two events have one trial number; only one of them will count, so it is unclear which figures can go
		}
		for i := 1; i < len(indexes); i++ {
			earlier := events[indexes[i-1]]
			later := events[indexes[i]]
			if supersedesPooledFigures(later.Measurement, earlier.Measurement) {
				out[indexes[i-1]] = withoutPooledFigures(*earlier)
			}
		}
	}
	return out
}

type jobAndConfig struct{ jobID, configKey string }

// trialIndexesByConfig returns the indexes in events of each config's trials.
func trialIndexesByConfig(events []*Event) map[jobAndConfig][]int {
	indexes := map[jobAndConfig][]int{}
	for i, e := range events {
		if e.Kind == Measured && e.Measurement != nil {
			config := jobAndConfig{e.Job, e.Measurement.configKey()}
			indexes[config] = append(indexes[config], i)
		}
	}
	return indexes
}

// supersedesPooledFigures reports whether the pooled figures of a trial will never be needed again, given the config's next trial.
func supersedesPooledFigures(later, earlier *Measurement) bool {
	// A trial that was stopped early for missing a limit stops counting if the user loosens that limit. The earlier figures then
	// count again.
	return later.Trial.Fingerprint == earlier.Trial.Fingerprint && !later.Trial.StoppedEarly
}

func withoutPooledFigures(e Event) *Event {
	m := *e.Measurement
	m.Pooled = nil
	m.PooledWholeTrials = nil
	m.Breakdown = nil // the pooled figures by class, turn and context length
	e.Measurement = &m
	return &e
}
