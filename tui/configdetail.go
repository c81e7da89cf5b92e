package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/tui/chart"
)

// mostSamples is how many values a histogram is drawn from; more would not change its look.
const mostSamples = 5000

// samples are the latencies of the selected config's requests.
type samples struct {
	of      samplesKey
	values  []float64
	count   int
	err     error
	reading bool
}

type samplesKey struct {
	config  string
	trials  int
	latency model.Latency
}

func (k *rankingScreen) samplesKey(row *rank.Row) samplesKey {
	return samplesKey{row.Config.Name, len(row.Config.Trials), k.analysis.latency()}
}

func (k *rankingScreen) fetchSamples() tea.Cmd {
	row := k.selection()
	if row == nil || k.samples.reading || k.samples.of == k.samplesKey(row) {
		return nil
	}
	k.samples.reading = true
	key := k.samplesKey(row)
	return later(func() reply {
		read := readSamples(row.Config, key)
		return simply(func() { k.samples = read })
	})
}

func readSamples(c *model.Config, key samplesKey) samples {
	var values []float64
	for _, trial := range c.Valid() {
		if trial.Recording == nil {
			return samples{of: key}
		}
		recording, err := trial.Recording()
		if err != nil {
			return samples{of: key, err: err}
		}
		for _, sample := range recording.Samples {
			if v, ok := sample.Latency(key.latency); ok {
				values = append(values, v)
			}
		}
	}
	slices.Sort(values)
	thinned := make([]float64, min(len(values), mostSamples))
	for i := range thinned {
		thinned[i] = values[i*(len(values)-1)/max(len(thinned)-1, 1)]
	}
	return samples{of: key, values: thinned, count: len(values)}
}

// drawDetail explains a row: in words on the left, and in figures on the right or below.
func (k *rankingScreen) drawDetail(f *frame, r rect, row *rank.Row) {
	words, figures := r, rect{}
	if r.w >= 120 {
		words, figures = r.cutLeft(r.w / 2)
	}
	title := shorten(row.Config.Name, words.w-20)
	room := f.pane(words, title, verdictBadge(row).with(string(row.Verdict)), k.zoomed)
	lines := k.explanation(row, room.w)
	if trials := k.trialLines(row, room.w); figures.w == 0 {
		lines = slices.Concat(lines, []string{""}, trials, []string{""}, k.distribution(row, room.w, fullDistribution))
	} else {
		trials = k.trialLines(row, figures.w-4)
		trialsBox, below := figures.cutTop(min(len(trials)+2, max(figures.h/2, figures.h-9)))
		if below.h < 7 {
			trialsBox, below = figures, rect{}
		}
		inside := f.pane(trialsBox, "trials", "", false)
		if len(trials) > inside.h { // the left pane scrolls, so it can hold them all
			lines = slices.Concat(lines, []string{""}, k.trialLines(row, room.w))
		}
		f.text(inside, trials...)
		inside = f.pane(below, "distribution", "", false)
		f.text(inside, k.distribution(row, inside.w, min(inside.h, 22))...)
	}
	lines = slices.Concat(lines, []string{""}, provenance(row.Config, room.w))
	if k.scroll = max(min(k.scroll, len(lines)-room.h), 0); !k.zoomed {
		k.scroll = 0
	}
	f.text(room, lines[k.scroll:]...)
	f.scrollbar(room, k.scroll, len(lines))
}

// explanation says what a row's verdict rests on.
func (k *rankingScreen) explanation(row *rank.Row, width int) []string {
	c, by := row.Config, k.analysis.query.By
	lines := wrap(row.Sentence(), width, bold)
	for _, flag := range row.Flags {
		if !flag.Excludes || row.Rank > 0 {
			lines = append(lines, wrap("! "+flag.Reason, width, warning)...)
		}
	}
	if row.Search != nil {
		lines = append(lines, wrap(row.Search.Sentence(), width, plain)...)
	}
	for _, h := range row.Limits {
		lines = append(lines, headroomLine(h))
	}
	if in := row.Interval.Value; row.Interval.Known {
		lines = append(lines, wrap(fmt.Sprintf("%s is %s; 95%% interval %s to %s over %d trials.", by, by.Format(row.Value.Value), by.Format(max(in.Low, 0)), by.Format(in.High), row.Spread.N), width, plain)...)
	}
	load := dots(when(c.Concurrency > 0, fmt.Sprintf("concurrency %d", c.Concurrency)), when(row.Offered.Known, "offered "+model.RPS.Format(row.Offered.Value)),
		when(row.Served.Known, "served "+model.RPS.Format(row.Served.Value)), when(c.GPUs > 0, model.Plural(c.GPUs, "GPU")))
	if c.Eval != nil && c.Eval.Score.Known {
		load = dots(load, fmt.Sprintf("eval score %.4g", c.Eval.Score.Value))
	}
	if load != "" {
		lines = append(lines, wrap(load, width, plain)...)
	}
	for _, caveat := range []string{
		when(row.Spread.N > 1, row.ServerLoads.Sentence()),
		when(c.Approximate, "Pooled percentiles are means of the trials' own, as there are no samples."),
		when(len(c.Superseded) > 0, model.Plural(len(c.Superseded), "earlier trial")+" ran on other hardware, software or inputs; kept, but not counted."),
	} {
		if caveat != "" {
			lines = append(lines, wrap(caveat, width, faint)...)
		}
	}
	return lines
}

