package jobs

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

const leastChartHeight = 4

// A plot is a chart with its caption.
type plot struct {
	caption string
	strips  int // how many strips, one-row charts of server and GPU readings, lie under the main chart
	chart   interface {
		Draw(width, height int) []string
	}
}

// drawDetail shows where the selected job runs, facts about it (sentences, the most pressing first), and its chart.
func drawDetail(f *ui.Frame, r ui.Rect, snapshot *source.Snapshot, selected row) {
	job := selected.job
	now := snapshot.Run.Status.Now
	title := ui.FitName(job.Name, job.Params, r.W-4)
	configs := snapshot.Jobs.Rows(job)
	if selected.config != nil {
		title = ui.FitName(selected.config.Config.Name, selected.config.Config.Params, r.W-4)
		configs = []*rank.Row{selected.config}
	}
	where := display.Printable(report.PlaceAndRunTime(job, snapshot.Run.State.Plan, now))
	room := f.Pane(r, title, ui.Faint.Render(where), false)
	facts := ui.WrapBadges(snapshot.ConfigNames.Short.ShortenBadges(snapshot.Jobs.StatusSentences(job, configs, now)), room.W)
	failed := job.State() == model.Failed // then the facts matter more than anything else

	byLoad := plotByLoad(configs, snapshot.Jobs.ChartMetric(job))
	byArrival := plotByArrival(job, configs, snapshot.Jobs)
	p := cmp.Or(byLoad, byArrival)
	// A job with several loads may also have a running trial with readings. That trial's plot goes below the plot
	// by load if both fit. Otherwise it replaces the plot by load, unless the job is a search.
	var below ui.Rect
	if byLoad != nil && byArrival != nil && byArrival.strips > 0 {
		height := byArrival.leastHeight()
		bothFit := room.H > height+byLoad.leastHeight()+len(facts)
		if bothFit {
			room, below = room.CutBottom(max(height, (room.H-len(facts))/2))
			drawPlot(f, below, byArrival, fullCaption(byArrival, job, configs, room.W))
		} else if report.SearchOf(job) == nil {
			p = byArrival
		}
	}
	if p == nil {
		if !failed {
			facts = append(facts, ui.Wrap(job.Command(), room.W, ui.Faint)...)
		}
		f.Text(room, facts...)
		return
	}
	spare := room.H - leastChartHeight - 1 // the rows that the chart and its caption leave for the facts
	if !failed {
		badge := report.JobDiagnosis(configs)
		diagnosis := ui.WrapBadges([]report.Badge{badge}, room.W)
		if badge.Text != "" && len(facts)+len(diagnosis)+p.strips <= spare {
			facts = append(facts, diagnosis...)
		}
	}
	if job.LiveProgress() != nil {
		spare -= p.strips
	}
	if maxFacts := max(spare, 1); !failed && len(facts) > maxFacts {
		facts = facts[:maxFacts]
		facts[maxFacts-1] = ui.Fit(facts[maxFacts-1]+ui.Faint.Render(" …"), room.W)
	}
	caption := p.caption
	if below.H == 0 {
		caption = fullCaption(p, job, configs, room.W)
	}
	drawPlot(f, f.TextAtTop(room, facts...), p, caption)
}

// leastHeight is the height that the caption, the chart and the readings need together.
func (p *plot) leastHeight() int { return 1 + leastChartHeight + p.strips }

func drawPlot(f *ui.Frame, room ui.Rect, p *plot, caption string) {
	if room.H > leastChartHeight {
		room = f.TextAtTop(room, ui.Faint.Render(caption))
	}
	f.Text(room, p.chart.Draw(room.W, room.H)...)
}

// fullCaption adds the server's readings to a plot's caption. If there is no room for both, it keeps the readings while a
// trial is running, and the caption otherwise.
func fullCaption(p *plot, job *model.JobWithAttempts, configs []*rank.Row, width int) string {
	readings := readingsCaption(job, configs)
	if both := report.Join(p.caption, readings); ui.Width(both) <= width {
		return both
	}
	if readings != "" && p.strips > 0 && job.LiveProgress() != nil {
		latency, _, _ := strings.Cut(p.caption, " ") // "ttft" of "ttft by arrival"
		if both := report.Join(latency, readings); ui.Width(both) <= width {
			return both
		}
		return readings
	}
	if name, _, ok := strings.Cut(p.caption, "  "); ok && ui.Width(p.caption) > width {
		return name // without the legend, which follows two spaces
	}
	return p.caption
}

func readingsCaption(job *model.JobWithAttempts, configs []*rank.Row) string {
	if len(configs) != 1 {
		return report.LiveReadings(job)
	}
	if c := configs[0].Config; runningTrial(job, c) == nil {
		return report.MeanReadings(c)
	}
	return report.LiveReadings(job)
}

