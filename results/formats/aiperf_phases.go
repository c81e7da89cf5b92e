package formats

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// AIPerf writes up to three files for a run (JSON, CSV and the requests as JSONL), and newer versions
// write them again for each phase, under phases/NAME/. Each holds the options of the whole run.

// phaseFolder returns the run's folder and the phase's name for a file in RUN/phases/NAME/. For any other it returns the file's folder.
func phaseFolder(file string) (run, phase string) {
	dir := path.Dir(file)
	if parent := path.Dir(dir); path.Base(parent) == "phases" {
		return path.Dir(parent), path.Base(dir)
	}
	return dir, ""
}

// readAIPerfPhase returns the options of the load that the file measured, and marks a warm-up or a mix of phases as invalid.
func (r *record) readAIPerfPhase(f *file, config gjson.Result) gjson.Result {
	phases := config.Get("phases")
	if !phases.IsArray() {
		return first(config, "phases.profiling", "loadgen", "perf_analyzer.stimulus")
	}
	_, own := phaseFolder(f.absolutePath())
	var measured []gjson.Result
	phases.ForEach(func(_, phase gjson.Result) bool {
		isWarmup := cmp.Or(phase.Get("kind").Str, phase.Get("name").Str) == "warmup"
		if own != "" && phase.Get("name").Str == own {
			measured = []gjson.Result{phase}
			if isWarmup {
				r.trial.Invalid = isWarmupReason
			}
			return false
		}
		if !isWarmup {
			measured = append(measured, phase)
		}
		return len(measured) < maxSettings
	})
	if run, phase := phaseFolder(f.rel); phase != "" { // the phase's options say more than its folder does
		r.rel = path.Join(run, path.Base(f.rel))
	}
	if len(measured) == 0 {
		return gjson.Result{}
	}
	if len(measured) > 1 {
		r.trial.Invalid = fmt.Sprintf("it mixes %d phases; read the files under phases/", len(measured))
		r.mixed = true
	}
	return measured[0]
}

// combineAIPerf counts each measured phase once.
func combineAIPerf(records []*record) []*record {
	if !slices.ContainsFunc(records, func(r *record) bool { return r.tool == aiperf }) {
		return records
	}
	return dropRepeatedPhases(joinAIPerfFiles(records))
}

// joinAIPerfFiles makes one record of the files of one export. They are matched by name, not
// by their figures, because the file of requests can be cut short.
func joinAIPerfFiles(records []*record) []*record {
	exportName := func(r *record) string { return strings.TrimSuffix(stem(r.file.rel), "_aiperf") }
	summaries := map[string]*record{}
	for _, r := range records {
		if r.tool == aiperf && !r.fromRequests && (!r.rounded || summaries[exportName(r)] == nil) { // JSON rather than CSV
			summaries[exportName(r)] = r
		}
	}
	return slices.DeleteFunc(records, func(r *record) bool {
		if r.tool != aiperf || !r.fromRequests && !r.rounded {
			return false
		}
		summary, ok := summaries[exportName(r)]
		if ok && r.fromRequests {
			summary.attach(r.trial)
		}
		return ok && summary != r
	})
}

// dropRepeatedPhases keeps the run's own export if it measured one phase, and otherwise those of the phases.
// A warm-up stays, as an invalid trial, only if nothing else of its run was read.
func dropRepeatedPhases(records []*record) []*record {
	type contents struct{ ownExport, measuredPhase bool }
	runs := map[string]contents{}
	isWarmup := func(r *record, phase string) bool { return phase == "warmup" || r.trial.Invalid == isWarmupReason }
	for _, r := range records {
		if r.tool != aiperf {
			continue
		}
		run, phase := phaseFolder(r.file.absolutePath())
		has := runs[run]
		has.ownExport = has.ownExport || phase == "" && !r.mixed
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
			return r.mixed && has.measuredPhase
		}
		return has.ownExport || isWarmup(r, phase) && has.measuredPhase
	})
}
