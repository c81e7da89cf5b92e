// Package duplicate recognizes a trial that appears in several files, so that it counts once.
//
// A record is one trial as one file states it. No two measurements agree to the last digit, so records with equal figures
// are duplicates.
package duplicate

import (
	"cmp"
	"math"

	"sweeptui/model"
)

// A Relation says how two records of one trial may differ.
type Relation uint8

const (
	// Copy means that both records come from one tool, and differ at most in the digits that a spreadsheet drops.
	Copy Relation = iota
	// Rounded means that both records come from one tool, but one has only two decimals, as console output does.
	Rounded
	// OtherTool means that two tools summarized the same requests. Tools end a trial at different moments,
	// and compute percentiles and ITL differently.
	OtherTool
)

const (
	copyTolerance      = 1e-6   // relative; for the digits that a spreadsheet drops
	otherToolTolerance = 0.01   // relative; tools end a trial at different moments
	roundingTolerance  = 0.0051 // absolute; for rounding to two decimals
)

// Same reports whether two trials have figures in common, and agree on all of those.
func Same(a, b *model.Trial, relation Relation) bool {
	hasCommonFigure := a.Seconds > 0 && b.Seconds > 0
	if hasCommonFigure && !relation.agree(a.Seconds, b.Seconds, false) {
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
		hasCommonFigure = hasCommonFigure || x > 0
	}
	return hasCommonFigure
}

func (r Relation) compares(m model.Metric) bool {
	switch {
	case r == OtherTool:
		latency, stat, isLatency := m.Latency()
		return m == model.OutputTPS || isLatency && stat == model.Mean && latency != model.ITL
	case m == model.Goodput || m == model.CostPerMOutput || m == model.CostPerMTotal:
		return false // these change with the limits and the price, which the user may edit
	case m == model.UserTPS:
		return r != Rounded // tokens/s per user magnifies the rounding of TPOT
	}
	return true
}

func (r Relation) agree(x, y float64, isLatency bool) bool {
	gap := math.Abs(x - y)
	size := max(x, y)
	switch {
	case gap <= copyTolerance*size:
		return true
	case r == Rounded:
		return gap <= roundingTolerance
	case r == OtherTool:
		// A mean latency does not depend on when the trial ends, so it must also agree to two decimals.
		return gap <= otherToolTolerance*size && (!isLatency || gap <= roundingTolerance)
	}
	return false
}

// maxCandidates is how many earlier records of a bucket each record is compared with, so that Merge stays linear.
const maxCandidates = 16

// Merge removes duplicate records in place and returns the rest. It calls tryMerge with each record and the earlier ones
// that have similar figures, and drops the record once tryMerge returns true. tryMerge should decide with [Same].
func Merge[T any](records []T, trialOf func(T) *model.Trial, tryMerge func(earlier, later T) bool) []T {
	buckets := make(map[bucketKey][]T, len(records))
	kept := records[:0]
next:
	for _, record := range records {
		key := bucketKeyOf(trialOf(record))
		seen := buckets[key]
		for _, earlier := range seen[max(0, len(seen)-maxCandidates):] {
			if tryMerge(earlier, record) {
				continue next
			}
		}
		buckets[key] = append(seen, record)
		kept = append(kept, record)
	}
	return kept
}

// A bucketKey holds a trial's rounded figures. It is equal for all records of one trial, and for few others.
type bucketKey struct{ ttft, tpot, e2e, seconds int64 }

// bucketKeyOf uses mean TTFT and TPOT, else mean E2E, else the duration. E2E is only a fallback because one record of a
// trial may have it, from samples, while another does not.
func bucketKeyOf(t *model.Trial) bucketKey {
	mean := func(l model.Latency) int64 {
		v, _ := t.Metrics.Get(l.At(model.Mean))
		return hundredths(v)
	}
	return cmp.Or(bucketKey{ttft: mean(model.TTFT), tpot: mean(model.TPOT)}, bucketKey{e2e: mean(model.E2E)}, bucketKey{seconds: hundredths(t.Seconds)})
}

// hundredths rounds to two decimals, the precision of the coarsest format. The small offset makes a tie such as 12.345 round
// the same way whether or not it was converted from seconds.
func hundredths(v float64) int64 { return int64(math.Round(v*100 + 1e-4)) }
