package rank

import (
	"cmp"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/stats"
)

const (
	// AnswerTrials is how many trials a load needs to be a search's answer, which is the highest load that meets the limits.
	// The lowest load needs as many to show that there is no answer.
	AnswerTrials = 3
	// missTrials is how many trials the load above the answer needs, if that load misses narrowly.
	missTrials = 2
	// nearMiss is the share of a limit within which a miss may be noise.
	nearMiss = 0.05
)

// A Probe is one load that a search has measured.
type Probe struct {
	Config    *model.Config
	Load      float64
	GridIndex int                     // the index of Load among the loads that the search may try
	Pass      bool                    // it meets the limits; otherwise it is a miss
	Reason    string                  // why it misses
	Headroom  model.Optional[float64] // the distance from the tightest limit, as a share of it; negative if that limit is missed

	row     *Row
	invalid bool // it misses through an invalid trial
}

// A SearchState is how far a search has come. Its bracket is the lowest miss and the highest pass below that.
type SearchState struct {
	Search      *model.Search
	Job         string
	Probes      []*Probe // by load; never empty
	HighestPass *Probe   // the passing end of the bracket, provisional until Settled; nil if there is none
	LowestMiss  *Probe   // the failing end of the bracket; nil if no probe misses

	// MayQueue says that the answer's requests spend most of their time before the first token. The server may be
	// keeping TPOT low by queueing them, which only a probe at a lower load can show.
	MayQueue bool
	Repeat   *Probe // once the two ends are adjacent, the end that needs another trial
	Settled  bool
	Drift    *SearchDrift // nil unless the server changed speed during the search
}

// Searches returns the state of each search that has a trial among configs, judged by the configs' own limits.
// A search's state does not depend on other jobs, so a job and a viewer compute the same one.
func Searches(configs []model.Config, margin float64) (searches []*SearchState) {
	rows := judgeWithinJobs(&model.Results{Configs: configs, Margin: margin}, Options{}, nil) // calls judgeSearches
	for i := range rows {
		if s := rows[i].Search; s != nil && s.Probes[0].row == &rows[i] {
			searches = append(searches, s)
		}
	}
	return searches
}

// ReportedProbe is the probe that stands for the search: its answer, else its lowest miss.
func (s *SearchState) ReportedProbe() *Probe { return cmp.Or(s.HighestPass, s.LowestMiss) }

// judgeSearches works out the state of each search, and excludes every probe but the answer from the ranking.
func judgeSearches(rows []Row) {
	type searchKey struct {
		search      *model.Search
		source, job string
	}
	searches := map[searchKey]*SearchState{}
	for i := range rows {
		r := &rows[i]
		c := r.Config
		if c.Search == nil || lastInvalidTrial(c) == nil && r.totals.validTrials == 0 {
			continue
		}
		key := searchKey{c.Search, c.Source, c.Job}
		if searches[key] == nil {
			searches[key] = &SearchState{Search: c.Search, Job: c.Job}
		}
		r.Search = searches[key]
		r.Search.Probes = append(r.Search.Probes, newProbe(r))
	}
	for _, s := range searches {
		s.findBracket()
		s.settle()
		for _, p := range s.Probes {
			if p != s.HighestPass {
				p.row.exclude(FlagProbe, p.whyNotAnswer())
			}
		}
		s.findDrift()
	}
}

func (p *Probe) whyNotAnswer() string {
	alreadySaid := !p.row.eligible() || strings.Contains(p.row.Reasons(), p.Reason)
	if p.Pass || alreadySaid {
		return "it is a probe of a search, not the answer"
	}
	return "it is a probe that missed: " + p.Reason
}

// BoundsLoad reports whether a heavier load brings a figure nearer to its limit. Only such limits decide whether a probe passes.
// Others, such as a floor on throughput or a ceiling on energy per token, are checked only at the load where the search ends.
func BoundsLoad(limit model.Limit) bool {
	switch limit.Metric {
	case model.RunningMean, model.RunningMax, model.WaitingMean, model.WaitingMax, model.KVUsageMean, model.KVUsageMax,
		model.Preemptions, model.GPUUtil, model.WattsPerGPU:
		return limit.Upper()
	case model.CacheHitRate:
		return !limit.Upper() // more users evict each other's histories
	}
	return stats.PerRequest(limit.Metric)
}

func newProbe(r *Row) *Probe {
	search := r.Config.Search
	p := &Probe{Config: r.Config, Load: search.LoadOf(r.Config), row: r}
	p.GridIndex = search.GridIndexOf(p.Load)
	if t := lastInvalidTrial(r.Config); t != nil && !provenBefore(r.Config, t.Attempt) {
		p.invalid = true
		p.Reason = withError(t.Invalid, t.FirstError)
		p.Headroom = headroomAtStop(t, r.Config.SLO)
	}
	for _, h := range r.Limits { // each is a Headroom: the config's distance from one limit
		if !BoundsLoad(h.Limit) {
			continue // a heavier load does not endanger this limit, such as a floor on throughput, so only the answer must meet it
		}
		if h.Share.Known && (!p.Headroom.Known || h.Share.Value < p.Headroom.Value) {
			p.Headroom = h.Share
		}
		// A limit is unproven if the figure is within it but the evidence is weak, as with too few requests. A lighter load
		// would prove no more, so the probe passes. The ranking still excludes such an answer.
		if !h.Met && h.Unproven == "" && p.Reason == "" {
			p.Reason = h.whyMissed()
		}
	}
	for _, f := range r.Flags {
		brokeDown := f.Name == FlagErrors || f.Name == FlagOverloaded || f.Name == FlagTokens && f.Excludes
		queuesUnchecked := f.Name == FlagQueueing && !r.hasLimitOnWait()
		if brokeDown || queuesUnchecked {
			p.Reason = cmp.Or(p.Reason, f.Reason)
		}
	}
	p.Pass = p.Reason == ""
	return p
}

