package rank

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"

	"sweeptui/model"
	"sweeptui/results/parallel"
	"sweeptui/results/stats"
)

// Options say what to rank by, and what to leave out.
type Options struct {
	By      model.Metric  // usually Results.Rank
	Where   string        // an expression over params, name and metrics; empty for every config
	SLO     []model.Limit // if given, these replace the configs' own limits
	All     bool          // rank excluded configs too, where they have the figure
	Goodput bool          // compute goodput, which reads samples, even if no other option needs it
}

// A Ranking orders configs within the groups in which they can be compared. Each config is a [Row], which may
// carry flags: faults that exclude it from the order, or warnings.
type Ranking struct {
	Name     string
	By       model.Metric
	Margin   float64 // the share by which a config may be worse than the best, and still count as close
	All      bool    // see Options.All
	Groups   []*Group
	Searches []*SearchState // the searches with a row in the ranking
	Noise    *stats.Noise   // of the metric, between server starts
}

// A Group holds the configs of one workload and, for a latency, one load.
type Group struct {
	Workload string
	Load     string // empty if the metric ranks across loads
	Rows     []*Row // best first, excluded last

	notes  []string // for the title, such as "too short for a steady window"
	by     model.Metric
	margin float64
	ranked int // how many rows are not excluded

	doubt      doubt // why the best's lead may not be real
	doubtRival *Row  // the other row that causes the doubt, if any
}

// Ranked returns the rows that are not excluded, best first.
func (g *Group) Ranked() []*Row { return g.Rows[:g.ranked] }

// Best returns the winner, or nil if every row is excluded.
func (g *Group) Best() *Row {
	if g.Rows[0].Verdict != Best {
		return nil
	}
	return g.Rows[0]
}

// Name tells the group from the others of its ranking.
func (g *Group) Name() string { return joinTitle(g.Workload, g.Load) }

// Title is the group's name, followed by the notes that apply to all of its figures.
func (g *Group) Title() string { return joinTitle(g.Name(), joinTitle(g.notes...)) }

func joinTitle(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), " · ")
}

// Rank judges and orders results. Its only errors are those of Options.Where.
func Rank(results *model.Results, o Options) (*Ranking, error) {
	where, err := parseWhere(o.Where, results)
	if err != nil {
		return nil, err
	}
	// Figures of a steady window and of a whole trial do not compare fairly. So all configs of a workload use whole trials if some
	// config has nothing else, or if mixing the two would decide the winner.
	results = withWholeTrials(results, inWorkloads(wholeWorkloads(results)))
	rows := judgeAll(results, o, where)
	if workloads := decidedByMixedWindows(rows, o.By); len(workloads) > 0 {
		rows = judgeAll(withWholeTrials(results, inWorkloads(workloads)), o, where)
	}
	shown, err := where.filter(rows)
	if err != nil {
		return nil, err
	}
	r := &Ranking{Name: results.Name, By: o.By, Margin: marginOf(results), All: o.All}
	r.group(shown)
	for _, g := range r.Groups {
		g.notes = g.findNotes()
		g.warnOfUnsteadyRows()
		g.order(o.All)
	}
	// The Pareto frontier does not depend on verdicts, so the two are computed in parallel.
	var frontier sync.WaitGroup
	frontier.Go(r.markFrontier)
	// A filter must not hide the configs that show how much server starts differ, so all rows are used.
	r.Noise = learnNoise(rows, o.By)
	hidden := hiddenByFilter(rows, o.By)
	for _, g := range r.Groups {
		g.decide(r.Noise, hidden[groupKey{g.Workload, g.Load}])
	}
	frontier.Wait()
	return r, nil
}

func marginOf(results *model.Results) float64 { return cmp.Or(results.Margin, model.DefaultMargin) }

// judgeAll makes a row of each config, with all of its flags.
func judgeAll(results *model.Results, o Options, where *where) []Row {
	rows := judgeWithinJobs(results, o, where)
	refs := findReferences(rows)
	for i := range rows {
		rows[i].judgeAgainst(refs, o.By)
	}
	return rows
}

// judgeWithinJobs makes a row of each config, with the flags that need no config of another job.
func judgeWithinJobs(results *model.Results, o Options, where *where) []Row {
	needsGoodput := o.Goodput || o.By == model.Goodput || where.uses(model.Goodput)
	limitsOf := func(c *model.Config) []model.Limit {
		if len(o.SLO) > 0 {
			return o.SLO
		}
		return c.SLO
	}
	rows := make([]Row, len(results.Configs))
	for i := range rows {
		c := &results.Configs[i]
		limits := limitsOf(c)
		if needsGoodput || slices.ContainsFunc(limits, func(l model.Limit) bool { return l.Metric == model.Goodput }) {
			c = stats.WithGoodput(c, limits, len(o.SLO) == 0)
		}
		rows[i].Config = c
	}
	// Cache misses on the trials take most of the time, so every check that reads a config's trials runs in this one pass.
	parallel.ForEach(len(rows), func(i int) {
		r := &rows[i]
		r.readTrials(o.By)
		r.judgeAlone(limitsOf(r.Config))
		r.judgeDrift()
	})
	judgeSaturation(rows, marginOf(results)) // flags a concurrency that only adds queueing
	judgeSearches(rows)
	return rows
}

