package tui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/tui/chart"
)

const leastChartHeight = 4

// drawDetail shows where the selected job runs, what is amiss with it, and its chart.
func (j *jobsScreen) drawDetail(f *frame, r rect, row jobRow) {
	t, configs := row.job, j.analysis.byJob[row.job.ID]
	title := t.Name
	if row.config != nil {
		title, configs = row.config.Config.Name, []*rank.Row{row.config}
	}
	room := f.pane(r, shorten(title, r.w-4), faint.Render(j.whereabouts(t)), false)
	facts := j.facts(t, configs, room.w)
	caption, plot := j.plot(row, configs)
	if plot == nil {
		if t.State() != model.Failed {
			facts = append(facts, wrap(t.Command(), room.w, faint)...)
		}
		f.text(room, facts...)
		return
	}
	if t.State() != model.Failed { // why a job failed matters more than its chart
		facts = facts[:min(len(facts), max(room.h-leastChartHeight-1, 1))]
	}
	room = f.flow(room, facts...)
	if room.h > leastChartHeight {
		room = f.flow(room, faint.Render(caption))
	}
	f.text(room, plot(room.w, room.h)...)
}

func (j *jobsScreen) whereabouts(t *model.JobTrack) string {
	a := t.Last()
	nodes, devices := a.Wait().Nodes, ""
	if a.Started != nil && j.state.Plan.Executor == model.ExecutorLocal {
		devices = strings.Join(a.Started.Node.Devices, ",")
	} else if a.Started != nil {
		nodes = cmp.Or(nodes, a.Started.Node.Host)
	}
	scheduled := a.SchedulerID() != "" && j.state.Plan.Executor != model.ExecutorLocal
	return model.Printable(dots(when(scheduled, "job "+a.SchedulerID()), nodes, when(devices != "", "GPU "+devices),
		when(a.Number > 1, fmt.Sprintf("attempt %d", a.Number)), when(a.Started != nil, model.Span(a.Seconds(j.overview.now)))))
}

// facts are lines about a job, the most pressing first.
func (j *jobsScreen) facts(t *model.JobTrack, configs []*rank.Row, width int) (lines []string) {
	say := func(b badge, text string) {
		if text != "" {
			lines = append(lines, wrap(strings.TrimSpace(b.glyph+" "+text), width, *b.ink)...)
		}
	}
	quietly, plainly := badge{ink: &faint}, badge{ink: &plain}
	a, state := t.Last(), t.State()
	switch outcome := a.Outcome(); {
	case neverStarts(t):
		say(problem, "It can never start as it was asked for: "+a.Wait().Reason+". Edit the sweep (e) or cancel it (c).")
	case state == model.Queued:
		say(plainly, dots("Queued", j.waitingFor(t)))
	case outcome != nil && state != model.Succeeded:
		say(stateBadges[state], cmp.Or(outcome.Cause, string(state))+when(outcome.Phase != "", " while "+string(outcome.Phase)))
		say(plainly, when(outcome.Text != outcome.Cause, outcome.Text))
		say(quietly, when(outcome.Log != "", outcome.Log+" log"+when(outcome.Line > 0, fmt.Sprintf(", line %d", outcome.Line))))
	case t.Eval != nil && a.Scored != nil:
		lines = append(lines, scoreText(t))
	}
	if standing := j.standing(t); standing != nil && len(configs) > 1 {
		say(plainly, standing.Sentence())
		if answer := j.answerRow(t); answer != nil {
			say(caution, answer.Reasons())
		}
	} else if len(configs) == 1 && len(configs[0].Config.Trials) > 0 {
		say(caution, configs[0].Reasons())
	}
	if a.Retry != nil && a.Retry.Why != "" {
		say(quietly, "Tried again: "+a.Retry.Why)
	}
	say(quietly, t.Title)
	return lines
}

