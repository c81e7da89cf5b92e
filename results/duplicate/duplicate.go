// Package duplicate recognizes a trial that several files tell of, so that it counts once.
//
// No two measurements agree to the last digit, so a duplicate's figures give it away.
package duplicate

import (
	"cmp"
	"math"

	"sweeptui/model"
)

// A Relation says how two accounts of one trial may differ.
type Relation uint8

const (
	// Copy is for one tool's figures, less the digits that a spreadsheet drops.
	Copy Relation = iota
	// Rounded is for one tool's figures, which one account gives to two decimals, as console output does.
	Rounded
	// OtherTool is for two tools' summaries of the same requests. They end a trial at different moments,
	// and compute percentiles and ITL differently.
	OtherTool
)

const (
	droppedDigits = 1e-6   // as a share of the figure
	otherEnding   = 0.01   // likewise
	twoDecimals   = 0.0051 // in the figure's unit
)

// Same reports whether two trials have figures in common, and agree on all of those.
func Same(a, b *model.Trial, relation Relation) bool {
	evidence := a.Seconds > 0 && b.Seconds > 0
	if evidence && !relation.agree(a.Seconds, b.Seconds, false) {
		return false
	}
	for m, x := range a.Metrics.All() {
		y, ok := b.Metrics.Get(m)
		if !ok || !relation.compares(m) {
			continue
		}
		if !relation.agree(x, y, m.IsLatency()) {
			return false
		}
		evidence = evidence || x > 0
	}
	return evidence
}

func (r Relation) compares(m model.Metric) bool {
	switch {
	case r == OtherTool:
		latency, stat, isLatency := m.Latency()
		return m == model.OutputTPS || isLatency && stat == model.Mean && latency != model.ITL
	case m == model.Goodput || m == model.CostPerMOutput || m == model.CostPerMTotal:
		return false // they depend on the limits and the price of the day
	case m == model.UserTPS:
		return r != Rounded // it magnifies the rounding of TPOT
	}
	return true
}

func (r Relation) agree(x, y float64, isLatency bool) bool {
	gap := math.Abs(x - y)
	size := max(x, y)
	switch {
	case gap <= droppedDigits*size:
		return true
	case r == Rounded:
		return gap <= twoDecimals
	case r == OtherTool:
		return gap <= otherEnding*size && (!isLatency || gap <= twoDecimals)
	}
	return false
}

// maxLookalikes bounds the search among trials with one sketch, so that it stays linear.
const maxLookalikes = 16

// Merge returns the accounts without their duplicates, in place. It offers each account to the earlier ones that
// look like it, until absorb reports that the two tell of one trial, which it decides with Same.
func Merge[T any](accounts []T, trialOf func(T) *model.Trial, absorb func(earlier, later T) bool) []T {
	lookalikes := make(map[sketch][]T, len(accounts))
	kept := accounts[:0]
next:
	for _, account := range accounts {
		key := sketchOf(trialOf(account))
		seen := lookalikes[key]
		for _, earlier := range seen[max(0, len(seen)-maxLookalikes):] {
			if absorb(earlier, account) {
				continue next
			}
		}
		lookalikes[key] = append(seen, account)
		kept = append(kept, account)
	}
	return kept
}

// A sketch is equal for all accounts of one trial, and for few others.
type sketch struct{ ttft, tpot, e2e, seconds int64 }

// sketchOf turns to E2E only where it must, since samples can give that to one account and not to another.
func sketchOf(t *model.Trial) sketch {
	mean := func(l model.Latency) int64 {
		v, _ := t.Metrics.Get(l.At(model.Mean))
		return hundredths(v)
	}
	return cmp.Or(sketch{ttft: mean(model.TTFT), tpot: mean(model.TPOT)}, sketch{e2e: mean(model.E2E)}, sketch{seconds: hundredths(t.Seconds)})
}

// hundredths goes as far as the coarsest format does. The nudge keeps 12.345 on one side, though it was once in seconds.
func hundredths(v float64) int64 { return int64(math.Round(v*100 + 1e-4)) }
