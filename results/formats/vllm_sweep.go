package formats

import (
	"path"
	"slices"
	"strings"

	"sweeptui/model/lazy"
)

// In this file a sweep is vLLM's, not sweeptui's. `vllm bench sweep serve` writes each trial to
// SERVE--k=v-BENCH--k=v/run=N.json, and again to summary files. Each k=v is an override: a flag of the server or the
// client that the sweep varies. A run is one repeat of a measurement, and a record is one trial as read from a file.
var (
	sweepFolder    = lazy.Regexp(`^(SERVE|BENCH)-`)
	sweepSeparator = lazy.Regexp(`-?(SERVE|BENCH)--?`)
	sweepRun       = lazy.Regexp(`^run=\d+$`)
)

// readSweepFolder adds the overrides in a folder's name as settings of the trial, and returns the rest of the path. The name
// is ambiguous, since keys and values can hold hyphens, so a setting in the file's contents takes precedence.
func (r *record) readSweepFolder(dir, folder string) string {
	dir = strings.TrimSuffix(dir, folder+"/")
	for _, overrides := range sweepSeparator().Split(folder, -1) {
		name, rest, hasValue := strings.Cut(overrides, "=")
		if !hasValue {
			dir += overrides + "/" // a name that the user gave to a set of overrides
			continue
		}
		// Between two equal signs stand a value, a hyphen and the next name.
		pieces := strings.Split(rest, "=")
		for i, value := range pieces {
			nextName := ""
			if i < len(pieces)-1 {
				value, nextName, _ = strings.Cut(value, "-")
			}
			key := classifyKey(name).name // as a sweeptui sweep file would name it
			stated := slices.ContainsFunc(r.settings, func(s setting) bool { return strings.HasSuffix(key, s.name) })
			if !stated {
				r.addSetting(name, jsonString(value))
			}
			name = nextName
		}
	}
	return dir
}

// fillInterruptedRuns repairs an interrupted vLLM sweep. Its last run file lacks the run's number and the sweep's overrides, so
// that record gets the settings of another run in the same folder.
func fillInterruptedRuns(records []*record) []*record {
	interrupted := map[string]*record{} // by folder
	for _, r := range records {
		if r.runNumber.Known || !strings.Contains(r.settingsPath, "run=") {
			continue
		}
		dir, name := path.Split(r.settingsPath)
		if strings.HasPrefix(name, "run=") && sweepFolder().MatchString(path.Base(dir)) {
			interrupted[dir] = r
		}
	}
	for _, r := range records {
		if !r.runNumber.Known {
			continue
		}
		dir, _ := path.Split(r.settingsPath)
		if last := interrupted[dir]; last != nil {
			last.settings = slices.Clone(r.settings)
			last.lengthVariation = r.lengthVariation
		}
	}
	return records
}
