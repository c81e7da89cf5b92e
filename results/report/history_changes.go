package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweeptui/results/rank"
	"sweeptui/results/trend"
)

// describeDifference leaves out values that are too long for a sentence: commands and hashes.
func describeDifference(d rank.Difference) string {
	switch d.What {
	case rank.PartScript:
		return fmt.Sprintf("%s %s", d.What, d.Name)
	case rank.PartCommand, rank.PartSetup:
		return string(d.What)
	case rank.PartCommit:
		if from, to := shortCommit(d.From), shortCommit(d.To); from != to {
			return fmt.Sprintf("%s %s → %s", d.What, from, to)
		}
	}
	return fmt.Sprintf("%s %s → %s", cmp.Or(d.Name, string(d.What)), cmp.Or(d.From, "unset"), cmp.Or(d.To, "unset"))
}

// shortCommit abbreviates a full hash to the length that our own runs record.
func shortCommit(commit string) string {
	const full, short = 40, 12
	if len(commit) == full {
		return commit[:short]
	}
	return commit
}

// causesOf lists what else changed at the same time, as possible causes.
func causesOf(c rank.LevelChange) string {
	if len(c.Differences) == 0 {
		return "No other change is on record."
	}
	parts := make([]string, len(c.Differences))
	for i, d := range c.Differences {
		parts[i] = describeDifference(d)
	}
	const mostListed = 6 // the rest are only counted
	return "Changed there: " + SomeOf(parts, mostListed) + "."
}

func toneOfChange(c rank.LevelChange) Tone {
	if c.Worse {
		return Bad
	}
	return Good
}

// LastChange writes a line's newest change as a Badge, a coloured text: "step +10% 2026-11-27". It is empty if there is no change.
func (h *History) LastChange(line HistoryLine) Badge {
	if len(line.Changes) == 0 {
		return Badge{}
	}
	c := line.Changes[len(line.Changes)-1]
	return Badge{Text: fmt.Sprintf("%s %s %s", c.Kind, Signed(c.RelativeSize()), h.Date(c.First)), Tone: toneOfChange(c)}
}

func (h *History) when(c rank.LevelChange) string {
	if c.Kind == trend.Drift {
		return h.Date(c.First) + " to " + h.Date(c.Last)
	}
	return h.Date(c.First)
}

// Describe gives a change's date, kind, size and possible causes.
func (h *History) Describe(c rank.LevelChange) Badge {
	text := fmt.Sprintf("%s: a %s of %s, from %s to %s. %s", h.when(c), c.Kind, Signed(c.RelativeSize()), h.By.Format(c.From), h.By.Format(c.To), causesOf(c))
	return Badge{Text: text, Tone: toneOfChange(c)}
}

// mostEvents is the most sentences that Events gives before it only counts the rest.
const mostEvents = 20

// Events returns a sentence for each of the latest changes, the newest first. Configs that changed together share a sentence.
func (h *History) Events() (sentences []string) {
	const mostNames = 3 // in one sentence; the other configs are only counted
	type eventID struct {
		first, last int
		worse       bool
		cause       string
	}
	type event struct {
		rank.LevelChange
		names  []string
		shares []float64
	}
	var events []*event
	byID := map[eventID]*event{}
	for _, line := range h.Lines {
		for _, c := range line.Changes {
			id := eventID{c.First, c.Last, c.Worse, causesOf(c)}
			if byID[id] == nil {
				byID[id] = &event{LevelChange: c}
				events = append(events, byID[id])
			}
			byID[id].names = append(byID[id].names, line.Config.Name)
			byID[id].shares = append(byID[id].shares, c.RelativeSize())
		}
	}
	slices.SortStableFunc(events, func(a, b *event) int { return cmp.Or(cmp.Compare(b.Last, a.Last), cmp.Compare(b.First, a.First)) })
	for _, e := range events[:min(len(events), mostEvents)] {
		size := strings.Join(slices.Compact([]string{Signed(slices.Min(e.shares)), Signed(slices.Max(e.shares))}), " to ")
		sentences = append(sentences, fmt.Sprintf("%s: a %s of %s in %s. %s", h.when(e.LevelChange), e.Kind, size, SomeOf(e.names, mostNames), causesOf(e.LevelChange)))
	}
	if len(events) > mostEvents {
		sentences = append(sentences, fmt.Sprintf("Earlier changes: %d, which --json lists.", len(events)-mostEvents))
	}
	return sentences
}
