package duplicate

import (
	"slices"

	"sweeptui/model"
)

// DropConfigs removes each config whose trials are all in another set of results, as when a run and its export are both loaded.
// The set with the most trials keeps the config, so that the configs of one load search stay together.
func DropConfigs(sets []*model.Results) {
	type origin struct {
		source string // the name of the run or folder, which an export preserves
		id     model.ConfigID
	}
	kept := map[origin][]*model.Config{}
	for _, set := range largestFirst(sets) {
		set.Configs = slices.DeleteFunc(set.Configs, func(c model.Config) bool {
			return slices.ContainsFunc(kept[origin{c.Source, c.ID()}], func(other *model.Config) bool { return hasTrials(other, c.Trials) })
		})
		for i := range set.Configs {
			c := &set.Configs[i]
			key := origin{c.Source, c.ID()}
			kept[key] = append(kept[key], c)
		}
	}
}

func largestFirst(sets []*model.Results) []*model.Results {
	trials := map[*model.Results]int{}
	for _, set := range sets {
		for i := range set.Configs {
			trials[set] += len(set.Configs[i].Trials) + len(set.Configs[i].Superseded)
		}
	}
	return slices.SortedStableFunc(slices.Values(sets), func(a, b *model.Results) int { return trials[b] - trials[a] })
}

// hasTrials reports whether c has a copy of each of the trials, even among those that no longer count (Superseded).
func hasTrials(c *model.Config, trials []model.Trial) bool {
	for i := range trials {
		wanted := &trials[i]
		same := func(t model.Trial) bool {
			// Copy requires equal figures, but for digits that a spreadsheet drops. Two trials without figures match too.
			return Same(&t, wanted, Copy) || t.Metrics.IsZero() && wanted.Metrics.IsZero()
		}
		if !slices.ContainsFunc(c.Trials, same) && !slices.ContainsFunc(c.Superseded, same) {
			return false
		}
	}
	return true
}
