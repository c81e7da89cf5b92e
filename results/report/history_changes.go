package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/results/trend"
)

// A HistoryChange is a sudden step or a slow drift in one config's figure over a series of runs, with what else differed between the
// runs before and after. The embedded Before, First and Last are indexes of runs: the last at the old value, the first to leave it,
// and the run at which the change ends.
type HistoryChange struct {
	trend.Change
	Worse       bool
	Differences []Difference
}

// A Difference is something that changed between two runs of a config, such as the commit or an environment variable.
type Difference struct {
	What string `json:"what"` // commit, engine version, GPU, image, script, command, setup or env
	Name string `json:"name,omitempty"`
	From string `json:"from"`
	To   string `json:"to"`

	long bool // its values, such as whole commands or hashes, are left out of sentences
}

func (d Difference) String() string {
	if d.long {
		return strings.TrimSpace(d.What + " " + d.Name)
	}
	return fmt.Sprintf("%s %s → %s", cmp.Or(d.Name, d.What), cmp.Or(d.From, "unset"), cmp.Or(d.To, "unset"))
}

// changesOf returns the steps and drifts of one config (a line of the history). It drops those under half of h.Margin, the relative
// change that counts as a regression, as too small to matter.
func (h *History) changesOf(line *HistoryLine) (changes []HistoryChange) {
	for _, change := range line.Fit.Changes {
		if math.Abs(change.Share()) >= h.Margin/2 { // Share is the relative change, To/From - 1
			changes = append(changes, HistoryChange{
				Change:      change,
				Worse:       stats.WorseBy(h.By, change.To, change.From) > 0,
				Differences: differencesBetween(line.Track[change.Before].Config, line.Track[change.Last].Config),
			})
		}
	}
	return changes
}

// differencesBetween lists what differs between two runs of a config. A value that only one run records is unknown, not changed.
func differencesBetween(before, after *model.Config) (found []Difference) {
	add := func(d Difference) {
		if d.From != d.To && d.From != "" && d.To != "" {
			found = append(found, d)
		}
	}
	old, current := before.Provenance, after.Provenance
	add(Difference{What: "commit", From: old.Commit, To: current.Commit})
	add(Difference{What: "engine version", From: old.Engine, To: current.Engine})
	add(Difference{What: "GPU", From: old.GPU, To: current.GPU})
	add(Difference{What: "image", From: old.Image, To: current.Image})
	for _, path := range slices.Sorted(maps.Keys(current.Files)) {
		add(Difference{What: "script", Name: path, From: old.Files[path], To: current.Files[path], long: true})
	}
	add(Difference{What: "command", From: before.Command, To: after.Command, long: true})
	if before.Command == "" || after.Command == "" {
		return found
	}
	// Setup is what ran before the command. Both runs record their commands, so an empty setup or variable is really unset.
	if before.Setup != after.Setup {
		found = append(found, Difference{What: "setup", From: before.Setup, To: after.Setup, long: true})
	}
	envBefore, envAfter := model.EnvParams(before.Env), model.EnvParams(after.Env)
	for _, name := range appendUnique(envBefore.Names(), envAfter.Names()...) {
		if from, to := envBefore.Get(name), envAfter.Get(name); from != to {
			found = append(found, Difference{What: "env", Name: name, From: from.String(), To: to.String()})
		}
	}
	return found
}

// Cause lists what else changed at the same time, as possible causes.
func (c HistoryChange) Cause() string {
	if len(c.Differences) == 0 {
		return "No other change is on record."
	}
	parts := make([]string, len(c.Differences))
	for i, d := range c.Differences {
		parts[i] = d.String()
	}
	const mostListed = 6 // the rest are only counted
	return "Changed there: " + SomeOf(parts, mostListed) + "."
}

// Tone is the colour of the change: Bad if it is for the worse, else Good.
func (c HistoryChange) Tone() Tone {
	if c.Worse {
		return Bad
	}
	return Good
}

// LastChange writes a line's newest change as a Badge, a coloured text: "step +10% 2026-11-27". It is empty if there is no change.
func (h *History) LastChange(line *HistoryLine) Badge {
	if len(line.Changes) == 0 {
		return Badge{}
	}
	c := line.Changes[len(line.Changes)-1]
	return Badge{Word: fmt.Sprintf("%s %s %s", c.Kind, Signed(c.Share()), h.Date(c.First)), Tone: c.Tone()}
}

func (h *History) when(c HistoryChange) string {
	if c.Kind == trend.Drift {
		return h.Date(c.First) + " to " + h.Date(c.Last)
	}
	return h.Date(c.First)
}

// Describe gives a change's date, kind, size and possible causes.
func (h *History) Describe(c HistoryChange) string {
	return fmt.Sprintf("%s: a %s of %s, from %s to %s. %s", h.when(c), c.Kind, Signed(c.Share()), h.By.Format(c.From), h.By.Format(c.To), c.Cause())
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
		HistoryChange
		names  []string
		shares []float64
	}
	var events []*event
	byID := map[eventID]*event{}
	for _, line := range h.Lines {
		for _, c := range line.Changes {
			id := eventID{c.First, c.Last, c.Worse, c.Cause()}
			if byID[id] == nil {
				byID[id] = &event{HistoryChange: c}
				events = append(events, byID[id])
			}
			byID[id].names = append(byID[id].names, line.Config.Name)
			byID[id].shares = append(byID[id].shares, c.Share())
		}
	}
	slices.SortStableFunc(events, func(a, b *event) int { return cmp.Or(cmp.Compare(b.Last, a.Last), cmp.Compare(b.First, a.First)) })
	for _, e := range events[:min(len(events), mostEvents)] {
		size := strings.Join(slices.Compact([]string{Signed(slices.Min(e.shares)), Signed(slices.Max(e.shares))}), " to ")
		sentences = append(sentences, fmt.Sprintf("%s: a %s of %s in %s. %s", h.when(e.HistoryChange), e.Kind, size, SomeOf(e.names, mostNames), e.Cause()))
	}
	if len(events) > mostEvents {
		sentences = append(sentences, fmt.Sprintf("Earlier changes: %d, which --json lists.", len(events)-mostEvents))
	}
	return sentences
}