func headroomLine(h rank.Headroom) string {
	limit, value := h.Limit.String()+": ", h.Limit.Metric.Format(h.Value.Value)
	switch {
	case !h.Value.Known:
		return stateBadges[model.Failed].with(limit + "no such figure")
	case h.Met:
		return stateBadges[model.Succeeded].String() + " " + limit + value + ", " + rank.Percent(h.Share.Value) + " headroom"
	}
	return stateBadges[model.Failed].with(limit + value + ", missed by " + rank.Percent(-h.Share.Value))
}

// trialLines is a table of a config's trials.
func (k *rankingScreen) trialLines(row *rank.Row, width int) []string {
	c, latency := row.Config, k.analysis.latency()
	if len(c.Trials) == 0 {
		return []string{faint.Render("No trial yet.")}
	}
	metrics := append([]model.Metric{k.analysis.query.By}, k.beside()...)
	columns := table{{title: "trial", least: 6}, {title: "requests", least: 8, right: true}, {title: "failed", least: 6, right: true, spare: 2}}
	for i, m := range metrics {
		columns = append(columns, metricColumn(m, 5*i))
	}
	var scale chart.Scale
	for i := range c.Trials {
		includeShape(&scale, c.Trials[i].Sparkline.Of(latency))
	}
	columns = append(columns, column{title: latency.String() + " by arrival", least: len(when(!scale.Empty(), "ttft by arrival ")), spare: 4}).fitTo(width)
	count := func(n model.Optional[int]) string { return cmp.Or(when(n.Known, fmt.Sprint(n.Value)), missing) }
	figures := func(ms *model.Metrics, cells ...string) []string {
		for _, m := range metrics {
			cells = append(cells, figure(ms, m))
		}
		return cells
	}
	lines := []string{columns.header()}
	for i := range c.Trials {
		trial := &c.Trials[i]
		cells := []string{fmt.Sprint(trial.Number), count(trial.Completed), count(trial.Failed)}
		if trial.Invalid != "" {
			lines = append(lines, columns.row(append(cells, bad.Render("✗ "+model.Printable(dots(trial.Invalid, trial.FirstError))))...))
			continue
		}
		lines = append(lines, columns.row(append(figures(&trial.Metrics, cells...), accent.Render(chart.Sparkline(trialShape(trial, latency), scale.AtLeastDouble())))...))
	}
	if len(c.Valid()) > 1 {
		lines = append(lines, bold.Render(columns.row(append(figures(&c.Pooled, "pooled", "", ""), "")...)))
	}
	return lines
}

// fullDistribution is the height that holds every latency's percentiles as well as a histogram.
const fullDistribution = 13

// distribution gives the pooled percentiles and, if there are samples and room, a histogram.
func (k *rankingScreen) distribution(row *rank.Row, width, height int) []string {
	columns := table{{least: 4}}
	for _, stat := range model.Stats {
		columns = append(columns, column{title: stat.String(), least: 8, right: true, spare: int(stat) % 4})
	}
	lines, pooled := []string{columns.fitTo(width).header()}, row.Metrics()
	for _, latency := range model.Latencies {
		cells := []string{latency.String()}
		for _, stat := range model.Stats {
			cells = append(cells, figure(&pooled, latency.At(stat)))
		}
		makesRoom := height < fullDistribution && k.samples.count > 0 && latency != k.samples.of.latency
		if !makesRoom && slices.ContainsFunc(cells[1:], func(cell string) bool { return cell != missing }) {
			lines = append(lines, columns.row(cells...))
		}
	}
	switch s := k.samples; {
	case len(lines) == 1:
		return []string{faint.Render("No latency was measured.")}
	case s.of.config != row.Config.Name:
		return append(lines, "", faint.Render("Reading samples…"))
	case s.err != nil:
		return append(append(lines, ""), wrap(s.err.Error(), width, bad)...)
	case s.count == 0:
		return append(lines, "", faint.Render("There are no samples to draw, only summaries."))
	}
	histogram := chart.Histogram{Values: k.samples.values, Label: k.analysis.plotted.Format, Limit: limitOn(row, k.analysis.plotted), Style: accent}
	if plot := histogram.Draw(width, height-len(lines)-2); plot != nil {
		lines = slices.Concat(lines, []string{"", faint.Render(fmt.Sprintf("%s of %s", k.samples.of.latency, model.Plural(k.samples.count, "request")))}, plot)
	}
	return lines
}

// provenance says what was run, or where the figures come from.
func provenance(c *model.Config, width int) (lines []string) {
	if c.Command != "" {
		lines = append(append(lines, faint.Render("command")), wrap(c.Command, width, plain)...)
	}
	settings := make([]string, len(c.Params))
	for i, p := range c.Params {
		settings[i] = p.Name + "=" + cmp.Or(p.Value.String(), "null")
	}
	if len(settings) > 0 {
		lines = append(append(lines, faint.Render("settings")), wrap(strings.Join(settings, "  "), width, plain)...)
	}
	if c.JobID != "" {
		return lines
	}
	var files []string
	for i := range c.Trials {
		files = append(files, cmp.Or(c.Trials[i].File, c.Source))
	}
	return append(append(lines, faint.Render("read from")), wrap(strings.Join(slices.Compact(files), "\n"), width, plain)...)
}
