package rank

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"sweeptui/model/display"
	"sweeptui/results/stats"
)

// Sentence gives the verdict of a row (a config in a ranking) in plain words.
func (r *Row) Sentence() string {
	if r.Verdict == Excluded {
		return "Excluded: " + reasons(r.ExcludingFlags()) + "."
	}
	g := r.Group
	if r.Verdict == Best {
		return g.leadSentence()
	}
	best := g.Best()
	name := best.Config.Name
	ofBest := func(amount float64) string {
		if amount == 0 {
			return Percent(0) // also where the best's figure is 0
		}
		return Percent(amount / best.Value.Value)
	}
	// The shortfall is the interval of how much worse the row is than the best.
	low, high := r.Shortfall.Value.Low, r.Shortfall.Value.High
	switch r.Verdict {
	case Single: // the row or the best has only one trial
		gap := stats.WorseBy(g.by, r.Value.Value, best.Value.Value)
		return fmt.Sprintf("%s worse than %s, but single trials cannot tell that from noise.", ofBest(gap), name)
	case Close:
		return fmt.Sprintf("As good as %s within the %s margin: at most %s worse.", name, Percent(g.margin), ofBest(max(high, 0)))
	case Behind:
		return fmt.Sprintf("Behind %s by %s to %s, which is more than noise.", name, ofBest(low), ofBest(high))
	}
	remedy := "More trials, on a fresh server start, would help."
	if r.Search != nil && !sameLoad(r, best) {
		remedy = "The searches ended on different steps; a finer step would help."
	} else if r.totals.lacksSteadyWindow != best.totals.lacksSteadyWindow {
		remedy = "Only one of them has a steady window; longer trials would help."
	}
	return fmt.Sprintf("Cannot be told from %s: between %s better and %s worse. %s", name, ofBest(-low), ofBest(high), remedy)
}

// leadSentence says whether the best's lead is real, or gives the reason to doubt it. A rival is any other ranked row of the group.
func (g *Group) leadSentence() string {
	if g.doubt == noRival {
		return "Best, with no rival to compare it with."
	}
	second := g.Rows[1]
	ahead, lead := "ahead of "+second.Config.Name, "its lead"
	if share := g.lead(second); !math.IsInf(share, 0) {
		ahead = Percent(share) + " " + ahead
		lead += " of " + Percent(share)
	}
	rival := g.doubtRival
	switch {
	case g.doubt == noDoubt:
		return fmt.Sprintf("Best, and the lead is real: %s, which is more than noise.", ahead)
	case g.doubt == faultyBest:
		return fmt.Sprintf("Best, %s, but its figures cannot be trusted: %s.", ahead, reasons(g.Rows[0].ExcludingFlags()))
	case g.doubt == fewStarts:
		return fmt.Sprintf("Best, %s, but server starts differ too much for so few of them to prove it.", ahead)
	case g.doubt == unconfirmed:
		return fmt.Sprintf("Best, %s, but a lucky server start can do that, and no second start of both has confirmed it.", ahead)
	case rival == second && rival.Verdict == Single:
		return fmt.Sprintf("Best, %s, but single trials cannot tell that from noise.", ahead)
	case rival == second:
		return fmt.Sprintf("Best, but %s over %s is within the noise.", lead, second.Config.Name)
	}
	return fmt.Sprintf("Best, %s, but its lead over %s is within the noise.", ahead, rival.Config.Name)
}

// StartsSentence says how many server starts the row's figures come from.
func (r *Row) StartsSentence() string {
	switch {
	case r.Starts > 1:
		return fmt.Sprintf("The trials ran on %d server starts.", r.Starts)
	case r.StartsAreKnown():
		return "The trials ran on one server start. The interval allows for the shift between starts."
	}
	return ""
}

// ShiftSentence says how much chance variation between server starts (the shift) the verdicts allow for.
func (r *Ranking) ShiftSentence() string {
	shift, learnt := r.Noise.Shift()
	if learnt {
		return fmt.Sprintf("Verdicts allow for a shift of about %s between server starts, as these trials show it.", Percent(shift))
	}
	return fmt.Sprintf("No server was started twice. Verdicts assume that starts differ by %s, or more where many configs are close.", Percent(shift))
}

// Sentence gives the state of the search in plain words, and says so if the server's speed drifted during it.
func (s *SearchState) Sentence() string {
	if s.Drift == nil {
		return s.bracketSentence()
	}
	text := s.bracketSentence() + " But " + s.driftReason()
	suspect := s.Drift.Suspect                      // the probe that may have missed only because the server changed speed
	passed, checked := s.Drift.passedAfterRestart() // checked is false if the suspect has not been tried since a restart
	switch {
	case suspect == nil:
		return text + "."
	case checked && passed:
		return text + fmt.Sprintf(". On a fresh start, %s %s met the limits.", s.Search.Axis, suspect.loadText())
	case checked:
		return text + fmt.Sprintf(". On a fresh start, %s %s still missed.", s.Search.Axis, suspect.loadText())
	case suspect.everPassed():
		return text + fmt.Sprintf(". A steady server may do better: %s %s met the limits once.", s.Search.Axis, suspect.loadText())
	}
	return text + ". A steady server may do better."
}

