package export

import (
	"io"
	"iter"
	"math"
	"strconv"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
)

// A page is the data for the template page/report.html.
type page struct {
	*report.Ranking
	Workloads   []*workload
	Explanation *report.Explanation // which settings matter
	Short       report.ShortNames   // abbreviates long config names in sentences
}

// A workload is the part of the page for the configs that share an API, lengths and prompts.
type workload struct {
	Name     string
	Sections []section
	Plot     *plot // nil if fewer than two configs have the plotted metrics
}

// A section is one ranking table, which has a row for each config, with its winner and its heat map.
type section struct {
	*report.Table
	Winner     report.Winner
	Heat       *heatMap         // nil if no setting varies
	Settings   []report.Setting // the columns that stand for the configs' names; nil if the table has the names
	Columns    []metricColumn
	Beyond     string                  // says how many rows --top leaves out
	Breakdowns []report.BreakdownTable // figures by request class, turn and context length
	Short      report.ShortNames
	shown      []*rank.Row

	// Whether the columns for the ranked metric, its confidence interval and its bar have anything to show.
	HasValues, HasIntervals, HasBars bool
}

// A metricColumn is the column of a metric. Only the columns of metrics without a limit are optional.
type metricColumn struct {
	model.Metric
	Optional bool // a narrow window hides it
}

// Class is the CSS class of the column's cells.
func (c metricColumn) Class() string {
	if c.Optional {
		return "optional"
	}
	return "limited"
}

// A line is a row of the table, ready for the template. Its texts are worked out beforehand, since a template is slow to call
// methods.
type line struct {
	Name                     string
	Params                   model.Params
	Settings                 []settingCell // its value for each of section.Settings
	Rank, ValidTrials        int
	Verdict                  rank.Verdict
	Place, PlusMinus, Trials string // the cells for the rank, the confidence interval and the count of trials
	Recipe                   string // a shell script that starts the config's server
	Explanation              string // of the verdict
	Reasons                  string // the problems with its results, such as overload
	Bottleneck               string
	Ranked                   figureCell   // the metric that is ranked by
	Others                   []figureCell // one for each of the section's columns
	From, Width, At          float64      // the interval bar's left edge, width and value mark, in percent of its column
}

// A figureCell is a cell of the table that shows one metric of one config.
type figureCell struct {
	Text  string
	Value string // what the page sorts by; empty if it is unknown
	Class string
}

func newFigureCell(row *rank.Row, column metricColumn) figureCell {
	c := figureCell{Text: report.Figure(row, column.Metric), Class: column.Class()}
	if report.MissesLimitOn(row, column.Metric) {
		c.Class += " misses"
	}
	if v := row.Pooled(column.Metric); v.Known {
		c.Value = strconv.FormatFloat(v.Value, 'g', -1, 64)
	}
	return c
}

// A settingCell is a config's value for one setting. The page sorts by Order, since text would put 0.85 after 0.9.
type settingCell struct {
	Text  string
	Order int
}

func writeHTML(w io.Writer, r *report.Ranking, o Options) error {
	p := page{Ranking: r, Explanation: r.Explain(), Short: r.ShortNames()}
	byName := map[string]*workload{}
	for _, winner := range r.Winners() {
		t := winner.Table
		if byName[t.Workload] == nil {
			byName[t.Workload] = &workload{Name: t.Workload}
			p.Workloads = append(p.Workloads, byName[t.Workload])
		}
		byName[t.Workload].Sections = append(byName[t.Workload].Sections, newSection(winner, p.Short, o.Top))
	}
	for _, f := range r.Frontiers(o.Frontier) {
		if f.Points() > 1 {
			byName[f.Workload].Plot = newPlot(&f, o.Top)
		}
	}
	return render(w, "report.html", p)
}

func newSection(winner report.Winner, short report.ShortNames, top int) section {
	t := winner.Table
	rows := t.Top(top)
	s := section{
		Table: t, Winner: winner, Heat: newHeatMap(t), Settings: t.PageSettings(),
		Breakdowns: t.BreakdownTables(rows), Beyond: t.Beyond(top), Short: short, shown: rows,
	}
	most := s.maxMetricColumns()
	for i, m := range t.PageMetrics() {
		fits := i < max(most, t.LimitedMetrics) || m == model.CostPerMOutput // the metrics with a limit come first, and always show
		if fits && hasFigures(rows, m) {
			s.Columns = append(s.Columns, metricColumn{m, i >= t.LimitedMetrics})
		}
	}
	s.HasValues = hasFigures(rows, t.By)
	s.HasIntervals = report.AnyCell(rows, report.PlusMinus)
	s.HasBars = t.Bars.Min < t.Bars.Max
	return s
}

