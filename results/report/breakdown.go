package report

import (
	"cmp"
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
)

// A BreakdownTable has a row of figures for each request class, each conversation turn or each range of context lengths.
type BreakdownTable struct {
	Caption     string // may be empty
	NameColumns int    // how many of the first columns hold names, and not figures
	Titles      []string
	Rows        [][]string
}

var (
	classMetrics = []model.Metric{
		model.TTFT.At(model.Mean), model.TPOT.At(model.Mean), model.TTFT.At(model.P90), model.E2E.At(model.Mean), model.OutputTPS, model.Goodput,
	}
	// IdealHitRate is the hit rate that a prefix cache of unlimited size would have.
	turnMetrics  = []model.Metric{model.TTFT.At(model.Mean), model.CacheHitRate, model.IdealHitRate, model.TTFT.At(model.P90)}
	columnTitles = map[model.Metric]string{model.CacheHitRate: "cache hits", model.IdealHitRate: "ideal"}
)

// BreakdownTables returns the tables by class, turn and context length for one config or trial. b may be nil.
func BreakdownTables(b *model.Breakdown) (tables []BreakdownTable) {
	if b != nil && len(b.Classes) > 0 {
		tables = append(tables, breakdownTable("class", b.Classes, classMetrics))
	}
	return append(tables, turnTables(b)...)
}

// turnTables returns the tables for conversations: by turn, and by context length.
func turnTables(b *model.Breakdown) (tables []BreakdownTable) {
	if b != nil && len(b.Turns) > 1 {
		tables = append(tables, breakdownTable("turn", b.Turns, turnMetrics))
	}
	if b != nil && len(b.Contexts) > 1 {
		tables = append(tables, breakdownTable("context", b.Contexts, turnMetrics))
	}
	return tables
}

func breakdownTable(title string, groups []model.RequestGroup, metrics []model.Metric) BreakdownTable {
	t := BreakdownTable{NameColumns: 1, Titles: []string{title, "requests"}}
	for _, group := range groups {
		t.Rows = append(t.Rows, []string{display.Printable(group.Name), fmt.Sprint(group.Requests)})
	}
	for _, m := range metrics {
		cells := make([]string, len(groups))
		for i := range groups {
			if v, ok := groups[i].Metrics.Get(m); ok {
				cells[i] = m.Format(v)
			}
		}
		t.addColumn(cmp.Or(columnTitles[m], m.String()), cells)
	}
	failed := make([]string, len(groups))
	for i, group := range groups {
		if group.Failed > 0 {
			failed[i] = fmt.Sprint(group.Failed)
		}
	}
	t.addColumn("failed", failed)
	return t
}

// addColumn appends a column, unless all of its cells are empty.
func (t *BreakdownTable) addColumn(title string, cells []string) {
	if slices.Max(cells) == "" {
		return
	}
	t.Titles = append(t.Titles, title)
	for i, cell := range cells {
		t.Rows[i] = append(t.Rows[i], cell)
	}
}

// BreakdownTables returns the tables shown below t, one group of a ranking: the given rows' configs by request class, and the best config
// by turn and by context length. Of the loads that a search tried, only its answer is listed.
func (t *Table) BreakdownTables(rows []*rank.Row) (tables []BreakdownTable) {
	var classes []model.RequestGroup
	var configs []string
	for _, row := range rows {
		if b := row.Config.Breakdown; b != nil && !row.Has(rank.FlagProbe) {
			classes = append(classes, b.Classes...)
			configs = append(configs, slices.Repeat([]string{row.Config.Name}, len(b.Classes))...)
		}
	}
	if len(classes) > 0 {
		byClass := breakdownTable("class", classes, classMetrics)
		byClass.Caption = "By class:"
		byClass.NameColumns++
		byClass.Titles = slices.Insert(byClass.Titles, 0, "config")
		for i := range byClass.Rows {
			byClass.Rows[i] = slices.Insert(byClass.Rows[i], 0, configs[i])
		}
		tables = append(tables, byClass)
	}
	if best := t.Best(); best != nil {
		for _, table := range turnTables(best.Config.Breakdown) {
			table.Caption = best.Config.Name + ", by " + table.Titles[0] + ":"
			tables = append(tables, table)
		}
	}
	return tables
}

// LimitFigure formats the measured value that was checked against one of a row's limits; h is the result of that check.
func LimitFigure(row *rank.Row, h rank.Headroom) string {
	if h.Limit.Class == "" {
		return cmp.Or(Figure(row, h.Limit.Metric), h.Limit.Metric.Format(h.Value.Value))
	}
	return h.Limit.Metric.Format(h.Value.Value)
}
