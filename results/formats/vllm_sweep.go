package formats

import (
	"path"
	"slices"
	"strings"

	"sweeptui/model/lazy"
)

// `vllm bench sweep serve` writes SERVE--k=v-BENCH--k=v/run=N.json, and the same trials again in summaries.
var (
	sweepFolder    = lazy.Regexp(`^(SERVE|BENCH)-`)
	sweepSeparator = lazy.Regexp(`-?(SERVE|BENCH)--?`)
	sweepRun       = lazy.Regexp(`^run=\d+$`)
)

// readSweepFolder takes from a folder's name the overrides that the file lacks, and returns the rest of the path.
// The name is ambiguous, since keys and values can hold hyphens, so the file's own keys come first.
func (r *record) readSweepFolder(dir, folder string) string {
	dir = strings.TrimSuffix(dir, folder+"/")
	for _, overrides := range sweepSeparator().Split(folder, -1) {
		name, rest, hasValue := strings.Cut(overrides, "=")
		if !hasValue {
			dir += overrides + "/" // a named combination
			continue
		}
		// Between two equal signs stand a value, a hyphen and the next name.
		pieces := strings.Split(rest, "=")
		for i, value := range pieces {
			nextName := ""
			if i < len(pieces)-1 {
				value, nextName, _ = strings.Cut(value, "-")
			}
			key := keyOf(name).name
			stated := slices.ContainsFunc(r.settings, func(s setting) bool { return strings.HasSuffix(key, s.name) })
			if !stated {
				r.set(name, jsonString(value))
			}
			name = nextName
		}
	}
	return dir
}

// fillInterruptedRuns repairs an interrupted vLLM sweep. Its last run file lacks the sweep's overrides, so that record gets
// the settings of another run in the same folder.
func fillInterruptedRuns(records []*record) []*record {
	interrupted := map[string]*record{} // by folder
	for _, r := range records {
		if r.run.Known || !strings.Contains(r.rel, "run=") {
			continue
		}
		dir, name := path.Split(r.rel)
		if strings.HasPrefix(name, "run=") && sweepFolder().MatchString(path.Base(dir)) {
			interrupted[dir] = r
		}
	}
	for _, r := range records {
		if !r.run.Known {
			continue
		}
		dir, _ := path.Split(r.rel)
		if last := interrupted[dir]; last != nil {
			last.settings = slices.Clone(r.settings)
			last.lengthSpread = r.lengthSpread
		}
	}
	return records
}
