package export

import (
	"io"
	"math"
	"strconv"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
)

// A page is what page/report.html is filled in with.
type page struct {
	*report.Ranking
	Workloads   []*workload
	Explanation *report.Explanation
}

// A workload is the part of the page for the configs that share an API, lengths and prompts.
type workload struct {
	Name     string
	Sections []section
	Plot     *plot // nil if fewer than two configs have the plotted metrics
}

// A section is one table, with its winner and its heat map.
type section struct {
	*report.Table
	Winner  report.Winner
	Heat    *heatMap // nil if no setting varies
	Columns []metricColumn
	Lines   []line
	Beyond  string // says how many rows --top leaves out
	Slices  []report.SliceTable

	// Whether these columns have anything to show.
	HasValues, HasIntervals, HasBars bool
}

type metricColumn struct {
	model.Metric
	Optional bool // a narrow window hides it
}

// A line is a row of the table, with its interval bar in percent of the column.
// Its texts are worked out beforehand, since a template is slow to call methods.
type line struct {
	Config                           *model.Config
	Rank, ValidTrials                int
	Verdict                          rank.Verdict
	Place, PlusMinus, Trials, Recipe string
	Explanation, Reasons             string
	Diagnosis                        report.Badge // it has a glyph if there is a bottleneck
	Ranked                           figureCell
	Others                           []figureCell // one for each of the section's columns
	From, Width, At                  float64
}

// A figureCell is a cell of the table that shows one metric of one config.
type figureCell struct {
	Text     string
	Value    string // what the page sorts by; empty if it is unknown
	Optional bool
}

func newFigureCell(row *rank.Row, column metricColumn) figureCell {
	c := figureCell{Text: report.Figure(row, column.Metric), Optional: column.Optional}
	if v := row.Pooled(column.Metric); v.Known {
		c.Value = strconv.FormatFloat(v.Value, 'g', -1, 64)
	}
	return c
}

func writeHTML(w io.Writer, r *report.Ranking, o Options) error {
	p := page{Ranking: r, Explanation: r.Explain()}
	byName := map[string]*workload{}
	for _, winner := range r.Winners() {
		t := winner.Table
		if byName[t.Workload] == nil {
			byName[t.Workload] = &workload{Name: t.Workload}
			p.Workloads = append(p.Workloads, byName[t.Workload])
		}
		byName[t.Workload].Sections = append(byName[t.Workload].Sections, newSection(t, winner, o.Top))
	}
	for _, f := range r.Frontiers(o.Frontier) {
		if f.Points() > 1 {
			byName[f.Workload].Plot = newPlot(&f, o.Top)
		}
	}
	return render(w, "report.html", p)
}

func newSection(t *report.Table, winner report.Winner, top int) section {
	rows := t.Top(top)
	s := section{Table: t, Winner: winner, Heat: newHeatMap(t), Slices: t.SliceTables(t.Top(top)), Beyond: t.Beyond(top)}
	most := maxMetricColumns(rows)
	for i, m := range t.PageMetrics() {
		fits := i < max(most, t.LimitedMetrics) || m == model.CostPerMOutput
		if fits && report.AnyCell(rows, func(row *rank.Row) string { return report.Figure(row, m) }) {
			s.Columns = append(s.Columns, metricColumn{m, i >= t.LimitedMetrics})
		}
	}
	for _, row := range rows {
		l := newLine(row, t, s.Columns)
		s.Lines = append(s.Lines, l)
		s.HasValues = s.HasValues || l.Ranked.Text != ""
		s.HasIntervals = s.HasIntervals || l.PlusMinus != ""
	}
	s.HasBars = t.Bars.Min < t.Bars.Max
	return s
}

// maxMetricColumns is how many columns of metrics fit beside the configs' names on a laptop's screen.
func maxMetricColumns(rows []*rank.Row) int {
	const room, metricWidth = 96, 11 // in characters
	longest := 0
	for _, row := range rows {
		longest = max(longest, len(row.Config.Name))
	}
	return (room - longest) / metricWidth
}

func newLine(row *rank.Row, t *report.Table, columns []metricColumn) line {
	l := line{
		Config: row.Config, Rank: row.Rank, ValidTrials: row.ValidTrials(), Verdict: row.Verdict, Reasons: row.Reasons(),
		Place: report.Place(row), Ranked: newFigureCell(row, metricColumn{Metric: t.By}), PlusMinus: report.PlusMinus(row),
		Trials: report.TrialCount(row), Recipe: report.Recipe(row.Config), Diagnosis: report.Diagnosis(row),
	}
	l.Explanation = row.Sentence() + " " + row.StartsSentence()
	if l.Diagnosis.Glyph == "" {
		l.Explanation += " " + l.Diagnosis.Word
	}
	for _, column := range columns {
		l.Others = append(l.Others, newFigureCell(row, column))
	}
	percent := func(v float64) float64 { return math.Round(100 * t.Bars.Share(v)) }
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
	Row     *rank.Row // nil for a gap
	Percent int       // of the full shade
	Verdict report.Badge
}

func newHeatMap(t *report.Table) *heatMap {
	h := t.HeatMap("", "")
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
