package rank

import (
	"slices"

	"sweeptui/model"
)

// A Track is one config over several runs: a [Row] for each run, or nil where a run lacks the config.
// The rows have figures and flags (faults and warnings), but no rank.
type Track []*Row

// Newest returns the row of the last run that has the config.
func (t Track) Newest() *Row {
	for _, r := range slices.Backward(t) {
		if r != nil {
			return r
		}
	}
	return nil
}

// trackConfigs matches the configs of several runs into tracks. It also returns the rows of all runs, on a track or not.
// It fails only on a bad filter expression in Options.Where.
func trackConfigs(runs []*model.Results, o Options) (tracks []Track, rows []Row, err error) {
	where, err := parseWhere(o.Where, runs...)
	if err != nil {
		return nil, nil, err
	}
	runs = slices.Clone(runs)
	// A workload's label may hold measured lengths, which vary by chance. Nearly equal workloads take the earlier run's label.
	for i := 1; i < len(runs); i++ {
		runs[i] = relabelNearWorkloads(runs[i-1], runs[i])
	}
	// Figures usually leave out ramp-up and drain. A config that has no such steady window in one run is compared by
	// whole trials in every run.
	inWholeTrialWorkload := inWorkloads(wholeWorkloads(runs...))
	isTooShort := tooShortIn(runs...)
	judged := make([][]Row, len(runs))
	for i, run := range runs {
		run = withWholeTrials(run, inWholeTrialWorkload)
		run = withWholeTrials(run, isTooShort)
		judged[i] = judgeWithinJobs(run, o, where)
	}
	rows = slices.Concat(judged...)
	// The other flags compare a row with references: the rows that did best in a check, such as having full-length replies.
	// These come from all runs, since if every reply of one run is too short, only another run can show it.
	requireStatedLengths(rows)
	refs := findReferences(rows)
	for i := range rows {
		rows[i].judgeAgainst(refs, o.By)
	}
	rowsByRun := make([][]*Row, len(runs))
	rest := rows
	for i := range runs {
		rowsByRun[i] = comparableRows(rest[:len(judged[i])])
		rest = rest[len(judged[i]):]
	}
	tracks, err = where.keepTracks(match(rowsByRun), rows)
	return tracks, rows, err
}

// keepTracks keeps a track if any of its rows passes the filter, so that a bound on a figure does not
// hide a config that has just crossed it.
func (w *where) keepTracks(tracks []Track, rows []Row) ([]Track, error) {
	if w == nil {
		return tracks, nil
	}
	matching, err := w.filter(rows)
	if err != nil {
		return nil, err
	}
	wanted := make(map[*Row]bool, len(matching))
	for _, r := range matching {
		wanted[r] = true
	}
	return slices.DeleteFunc(tracks, func(t Track) bool {
		return !slices.ContainsFunc(t, func(r *Row) bool { return wanted[r] })
	}), nil
}

// comparableRows leaves out the configs that an edit removed from the sweep. Of the loads that a search tried, it keeps only
// the one that the search ended on.
func comparableRows(rows []Row) (kept []*Row) {
	for i := range rows {
		r := &rows[i]
		if !r.Config.RemovedByEdit && (r.Search == nil || r.Search.ReportedProbe().Config == r.Config) {
			kept = append(kept, r)
		}
	}
	return kept
}

// A trackKey is equal for the rows of one track.
type trackKey struct {
	id   model.ConfigID
	name string
}

// trackKeys go from loose to exact. The next is tried where a run has several rows with the same key.
// Both IDs are made of a config's workload and params, and ignore which load a search ended on.
var trackKeys = []func(*model.Config) trackKey{
	func(c *model.Config) trackKey { return trackKey{id: c.IDAcrossVersions()} },     // ignores the commit, engine version, GPU and image
	func(c *model.Config) trackKey { return trackKey{id: c.IDIgnoringSearchLoad()} }, // includes them
	func(c *model.Config) trackKey { return trackKey{c.IDIgnoringSearchLoad(), c.Name} },
}

// match puts the rows of each config on a track. Tracks are in the order in which their configs first appear.
func match(rowsByRun [][]*Row) []Track { return matchBy(rowsByRun, trackKeys) }

func matchBy(rowsByRun [][]*Row, keys []func(*model.Config) trackKey) (tracks []Track) {
	var groups [][][]*Row // for each key, the rows of each run
	groupOf := map[trackKey]int{}
	for run, rows := range rowsByRun {
		for i, r := range rows {
			key := keys[0](r.Config)
			group, ok := groupOf[key]
			if !ok {
				group = len(groups)
				groupOf[key] = group
				groups = append(groups, make([][]*Row, len(rowsByRun)))
			}
			if alike := groups[group][run]; alike == nil {
				groups[group][run] = rows[i : i+1 : i+1] // most keys have one row in a run, so this saves an allocation
			} else {
				groups[group][run] = append(alike, r)
			}
		}
	}
	for _, group := range groups {
		ambiguous := slices.ContainsFunc(group, func(rows []*Row) bool { return len(rows) > 1 })
		if ambiguous && len(keys) > 1 {
			tracks = append(tracks, matchBy(group, keys[1:])...)
			continue
		}
		first := len(tracks)
		for run, rows := range group {
			for i, r := range rows {
				if first+i == len(tracks) {
					tracks = append(tracks, make(Track, len(rowsByRun)))
				}
				tracks[first+i][run] = r
			}
		}
	}
	return tracks
}

// Trustworthy reports whether a row's figures may be compared with those of another run: no flag excludes it, except for a missed limit
// or a missing ranked figure. If a missed limit counted, a config near its limit would fail a regression check on noise alone.
// With includeExcluded, any valid trial is enough.
func (r *Row) Trustworthy(includeExcluded bool) bool {
	return r.totals.validTrials > 0 && (includeExcluded || r.eligibleDespite(FlagSLO, FlagMissing))
}
