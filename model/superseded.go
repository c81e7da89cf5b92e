package model

import "slices"

// WithoutSupersededPooledFigures returns events that fold to the same configs, and take less room.
// Each trial's event carries its config's pooled figures so far. The next trial with the same fingerprint supersedes those
// figures, so they can be dropped.
func WithoutSupersededPooledFigures(events []*Event) []*Event {
	type config struct{ job, key string }
	positions := map[config][]int{} // the indexes in events of each config's trials
	for i, e := range events {
		if m := e.Measurement; e.Kind == Measured && m != nil {
			// A config is a point, at the load that a search tried (Probe) or that a user's own client reported (Variant).
			c := config{e.Job, ConfigKey(m.PointKey, m.ProbedLoad, m.ReportedLoad)}
			positions[c] = append(positions[c], i)
		}
	}
	out := slices.Clone(events)
	number := func(position int) int { return events[position].Measurement.Trial.Number }
	for _, trials := range positions {
		slices.SortFunc(trials, func(a, b int) int { return number(a) - number(b) })
		distinct := slices.CompactFunc(slices.Clone(trials), func(a, b int) bool { return number(a) == number(b) })
		if len(distinct) < len(trials) {
			continue // a trial number repeats; the fold keeps only one of those events, so it is unclear which figures are superseded
		}
		for i := 1; i < len(trials); i++ {
			earlier := events[trials[i-1]]
			later := &events[trials[i]].Measurement.Trial
			// A trial that was stopped early for missing a limit stops counting if that limit is loosened,
			// and the earlier figures are then needed again.
			if later.Fingerprint == earlier.Measurement.Trial.Fingerprint && !later.StoppedEarly {
				out[trials[i-1]] = withoutPooledFigures(*earlier)
			}
		}
	}
	return out
}

func withoutPooledFigures(e Event) *Event {
	m := *e.Measurement
	m.Pooled = nil
	m.PooledWholeTrials = nil // pooled over whole trials, not their steady windows
	m.Breakdown = nil         // pooled by class, turn and context length
	e.Measurement = &m
	return &e
}
