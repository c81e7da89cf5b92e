package tui

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/tui/chart"
)

// The frontierScreen plots throughput against the speed that each user sees, for one workload.
type frontierScreen struct {
	*study
	workload string
	seriesBy model.Optional[string]
	selected string // a config's name

	of        *analysis
	frontiers []rank.Frontier
	index     int
	points    []frontierPoint // of that frontier: each series' front, then the rest
	cursor    cursor
	plot      chart.Scatter
}

type frontierPoint struct {
	rank.Point
	series int
}

var (
	seriesMarks = []rune("●■▲◆▼○□△◇▽")
	seriesInks  = []lipgloss.Style{accent, warning, special, good, plain.Foreground(lipgloss.BrightBlue), plain.Foreground(lipgloss.BrightRed), plain}
)

// seriesLook gives each series its own mark as well as a colour.
func seriesLook(i int) chart.Series {
	return chart.Series{Mark: seriesMarks[i%len(seriesMarks)], Style: seriesInks[i%len(seriesInks)]}
}

func seriesBadge(i int) badge {
	look := seriesLook(i)
	return badge{string(look.Mark), &look.Style}
}

// choices are the settings that vary, and the source if that does.
func (p *frontierScreen) choices() (names []string) {
	configs := p.analysis.results.Configs
	for i := range configs {
		if configs[i].Source != configs[0].Source {
			names = append(names, rank.BySource)
			break
		}
	}
	for _, g := range p.analysis.ranking.Groups {
		for _, name := range p.analysis.axes[g] {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// current plots the frontier, unless that has been done.
func (p *frontierScreen) current() *rank.Frontier {
	if p.of != p.analysis {
		if !p.seriesBy.Known {
			choices := p.choices()
			p.seriesBy.Value = cmp.Or(when(len(p.sources) > 1 && slices.Contains(choices, rank.BySource), rank.BySource),
				when(slices.Contains(choices, "hw"), "hw"), when(slices.Contains(choices, "framework"), "framework"))
		}
		p.of, p.frontiers, p.points = p.analysis, p.analysis.ranking.Frontiers(p.seriesBy.Value), nil
		if p.index = max(slices.IndexFunc(p.frontiers, func(f rank.Frontier) bool { return f.Workload == p.workload }), 0); len(p.frontiers) > 0 {
			p.layOut(&p.frontiers[p.index])
		}
	}
	if len(p.frontiers) == 0 {
		return nil
	}
	return &p.frontiers[p.index]
}

func (p *frontierScreen) layOut(frontier *rank.Frontier) {
	p.plot = chart.Scatter{X: chart.Axis{Label: roundFigure}, Y: chart.Axis{Label: roundFigure}, Limit: math.NaN()}
	excluded := chart.Series{Mark: '×', Style: faint}
	var fronts []chart.Series
	var others []frontierPoint
	for i, series := range frontier.Series {
		front, behind := seriesLook(i), chart.Series{Mark: '•', Style: seriesLook(i).Style}
		front.Joined = true
		for _, point := range series.Points {
			at := chart.Point{X: point.X, Y: point.Y}
			p.plot.X.Include(at.X)
			p.plot.Y.Include(at.Y)
			switch {
			case point.Front:
				front.Points, p.points = append(front.Points, at), append(p.points, frontierPoint{point, i})
				continue
			case point.Excluded:
				excluded.Points = append(excluded.Points, at)
			default:
				behind.Points = append(behind.Points, at)
			}
			others = append(others, frontierPoint{point, i})
		}
		p.plot.Series, fronts = append(p.plot.Series, behind), append(fronts, front)
	}
	p.plot.Series, p.points = slices.Concat([]chart.Series{excluded}, p.plot.Series, fronts), append(p.points, others...)
	p.plot.X.Scale, p.plot.Y.Scale = p.plot.X.Rounded(), p.plot.Y.Rounded()
	p.cursor.at = max(slices.IndexFunc(p.points, func(point frontierPoint) bool { return point.Row.Config.Name == p.selected }), 0)
}

// roundFigure writes a tick of an axis.
func roundFigure(v float64) string { return exact(math.Round(v*1e6) / 1e6) }

func (p *frontierScreen) selection() *rank.Row {
	if p.current() == nil {
		return nil
	}
	return p.points[p.cursor.at].Row
}

func (p *frontierScreen) move(by int) tea.Cmd {
	if p.current() != nil {
		p.cursor.move(by, len(p.points))
		p.selected = p.selection().Config.Name
	}
	return nil
}

func (p *frontierScreen) bindings() []binding {
	row := p.selection()
	several := len(p.frontiers) > 1
	return []binding{
		{keys: "b", hint: "series", help: "lay a series for each value of a setting over the others", do: simply(p.pickSeries)},
		{keys: "tab", hint: when(several, "next workload"), help: "the next workload", off: when(!several, "there is no other workload"), do: simply(func() {
			p.workload, p.of = p.frontiers[(p.index+1)%len(p.frontiers)].Workload, nil
		})},
		p.detailKey(row),
		p.copyKey(row),
	}
}

func (p *frontierScreen) pickSeries() {
	var options []option
	for _, name := range append([]string{""}, p.choices()...) {
		options = append(options, option{
			name: cmp.Or(name, "(none)"), about: when(name == rank.BySource, "each run, file or folder"), current: name == p.seriesBy.Value,
			choose: simply(func() { p.seriesBy, p.of = model.Known(name), nil }),
		})
	}
	p.pick("A series for each", options)
}

func (p *frontierScreen) legend() string {
	return "Up and to the right is better. A line joins each series' Pareto front: the configs that no other of the series beats on both axes. • lies behind the front, and × is excluded."
}

func (p *frontierScreen) draw(f *frame, r rect) {
	frontier := p.current()
	if frontier == nil {
		f.explain(f.pane(r, "frontier", p.queryNote(), true), "A frontier needs configs with a throughput and a TPOT."+when(p.live(), " They appear as their first trial ends."))
		return
	}
	box, list := r.cutBottom(max(r.h/4, 5))
	if r.w >= 130 {
		box, list = r.cutLeft(r.w - min(p.ranking.nameWidth+32, r.w*2/5))
	}
	place := when(len(p.frontiers) > 1, fmt.Sprintf(" (%d/%d)", p.index+1, len(p.frontiers)))
	room := f.pane(box, fmt.Sprintf("%s ↑ against %s →%s", frontier.Y, frontier.X, place), dots(p.queryNote(), faint.Render(model.Printable(frontier.Workload))), false)
	key := p.key(frontier, room.w)
	room, below := room.cutBottom(min(len(key), 2))
	f.text(below, key...)
	plot, selected := p.plot, p.points[p.cursor.at]
	mark := seriesLook(selected.series)
	mark.Mark, mark.Style = []rune(pointBadge(selected).glyph)[0], mark.Style.Reverse(true)
	mark.Points = []chart.Point{{X: selected.X, Y: selected.Y}}
	plot.Series = append(slices.Clip(plot.Series), mark)
	f.text(room, plot.Draw(room.w, room.h)...)
	p.drawList(f, list, frontier)
}

// key names the marks.
func (p *frontierScreen) key(frontier *rank.Frontier, width int) []string {
	var entries []string
	for i, series := range frontier.Series[:min(len(frontier.Series), 40)] {
		name := cmp.Or(when(p.seriesBy.Value == "", "Pareto front"), shorten(series.Name, 32), "null")
		if _, isNumber := model.Value(name).Number(); isNumber {
			name = model.Printable(p.seriesBy.Value) + " " + name
		}
		entries = append(entries, seriesBadge(i).with(name))
	}
	lines := []string{""}
	for _, entry := range append(entries, faint.Render("• behind"), faint.Render("× excluded")) {
		if ansi.StringWidth(lines[len(lines)-1]+entry) > width {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += entry + "  "
	}
	return lines
}

func pointBadge(point frontierPoint) badge {
	look := seriesBadge(point.series)
	switch {
	case point.Excluded:
		return badge{"×", &faint}
	case !point.Front:
		look.glyph = "•"
	}
	return look
}

func (p *frontierScreen) drawList(f *frame, r rect, frontier *rank.Frontier) {
	selected := p.points[p.cursor.at]
	standing := cmp.Or(when(selected.Front, "on the front"), when(selected.Excluded, "excluded: "+model.Printable(selected.Row.Reasons())), "behind the front")
	room := f.pane(r, model.Plural(len(p.points), "config"), faint.Render(standing), true)
	columns := table{
		{title: "   config", least: 9, most: p.ranking.nameWidth + 3},
		{title: "tok/s/user", least: 10, right: true},
		{title: "tok/s" + when(frontier.Y == model.OutputTPSPerGPU || frontier.Y == model.TotalTPSPerGPU, "/GPU"), least: 9, right: true},
	}.fitTo(room.w)
	room = f.flow(room, columns.header())
	from, to := p.cursor.window(len(p.points), room.h)
	for i := from; i < to; i++ {
		point := p.points[i]
		line := columns.row(" "+pointBadge(point).String()+" "+shorten(point.Row.Config.Name, columns[0].width-3), model.Figure(point.X), model.Figure(point.Y))
		f.item(room.row(i-from), line, i == p.cursor.at, func() tea.Cmd { return p.move(i - p.cursor.at) })
	}
	f.scrollbar(room, from, len(p.points))
}
