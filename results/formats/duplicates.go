package formats

import (
	"cmp"
	"slices"

	"sweeptui/model"
	"sweeptui/results/duplicate"
)

// mergeDuplicates merges the records, each read from one file, that describe the same trial, as a log and a saved result do.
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
	case a.figuresRounded || b.figuresRounded:
		return duplicate.Rounded
	}
	return duplicate.Copy
}

// contradict reports whether two records say that they are different trials, whatever their figures.
func contradict(a, b *record) bool {
	differ := func(x, y model.Optional[int]) bool { return x.Known && y.Known && x != y }
	// llama-bench numbers its repetitions, and vLLM's sweep tool its runs.
	if a.repetition != b.repetition || differ(a.runNumber, b.runNumber) || differ(a.trial.Completed, b.trial.Completed) {
		return true
	}
	if a.date != "" && b.date != "" && a.date != b.date {
		return true
	}
	return slices.ContainsFunc(a.settings, func(s setting) bool {
		other := b.findSetting(s.name)
		// A setting is read from a file's contents or from its path, and only two of one origin are compared. Loose words of a path,
		// such as "baseline", and identifiers, such as hashes, prove nothing.
		if other == nil || other.fromPath != s.fromPath || s.about == leftoverWords || s.about == opaqueID {
			return false
		}
		if a.figuresRounded != b.figuresRounded && s.about != aboutServer {
			// Between a log and a saved result, only the server's settings must agree: a log rounds the rate, and may
			// name the model differently.
			return false
		}
		return other.value != s.value
	})
}

// mergeFrom merges another record of the same trial into r, keeping the better measurements and the better settings.
func (r *record) mergeFrom(other *record) {
	takeFigures := compareFigures(other, r) > 0
	takeDescription := compareDescriptions(other, r) > 0
	// A log can show failures that the saved file is silent on.
	invalid := cmp.Or(r.trial.Invalid, other.trial.Invalid)
	if takeFigures {
		r.trial, other.trial = other.trial, r.trial
		r.measuredLengths = other.measuredLengths
	}
	if takeDescription {
		r.description = other.description // the settings, and the file that they came from
	}
	fillMissing(&r.trial.Metrics, &other.trial.Metrics)
	r.figuresRounded = r.figuresRounded && other.figuresRounded
	r.unreliableTPOT = r.unreliableTPOT || other.unreliableTPOT
	if r.unreliableTPOT { // a TPOT that was dropped from one record must not come back from the other
		r.deleteLatency(model.TPOT)
	}
	r.trial.Invalid = cmp.Or(r.trial.Invalid, invalid)
	r.trial.Failed = cmp.Or(r.trial.Failed, other.trial.Failed)
	r.trial.InferenceXRow = cmp.Or(r.trial.InferenceXRow, other.trial.InferenceXRow)
	r.date = cmp.Or(r.date, other.date)
	r.runNumber = cmp.Or(r.runNumber, other.runNumber)
}

// compareFigures is positive if a's measurements are the better ones to keep.
func compareFigures(a, b *record) int {
	return cmp.Or(
		prefer(!a.figuresRounded, !b.figuresRounded),
		prefer(a.trial.HasSamples, b.trial.HasSamples),
		prefer(a.trial.Completed.Known, b.trial.Completed.Known),
		prefer(!a.tool.statesAllServerSettings, !b.tool.statesAllServerSettings), // the client's own file, not InferenceX's summary of it
		preferOwnFile(a, b),
	)
}

// compareDescriptions is positive if a's settings are the better ones to keep. Only InferenceX's files describe the server in full.
func compareDescriptions(a, b *record) int {
	return cmp.Or(
		prefer(a.tool.statesAllServerSettings, b.tool.statesAllServerSettings),
		prefer(!a.figuresRounded, !b.figuresRounded),
		prefer(a.runNumber.Known, b.runNumber.Known),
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
