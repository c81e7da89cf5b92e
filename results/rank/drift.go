package rank

import (
	"fmt"

	"sweeptui/results/stats"
)

// Warnings that a config's trials did not measure one steady server.
const (
	FlagDrift  FlagName = "drift"  // the server got slower or faster as it served
	FlagWarmup FlagName = "warmup" // the server was not yet warm in the first trial
)

// judgeDrift warns, on a config's row of the ranking, of a server that changed speed.
// The loads that a search tried (its probes) are judged together, by [SearchState.findDrift].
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
	At *Probe // the probe whose trials show the drift
	// Suspect is the probe that missed its limits but might have passed without the drift: the highest miss that
	// passed in some trial, else the lowest miss. It is nil if no probe misses.
	Suspect *Probe
}

// findDrift looks for the largest drift among the probes that have several trials. It puts the warning on the row of the
// search's highest passing load or, if there is none, of its lowest miss.
func (s *SearchState) findDrift() {
	size := func(d stats.Drift) float64 { return max(d.From, d.To) / min(d.From, d.To) }
	for _, p := range s.Probes {
		if !p.KeepsUp() { // overloaded or failing, so its latency is erratic anyway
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
	s.Drift.Suspect = s.LowestMiss
	for _, p := range s.probesAboveHighestPass() { // from the lowest miss up
		if p.everPassed() {
			s.Drift.Suspect = p
		}
	}
	s.ReportedProbe().row.warn(FlagDrift, s.driftReason())
}

func (s *SearchState) driftReason() string {
	d := s.Drift
	return fmt.Sprintf("%s: at %s %s, %s", driftDirection(d.Drift), s.Search.Axis, d.At.loadText(), driftFigures(d.Drift))
}

// passedAfterRestart reports whether the Suspect probe passed its first trial after the server was restarted.
// checked is false if there is no such trial.
func (d *SearchDrift) passedAfterRestart() (passed, checked bool) {
	if d.Suspect == nil {
		return false, false
	}
	for _, t := range d.Suspect.Config.Valid() {
		if t.Attempt > d.Attempt { // a later attempt than the one that drifted
			return d.Suspect.passesIn(t), true
		}
	}
	return false, false
}
