package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// This file turns a run's state into configs. A point is one of a job's planned loads, or a search over loads.
// A Measurement is the record of one trial.

// ConfigKey identifies a config within its job. One point can give several configs: a search gives one for each load that it
// probes, and a user's client may report results at several loads.
func ConfigKey(pointKey string, probedLoad float64, reportedLoad Params) string {
	if probedLoad != 0 {
		pointKey += "-" + strconv.FormatFloat(probedLoad, 'f', -1, 64)
	}
	if len(reportedLoad) > 0 {
		pointKey += "-" + Hash(reportedLoad)
	}
	return pointKey
}

// configKey is the key of the config that the trial belongs to.
func (m *Measurement) configKey() string { return ConfigKey(m.PointKey, m.ProbedLoad, m.ReportedLoad) }

// Results returns every config of the run: the planned configs, measured or not, and the measured configs that an edit of the
// sweep has since removed. source names the run.
func (s *State) Results(source string) *Results {
	results := &Results{Name: source, Rank: s.Plan.Rank, Margin: s.Plan.Margin}
	if s.Plan.Tune != nil {
		results.Coverage = new(s.Coverage())
	} else {
		points := 0
		for _, job := range s.Jobs {
			points += len(job.LoadPoints)
		}
		results.Configs = make([]Config, 0, points)
	}
	for _, line := range s.Unreadable() {
		results.Problems = append(results.Problems, source+"/"+line)
	}
	evals := map[string]*EvalResult{}
	for _, job := range s.JobsInLatestPlan() {
		if job.Eval != nil && !job.Pruned() {
			evals[job.Eval.For] = job.evalResult()
		}
	}
	for _, job := range s.Jobs {
		if job.Pruned() {
			continue
		}
		for _, c := range s.withEmptySearches(job, s.Configs(job, nil)) {
			c.Source = source
			c.Eval = evals[job.Key]
			c.Provenance = job.provenance(&c)
			results.Configs = append(results.Configs, c)
		}
	}
	return results
}

// withEmptySearches adds a config without trials for each search that ended before it measured any load, so that the search
// still appears in the results.
func (s *State) withEmptySearches(job *JobWithAttempts, configs []Config) []Config {
	for i := range job.LoadPoints {
		p := &job.LoadPoints[i]
		isEndedSearch := p.Search != nil && !job.RemovedByEdit && job.State().Final()
		if isEndedSearch && !slices.ContainsFunc(configs, func(c Config) bool { return c.PointKey == p.Key }) {
			configs = append(configs, s.newConfig(job, p, &Measurement{}, false))
		}
	}
	return configs
}

func (job *JobWithAttempts) evalResult() *EvalResult {
	result := &EvalResult{MinScore: job.Eval.MinScore}
	if scored := job.LastAttempt().Scored; scored != nil {
		result.Score = scored.Score
	}
	result.Failed = !result.Score.Known && job.State().Final()
	return result
}

// Configs returns a job's configs in the plan's order, with a search's configs sorted by load. A trial counts only
// if its fingerprint (hardware, server version, model and files) is the one that fingerprintOf returns for its point.
// If fingerprintOf is nil, the newest fingerprint counts.
func (s *State) Configs(job *JobWithAttempts, fingerprintOf func(*LoadPoint) string) []Config {
	byPoint := make(map[string][][]*Event, len(job.points))
	for _, trials := range job.trialsByConfig {
		pointKey := trials[0].Measurement.PointKey
		byPoint[pointKey] = append(byPoint[pointKey], trials)
	}
	configs := make([]Config, 0, len(job.LoadPoints))
	for i := range job.LoadPoints {
		key := job.LoadPoints[i].Key
		configs = append(configs, s.pointConfigs(job, job.points[key], byPoint[key], fingerprintOf)...)
		delete(byPoint, key)
	}
	// The remaining points come from an earlier revision of the plan, or were never planned.
	for _, key := range slices.Sorted(maps.Keys(byPoint)) {
		p, wasPlanned := job.points[key]
		if !wasPlanned {
			// A client may measure a load that it was not asked for. The key of that point is the hash of the load.
			m := byPoint[key][0][0].Measurement
			if key != Hash(m.ReportedLoad) || len(job.LoadPoints) == 0 {
				continue
			}
			p = job.unplannedPoint(m)
		}
		configs = append(configs, s.pointConfigs(job, p, byPoint[key], fingerprintOf)...)
	}
	if s.Plan.StopEarly {
		job.skipLoadsHeavierThanAMiss(configs)
	}
	return configs
}

// unplannedPoint describes a load that a client measured without being asked for it.
func (job *JobWithAttempts) unplannedPoint(m *Measurement) plannedPoint {
	p := job.LoadPoints[0]
	p.Key = m.PointKey
	p.Name = NameOf("concurrency", m.ReportedLoad.Get("concurrency"))
	p.LoadGroup = ""
	return plannedPoint{&p, job.plan.Revision}
}

// pointConfigs returns the configs of one point, given each config's trial events in measured.
func (s *State) pointConfigs(job *JobWithAttempts, p plannedPoint, measured [][]*Event, fingerprintOf func(*LoadPoint) string) []Config {
	removedByEdit := job.RemovedByEdit || p.revision != job.plan.Revision
	if len(measured) == 0 && p.Search == nil && !removedByEdit {
		return []Config{s.newConfig(job, p.LoadPoint, &Measurement{}, false)}
	}
	slices.SortFunc(measured, func(a, b []*Event) int { return compareLoads(a[0].Measurement, b[0].Measurement) })
	configs := make([]Config, len(measured))
	for i, trials := range measured {
		c := s.newConfig(job, p.LoadPoint, trials[0].Measurement, len(measured) > 1)
		c.RemovedByEdit = removedByEdit
		if removedByEdit {
			c.Name += fmt.Sprintf("@%d", p.revision)
		}
		fingerprint := job.currentFingerprint(trials)
		if fingerprintOf != nil {
			fingerprint = fingerprintOf(p.LoadPoint)
		}
		s.addTrials(&c, trials, fingerprint)
		// The sweep may ask for figures over whole trials, in place of the steady window.
		if p.Load.Window == WholeTrial {
			c.UseWhole()
		}
		configs[i] = c
	}
	return configs
}

