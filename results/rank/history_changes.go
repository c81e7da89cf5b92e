package rank

import (
	"maps"
	"math"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/results/trend"
)

// A LevelChange is a sudden step or a slow drift in one config's figure over a series of runs, with what else differed between the
// runs before and after.
type LevelChange struct {
	trend.Change
	Worse       bool
	Differences []Difference
}

// A Part is a kind of thing that a config ran with.
type Part string

const (
	PartCommit  Part = "commit"
	PartEngine  Part = "engine version"
	PartGPU     Part = "GPU"
	PartImage   Part = "image"
	PartScript  Part = "script"
	PartCommand Part = "command"
	PartSetup   Part = "setup" // what ran before the command
	PartEnv     Part = "env"
)

// A Difference is something that changed between two runs of a config, such as the commit or an environment variable.
type Difference struct {
	What Part   `json:"what"`
	Name string `json:"name,omitempty"` // of a script or a variable
	From string `json:"from"`
	To   string `json:"to"`
}

// changesOf returns the steps and drifts of one config. It drops those under half the margin, as too small to matter.
func (h *History) changesOf(track Track, fit trend.Fit) (changes []LevelChange) {
	for _, change := range fit.Changes {
		if math.Abs(change.RelativeSize()) >= h.Margin/2 {
			changes = append(changes, LevelChange{
				Change:      change,
				Worse:       stats.WorseBy(h.By, change.To, change.From) > 0,
				Differences: differencesBetween(track[change.Before].Config, track[change.Last].Config),
			})
		}
	}
	return changes
}

// sameCommit allows for a hash that one source abbreviates, as our own runs do, and another gives in full, as GitHub does.
func sameCommit(a, b string) bool {
	const shortestHash = 7
	short, long := min(a, b), max(a, b) // a prefix sorts first
	isHex := strings.Trim(long, "0123456789abcdef") == ""
	return a == b || isHex && len(short) >= shortestHash && strings.HasPrefix(long, short)
}

// differencesBetween lists what differs between two runs of a config. A value that only one run records is unknown, not changed.
func differencesBetween(before, after *model.Config) (found []Difference) {
	add := func(d Difference) {
		if d.From != d.To && d.From != "" && d.To != "" {
			found = append(found, d)
		}
	}
	old, current := before.Provenance, after.Provenance
	if !sameCommit(old.Commit, current.Commit) {
		add(Difference{What: PartCommit, From: old.Commit, To: current.Commit})
	}
	add(Difference{What: PartEngine, From: old.Engine, To: current.Engine})
	add(Difference{What: PartGPU, From: old.GPU, To: current.GPU})
	add(Difference{What: PartImage, From: old.Image, To: current.Image})
	for _, path := range slices.Sorted(maps.Keys(current.Files)) {
		add(Difference{What: PartScript, Name: path, From: old.Files[path], To: current.Files[path]})
	}
	add(Difference{What: PartCommand, From: before.Command, To: after.Command})
	if before.Command == "" || after.Command == "" {
		return found
	}
	// Both runs record their commands, so an empty setup or variable is really unset.
	if before.Setup != after.Setup {
		found = append(found, Difference{What: PartSetup, From: before.Setup, To: after.Setup})
	}
	envBefore, envAfter := model.EnvParams(before.Env), model.EnvParams(after.Env)
	names := slices.Concat(envBefore.Names(), envAfter.Names())
	for i, name := range names {
		from, to := envBefore.Get(name), envAfter.Get(name)
		if from != to && !slices.Contains(names[:i], name) {
			found = append(found, Difference{What: PartEnv, Name: name, From: from.String(), To: to.String()})
		}
	}
	return found
}
