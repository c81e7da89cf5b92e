package export

import (
	"bufio"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"sync"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

//go:embed page
var pageFiles embed.FS

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report.html").Funcs(template.FuncMap{
		"figure": figure, "plusMinus": plusMinus, "trialCount": trialCount, "headline": headline, "searches": searchesOf,
	}).ParseFS(pageFiles, "page/*"))
})

type page struct {
	*report
	Workloads []*workload
}

type workload struct {
	Name     string
	Sections []section
	Plot     *plot // nil without two configs that have its figures
}

type section struct {
	*rank.Group
	Lines []line
	Heat  *heatMap // nil if no param varies
}

// A line is a row of the table, with its interval bar in percent of the column.
type line struct {
	*rank.Row
	From, Width, At float64
}

func writeHTML(w io.Writer, results *model.Results, o rank.Options) error {
	r, err := newReport(results, o,
		model.TTFT.At(model.Mean), model.TTFT.At(model.P90), model.TPOT.At(model.Mean), model.E2E.At(model.Mean),
		model.OutputTPS, model.OutputTPSPerGPU, model.UserTPS)
	if err != nil {
		return err
	}
	p, byName := page{report: r}, map[string]*workload{}
	for _, g := range r.Groups {
		if byName[g.Workload] == nil {
			byName[g.Workload] = &workload{Name: g.Workload}
			p.Workloads = append(p.Workloads, byName[g.Workload])
		}
		byName[g.Workload].Sections = append(byName[g.Workload].Sections, section{g, linesOf(g), newHeatMap(g, r.Ranking)})
	}
	series := seriesOf(r.Ranking)
	for _, f := range r.Frontiers(series) {
		if len(f.Series) > 1 || len(f.Series[0].Points) > 1 {
			byName[f.Workload].Plot = newPlot(f, series)
		}
	}
	buffered := bufio.NewWriter(w)
	out := transform.NewWriter(buffered, runes.Remove(runes.Predicate(isHiddenControl)))
	if err := pageTemplate().Execute(out, p); err != nil {
		return err
	}
	return cmp.Or(out.Close(), buffered.Flush())
}

// isHiddenControl reports whether r could steer a terminal that prints the page, or reorder the text that a browser shows.
func isHiddenControl(r rune) bool { return r != '\n' && r != '\t' && model.IsControl(r) }

// linesOf puts the ranked rows' bars on one scale. It spans their values, and as much again for a wide interval.
func linesOf(g *rank.Group) []line {
	low, high := math.Inf(1), math.Inf(-1)
	for _, row := range g.Rows {
		if row.Rank > 0 {
			low, high = min(low, row.Value.Value), max(high, row.Value.Value)
		}
	}
	room := max((high-low)/4, high/20, math.SmallestNonzeroFloat64)
	percent := func(v float64) float64 { return math.Round(1000*min(max((v-low+room)/(high-low+2*room), 0), 1)) / 10 }
	lines := make([]line, len(g.Rows))
	for i, row := range g.Rows {
		if lines[i].Row = row; row.Rank > 0 {
			bar := row.Interval.Or(stats.Interval{Low: row.Value.Value, High: row.Value.Value})
			lines[i].From, lines[i].At = percent(bar.Low), percent(row.Value.Value)
			lines[i].Width = percent(bar.High) - lines[i].From
		}
	}
	return lines
}

// maxCells keeps two params with a value for nearly every config from making a map of their square.
const maxCells = 2000

type heatMap struct {
	X, Y        string
	Columns     []string
	Rows        []heatRow
	Best, Worst string
	Shared      bool // some cell stands for several configs
}

type heatRow struct {
	Label string
	Cells []heatCell
}

type heatCell struct {
	Row   *rank.Row // nil for a gap
	Shade int       // from 0, the worst, to 100
}

func newHeatMap(g *rank.Group, r *rank.Ranking) *heatMap {
	axes := g.Axes()
	if len(axes) == 0 || g.Best() == nil {
		return nil
	}
	h := &heatMap{X: axes[0]}
	if len(axes) > 1 {
		h.X, h.Y = axes[1], axes[0]
	}
	s := g.Surface(h.X, h.Y)
	if len(s.Xs)*len(s.Ys) > maxCells {
		return nil
	}
	// The shades span at least two margins, so that noise looks flat.
	best, worst := s.High, min(s.Low, s.High*max(1-2*r.Margin, 0))
	if r.By.LowerWins() {
		best, worst = s.Low, max(s.High, s.Low*(1+2*r.Margin))
	}
	h.Best, h.Worst = r.By.Format(best), r.By.Format(worst)
	for _, x := range s.Xs {
		h.Columns = append(h.Columns, label(x))
	}
	for y := range s.Ys {
		row := heatRow{Label: label(s.Ys[y]), Cells: make([]heatCell, len(s.Xs))}
		for x := range s.Xs {
			cell := s.At(x, y)
			row.Cells[x], h.Shared = heatCell{cell.Row, 100}, h.Shared || cell.Configs > 1
			if cell.Row != nil && cell.Row.Rank > 0 && best != worst {
				row.Cells[x].Shade = int(100 * (cell.Row.Value.Value - worst) / (best - worst))
			}
		}
		h.Rows = append(h.Rows, row)
	}
	return h
}

func label(v model.Value) string {
	if v == "" {
		return "unset"
	}
	return fmt.Sprintf("%.40s", v.String())
}