// bracketSentence names the search's answer (the highest load that passes) and the lowest load that misses.
func (s *SearchState) bracketSentence() string {
	axis := s.Search.Axis
	if doubt := s.HighestPass.whyUnproven(); s.Settled && doubt != "" {
		return fmt.Sprintf("No proven answer: the search ended at %s %s, where %s.", axis, s.HighestPass.loadText(), doubt)
	}
	switch {
	case s.Settled && s.HighestPass == nil:
		return fmt.Sprintf("No answer: even the lowest load misses. At %s %s, %s.", axis, s.LowestMiss.loadText(), s.LowestMiss.Reason)
	case s.Settled && s.LowestMiss == nil:
		return fmt.Sprintf("The highest load passes, so the answer is %s at least %s.", axis, s.HighestPass.loadText())
	case s.Settled:
		return fmt.Sprintf("The answer is %s %s. At %s, %s.", axis, s.HighestPass.loadText(), s.LowestMiss.loadText(), s.LowestMiss.Reason)
	case s.HighestPass == nil:
		return fmt.Sprintf("Not settled: %s %s misses, and nothing lower has passed.", axis, s.LowestMiss.loadText())
	case s.LowestMiss == nil:
		return fmt.Sprintf("Not settled: %s %s passes, and nothing has missed.", axis, s.HighestPass.loadText())
	}
	return fmt.Sprintf("Not settled: %s %s passes and %s misses.", axis, s.HighestPass.loadText(), s.LowestMiss.loadText())
}

// whyUnproven says why a limit is unproven at a probe, which may be nil. It returns "" if none is.
func (p *Probe) whyUnproven() string {
	if p == nil {
		return ""
	}
	h, _ := p.row.FirstUnproven()
	return h.Unproven
}

func (p *Probe) loadText() string { return strconv.FormatFloat(p.Load, 'f', -1, 64) }

// An Outcome says how a config changed between two runs. outcomeEndings end the sentence that gives the size of the change.
var outcomeEndings = map[Outcome]string{
	SingleTrial:  ", but single trials cannot decide whether that is noise.",
	Regressed:    ": worse by more than noise and the margin.",
	Improved:     ": better by more than noise and the margin.",
	Unchanged:    ": not worse by more than the margin.",
	Inconclusive: ": the trials cannot tell whether it is worse by more than the margin.",
}

// Sentence says in plain words how one config changed between an old run and a new one.
func (c *Change) Sentence() string {
	switch c.Outcome {
	case Broken:
		return "It ranked before and is now excluded: " + reasons(c.New.ExcludingFlags(FlagMissing)) + "."
	case Fixed:
		return "It ranks now and was excluded before: " + reasons(c.Old.ExcludingFlags(FlagMissing)) + "."
	case Unmeasured:
		return fmt.Sprintf("There is no %s on both sides to compare.", c.by)
	}
	text := Signed(c.Delta.Value)
	if c.Interval.Known {
		text += fmt.Sprintf(" (%s to %s)", Signed(c.Interval.Value.Low), Signed(c.Interval.Value.High))
	}
	text += outcomeEndings[c.Outcome]
	if faults := c.New.ExcludingFlags(); len(faults) > 0 {
		text += " Now: " + reasons(faults) + "."
	}
	return text
}

// Sentence counts the outcomes of comparing two runs.
func (c *Comparison) Sentence() string {
	var parts []string
	for _, o := range outcomes {
		n := c.Count(o)
		switch {
		case n == 0:
		case o == SingleTrial:
			parts = append(parts, fmt.Sprintf("%d that single trials cannot decide", n))
		default:
			parts = append(parts, fmt.Sprintf("%d %s", n, o))
		}
	}
	text := fmt.Sprintf("%s on both sides, by %s: %s.", display.Plural(len(c.Changes), "config"), c.By, strings.Join(parts, ", "))
	if len(c.Changes) == 0 {
		text = "No config has the same workload and parameters on both sides."
	}
	if len(c.OnlyOld)+len(c.OnlyNew) > 0 {
		text += fmt.Sprintf(" %d only in the old, %d only in the new.", len(c.OnlyOld), len(c.OnlyNew))
	}
	return text
}

// Percent writes a share for people: "0.7%", "5%", "23%".
func Percent(share float64) string {
	if math.Abs(share) >= 0.1 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	if share < 0 && share > -0.0005 {
		share = 0 // or it would be written as -0%
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}

// Signed is [Percent] with a plus sign for a rise.
func Signed(share float64) string {
	text := Percent(share)
	if share > 0 && text != "0%" {
		return "+" + text
	}
	return text
}
