package formats

import (
	"cmp"
	"slices"

	"sweeptui/model"
	"sweeptui/results/duplicate"
)

// mergeDuplicates makes one record of those that state the same trial.
func mergeDuplicates(records []*record) []*record {
	trialOf := func(r *record) *model.Trial { return &r.trial }
	return duplicate.Merge(records, trialOf, func(earlier, later *record) bool {
		if !duplicate.Same(&earlier.trial, &later.trial, relation(earlier, later)) || contradict(earlier, later) {
			return false
		}
		earlier.mergeFrom(later)
		return true
	})
}

// relation says how far the figures of two records may differ if they are the same trial.
func relation(a, b *record) duplicate.Relation {
	switch {
	case a.tool != b.tool:
		return duplicate.OtherTool
	case a.rounded || b.rounded:
		return duplicate.Rounded
	}
	return duplicate.Copy
}

// contradict reports whether two records say that they are different trials, whatever their figures.
func contradict(a, b *record) bool {
	differ := func(x, y model.Optional[int]) bool { return x.Known && y.Known && x != y }
	if a.repetition != b.repetition || differ(a.run, b.run) || differ(a.trial.Completed, b.trial.Completed) {
		return true
	}
	if a.date != "" && b.date != "" && a.date != b.date {
		return true
	}
	return slices.ContainsFunc(a.settings, func(s setting) bool {
		other := b.lookup(s.name)
		if other == nil || other.fromPath != s.fromPath || s.role == roleWords || s.role == roleIdentity {
			return false
		}
		if a.rounded != b.rounded && s.role != roleServer {
			return false // a printed rate is rounded too, and a model may be named otherwise on the command line
		}
		return other.value != s.value
	})
}

// mergeFrom merges another record of the same trial into r, keeping the better figures and the better description.
func (r *record) mergeFrom(other *record) {
	takeFigures := compareFigures(other, r) > 0
	takeDescription := compareDescriptions(other, r) > 0
	// A log can show failures that the saved file is silent on.
	invalid := cmp.Or(r.trial.Invalid, other.trial.Invalid)
	if takeFigures {
		r.trial, other.trial = other.trial, r.trial
		r.measured = other.measured
	}
	if takeDescription {
		r.description = other.description
	}
	fillMissing(&r.trial.Metrics, &other.trial.Metrics)
	r.rounded = r.rounded && other.rounded
	r.unreliableTPOT = r.unreliableTPOT || other.unreliableTPOT
	if r.unreliableTPOT {
		r.deleteLatency(model.TPOT)
	}
	r.trial.Invalid = cmp.Or(r.trial.Invalid, invalid)
	r.trial.Failed = cmp.Or(r.trial.Failed, other.trial.Failed)
	r.trial.Stated = cmp.Or(r.trial.Stated, other.trial.Stated)
	r.date = cmp.Or(r.date, other.date)
	r.run = cmp.Or(r.run, other.run)
}

// compareFigures is positive if a's trial is the better one to keep.
func compareFigures(a, b *record) int {
	return cmp.Or(
		prefer(!a.rounded, !b.rounded),
		prefer(a.trial.HasSamples, b.trial.HasSamples),
		prefer(a.trial.Completed.Known, b.trial.Completed.Known),
		prefer(!a.tool.statesServer, !b.tool.statesServer), // a client's own file, not the row that was made of it
		preferOwnFile(a, b),
	)
}

// compareDescriptions is positive if a's settings are the better ones to keep.
func compareDescriptions(a, b *record) int {
	return cmp.Or(
		prefer(a.tool.statesServer, b.tool.statesServer),
		prefer(!a.rounded, !b.rounded),
		prefer(a.run.Known, b.run.Known),
		preferOwnFile(a, b),
	)
}

// preferOwnFile is positive if a's file holds fewer trials than b's, so that run=0.json wins over summary.csv.
func preferOwnFile(a, b *record) int { return cmp.Compare(len(b.file.records), len(a.file.records)) }

// prefer is 1 if only a is true, -1 if only b is, and else 0.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
