package report

import (
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// verdictBadges have no text; Badge.With sets it.
var verdictBadges = map[rank.Verdict]Badge{
	rank.Best:   {Glyph: "★", Tone: Good},
	rank.Close:  {Glyph: "≈", Tone: Good},
	rank.Unsure: {Glyph: "?", Tone: Warning},
	rank.Behind: {Glyph: "▾", Tone: Plain},
	rank.Single: {Glyph: "·", Tone: Plain},
}

// VerdictBadge gives the verdict of a row (a config in a ranking). A flag on the row, such as "overloaded" or "pending", can exclude
// it from the ranking. The badge then names that flag, with ✗ if something is wrong with the row's figures, or ○ if the row merely
// does not compete.
func VerdictBadge(row *rank.Row) Badge {
	if row.Verdict != rank.Excluded {
		return verdictBadges[row.Verdict].With(string(row.Verdict))
	}
	if fault := FirstProblem(row); fault != "" {
		return Badge{"✗", fault, Bad}
	}
	if row.Has(rank.FlagProbe) {
		return Badge{"○", "passed", Faint}
	}
	if ended := row.Config.Ended; ended != nil && ended.State != model.Succeeded && row.Has(rank.FlagPending) {
		return StateBadge(ended.State)
	}
	return Badge{"○", string(row.ExcludingFlags()[0].Name), Faint}
}

// harmlessFlags exclude a row without anything being wrong with its figures: it has no trial yet, an edit of the sweep replaced it,
// or it lacks the ranked metric.
var harmlessFlags = []rank.FlagName{rank.FlagPending, rank.FlagReplaced, rank.FlagMissing}

// FirstProblem names the first thing that is wrong with a row's figures. It is empty if nothing is.
func FirstProblem(row *rank.Row) string {
	// FlagProbe marks the loads that a search tried, other than its answer. They only pass or miss, whatever other flags they have:
	// a limit on minimum throughput, for example, applies to the answer alone.
	if probe := ProbeOf(row); probe != nil && row.Has(rank.FlagProbe) {
		if probe.Pass {
			return ""
		}
		return "missed"
	}
	for _, flag := range row.Flags {
		if flag.Excludes && !slices.Contains(harmlessFlags, flag.Name) {
			return string(flag.Name)
		}
	}
	return ""
}

// ProbeOf returns the probe (one load that a search tried) that a row measures, or nil if the row is not part of a search.
func ProbeOf(row *rank.Row) *rank.Probe {
	if row.Search == nil {
		return nil
	}
	for _, probe := range row.Search.Probes {
		if probe.Config == row.Config {
			return probe
		}
	}
	return nil
}

// Exclusion says on one line why a row does not rank.
func Exclusion(row *rank.Row) Badge {
	if probe := ProbeOf(row); probe != nil && row.Has(rank.FlagProbe) {
		if probe.Pass {
			return Badge{"○", "probe: passed", Faint}
		}
		return Badge{"✗", "probe: " + probe.Reason, Faint}
	}
	if FirstProblem(row) != "" {
		return VerdictBadge(row).With("excluded: " + row.Reasons())
	}
	return VerdictBadge(row).With(row.Reasons())
}

// Cautions names the flags of a row that ranks in spite of them. The badge has no text if there are none.
func Cautions(row *rank.Row) Badge {
	if row.Rank == 0 || len(row.Flags) == 0 {
		return Badge{}
	}
	return Badge{"!", strings.Join(row.FlagNames(), ", "), Warning}
}