// plot returns the chart of a row, or nil while there is nothing to draw.
func (j *jobsScreen) plot(row jobRow, configs []*rank.Row) (caption string, draw func(width, height int) []string) {
	if len(configs) > 1 {
		if caption, draw = j.plotByLoad(configs); draw != nil {
			return caption, draw
		}
	}
	c := &model.Config{}
	if live := row.job.Live(); len(configs) == 1 {
		c = configs[0].Config
	} else if live != nil {
		c.Key, c.Search = live.Config, searchOf(row.job)
	}
	line := chart.Line{Values: j.byArrival(row.job, c), Y: chart.Axis{Label: j.analysis.plotted.Format}, Limit: math.NaN(), Style: accent}
	if line.Y.Include(line.Values...); line.Y.Empty() {
		return "", nil
	}
	if len(configs) == 1 {
		line.Limit = limitOn(configs[0], j.analysis.plotted)
	}
	line.Y.Include(line.Limit)
	line.Y.Scale = latencyScale(line.Y.Scale)
	for i := range len(line.Values) / model.SparklinePoints {
		line.Sections = append(line.Sections, fmt.Sprintf("trial %d", i+1))
	}
	return fmt.Sprintf("%s by arrival%s", j.analysis.latency(), when(line.Y.Log, ", log scale")), line.Draw
}

// latencyScale starts at zero, so that heights can be compared, unless it is logarithmic.
func latencyScale(scale chart.Scale) chart.Scale {
	if scale = scale.Fitted(); !scale.Log {
		scale.Include(0)
	}
	return scale.Rounded()
}

// limitOn is where a row's limit on a latency lies, preferably that on the metric itself. It is NaN if there is none.
func limitOn(row *rank.Row, m model.Metric) float64 {
	edge := math.NaN()
	latency, _, _ := m.Latency()
	for _, h := range row.Limits {
		if l, _, ok := h.Limit.Metric.Latency(); ok && l == latency && (math.IsNaN(edge) || h.Limit.Metric == m) {
			edge = h.Limit.Edge()
		}
	}
	return edge
}

// plotByLoad draws a line for each workload of a job.
func (j *jobsScreen) plotByLoad(rows []*rank.Row) (caption string, draw func(width, height int) []string) {
	m, axis := j.analysis.plotted, "concurrency"
	if rows[0].Config.Rate != rows[len(rows)-1].Config.Rate {
		axis = "rate"
	}
	plot := chart.Scatter{X: chart.Axis{Label: exact}, Y: chart.Axis{Label: m.Format}, Limit: math.NaN()}
	misses := chart.Series{Mark: '✗', Style: bad}
	var workloads []string
	for i, v := range j.byLoad(rows) {
		c := rows[i].Config
		point := chart.Point{X: model.Search{Axis: axis}.Probed(c), Y: v}
		if plot.X.Include(point.X); math.IsNaN(v) {
			continue
		}
		if !slices.Contains(workloads, c.Workload) {
			workloads, plot.Series = append(workloads, c.Workload), append(plot.Series, seriesLook(len(workloads)))
		}
		series := &plot.Series[slices.Index(workloads, c.Workload)]
		series.Points, series.Joined = append(series.Points, point), true
		if probe := probeOf(rows[i]); probe == nil && faulty(rows[i]) || probe != nil && !probe.Pass {
			misses.Points = append(misses.Points, point)
		}
		if limit := limitOn(rows[i], m); !math.IsNaN(limit) {
			plot.Limit = limit
		}
		plot.Y.Include(v, plot.Limit)
		plot.Ticks = append(plot.Ticks, point.X)
	}
	if plot.Y.Empty() {
		return "", nil
	}
	caption = fmt.Sprintf("%s by %s", m, axis)
	for i, series := range plot.Series {
		slices.SortFunc(series.Points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
		caption += when(len(workloads) > 1, "  "+string(series.Mark)+" "+model.Printable(workloads[i]))
	}
	slices.Sort(plot.Ticks)
	plot.X.Scale, plot.Y.Scale, plot.Series = plot.X.Fitted(), latencyScale(plot.Y.Scale), append(plot.Series, misses)
	return caption + when(plot.Y.Log, ", log scale") + when(len(misses.Points) > 0, "  ✗ "+cmp.Or(when(rows[0].Search != nil, "missed"), "excluded")), plot.Draw
}