func compareLoads(a, b *Measurement) int {
	order := cmp.Compare(a.ProbedLoad, b.ProbedLoad)
	for _, p := range a.ReportedLoad {
		x, _ := p.Value.Number()
		y, _ := b.ReportedLoad.Get(p.Name).Number()
		order = cmp.Or(order, cmp.Compare(x, y))
	}
	if order != 0 {
		return order
	}
	return strings.Compare(Hash(a.ReportedLoad), Hash(b.ReportedLoad))
}

// newConfig describes the config that m belongs to, without its trials. several says that the point gave more than one config.
func (s *State) newConfig(job *JobWithAttempts, point *LoadPoint, m *Measurement, several bool) Config {
	p := point.measuredAs(m, several)
	c := Config{
		Name: job.Name, Key: ConfigKey(point.Key, m.ProbedLoad, m.ReportedLoad), PointKey: point.Key, Job: job.Name, JobID: job.ID,
		Params: slices.Clip(job.Params), Command: job.Command(), Simulated: s.Plan.Simulated,
		Workload: p.Workload, LoadGroup: p.LoadGroup, Concurrency: p.Load.Concurrency, Rate: p.Load.Rate,
		Trace: p.Load.Trace != "", PrefillOnly: p.Load.OSL == 1 && !p.Load.OSLDistribution.Varies(),
		GPUs: cmp.Or(m.GPUs, job.GPUs), SLO: p.SLO, Search: point.Search,
		Setup: strings.TrimSpace(job.Setup.String()), Env: job.Env, Price: job.Price, Ended: job.EffectiveAttempt().Outcome(),
	}
	// The built-in client reports a workload only if it had to send something other than what was planned.
	departedFromPlan := !p.ForUserClient && m.Workload != ""
	if p.Workload == "" || departedFromPlan {
		c.Workload = m.Workload
		if m.WorkloadSpec != nil {
			c.WorkloadSpec = *m.WorkloadSpec
		}
	} else if !p.ForUserClient {
		c.WorkloadSpec = p.Load.WorkloadSpec()
	}
	if p.Name != "" {
		c.Name += "_" + p.Name
	}
	for _, v := range p.Values {
		if !p.ForUserClient && slices.Contains(MeasurementKeys, v.Name) {
			continue // these keys say how a trial is measured, not what it sends
		}
		if _, taken := c.Params.Lookup(v.Name); !taken {
			c.Params = append(c.Params, v)
		}
	}
	return c
}

// addTrials adds the trials and their pooled figures to c. A trial goes to c.Superseded instead if it has another fingerprint, or
// was stopped early for a reason that an edit of the sweep has since removed.
func (s *State) addTrials(c *Config, trials []*Event, fingerprint string) {
	c.Trials = make([]Trial, 0, len(trials))
	for _, e := range trials {
		c.Trials = append(c.Trials, e.Measurement.Trial)
		last := len(c.Trials) - 1
		trial := &c.Trials[last]
		trial.Ended = e.Time.UTC()
		trial.Metrics.Derive(c.GPUs) // adds the metrics that follow from others, such as tokens/s per GPU
		if read := s.Recording; read != nil && trial.HasSamples {
			file := trial.File
			trial.Recording = func() (Recording, error) { return read(file) }
		}
		if trial.Fingerprint != fingerprint || s.isObsoleteEarlyStop(trial, c.SLO) {
			c.Superseded = append(c.Superseded, *trial)
			c.Trials = c.Trials[:last]
			continue
		}
		if trial.StoppedEarly {
			trial.Invalid = trial.Miss.WhyStoppedEarly(c.SLO) // word the reason anew, since an edit may have changed the limit
		}
		if e.Measurement.Pooled != nil {
			c.Pooled = *e.Measurement.Pooled
		}
		c.PooledWholeTrials = e.Measurement.PooledWholeTrials
		c.Breakdown = e.Measurement.Breakdown
		c.Approximate = e.Measurement.Approximate
	}
	c.Pooled.Derive(c.GPUs)
	c.AlignWindows() // if only some trials have a steady window, all use their whole-trial figures
	if c.Price > 0 {
		c.SetPrice(c.Price)
	}
}

// Command returns the text of the command that starts the job's server, or of the client's command if there is no server.
func (j *Job) Command() string {
	switch {
	case j.Server == nil:
		return j.Client.String()
	case len(j.Server.Commands) == 1:
		return strings.TrimSpace(j.Server.Commands[0].Text.String())
	}
	lines := make([]string, len(j.Server.Commands))
	for i, c := range j.Server.Commands {
		lines[i] = "# " + c.Name + "\n" + strings.TrimSpace(c.Text.String())
	}
	return strings.Join(lines, "\n")
}

// LiveProgress returns what the job is doing now, or nil if it is not running.
func (job *JobWithAttempts) LiveProgress() *Progress {
	if a := job.LastAttempt(); a.Progress != nil && a.Finished == nil && !a.Over() {
		return a.Progress.Progress
	}
	return nil
}
