package jobs

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"charm.land/lipgloss/v2"

	"sweeptui/model"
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
	strips  int // rows of readings under the chart
	chart   interface {
		Draw(width, height int) []string
	}
}

// drawDetail shows where a job runs, what is wrong with it, and its chart.
func drawDetail(f *ui.Frame, r ui.Rect, snapshot *source.Snapshot, selected row) {
	job := selected.job
	now := snapshot.Run.Status.Now
	title := job.Name
	configs := snapshot.Jobs.Rows(job)
	if selected.config != nil {
		title = selected.config.Config.Name
		configs = []*rank.Row{selected.config}
	}
	where := model.Printable(report.Whereabouts(job, snapshot.Run.State.Plan, now))
	room := f.Pane(r, ui.Shorten(title, r.W-4), ui.Faint.Render(where), false)
	facts := ui.WrapBadges(snapshot.Jobs.Facts(job, configs, now), room.W)
	failed := job.State() == model.Failed // then the facts matter more than anything else

	p := cmp.Or(plotByLoad(configs, snapshot.Jobs.ChartMetric(job)), plotByArrival(job, configs, snapshot.Jobs))
	if p == nil {
		if !failed {
			facts = append(facts, ui.Wrap(job.Command(), room.W, ui.Faint)...)
		}
		f.Text(room, facts...)
		return
	}
	spare := room.H - leastChartHeight - 1 // for the facts, beside the chart and its caption
	if len(configs) == 1 && !failed {
		badge := report.Diagnosis(configs[0])
		diagnosis := ui.WrapBadges([]report.Badge{badge}, room.W)
		if badge.Word != "" && len(facts)+len(diagnosis)+p.strips <= spare {
			facts = append(facts, diagnosis...)
		}
	}
	if job.Live() != nil {
		spare -= p.strips
	}
	if !failed {
		facts = facts[:min(len(facts), max(spare, 1))]
	}
	room = f.Flow(room, facts...)
	if room.H > leastChartHeight {
		room = f.Flow(room, ui.Faint.Render(fullCaption(p, job, configs, room.W)))
	}
	f.Text(room, p.chart.Draw(room.W, room.H)...)
}

// fullCaption adds readings where they fit. Those of a running trial are worth more than the chart's name.
func fullCaption(p *plot, job *model.JobTrack, configs []*rank.Row, width int) string {
	readings := readingsCaption(job, configs)
	if both := report.Join(p.caption, readings); lipgloss.Width(both) <= width {
		return both
	}
	if readings != "" && p.strips > 0 && job.Live() != nil {
		return readings
	}
	return p.caption
}

func readingsCaption(job *model.JobTrack, configs []*rank.Row) string {
	if len(configs) != 1 {
		return report.LiveReadings(job)
	}
	if c := configs[0].Config; runningTrial(job, c) == nil {
		return report.MeanReadings(c)
	}
	return report.LiveReadings(job)
}

// plotByArrival draws a job's only config, or else the trial that it is running. It returns nil if there is nothing to draw.
func plotByArrival(job *model.JobTrack, configs []*rank.Row, results *report.JobResults) *plot {
	line := chart.Line{Y: chart.Axis{Label: results.Plotted.Format}, Limit: math.NaN(), Style: ui.Accent}
	var config *model.Config
	if len(configs) == 1 {
		config = configs[0].Config
		line.Limit = report.LimitOn(configs[0], results.Plotted)
	} else if progress := job.Live(); progress != nil {
		config = &model.Config{Key: progress.Config, Search: report.SearchOf(job)}
	} else {
		return nil
	}
	line.Values = byArrival(job, config, results.Latency)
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
	for i := range len(line.Values) / pointsPerTrial {
		line.Sections = append(line.Sections, fmt.Sprintf("trial %d", i+1))
	}
	return &plot{results.Latency.String() + " by arrival" + scaleCaption(line.Y.Scale), len(line.Strips), line}
}

// latencyScale starts at zero, so that heights can be compared, unless it is logarithmic.
func latencyScale(scale chart.Scale) chart.Scale {
	scale = scale.Fitted()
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

// plotByLoad draws a line for each workload of a job with several configs. It returns nil if there is nothing to draw.
func plotByLoad(rows []*rank.Row, m model.Metric) *plot {
	if len(rows) < 2 {
		return nil
	}
	axis := "concurrency"
	if rows[0].Config.Rate != rows[len(rows)-1].Config.Rate {
		axis = "rate"
	}
	scatter := chart.Scatter{X: chart.Axis{Label: report.Exact}, Y: chart.Axis{Label: m.Format}, Limit: math.NaN()}
	misses := chart.Series{Mark: '✗', Style: ui.Bad}
	var workloads []string
	for _, row := range rows {
		figure := row.Pooled(m)
		point := chart.Point{X: model.Search{Axis: axis}.Probed(row.Config), Y: figure.Value}
		scatter.X.Include(point.X)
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
		scatter.Ticks = append(scatter.Ticks, point.X)
	}
	if scatter.Y.Empty() {
		return nil
	}
	slices.Sort(scatter.Ticks)
	scatter.X.Scale = scatter.X.Fitted()
	scatter.Y.Scale = latencyScale(scatter.Y.Scale)

	caption := m.String() + " by " + axis + scaleCaption(scatter.Y.Scale)
	for i := range scatter.Series {
		series := &scatter.Series[i]
		series.Joined = true
		slices.SortFunc(series.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
		if len(workloads) > 1 {
			caption += "  " + string(series.Mark) + " " + model.Printable(workloads[i])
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
