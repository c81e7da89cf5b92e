package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// This file turns a run's state into configs. Throughout, t is a job with its attempts and trials, and a Measurement is the
// record of one trial.

// ConfigKey identifies a config within its job. One point can give several configs: a search gives one for each probe, and a
// user's client may report results at several loads. variant holds the load values that such a client reported.
func ConfigKey(point string, probe float64, variant Params) string {
	if probe != 0 {
		point += "-" + strconv.FormatFloat(probe, 'f', -1, 64)
	}
	if len(variant) > 0 {
		point += "-" + Hash(variant)
	}
	return point
}

// Results returns every config of the run: the planned configs, measured or not, and the measured configs that an edit of the
// sweep has since removed. source names the run.
func (s *State) Results(source string) *Results {
	results := &Results{Name: source, Rank: s.Plan.Rank, Margin: s.Plan.Margin}
	if s.Plan.Tune != nil {
		results.Coverage = new(s.Coverage())
	} else {
		points := 0
		for _, t := range s.Jobs {
			points += len(t.Points)
		}
		results.Configs = make([]Config, 0, points)
	}
	for _, line := range s.Unreadable() {
		results.Problems = append(results.Problems, source+"/"+line)
	}
	evals := map[string]*EvalResult{}
	for _, t := range s.Current() {
		if t.Eval != nil && !t.Pruned() {
			evals[t.Eval.For] = t.evalResult()
		}
	}
	for _, t := range s.Jobs {
		if t.Pruned() {
			continue
		}
		for _, c := range s.withEmptySearches(t, s.Configs(t, nil)) {
			c.Source = source
			c.Eval = evals[t.Key]
			c.Provenance = t.provenance(&c)
			results.Configs = append(results.Configs, c)
		}
	}
	return results
}

// withEmptySearches adds a config without trials for each search that ended before it measured any load, so that the search
// still appears in the results.
func (s *State) withEmptySearches(t *JobTrack, configs []Config) []Config {
	for i := range t.Points {
		p := &t.Points[i]
		if p.Search != nil && !t.Replaced && t.State().Final() && !slices.ContainsFunc(configs, func(c Config) bool { return c.Point == p.Key }) {
			configs = append(configs, s.config(t, p, &Measurement{}, false))
		}
	}
	return configs
}

func (t *JobTrack) evalResult() *EvalResult {
	result := &EvalResult{MinScore: t.Eval.MinScore}
	if scored := t.Last().Scored; scored != nil {
		result.Score = scored.Score
	}
	result.Failed = !result.Score.Known && t.State().Final()
	return result
}

// Configs returns a job's configs in the plan's order, with a search's configs sorted by load. A trial counts only
// if it has the fingerprint that fingerprintOf returns for its point. If fingerprintOf is nil, the newest fingerprint counts.
func (s *State) Configs(t *JobTrack, fingerprintOf func(*Point) string) []Config {
	byPoint := make(map[string][][]*Event, len(t.points))
	for _, trials := range t.measured {
		point := trials[0].Measurement.Point
		byPoint[point] = append(byPoint[point], trials)
	}
	configs := make([]Config, 0, len(t.Points))
	for i := range t.Points {
		key := t.Points[i].Key
		configs = append(configs, s.pointConfigs(t, t.points[key], byPoint[key], fingerprintOf)...)
		delete(byPoint, key)
	}
	// The remaining points come from an earlier revision of the plan, or were never planned.
	for _, key := range slices.Sorted(maps.Keys(byPoint)) {
		p, wasPlanned := t.points[key]
		if !wasPlanned {
			// A client may measure a load that it was not asked for. The key of that point is the hash of the load.
			m := byPoint[key][0][0].Measurement
			if key != Hash(m.Variant) || len(t.Points) == 0 {
				continue
			}
			p = t.unplannedPoint(m)
		}
		configs = append(configs, s.pointConfigs(t, p, byPoint[key], fingerprintOf)...)
	}
	if s.Plan.StopEarly {
		t.leaveOutHeavier(configs) // marks unmeasured loads as skipped if a lighter load clearly missed a limit
	}
	return configs
}

