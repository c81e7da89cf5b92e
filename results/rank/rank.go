package rank

import (
	"cmp"
	"iter"
	"slices"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// Options say what to rank by, and what to leave out.
type Options struct {
	By      model.Metric  // usually Results.Rank
	Where   string        // an expression over params, name and metrics; empty for every config
	SLO     []model.Limit // if given, these replace the configs' own limits
	All     bool          // rank excluded configs too, where they have the figure
	Goodput bool          // compute goodput, which reads samples, even if nothing above needs it
}

// A Ranking orders configs within the groups in which they can be compared.
type Ranking struct {
	Name     string
	By       model.Metric
	Margin   float64
	All      bool
	Groups   []*Group
	Searches []*SearchState // those with a row in the ranking
}

// A Group holds the configs of one workload and, for a latency, one load.
type Group struct {
	Workload string
	Load     string // empty if the metric ranks across loads
	Rows     []*Row // best first, excluded last

	by     model.Metric
	margin float64
}

// Best returns the winner, or nil if every row is excluded.
func (g *Group) Best() *Row {
	if g.Rows[0].Verdict != Best {
		return nil
	}
	return g.Rows[0]
}

// Title names the group.
func (g *Group) Title() string {
	if g.Workload == "" || g.Load == "" {
		return g.Workload + g.Load
	}
	return g.Workload + " · " + g.Load
}

// Rank judges and orders results. Its only errors are those of Options.Where.
func Rank(results *model.Results, o Options) (*Ranking, error) {
	where, err := parseWhere(o.Where, results)
	if err != nil {
		return nil, err
	}
	rows := assess(results, o, where)
	rivals := findRivals(rows)
	for i := range rows {
		rows[i].finish(rivals, o.By)
	}
	shown, err := where.filter(rows)
	if err != nil {
		return nil, err
	}
	r := &Ranking{Name: results.Name, By: o.By, Margin: marginOf(results), All: o.All}
	r.group(shown)
	for _, g := range r.Groups {
		g.order(o.All)
	}
	r.markFrontier()
	return r, nil
}

func marginOf(results *model.Results) float64 { return cmp.Or(results.Margin, model.DefaultMargin) }

// assess makes a row of each config, and judges it as far as its own job allows.
func assess(results *model.Results, o Options, where *where) []Row {
	goodput := o.Goodput || o.By == model.Goodput || where.uses(model.Goodput)
	rows := make([]Row, len(results.Configs))
	for i := range results.Configs {
		c, limits := &results.Configs[i], o.SLO
		if len(limits) == 0 {
			limits = c.SLO
		}
		if goodput || slices.ContainsFunc(limits, func(l model.Limit) bool { return l.Metric == model.Goodput }) {
			c = stats.WithGoodput(c, limits, len(o.SLO) == 0)
		}
		r := &rows[i]
		*r = newRow(c)
		r.judgeAlone(limits)
		if r.Value = r.Pooled(o.By); r.Value.Known {
			r.Spread = stats.SpreadOf(c, o.By)
		}
		if r.Spread.N > 1 {
			r.Interval = model.Known(stats.Around(r.Value.Value, r.Spread.HalfWidth()))
		}
	}
	judgeSaturation(rows, marginOf(results))
	judgeSearches(rows)
	return rows
}

// finish raises the flags that depend on rivals or on the ranked metric.
func (r *Row) finish(rivals rivals, by model.Metric) {
	if r.tally.valid == 0 {
		return
	}
	rivals.judge(r)
	for _, name := range relativeFlags {
		if reason, ok := r.Config.Flagged[string(name)]; ok {
			r.Flags = slices.DeleteFunc(r.Flags, func(f Flag) bool { return f.Name == name })
			r.exclude(name, reason)
		}
	}
	for i := range r.Flags {
		if r.Flags[i].Name == FlagQueueing {
			r.Flags[i].Excludes = measuresDecodeSpeed(by)
		}
	}
	if !r.Value.Known {
		r.exclude(FlagMissing, r.whyMissing(by))
	}
}

func (r *Row) whyMissing(m model.Metric) string {
	reason := "it has no " + m.String()
	switch {
	case m == model.Goodput:
		return reason + ", which needs a latency limit and the samples of every trial"
	case measuresDecodeSpeed(m) && r.Config.PrefillOnly:
		return reason + ", as it asks for one output token"
	case (m == model.OutputTPSPerGPU || m == model.TotalTPSPerGPU) && r.Config.GPUs == 0:
		return reason + ", as its number of GPUs is not declared"
	}
	return reason
}

// group keeps workloads in the order in which they come, and puts each one's loads lightest first.
func (r *Ranking) group(rows []*Row) {
	groups, workloads := map[[2]string]*Group{}, map[string]int{}
	searches := map[*SearchState]bool{}
	for _, row := range rows {
		key := [2]string{row.Config.Workload}
		if stats.PerRequest(r.By) {
			key[1] = row.Config.LoadGroup
		}
		g := groups[key]
		if g == nil {
			g = &Group{Workload: key[0], Load: key[1], by: r.By, margin: r.Margin}
			groups[key], r.Groups = g, append(r.Groups, g)
			workloads[g.Workload] = cmp.Or(workloads[g.Workload], len(r.Groups))
		}
		row.Group, g.Rows = g, append(g.Rows, row)
		if row.Search != nil && !searches[row.Search] {
			searches[row.Search], r.Searches = true, append(r.Searches, row.Search)
		}
	}
	slices.SortStableFunc(r.Groups, func(a, b *Group) int {
		x, y := a.Rows[0].Config, b.Rows[0].Config
		return cmp.Or(workloads[a.Workload]-workloads[b.Workload], cmp.Compare(x.Rate, y.Rate), x.Concurrency-y.Concurrency)
	})
}

func (g *Group) order(all bool) {
	// Sorting small keys is several times faster than following pointers to rows.
	type key struct {
		tier, position int32 // ranked, excluded with a figure, excluded without
		worse          float64
	}
	keys := make([]key, len(g.Rows))
	for i, r := range g.Rows {
		keys[i] = key{position: int32(i), worse: stats.WorseBy(g.by, r.Value.Value, 0)}
		switch {
		case !r.Value.Known:
			keys[i].tier = 2
		case r.Config.Replaced || !all && !r.eligible():
			keys[i].tier = 1
		}
	}
	slices.SortFunc(keys, func(a, b key) int {
		switch {
		case a.tier != b.tier:
			return int(a.tier - b.tier)
		case a.worse != b.worse:
			return cmp.Compare(a.worse, b.worse)
		}
		return int(a.position - b.position)
	})
	rows := make([]*Row, len(keys))
	for i, k := range keys {
		r := g.Rows[k.position]
		if rows[i], r.Verdict = r, Excluded; k.tier == 0 {
			r.Rank = i + 1
			r.decide(rows[0])
		}
	}
	g.Rows = rows
}

func (r *Row) decide(best *Row) {
	switch {
	case r == best:
		r.Verdict = Best
	case r.Spread.N < 2 || best.Spread.N < 2:
		r.Verdict = Single
	default:
		r.Shortfall = model.Known(r.Spread.Shortfall(best.Spread, r.Group.by))
		r.Verdict = VerdictOf(r.Shortfall.Value, r.Group.margin*best.Value.Value)
	}
}

// VerdictOf judges the interval of a shortfall against a margin in the same unit.
func VerdictOf(i stats.Interval, margin float64) Verdict {
	switch {
	case i.High <= margin:
		return Close
	case i.Low > 0:
		return Behind
	}
	return Unsure
}

// Rows yields the rows of every group.
func (r *Ranking) Rows() iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for _, g := range r.Groups {
			for _, row := range g.Rows {
				if !yield(row) {
					return
				}
			}
		}
	}
}

