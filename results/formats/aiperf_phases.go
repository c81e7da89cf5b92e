package formats

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// In this file a run is one execution of AIPerf, and a phase is a part of it with one load, such as the warm-up.
// AIPerf exports a run as up to three files (JSON, CSV and the requests as JSONL), and newer versions export each
// phase too, under phases/NAME/. Every export holds the options of the whole run.
// A record is one trial as read from one file, with its settings.

// phaseFolder returns the run's folder and the phase's name for a file in RUN/phases/NAME/. For any other file it returns
// the file's folder and no phase.
func phaseFolder(file string) (run, phase string) {
	dir := path.Dir(file)
	if parent := path.Dir(dir); path.Base(parent) == "phases" {
		return path.Dir(parent), path.Base(dir)
	}
	return dir, ""
}

// readAIPerfPhase returns the options of the phase that the file measured. It marks the trial as invalid if the file is a
// warm-up or combines several phases.
func (r *record) readAIPerfPhase(f *file, config gjson.Result) gjson.Result {
	phases := config.Get("phases")
	if !phases.IsArray() {
		return firstPresent(config, "phases.profiling", "loadgen", "perf_analyzer.stimulus")
	}
	_, filePhase := phaseFolder(f.absolutePath())
	var measured []gjson.Result
	phases.ForEach(func(_, phase gjson.Result) bool {
		isWarmup := cmp.Or(phase.Get("kind").Str, phase.Get("name").Str) == "warmup"
		if filePhase != "" && phase.Get("name").Str == filePhase {
			measured = []gjson.Result{phase}
			if isWarmup {
				r.trial.Invalid = isWarmupReason
			}
			return false
		}
		if !isWarmup {
			measured = append(measured, phase)
		}
		return len(measured) < maxSettings // bounds the work for a huge list
	})
	if run, phase := phaseFolder(f.relativePath); phase != "" {
		// Settings are also parsed from the path. Leave phases/NAME/ out of it, since the options describe the phase.
		r.settingsPath = path.Join(run, path.Base(f.relativePath))
	}
	if len(measured) == 0 {
		return gjson.Result{}
	}
	if len(measured) > 1 {
		r.trial.Invalid = fmt.Sprintf("it mixes %d phases; read the files under phases/", len(measured))
		r.mixesPhases = true
	}
	return measured[0]
}

// combineAIPerf leaves one record for each measured phase, however many files describe it.
func combineAIPerf(records []*record) []*record {
	if !slices.ContainsFunc(records, func(r *record) bool { return r.tool == aiperf }) {
		return records
	}
	return dropRepeatedPhases(joinAIPerfFiles(records))
}

// joinAIPerfFiles merges the records of one export's JSON, CSV and JSONL files. They are matched by file name, not by their
// figures, because the JSONL can be cut short.
func joinAIPerfFiles(records []*record) []*record {
	exportName := func(r *record) string { return strings.TrimSuffix(stem(r.file.relativePath), "_aiperf") }
	fromJSONL := func(r *record) bool { return r.fromRequests }
	fromJSON := func(r *record) bool { return !r.fromRequests && !r.figuresRounded }
	summaries := map[string]*record{} // each export's JSON, or else its CSV
	for _, r := range records {
		if r.tool != aiperf || fromJSONL(r) {
			continue
		}
		if fromJSON(r) || summaries[exportName(r)] == nil {
			summaries[exportName(r)] = r
		}
	}
	return slices.DeleteFunc(records, func(r *record) bool {
		if r.tool != aiperf || fromJSON(r) {
			return false
		}
		summary, ok := summaries[exportName(r)]
		if ok && fromJSONL(r) {
			summary.addSampleSummary(r.trial)
		}
		return ok && summary != r
	})
}

// dropRepeatedPhases keeps the export of the whole run if the run measured one phase, and otherwise keeps the exports of the
// phases. A warm-up stays, as an invalid trial, only if nothing else of its run was read.
func dropRepeatedPhases(records []*record) []*record {
	type contents struct{ wholeRunExport, measuredPhase bool }
	runs := map[string]contents{}
	isWarmup := func(r *record, phase string) bool { return phase == "warmup" || r.trial.Invalid == isWarmupReason }
	for _, r := range records {
		if r.tool != aiperf {
			continue
		}
		run, phase := phaseFolder(r.file.absolutePath())
		has := runs[run]
		has.wholeRunExport = has.wholeRunExport || phase == "" && !r.mixesPhases
		has.measuredPhase = has.measuredPhase || phase != "" && !isWarmup(r, phase)
		runs[run] = has
	}
	return slices.DeleteFunc(records, func(r *record) bool {
		if r.tool != aiperf {
			return false
		}
		run, phase := phaseFolder(r.file.absolutePath())
		has := runs[run]
		if phase == "" {
			return r.mixesPhases && has.measuredPhase
		}
		return has.wholeRunExport || isWarmup(r, phase) && has.measuredPhase
	})
}