// unplannedPoint describes a load that a client measured without being asked for it.
func (t *JobTrack) unplannedPoint(m *Measurement) plannedPoint {
	p := t.Points[0]
	p.Key = m.Point
	p.Name = NameOf("concurrency", m.Variant.Get("concurrency"))
	p.LoadGroup = ""
	return plannedPoint{&p, t.plan.Revision}
}

// pointConfigs returns the configs of one point, given each config's trial events in measured.
func (s *State) pointConfigs(t *JobTrack, p plannedPoint, measured [][]*Event, fingerprintOf func(*Point) string) []Config {
	replaced := t.Replaced || p.revision != t.plan.Revision
	if len(measured) == 0 && p.Search == nil && !replaced {
		return []Config{s.config(t, p.Point, &Measurement{}, false)}
	}
	slices.SortFunc(measured, func(a, b []*Event) int { return compareLoads(a[0].Measurement, b[0].Measurement) })
	configs := make([]Config, len(measured))
	for i, trials := range measured {
		c := s.config(t, p.Point, trials[0].Measurement, len(measured) > 1)
		c.Replaced = replaced
		if replaced {
			c.Name += fmt.Sprintf("@%d", p.revision)
		}
		fingerprint := t.fingerprint(trials)
		if fingerprintOf != nil {
			fingerprint = fingerprintOf(p.Point)
		}
		s.fill(&c, trials, fingerprint)
		// The sweep may ask for figures over whole trials, in place of the steady window.
		if p.Load.Window == WholeTrial {
			c.UseWhole()
		}
		configs[i] = c
	}
	return configs
}

func compareLoads(a, b *Measurement) int {
	order := cmp.Compare(a.Probe, b.Probe)
	for _, p := range a.Variant {
		x, _ := p.Value.Number()
		y, _ := b.Variant.Get(p.Name).Number()
		order = cmp.Or(order, cmp.Compare(x, y))
	}
	if order != 0 {
		return order
	}
	return strings.Compare(Hash(a.Variant), Hash(b.Variant))
}

// config describes the config that m belongs to, without its trials. several says that the point gave more than one config.
func (s *State) config(t *JobTrack, point *Point, m *Measurement, several bool) Config {
	p := point.measuredAs(m, several) // the point at m's probe, with the load values that a user's client reported
	c := Config{
		Name: t.Name, Key: ConfigKey(point.Key, m.Probe, m.Variant), Point: point.Key, Job: t.Name, JobID: t.ID,
		Params: slices.Clip(t.Params), Command: t.Command(), Simulated: s.Plan.Simulated,
		Workload: p.Workload, LoadGroup: p.LoadGroup, Concurrency: p.Load.Concurrency, Rate: p.Load.Rate,
		Trace: p.Load.Trace != "", PrefillOnly: p.Load.OSL == 1 && !p.Load.OSLSpread.Varies(), GPUs: cmp.Or(m.GPUs, t.GPUs), SLO: p.SLO, Search: point.Search,
		Setup: strings.TrimSpace(t.Setup.String()), Env: t.Env, Price: t.Price, Ended: t.Decisive().Outcome(),
	}
	// The built-in client reports a workload only if it had to send something other than what was planned.
	if p.Workload == "" || !p.ForUserClient && m.Workload != "" {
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

// fill adds the trials and their pooled figures to c. A trial goes to c.Superseded instead if it has another fingerprint, or
// was stopped early for a reason that an edit of the sweep has since removed.
func (s *State) fill(c *Config, trials []*Event, fingerprint string) {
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
			trial.Invalid = trial.Miss.WhyCut(c.SLO) // word the reason anew, since an edit may have changed the limit
		}
		if e.Measurement.Pooled != nil {
			c.Pooled = *e.Measurement.Pooled
		}
		c.PooledWhole = e.Measurement.PooledWhole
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

// Live returns what the job is doing now, or nil if it is not running.
func (t *JobTrack) Live() *Progress {
	if a := t.Last(); a.Progress != nil && a.Finished == nil && !a.Over() {
		return a.Progress.Progress
	}
	return nil
}
