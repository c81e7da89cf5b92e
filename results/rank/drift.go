package rank

import (
	"fmt"

	"sweeptui/results/stats"
)

// Warnings that a config's trials did not measure one steady server.
const (
	FlagDrift  FlagName = "drift"  // it got slower or faster as it served
	FlagWarmup FlagName = "warmup" // it was not yet warm in the first trial
)

// judgeDrift warns of a server that changed speed. A search's probes are judged together, by [SearchState.findDrift].
func (r *Row) judgeDrift() {
	if r.Config.Search != nil {
		return
	}
	drift, found := stats.FindDrift(r.Config)
	switch {
	case !found:
	case drift.FirstOnly:
		r.warn(FlagWarmup, fmt.Sprintf("the server was not yet warm: %s after the first trial, and stayed there; raise load.warmup", driftFigures(drift)))
	default:
		r.warn(FlagDrift, fmt.Sprintf("%s: %s", driftDirection(drift), driftFigures(drift)))
	}
}

func driftDirection(d stats.Drift) string {
	if d.Slower() {
		return "the server got slower as it served"
	}
	return "the server got faster as it served"
}

func driftFigures(d stats.Drift) string {
	return fmt.Sprintf("%s went from %s to %s", d.Metric, d.Metric.Format(d.From), d.Metric.Format(d.To))
}

// A SearchDrift says that the server changed speed during a search, so that early and late probes do not compare.
type SearchDrift struct {
	stats.Drift
	At *Probe // whose trials show it
	// Doubt is the missed probe that might have passed without the drift: the highest that passed in some trial, else the lowest.
	// It is nil if no probe misses.
	Doubt *Probe
}

// findDrift looks for the largest change among the repeated probes, and warns of it on the row that stands for the search.
func (s *SearchState) findDrift() {
	size := func(d stats.Drift) float64 { return max(d.From, d.To) / min(d.From, d.To) }
	for _, p := range s.Probes {
		if !p.KeepsUp() {
			continue
		}
		drift, found := stats.FindDrift(p.Config)
		if found && (s.Drift == nil || size(drift) > size(s.Drift.Drift)) {
			s.Drift = &SearchDrift{Drift: drift, At: p}
		}
	}
	if s.Drift == nil {
		return
	}
	s.Drift.Doubt = s.Miss
	for _, p := range s.beyondAnswer() {
		if p.everPassed() {
			s.Drift.Doubt = p
		}
	}
	s.Result().row.warn(FlagDrift, s.driftReason())
}

func (s *SearchState) driftReason() string {
	d := s.Drift
	return fmt.Sprintf("%s: at %s %s, %s", driftDirection(d.Drift), s.Search.Axis, d.At.load(), driftFigures(d.Drift))
}

// freshCheck reports whether the Doubt probe passed its first trial after the server was restarted. checked is false if there is no such trial.
func (d *SearchDrift) freshCheck() (passed, checked bool) {
	if d.Doubt == nil {
		return false, false
	}
	for _, t := range d.Doubt.Config.Valid() {
		if t.Attempt > d.Attempt {
			return d.Doubt.passesIn(t), true
		}
	}
	return false, false
}