// judgeAgainst raises the flags that depend on the ranked metric, or on the references: the rows of any job that did best in each check.
func (r *Row) judgeAgainst(refs references, by model.Metric) {
	if r.totals.validTrials == 0 {
		return
	}
	refs.judge(r)
	// An export may lack the references, so it saves the flags that came from comparing with them. Restore those.
	for _, name := range relativeFlags {
		if reason, ok := r.Config.Flagged[string(name)]; ok {
			r.Flags = slices.DeleteFunc(r.Flags, func(f Flag) bool { return f.Name == name })
			r.exclude(name, reason)
		}
	}
	// Queueing (most requests waited) excludes a row only when ranking by decode speed. Otherwise it is a warning.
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

// A groupKey is equal for rows that rank against each other.
type groupKey struct{ workload, load string }

func (r *Row) groupKey(by model.Metric) groupKey {
	if stats.PerRequest(by) {
		return groupKey{workload: r.Config.Workload, load: r.Config.LoadGroup}
	}
	return groupKey{workload: r.Config.Workload}
}

// group keeps workloads in the order in which they come, and puts each one's loads lightest first.
func (r *Ranking) group(rows []*Row) {
	groups := map[groupKey]*Group{}
	workloadOrder := map[string]int{}
	listed := map[*SearchState]bool{}
	for _, row := range rows {
		key := row.groupKey(r.By)
		g := groups[key]
		if g == nil {
			g = &Group{Workload: key.workload, Load: key.load, by: r.By, margin: r.Margin}
			groups[key] = g
			r.Groups = append(r.Groups, g)
			if _, ok := workloadOrder[key.workload]; !ok {
				workloadOrder[key.workload] = len(workloadOrder)
			}
		}
		row.Group = g
		g.Rows = append(g.Rows, row)
		if row.Search != nil && !listed[row.Search] {
			listed[row.Search] = true
			r.Searches = append(r.Searches, row.Search)
		}
	}
	slices.SortStableFunc(r.Groups, func(a, b *Group) int {
		x, y := a.Rows[0].Config, b.Rows[0].Config
		return cmp.Or(
			cmp.Compare(workloadOrder[a.Workload], workloadOrder[b.Workload]),
			cmp.Compare(x.Rate, y.Rate),
			cmp.Compare(x.Concurrency, y.Concurrency),
		)
	})
}

// A tier is a section of a group's rows. The tiers are listed in this order.
type tier int32

const (
	tierRanked tier = iota
	tierExcluded
	tierNoFigure
)

// order sorts the rows, and numbers those that rank.
func (g *Group) order(includeExcluded bool) {
	// Sorting small keys is several times faster than following pointers to rows.
	type key struct {
		tier     tier
		position int32
		badness  float64
	}
	keys := make([]key, len(g.Rows))
	for i, r := range g.Rows {
		keys[i] = key{position: int32(i), badness: stats.WorseBy(g.by, r.Value.Value, 0)}
		switch {
		case !r.Value.Known:
			keys[i].tier = tierNoFigure
		case r.Config.RemovedByEdit || !includeExcluded && !r.eligible():
			keys[i].tier = tierExcluded
		}
	}
	slices.SortFunc(keys, func(a, b key) int {
		switch {
		case a.tier != b.tier:
			return cmp.Compare(a.tier, b.tier)
		case a.badness != b.badness:
			return cmp.Compare(a.badness, b.badness)
		}
		return cmp.Compare(a.position, b.position)
	})
	rows := make([]*Row, len(keys))
	for i, k := range keys {
		rows[i] = g.Rows[k.position]
		if k.tier == tierRanked {
			g.ranked++
			rows[i].Rank = g.ranked
		} else {
			rows[i].Verdict = Excluded
		}
	}
	g.Rows = rows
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
// are distorted by overload, failures or short replies meet nothing.
func (r *Ranking) Unmet() (workloads []string) {
	met := map[string]bool{}
	for row := range r.Rows() {
		c := row.Config
		if !row.hasLimits || c.RemovedByEdit {
			continue
		}
		if _, seen := met[c.Workload]; !seen {
			workloads = append(workloads, c.Workload)
		}
		met[c.Workload] = met[c.Workload] || row.eligibleDespite(FlagMissing, FlagQueueing)
	}
	return slices.DeleteFunc(workloads, func(w string) bool { return met[w] })
}

// MissedSLO reports whether in some workload no config met its limits.
func (r *Ranking) MissedSLO() bool { return len(r.Unmet()) > 0 }