func hasFigures(rows []*rank.Row, m model.Metric) bool {
	return report.AnyCell(rows, func(row *rank.Row) string { return report.Figure(row, m) })
}

// maxMetricColumns is how many columns of metrics fit beside the configs' names or settings on a laptop's screen.
func (s section) maxMetricColumns() int {
	const ( // in characters
		room              = 96
		metricWidth       = 11
		leastSettingWidth = 9
		padding           = 2
	)
	taken := 0
	for _, setting := range s.Settings {
		taken += max(setting.Width, leastSettingWidth) + padding
	}
	if s.Settings == nil {
		for _, row := range s.shown {
			taken = max(taken, len(row.Config.Name))
		}
	}
	return (room - taken) / metricWidth
}

// Abbreviations spells out the short titles that the columns of settings get in a narrow window.
func (s section) Abbreviations() string { return s.Short.NoteOn(s.Settings) }

// Lines yields the table's rows one by one, so that those of a large run are never all in memory.
func (s section) Lines() iter.Seq[line] {
	return func(yield func(line) bool) {
		for _, row := range s.shown {
			if !yield(s.newLine(row)) {
				return
			}
		}
	}
}

func (s section) newLine(row *rank.Row) line {
	l := line{
		Name: row.Config.Name, Params: row.Config.Params, Rank: row.Rank, ValidTrials: row.ValidTrials(), Verdict: row.Verdict,
		Place: report.RankText(row), Ranked: newFigureCell(row, metricColumn{Metric: s.By}), PlusMinus: report.PlusMinus(row),
		Trials: report.TrialCount(row), Recipe: report.Recipe(row.Config), Reasons: s.Short.ShortenText(row.Reasons()),
	}
	l.Explanation = s.Short.ShortenText(row.Sentence()) + " " + row.StartsSentence() // the verdict, and how many server starts it rests on
	if diagnosis := report.Diagnosis(row); diagnosis.Glyph == "" {                   // only a diagnosis that names a bottleneck has a symbol
		l.Explanation += " " + diagnosis.Text
	} else {
		l.Bottleneck = diagnosis.Text
	}
	for _, setting := range s.Settings {
		l.Settings = append(l.Settings, settingCell{setting.Cell(row), setting.Order(row)})
	}
	for _, column := range s.Columns {
		l.Others = append(l.Others, newFigureCell(row, column))
	}
	percent := func(v float64) float64 { return math.Round(100 * s.Bars.Share(v)) }
	bar := report.BarOf(row)
	l.From = percent(bar.Low)
	l.Width = percent(bar.High) - l.From
	l.At = percent(bar.Value)
	return l
}

// maxCells is the size of the largest heat map. Two settings that each differ in nearly all of n configs would need n×n cells.
const maxCells = 2000

// A heatMap is a [report.HeatMap] in rows, as a template needs it.
type heatMap struct {
	*report.HeatMap
	Rows [][]heatCell
}

type heatCell struct {
	Row     *rank.Row    // nil for a gap
	Percent int          // of the full shade
	Verdict report.Badge // its symbol, word and colour
}

func newHeatMap(t *report.Table) *heatMap {
	h := t.HeatMap("", "") // it chooses the two settings itself
	if h == nil || t.Best() == nil || len(h.Xs)*len(h.Ys) > maxCells {
		return nil
	}
	// A page has more room for rows than for columns, so the setting with more values gets the rows.
	if h.Y != "" && len(h.Xs) > len(h.Ys) {
		h = t.HeatMap(h.Y, h.X)
	}
	rows := make([][]heatCell, len(h.Ys))
	for y := range h.Ys {
		rows[y] = make([]heatCell, len(h.Xs))
		for x := range h.Xs {
			if cell := h.At(x, y); cell.Row != nil {
				rows[y][x] = heatCell{cell.Row, int(100 * cell.Shade), report.VerdictBadge(cell.Row)}
			}
		}
	}
	return &heatMap{h, rows}
}
