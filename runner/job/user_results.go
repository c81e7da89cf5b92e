package job

import (
	"os"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/results/formats"
)

// userResults reads the result files that one run of the user's client.command writes, and saves each trial in them once. A
// command may measure several loads or workloads in one run. Each becomes a config of its own, told apart by its reported load:
// the values, such as concurrency, in which it differs from the point (the load in the sweep file) that the command was run for.
type userResults struct {
	round *Round
	trial Trial
	out   string // the directory that the command writes into
	saved []*savedConfig
}

// A savedConfig is a config for which this run of the client has already saved trials.
type savedConfig struct {
	loadKey      string // the config's key without its result number (see addConfig); several configs may share it
	workload     string
	reportedLoad model.Params
	files        []string // one for each trial
}

// saveNew is given all that the client has written so far, and saves the trials that it has not seen yet.
func (r *userResults) saveNew(found formats.Found) error {
	var configs []*model.Config
	for _, set := range found.Sets {
		for i := range set.Configs {
			if len(set.Configs[i].Trials) > 0 {
				configs = append(configs, &set.Configs[i])
			}
		}
	}
	slices.SortStableFunc(configs, func(a, b *model.Config) int { return writtenAt(a).Compare(writtenAt(b)) })
	r.round.severalAtOnce = r.countUnsaved(configs) > 1 // if so, readings cannot be matched to each trial
	for i, saved := range r.match(configs) {
		if saved == nil && r.trial.ProbedLoad != 0 && len(r.saved) > 0 {
			return Fail("a search needs one kind of result",
				"the client wrote results that do not pool into "+r.out+"; give each kind a load block of its own")
		}
		if saved == nil {
			saved = r.addConfig(configs[i])
		}
		if err := r.saveTrials(configs[i], saved); err != nil {
			return err
		}
	}
	return nil
}

func (r *userResults) countUnsaved(configs []*model.Config) (count int) {
	for _, c := range configs {
		count += len(c.Trials)
	}
	for _, saved := range r.saved {
		count -= len(saved.files)
	}
	return count
}

// match returns for each config the saved one that it continues, or nil if it is new.
func (r *userResults) match(configs []*model.Config) []*savedConfig {
	sharesFile := func(c *model.Config, s *savedConfig) bool {
		return slices.ContainsFunc(c.Trials, func(t model.Trial) bool { return slices.Contains(s.files, t.File) })
	}
	// A trial that is already saved may be read again from another, more detailed file.
	sharesWorkload := func(c *model.Config, s *savedConfig) bool { return c.Workload == s.workload }

	matches := make([]*savedConfig, len(configs))
	for _, same := range []func(*model.Config, *savedConfig) bool{sharesFile, sharesWorkload} {
		for i, c := range configs {
			loadKey := r.configKey(r.loadDifferences(c))
			for _, saved := range r.saved {
				if matches[i] == nil && saved.loadKey == loadKey && same(c, saved) && !slices.Contains(matches, saved) {
					matches[i] = saved
				}
			}
		}
	}
	return matches
}

// saveTrials saves those of a config's trials that are not yet in saved.
func (r *userResults) saveTrials(c *model.Config, saved *savedConfig) error {
	earlier := slices.Clone(saved.files)
	for _, result := range c.Trials {
		if i := slices.Index(earlier, result.File); i >= 0 {
			earlier = slices.Delete(earlier, i, i+1)
			continue
		}
		if len(saved.files) >= len(c.Trials) {
			break // the rest were saved from other files that held the same trials
		}
		saved.files = append(saved.files, result.File)
		m := &model.Measurement{ReportedLoad: saved.reportedLoad, Trial: result}
		r.describeWorkload(m, c)
		if err := r.round.SaveFromFile(r.trial, m); err != nil {
			return err
		}
	}
	return nil
}

// describeWorkload copies what a file says of its workload, which may repeat the client's arguments.
func (r *userResults) describeWorkload(m *model.Measurement, c *model.Config) {
	sanitize := r.round.recorder.sanitize
	m.Workload = sanitize(c.Workload)
	m.WorkloadSpec = new(c.WorkloadSpec)
	m.WorkloadSpec.Model = sanitize(c.WorkloadSpec.Model)
	m.WorkloadSpec.Source = sanitize(c.WorkloadSpec.Source)
	m.WorkloadSpec.Detail = sanitize(c.WorkloadSpec.Detail)
}

// addConfig makes the savedConfig for a new result. Results that have the same load but differ otherwise must not pool, so all but the
// first get a "result" number in their reported load. Among the numbers that this run of the client has not used, it prefers the one
// under which an earlier run saved the same workload, so that the two pool. Otherwise it takes the lowest.
func (r *userResults) addConfig(c *model.Config) *savedConfig {
	load := r.loadDifferences(c)
	var free []model.Params // the reported loads that this run of the client has not used, lowest number first
	for number := 1; ; number++ {
		reportedLoad := load
		if number > 1 {
			reportedLoad = load.With("result", model.ValueOf(number))
		}
		key := r.configKey(reportedLoad)
		usedInThisRun := slices.ContainsFunc(r.saved, func(s *savedConfig) bool { return r.configKey(s.reportedLoad) == key })
		if usedInThisRun {
			continue
		}
		free = append(free, reportedLoad)
		earlierWorkload, hasEarlierTrials := r.round.recorder.job.Workload(key)
		sameWorkload := earlierWorkload == r.round.recorder.sanitize(c.Workload)
		if hasEarlierTrials && !sameWorkload {
			continue
		}
		if !sameWorkload { // past the last number with earlier trials, and none of them had this workload
			reportedLoad = free[0]
		}
		saved := &savedConfig{loadKey: r.configKey(load), workload: c.Workload, reportedLoad: reportedLoad}
		r.saved = append(r.saved, saved)
		return saved
	}
}

// loadDifferences returns the load values that a result file states and that differ from the point's, or that the point lacks. Results
// that differ in these values never pool.
func (r *userResults) loadDifferences(c *model.Config) model.Params {
	var load model.Params
	add := func(name string, v model.Value) {
		if v != "" && v != "0" {
			load = append(load, model.Param{Name: name, Value: v})
		}
	}
	point := r.trial.Point
	searching := r.trial.ProbedLoad != 0 // a search must find each result at the load that it asked for
	if !searching && c.Concurrency != point.Load.Concurrency {
		add("concurrency", model.ValueOf(c.Concurrency))
	}
	if !searching && c.Rate != point.Load.Rate {
		add("rate", model.ValueOf(c.Rate))
	}
	if point.Workload == "" {
		add("isl", c.Params.Get("isl"))
		add("osl", c.Params.Get("osl"))
	}
	return load
}

func (r *userResults) configKey(reportedLoad model.Params) string {
	return model.ConfigKey(r.trial.Point.Key, r.trial.ProbedLoad, reportedLoad)
}

func writtenAt(c *model.Config) time.Time {
	info, err := os.Stat(c.Trials[0].File)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