// plotByArrival plots latency in the order of the requests' arrival, for a job's only config, or else for the config
// that it is running. It returns nil if there is nothing to draw.
func plotByArrival(job *model.JobWithAttempts, configs []*rank.Row, results *report.JobResults) *plot {
	line := chart.Line{Y: chart.Axis{Label: results.ChartedLatency.Format}, Limit: math.NaN(), Style: ui.Accent}
	var config *model.Config
	shown := slices.IndexFunc(configs, func(row *rank.Row) bool { return len(configs) == 1 || runningTrial(job, row.Config) != nil })
	if shown >= 0 {
		config = configs[shown].Config
		line.Limit = report.LimitOn(configs[shown], results.ChartedLatency)
	} else if progress := job.LiveProgress(); progress != nil {
		config = &model.Config{Key: progress.ConfigKey, Search: report.SearchOf(job)}
	} else {
		return nil
	}
	line.Values = latenciesByArrival(job, config, results.SparklineLatency)
	line.Strips = readingStrips(job, config, len(line.Values))
	line.Y.Include(line.Values...)
	if line.Y.Empty() && len(line.Strips) > 0 {
		return &plot{"readings", len(line.Strips), line}
	}
	if line.Y.Empty() {
		return nil
	}
	line.Y.Include(line.Limit)
	line.Y.Scale = latencyScale(line.Y.Scale)
	for i := range len(line.Values) / valuesPerTrial {
		line.Sections = append(line.Sections, fmt.Sprintf("trial %d", i+1))
	}
	return &plot{results.SparklineLatency.String() + " by arrival" + scaleCaption(line.Y.Scale), len(line.Strips), line}
}

// latencyScale starts at zero, so that heights can be compared, unless it is logarithmic.
func latencyScale(scale chart.Scale) chart.Scale {
	scale = scale.LogIfWide()
	if !scale.Log {
		scale.Include(0)
	}
	return scale.Rounded()
}

func scaleCaption(scale chart.Scale) string {
	if scale.Log {
		return ", log scale"
	}
	return ""
}

// plotByLoad plots a metric against load for a job with several configs, with a line for each workload.
// It returns nil if there is nothing to draw.
func plotByLoad(rows []*rank.Row, m model.Metric) *plot {
	if len(rows) < 2 {
		return nil
	}
	axis := "concurrency"
	if rows[0].Config.Rate != rows[len(rows)-1].Config.Rate {
		axis = "rate"
	}
	scatter := chart.Scatter{X: chart.Axis{Label: report.AllDigits}, Y: chart.Axis{Label: m.Format}, Limit: math.NaN()}
	misses := chart.Series{Mark: '✗', Style: ui.Bad}
	var workloads []string
	for _, row := range rows {
		figure := row.Pooled(m)
		point := chart.Point{X: model.Search{Axis: axis}.LoadOf(row.Config), Y: figure.Value}
		scatter.X.Include(point.X)
		scatter.Ticks = append(scatter.Ticks, point.X)
		if !figure.Known {
			continue
		}
		if !slices.Contains(workloads, row.Config.Workload) {
			scatter.Series = append(scatter.Series, chart.NewSeries(len(workloads)))
			workloads = append(workloads, row.Config.Workload)
		}
		series := &scatter.Series[slices.Index(workloads, row.Config.Workload)]
		series.Points = append(series.Points, point)
		if report.Misses(row) {
			misses.Points = append(misses.Points, point)
		}
		if limit := report.LimitOn(row, m); !math.IsNaN(limit) {
			scatter.Limit = limit
		}
		scatter.Y.Include(point.Y, scatter.Limit)
	}
	if scatter.Y.Empty() {
		return nil
	}
	slices.Sort(scatter.Ticks)
	scatter.X.Scale = scatter.X.LogIfWide()
	scatter.Y.Scale = latencyScale(scatter.Y.Scale)

	caption := m.String() + " by " + axis + scaleCaption(scatter.Y.Scale)
	for i := range scatter.Series {
		series := &scatter.Series[i]
		series.Joined = true
		slices.SortFunc(series.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
		if len(workloads) > 1 {
			caption += "  " + string(series.Mark) + " " + display.Printable(workloads[i])
		}
	}
	scatter.Series = append(scatter.Series, misses)
	if len(misses.Points) > 0 && rows[0].Search != nil {
		caption += "  ✗ missed"
	} else if len(misses.Points) > 0 {
		caption += "  ✗ excluded"
	}
	return &plot{caption: caption, chart: scatter}
}