// lastInvalidTrial returns the last invalid trial, or nil. It skips trials that were disturbed by a shared or overheated GPU.
func lastInvalidTrial(c *model.Config) *model.Trial {
	for i := len(c.Trials) - 1; i >= 0; i-- {
		if t := &c.Trials[i]; t.Invalid != "" && !t.Disturbed() {
			return t
		}
	}
	return nil
}

// headroomAtStop says how far from its limit a probe was whose trial was stopped early, from the figures up to the stop.
// t.Miss is set if the trial was stopped for clearly missing a limit.
func headroomAtStop(t *model.Trial, limits []model.Limit) model.Optional[float64] {
	for _, limit := range limits {
		if v, known := stats.Figure(limit.MetricsToCheck(&t.Metrics, t.Breakdown), limit.Metric); known && t.Miss != nil && t.Miss.Misses(limit) {
			return model.Known(limit.Headroom(v))
		}
	}
	return model.Optional[float64]{}
}

// provenBefore reports whether earlier attempts gave a load all the trials that an answer needs, and none invalid.
// If so, an invalid trial on a later server start does not make the load miss.
func provenBefore(c *model.Config, attempt int) bool {
	valid := 0
	for i := range c.Trials {
		t := &c.Trials[i]
		if t.Disturbed() {
			continue
		}
		if t.Attempt >= attempt || t.Invalid != "" {
			break
		}
		valid++
	}
	return valid >= AnswerTrials
}

// hasLimitOnWait reports whether some limit covers the time before the first token.
func (r *Row) hasLimitOnWait() bool {
	return slices.ContainsFunc(r.Limits, func(h Headroom) bool {
		return h.Limit.Metric.IsLatency() && !measuresDecodeSpeed(h.Limit.Metric)
	})
}

// passesIn reports whether one trial, taken alone, is within the latency limits and keeps up.
func (p *Probe) passesIn(t *model.Trial) bool {
	for _, h := range p.row.Limits {
		v, known := stats.Figure(h.Limit.MetricsToCheck(&t.Metrics, t.Breakdown), h.Limit.Metric)
		if BoundsLoad(h.Limit) && (!known || !h.Limit.Met(v)) {
			return false
		}
	}
	overloaded := p.row.openLoop() && t.QueueKeptGrowing.Value
	return t.Failed.Value == 0 && !overloaded && (!p.row.Has(FlagQueueing) || p.row.hasLimitOnWait())
}

// KeepsUp reports whether the server coped with the load. If not, its latency is erratic on any server.
func (p *Probe) KeepsUp() bool {
	return !p.invalid && !p.row.Has(FlagOverloaded) && !p.row.Has(FlagErrors)
}

func (p *Probe) everPassed() bool { return slices.ContainsFunc(p.Config.Valid(), p.passesIn) }

// missesNarrowly reports whether noise may account for the miss. A miss with another cause than a limit, such as errors, counts as narrow.
func (p *Probe) missesNarrowly() bool { return p.Headroom.Value > -nearMiss }

func (s *SearchState) findBracket() {
	slices.SortStableFunc(s.Probes, func(a, b *Probe) int { return cmp.Compare(a.Load, b.Load) })
	var belowAnswer *Probe
	for _, p := range s.Probes {
		if !p.Pass {
			s.LowestMiss = p
			break
		}
		belowAnswer = s.HighestPass
		s.HighestPass = p
	}
	answer := s.HighestPass
	if answer == nil || answer.GridIndex == 0 {
		return
	}
	waitsUnchecked := answer.row.keyFigures.mostlyWaits && !answer.row.hasLimitOnWait()
	triedOneStepLower := belowAnswer != nil && belowAnswer.GridIndex >= answer.GridIndex-1
	s.MayQueue = waitsUnchecked && !triedOneStepLower
}

// settle finds the end of the bracket that needs another trial, once the two ends are adjacent. If neither does, the search is settled.
func (s *SearchState) settle() {
	pass, miss := s.Bracket()
	if miss-pass > 1 || s.MayQueue {
		return
	}
	needs := func(p *Probe, trials int) bool { return p != nil && !p.invalid && p.row.totals.validTrials < trials }
	if needs(s.ReportedProbe(), AnswerTrials) {
		s.Repeat = s.ReportedProbe()
	}
	// The end nearer the limit goes first: if it changes sides, trials of the other end would have been wasted.
	if needs(s.LowestMiss, missTrials) && s.LowestMiss.missesNarrowly() {
		if s.Repeat == nil || -s.LowestMiss.Headroom.Value < s.Repeat.Headroom.Value {
			s.Repeat = s.LowestMiss
		}
	}
	s.Settled = s.Repeat == nil
}

// Bracket returns the GridIndex of each end. An end that has not been found lies one step outside the search's range.
func (s *SearchState) Bracket() (pass, miss int) {
	pass = -1
	miss = s.Search.GridSize()
	if s.HighestPass != nil {
		pass = s.HighestPass.GridIndex
	}
	if s.LowestMiss != nil {
		miss = s.LowestMiss.GridIndex
	}
	return pass, miss
}

// probesAboveHighestPass returns the probes from the lowest miss up.
func (s *SearchState) probesAboveHighestPass() []*Probe {
	if s.LowestMiss == nil {
		return nil
	}
	return s.Probes[slices.Index(s.Probes, s.LowestMiss):]
}
