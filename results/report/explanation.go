package report

import (
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/effects"
	"sweeptui/results/rank"
)

// An Explanation says which settings (the matrix and load values that vary among the configs) move the metric that is ranked by, and
// by how much.
type Explanation struct {
	By           model.Metric
	Simulated    bool // the results come from the simulated server
	Caption      string
	Effects      []EffectView // the largest first
	Bars         Scale        // spans the figures of all settings' values
	Interactions []InteractionView
	Notes        []string // warnings about misleading best values, then what the analysis left out and why

	analysis *effects.Analysis
}

// An EffectView is the effect of one setting on the metric, worded for display.
type EffectView struct {
	effects.Effect
	Verdict  Badge  // "matters", "in a pair" (only through an interaction), "unsure" or "noise"
	Span     string // the gap between its best and worst figure: "23%", or "4.1x"
	BestText string // its best value; empty if the effect is noise, or the setting describes the load and not the server
	Lines    []LevelView
	Sentence string

	// Failure is a sentence about a config that failed because of this setting. It is set only if the setting has no effect on the
	// metric.
	Failure string
}

// A LevelView is one value (level) of a setting, with the metric's average at that value.
type LevelView struct {
	Label, Figure string
	Value         float64 // the same figure, for a bar
	Note          Badge   // marks the best value, and any value whose configs all miss the limits
}

// An InteractionView is a pair of settings that interact.
type InteractionView struct {
	effects.Interaction
	Sentence string
}

// Explain analyzes the ranking. For thousands of configs that can take a few tenths of a second.
func (r *Ranking) Explain() *Explanation {
	a := effects.Analyze(r.Ranking)
	e := &Explanation{By: r.By, Simulated: r.Simulated(), Notes: explanationNotes(a), analysis: a}
	e.Caption = fmt.Sprintf("What moves %s (%s), over %s. Each figure has the other settings held alike.",
		r.By, Direction(r.By), display.Plural(a.Configs, "config"))
	if len(a.Effects) == 0 {
		e.Caption = fmt.Sprintf("There is nothing to explain: it takes two configs that have %s and differ in a setting.", r.By)
	}
	for _, effect := range a.Effects {
		view := newEffectView(effect, a, r.Margin)
		if !effect.Matters {
			view.Failure = failureCausedBy(effect.Param, a.LeftOut)
			view.Sentence = strings.TrimSpace(view.Sentence + " " + view.Failure)
		}
		e.Effects = append(e.Effects, view)
		for _, level := range effect.Values {
			e.Bars.Max = max(e.Bars.Max, level.Figure)
		}
	}
	for _, pair := range a.Interactions {
		e.Interactions = append(e.Interactions, InteractionView{pair, interactionSentence(pair, r.By)})
	}
	e.Notes = append(r.bestValueWarnings(e), e.Notes...)
	return e
}

// newEffectView words one effect. margin is the relative difference below which configs count as equally good.
func newEffectView(effect effects.Effect, a *effects.Analysis, margin float64) EffectView {
	view := EffectView{Effect: effect, Span: spanText(effect.Size)}
	showsBest := effect.HasMainEffect && effect.Best.Known
	for i, level := range effect.Values {
		line := LevelView{Label: ValueLabel(level.Value), Figure: a.By.Format(level.Figure), Value: level.Figure}
		if showsBest && i == effect.Best.Value {
			line.Note = Badge{"★", "best", Good}
			view.BestText = line.Label
		} else if level.Ranked == 0 { // no config with this value meets the limits
			line.Note = Badge{"✗", "misses the limits", Bad}
		}
		view.Lines = append(view.Lines, line)
	}
	switch {
	case effect.HasMainEffect:
		view.Verdict = Badge{"●", "matters", Good}
		view.Sentence = effectSentence(view, a.By)
	case effect.Matters:
		view.Verdict = Badge{"◐", "in a pair", Warning}
		view.Sentence = fmt.Sprintf("%s matters only together with %s.", effect.Param, listOf(partners(effect.Param, a)))
	case effect.Size > margin:
		view.Verdict = Badge{"?", "unsure", Plain}
		view.Sentence = fmt.Sprintf("The values of %s lie %s apart, but these configs cannot tell that from noise.", effect.Param, view.Span)
	default:
		view.Verdict = Badge{"○", "noise", Faint}
		view.Sentence = effect.Param + " makes no difference beyond noise."
	}
	return view
}

// spanText writes a doubling or more as a factor, which is easier to grasp than 310%.
func spanText(share float64) string {
	if share >= 1 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", 1+share), ".0") + "x"
	}
	return rank.Percent(share)
}

func effectSentence(e EffectView, by model.Metric) string {
	byFigure := func(a, b LevelView) int { return compareFigures(by, a.Value, b.Value) }
	best, worst := slices.MinFunc(e.Lines, byFigure), slices.MaxFunc(e.Lines, byFigure)
	sentence := fmt.Sprintf("%s moves %s by %s: %s at %s, against %s at %s.", e.Param, by, e.Span, best.Figure, best.Label, worst.Figure, worst.Label)
	if e.BestText != "" && e.BestText != best.Label {
		sentence += " Within the limits, " + e.BestText + " is best."
	}
	return sentence
}

