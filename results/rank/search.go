package rank

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
	"sweeptui/results/stats"
)

const (
	answerTrials = 3    // before a search gives an answer, or says that there is none
	missTrials   = 2    // of the load above the answer, if it misses narrowly
	nearMiss     = 0.05 // of a limit: a miss by less may be noise
)

// A Probe is one load that a search has measured.
type Probe struct {
	Config   *model.Config
	Load     float64
	Step     int // on the search's grid
	Pass     bool
	Reason   string                  // why it misses
	Headroom model.Optional[float64] // against the tightest latency limit; negative past it

	row *Row
}

// A SearchState is how far a search has come. Its bracket is the lowest miss and the highest pass below that.
type SearchState struct {
	Search *model.Search
	Job    string
	Probes []*Probe // by load; never empty
	Answer *Probe   // the passing end, provisional until Settled; nil if there is none
	Miss   *Probe   // the other end; nil if no probe misses

	// MayQueue says that the answer spends most of its time before the first token, and that
	// only a lower probe can show whether it keeps its TPOT by queueing.
	MayQueue bool
	Confirm  *Probe // the end of a closed bracket that is due another trial
	Settled  bool
}

// Searches returns the standing of each search that has a trial among configs, by their own limits.
// Other jobs have no say in it, so it is the same wherever it is computed.
func Searches(configs []model.Config, margin float64) (standings []*SearchState) {
	rows := assess(&model.Results{Configs: configs, Margin: margin}, Options{}, nil)
	for i := range rows {
		if s := rows[i].Search; s != nil && s.Probes[0].row == &rows[i] {
			standings = append(standings, s)
		}
	}
	return standings
}

func judgeSearches(rows []Row) {
	type search struct {
		*model.Search
		source, job string
	}
	standings := map[search]*SearchState{}
	for i := range rows {
		r := &rows[i]
		c := r.Config
		if c.Search == nil || len(c.Trials) == 0 {
			continue
		}
		key := search{c.Search, c.Source, c.Job}
		if standings[key] == nil {
			standings[key] = &SearchState{Search: c.Search, Job: c.Job}
		}
		r.Search = standings[key]
		r.Search.Probes = append(r.Search.Probes, newProbe(r))
	}
	for _, s := range standings {
		s.settle()
		for _, p := range s.Probes {
			if p != s.Answer {
				p.row.exclude(FlagProbe, p.whyNotAnswer())
			}
		}
	}
}

func (p *Probe) whyNotAnswer() string {
	if p.Pass || !p.row.eligible() || strings.Contains(p.row.Reasons(), p.Reason) {
		return "it is a probe of a search, not the answer"
	}
	return "it is a probe that missed: " + p.Reason
}

func newProbe(r *Row) *Probe {
	search := r.Config.Search
	p := &Probe{Config: r.Config, Load: search.Probed(r.Config), row: r}
	p.Step = search.StepOf(p.Load)
	if t := r.tally.invalid; t != nil {
		p.Reason = withError(t.Invalid, t.FirstError)
	}
	for _, h := range r.Limits {
		if !stats.PerRequest(h.Limit.Metric) {
			continue // a throughput floor is judged at the answer
		}
		if h.Share.Known {
			p.Headroom = model.Known(min(h.Share.Value, p.Headroom.Or(h.Share.Value)))
		}
		if !h.Met && p.Reason == "" {
			p.Reason = h.whyMissed()
		}
	}
	for _, f := range r.Flags {
		if f.Name == FlagErrors || f.Name == FlagOverloaded || f.Name == FlagQueueing && !r.limitsWait() {
			p.Reason = cmp.Or(p.Reason, f.Reason)
		}
	}
	p.Pass = p.Reason == ""
	return p
}

// limitsWait reports whether some limit covers the time before the first token.
func (r *Row) limitsWait() bool {
	return slices.ContainsFunc(r.Limits, func(h Headroom) bool { return h.Limit.Metric.LowerWins() && !measuresDecodeSpeed(h.Limit.Metric) })
}

func (s *SearchState) settle() {
	slices.SortStableFunc(s.Probes, func(a, b *Probe) int { return cmp.Compare(a.Load, b.Load) })
	var below *Probe
	for _, p := range s.Probes {
		if !p.Pass {
			s.Miss = p
			break
		}
		below, s.Answer = s.Answer, p
	}
	if a := s.Answer; a != nil && a.Step > 0 && a.row.mostlyWaits() && !a.row.limitsWait() {
		s.MayQueue = below == nil || below.Step < a.Step-1
	}
	if low, high := s.Bracket(); high-low > 1 || s.MayQueue {
		return
	}
	due := func(p *Probe, trials int) bool {
		return p != nil && p.row.tally.invalid == nil && p.row.tally.valid < trials
	}
	if due(s.Answer, answerTrials) {
		s.Confirm = s.Answer
	}
	if s.Answer == nil && due(s.Miss, answerTrials) {
		s.Confirm = s.Miss
	}
	// The end nearer the limit goes first: if it flips, trials of the other would have been wasted.
	if due(s.Miss, missTrials) && s.Miss.Headroom.Value > -nearMiss && (s.Confirm == nil || -s.Miss.Headroom.Value < s.Confirm.Headroom.Value) {
		s.Confirm = s.Miss
	}
	s.Settled = s.Confirm == nil
}

// Bracket returns the grid steps of the two ends. An end that has not been found lies just off the grid.
func (s *SearchState) Bracket() (pass, miss int) {
	pass, miss = -1, s.Search.Steps()
	if s.Answer != nil {
		pass = s.Answer.Step
	}
	if s.Miss != nil {
		miss = s.Miss.Step
	}
	return pass, miss
}

// Sentence gives the standing in plain words.
func (s *SearchState) Sentence() string {
	axis := s.Search.Axis
	switch {
	case s.Settled && s.Answer == nil:
		return fmt.Sprintf("No answer: even the lowest load misses. At %s %s, %s.", axis, s.Miss.load(), s.Miss.Reason)
	case s.Settled && s.Miss == nil:
		return fmt.Sprintf("The highest load passes, so the answer is %s at least %s.", axis, s.Answer.load())
	case s.Settled:
		return fmt.Sprintf("The answer is %s %s. At %s, %s.", axis, s.Answer.load(), s.Miss.load(), s.Miss.Reason)
	case s.Answer == nil:
		return fmt.Sprintf("Not settled: %s %s misses, and nothing lower has passed.", axis, s.Miss.load())
	case s.Miss == nil:
		return fmt.Sprintf("Not settled: %s %s passes, and nothing has missed.", axis, s.Answer.load())
	}
	return fmt.Sprintf("Not settled: %s %s passes and %s misses.", axis, s.Answer.load(), s.Miss.load())
}

func (p *Probe) load() string { return strconv.FormatFloat(p.Load, 'f', -1, 64) }