// Simulated reports whether any figure comes from a simulated server.
func (r *Ranking) Simulated() bool {
	for row := range r.Rows() {
		if row.Config.Simulated {
			return true
		}
	}
	return false
}

// Unmet lists the workloads that have limits and no config that meets them. Figures that
// are flattered by overload, failures or short replies meet nothing.
func (r *Ranking) Unmet() (workloads []string) {
	met := map[string]bool{}
	for row := range r.Rows() {
		c := row.Config
		if !row.limited || c.Replaced {
			continue
		}
		if _, seen := met[c.Workload]; !seen {
			workloads = append(workloads, c.Workload)
		}
		met[c.Workload] = met[c.Workload] || row.eligible(FlagMissing, FlagQueueing)
	}
	return slices.DeleteFunc(workloads, func(w string) bool { return met[w] })
}

// MissedSLO reports whether in some workload no config met its limits.
func (r *Ranking) MissedSLO() bool { return len(r.Unmet()) > 0 }

// Unsure returns the configs that more trials would settle, each group's led by its best:
// those that are unsure, and those that single trials leave open.
func (r *Ranking) Unsure() (configs []*model.Config) {
	for _, g := range r.Groups {
		led := false
		for _, row := range g.Rows {
			if row.Verdict != Unsure && row.Verdict != Single {
				continue
			}
			if !led {
				configs, led = append(configs, g.Best().Config), true
			}
			configs = append(configs, row.Config)
		}
	}
	return configs
}