// compareFigures puts the better figure first.
func compareFigures(by model.Metric, a, b float64) int {
	switch {
	case effects.Better(by, a, b):
		return -1
	case effects.Better(by, b, a):
		return 1
	}
	return 0
}

// partners lists the settings that interact with param.
func partners(param string, a *effects.Analysis) []string {
	var names []string
	for _, pair := range a.Interactions {
		switch param {
		case pair.A:
			names = append(names, pair.B)
		case pair.B:
			names = append(names, pair.A)
		}
	}
	return names
}

// listOf writes "a", "a and b", or "a, b and c".
func listOf(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// interactionSentence describes two interacting settings, A and B, by their clearest example: the change of A whose effect differs
// most between two values of B.
func interactionSentence(pair effects.Interaction, by model.Metric) string {
	type ratioAt struct {
		at     int     // indexes the values of B
		change float64 // the figure after the change of A, divided by the figure before
	}
	sentence := pair.A + " and " + pair.B + " interact."
	widest := 0.0
	for to := range pair.AValues {
		for from := range to {
			var ratios []ratioAt
			for at := range pair.BValues {
				before, after := pair.Figures[from][at], pair.Figures[to][at]
				if before.Value > 0 && after.Value > 0 {
					ratios = append(ratios, ratioAt{at, after.Value / before.Value})
				}
			}
			if len(ratios) < 2 {
				continue
			}
			byChange := func(a, b ratioAt) int { return compareFigures(by, a.change, b.change) }
			best, worst := slices.MinFunc(ratios, byChange), slices.MaxFunc(ratios, byChange)
			if width := max(best.change/worst.change, worst.change/best.change); width > widest {
				widest = width
				sentence = fmt.Sprintf("%s and %s interact: taking %[1]s from %[3]s to %s changes %s by %s at %[2]s %[7]s, but by %s at %[2]s %[9]s.",
					pair.A, pair.B, ValueLabel(pair.AValues[from]), ValueLabel(pair.AValues[to]), by,
					Signed(best.change-1), ValueLabel(pair.BValues[best.at]), Signed(worst.change-1), ValueLabel(pair.BValues[worst.at]))
			}
		}
	}
	return sentence
}

// explanationNotes says which settings and configs the analysis left out or could only partly compare, and why.
func explanationNotes(a *effects.Analysis) []string {
	var notes []string
	for _, e := range a.Effects {
		if e.PartlyConfounded {
			notes = append(notes, "Not all values of "+e.Param+" were tried under the same other settings, so only those that were can be compared.")
		}
	}
	// A setting whose value is determined by other settings has no effect that can be told from theirs.
	var determiners []string
	determinedBy := map[string][]string{}
	for _, s := range a.Skipped {
		if len(s.MovesWith) == 0 {
			notes = append(notes, s.Param+" is left out, as it has too many values for these configs.")
			continue
		}
		determiner := listOf(s.MovesWith)
		determiners = appendUnique(determiners, determiner)
		determinedBy[determiner] = append(determinedBy[determiner], s.Param)
	}
	for _, determiner := range determiners {
		notes = append(notes, "The effect of "+determiner+" includes that of "+listOf(determinedBy[determiner])+", which changed only along with it.")
	}
	var unreliable []string
	for _, row := range a.LeftOut {
		// A config without a trial is still pending, unless its job has ended.
		if !row.Has(rank.FlagPending) || row.Config.Ended != nil {
			unreliable = append(unreliable, row.Config.Name+" ("+VerdictBadge(row).Text+")")
		}
	}
	if pending := len(a.LeftOut) - len(unreliable); pending > 0 {
		notes = append(notes, "Not measured yet: "+display.Plural(pending, "config")+".")
	}
	if len(unreliable) > 0 {
		notes = append(notes, "Left out, as they have no reliable figure: "+SomeOf(unreliable, 4)+".")
	}
	return notes
}

// MainInteractions returns the largest few interactions, for a view that has no room for all.
func (e *Explanation) MainInteractions() []InteractionView {
	const most = 5
	return e.Interactions[:min(len(e.Interactions), most)]
}

// Summary names the settings that matter and those that do not. It is empty if no setting varies.
func (e *Explanation) Summary() string {
	summary := e.whatMatters()
	for _, effect := range e.Effects {
		if effect.Failure != "" {
			summary += " " + effect.Failure
		}
	}
	return summary
}

func (e *Explanation) whatMatters() string {
	var matter, noise []string
	for _, effect := range e.Effects {
		if effect.HasMainEffect {
			matter = append(matter, effect.Param+" ("+effect.Span+")")
		} else if effect.Matters {
			matter = append(matter, effect.Param+" (in a pair)")
		} else {
			noise = append(noise, effect.Param)
		}
	}
	switch {
	case len(e.Effects) == 0:
		return ""
	case len(matter) == 0:
		return "No setting moves " + e.By.String() + " by more than noise."
	case len(noise) == 0:
		return "What moves " + e.By.String() + ": " + listOf(matter) + "."
	}
	return "What moves " + e.By.String() + ": " + listOf(matter) + ". Within the noise: " + listOf(noise) + "."
}
