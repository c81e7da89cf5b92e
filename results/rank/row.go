package rank

import (
	"fmt"
	"strings"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// A Verdict says what the trials can tell about a config, set against the best of its group.
type Verdict string

const (
	Best     Verdict = "best"
	Close    Verdict = "close"  // at worst within the margin
	Unsure   Verdict = "unsure" // may be as good, may be past the margin
	Behind   Verdict = "behind"
	Single   Verdict = "single" // fewer than two trials on either side
	Excluded Verdict = "excluded"
)

// A Headroom is a config's distance from one limit.
type Headroom struct {
	Limit model.Limit             `json:"limit"`
	Value model.Optional[float64] `json:"value"`
	Share model.Optional[float64] `json:"headroom"` // of the limit; negative past it
	Met   bool                    `json:"met"`
}

// ServerLoads says how many lives of a server a config's trials saw. It is empty if that is unknown.
type ServerLoads string

const (
	OneLoad      ServerLoads = "one"
	SeveralLoads ServerLoads = "several"
)

// Sentence says what the interval of such trials covers.
func (l ServerLoads) Sentence() string {
	switch l {
	case OneLoad:
		return "The trials ran on one server load, so they cannot see the shift between loads."
	case SeveralLoads:
		return "The trials ran on several server loads, so they include the shift between loads."
	}
	return ""
}

// A Row is a config's place in a ranking.
type Row struct {
	Config  *model.Config // a copy, if goodput was computed for it
	Group   *Group
	Rank    int // from 1; 0 if excluded
	Verdict Verdict
	Flags   []Flag

	Value     model.Optional[float64]        // of the ranked metric, pooled
	Spread    stats.Spread                   // of the same, between trials
	Interval  model.Optional[stats.Interval] // around Value
	Shortfall model.Optional[stats.Interval] // how much worse than the best, in the metric's unit

	Limits          []Headroom
	Frontier        bool
	Offered, Served model.Optional[float64] // requests/s
	ServerLoads     ServerLoads
	Search          *SearchState // of the search that it is a probe or the answer of

	tally   tally
	limited bool // it has limits and a trial, valid or not
}

func newRow(c *model.Config) Row {
	r := Row{Config: c, tally: tallyOf(c)}
	firstStart := ""
	for _, trial := range c.Valid() {
		switch {
		case trial.ServerStart == "":
		case firstStart == "":
			firstStart = trial.ServerStart
			r.ServerLoads = OneLoad
		case trial.ServerStart != firstStart:
			r.ServerLoads = SeveralLoads
		}
	}
	r.Served = r.Pooled(model.RPS)
	if c.Rate > 0 {
		r.Offered = model.Known(c.Rate)
	}
	return r
}

// Sentence gives the verdict in plain words.
func (r *Row) Sentence() string {
	if r.Verdict == Excluded {
		return "Excluded: " + reasons(r.Faults()) + "."
	}
	if r.Verdict == Best {
		return r.Group.lead()
	}
	best := r.Group.Best()
	name, whole := best.Config.Name, best.Value.Value
	if r.Verdict == Single {
		return fmt.Sprintf("%s worse than %s, but single trials cannot tell that from noise.", share(stats.WorseBy(r.Group.by, r.Value.Value, whole), whole), name)
	}
	low, high := r.Shortfall.Value.Low, r.Shortfall.Value.High
	switch r.Verdict {
	case Close:
		return fmt.Sprintf("As good as %s within the %s margin: at most %s worse.", name, Percent(r.Group.margin), share(max(high, 0), whole))
	case Behind:
		return fmt.Sprintf("Behind %s by %s to %s, which is more than noise.", name, share(low, whole), share(high, whole))
	}
	return fmt.Sprintf("Cannot be told from %s: between %s better and %s worse. More trials would settle it.", name, share(-low, whole), share(high, whole))
}

// lead says whether the best's lead is real.
func (g *Group) lead() string {
	if len(g.Rows) < 2 || g.Rows[1].Verdict == Excluded {
		return "Best, with no rival to compare it with."
	}
	best, second := g.Rows[0], g.Rows[1]
	gap := share(stats.WorseBy(g.by, second.Value.Value, best.Value.Value), best.Value.Value)
	switch {
	case second.Verdict == Single:
		return fmt.Sprintf("Best, %s ahead of %s, but single trials cannot tell that from noise.", gap, second.Config.Name)
	case second.Shortfall.Value.Low <= 0:
		return fmt.Sprintf("Best, but its lead of %s over %s is within the noise.", gap, second.Config.Name)
	}
	for _, r := range g.Rows[2:] {
		if r.Shortfall.Known && r.Shortfall.Value.Low <= 0 {
			return fmt.Sprintf("Best, %s ahead of %s, but its lead over %s is within the noise.", gap, second.Config.Name, r.Config.Name)
		}
	}
	return fmt.Sprintf("Best, and its lead of %s over %s is more than noise.", gap, second.Config.Name)
}

func share(part, whole float64) string {
	if part == 0 {
		return Percent(0)
	}
	return Percent(part / whole)
}

// Percent writes a share for people: "0.7%", "5%", "23%".
func Percent(share float64) string {
	if share >= 0.1 || share <= -0.1 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	if share < 0 && share > -0.0005 {
		share = 0 // which would be written -0%
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}
