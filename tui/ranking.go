package tui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
	"sweeptui/tui/chart"
)

// The rankingScreen lists configs best first, and explains the selected one.
type rankingScreen struct {
	*study
	filter   string
	selected string // a config's name; until the user chooses one, the cursor stays on the leader
	zoomed   bool
	scroll   int // of the zoomed detail

	lines      []rankLine
	cursor     cursor
	nameWidth  int
	flagsWidth int
	samples    samples
}

// A rankLine is a row, or the heading of a group.
type rankLine struct {
	group *rank.Group
	row   *rank.Row
	scale chart.Scale // of the group's interval bars
}

func (k *rankingScreen) selection() *rank.Row {
	if k.cursor.at < len(k.lines) {
		return k.lines[k.cursor.at].row
	}
	return nil
}

func (k *rankingScreen) list() {
	groups := k.analysis.ranking.Groups
	k.lines, k.nameWidth, k.flagsWidth, k.cursor.at = make([]rankLine, 0, len(k.lines)), len("config"), 0, 0
	for _, g := range groups {
		scale, headed := barScale(g, k.analysis.query.By), len(groups) == 1
		for _, row := range g.Rows {
			if k.filter != "" && !matches(k.filter, append(row.FlagNames(), row.Config.Name, string(row.Verdict), g.Title())...) {
				continue
			}
			if !headed {
				k.lines, headed = append(k.lines, rankLine{g, nil, scale}), true
			}
			if row.Config.Name == k.selected {
				k.cursor.at = len(k.lines)
			}
			k.lines = append(k.lines, rankLine{g, row, scale})
			k.nameWidth, k.flagsWidth = max(k.nameWidth, len(row.Config.Name)), max(k.flagsWidth, len(warnings(row)))
		}
	}
	k.skipHeading(1)
}

// barScale holds the values that compete, and as much of the leader's interval as leaves them readable.
func barScale(g *rank.Group, by model.Metric) (scale chart.Scale) {
	for _, row := range g.Rows {
		if row.Rank > 0 {
			scale.Include(row.Value.Value)
		}
		if in := row.Interval; in.Known && row.Rank > 0 {
			scale.Include(max(in.Value.Low, 0.85*row.Value.Value), min(in.Value.High, 1.15*row.Value.Value))
		}
	}
	scale.Log = scale.Fitted().Log && by.LowerWins()
	return scale
}

// warnings names the flags of a row that ranks in spite of them.
func warnings(row *rank.Row) string {
	if row.Rank == 0 || len(row.Flags) == 0 {
		return ""
	}
	return " ! " + strings.Join(row.FlagNames(), ", ")
}

func (k *rankingScreen) skipHeading(by int) {
	if len(k.lines) == 0 || k.selection() != nil {
		return
	}
	if by < 0 && k.cursor.at > 0 {
		k.cursor.at--
	} else {
		k.cursor.at++
	}
}

func (k *rankingScreen) move(by int) tea.Cmd {
	if k.zoomed {
		k.scroll += by
		return nil
	}
	k.cursor.move(by, len(k.lines))
	if k.skipHeading(by); k.selection() != nil {
		k.selected = k.selection().Config.Name
	}
	return nil
}

// open shows a config in full, from any screen.
func (k *rankingScreen) open(row *rank.Row) {
	k.tab, k.filter, k.selected, k.zoomed, k.scroll = rankingTab, "", row.Config.Name, true, 0
	k.list()
}

// nextGroup moves to the leader of the next group, or the first.
func (k *rankingScreen) nextGroup() tea.Cmd {
	next := slices.IndexFunc(k.lines[k.cursor.at:], func(l rankLine) bool { return l.row == nil })
	if next < 0 {
		return k.move(-farthest)
	}
	k.cursor.top = k.cursor.at + next
	return k.move(next)
}

func (k *rankingScreen) bindings() []binding {
	row := k.selection()
	if k.zoomed && row != nil {
		return []binding{{keys: "esc enter", hint: "back", help: "back to the list", do: simply(func() { k.zoomed = false })}, k.copyKey(row)}
	}
	var keys []binding
	if k.filter != "" {
		keys = append(keys, binding{keys: "esc", hint: "clear", help: "clear the filter", do: simply(func() { k.filter = ""; k.list() })})
	}
	several := len(k.analysis.ranking.Groups) > 1 && row != nil
	keys = append(keys,
		k.metricKey(),
		binding{keys: "enter", hint: "detail", help: "all about the config, on the whole screen", off: when(row == nil, "no config is selected"), do: simply(func() { k.zoomed, k.scroll = true, 0 })},
		k.filterKey("configs with these words in their name, verdict or workload", &k.filter, k.list),
		binding{keys: "tab", hint: when(several, "next group"), help: "the next workload or load", off: when(!several, "there is no other group"), do: k.nextGroup},
	)
	if k.run != nil {
		keys = append(keys, k.moreTrialsKey())
	}
	return append(keys, k.copyKey(row))
}

func (k *rankingScreen) legend() string {
	margin := rank.Percent(k.analysis.ranking.Margin)
	return "A bar is the 95% interval between trials. Each config is set against the best of its workload and load:\n" +
		"≈ close: at most " + margin + " worse.\n? unsure: more trials would tell.\n▾ behind: worse by more than noise.\n" +
		"· single: one trial cannot tell.\n✗ excluded: its figures cannot win, for the reason beside it."
}

func (k *rankingScreen) draw(f *frame, r rect) {
	row := k.selection()
	if k.zoomed = k.zoomed && row != nil; k.zoomed {
		k.drawDetail(f, r, row)
		return
	}
	if unmet := k.analysis.unmet; len(unmet) > 0 && !k.live() {
		var line rect
		r, line = r.cutBottom(1)
		f.text(line.inset(1, 0), problem.with("no config meets the limits"+when(unmet[0] != "", " for "+someOf(unmet, 2))))
	}
	list, detail := r.cutTop(min(max(len(k.lines)+3, 5), r.h-max(r.h*2/5-2, 6)))
	if row == nil {
		list = r
	}
	by := k.analysis.query.By
	title := dots("by "+by.String(), when(k.filter != "", "/"+model.Printable(k.filter)))
	note := dots(k.queryNote(), when(row != nil, faint.Render(k.groupTitle(row))), faint.Render(direction(by)))
	room := f.pane(list, title, note, true)
	if row == nil {
		f.explain(room, k.whyEmpty())
		return
	}
	columns := k.columns(room.w, k.lines[0].scale)
	room = f.flow(room, columns.header())
	from, to := k.cursor.window(len(k.lines), room.h)
	for i := from; i < to; i++ {
		f.item(room.row(i-from), k.line(columns, k.lines[i]), i == k.cursor.at, func() tea.Cmd { return k.move(i - k.cursor.at) })
	}
	f.scrollbar(room, from, len(k.lines))
	k.drawDetail(f, detail, row)
}

func (k *rankingScreen) groupTitle(row *rank.Row) string {
	if row == nil {
		return ""
	}
	return model.Printable(row.Group.Title())
}

func (k *rankingScreen) whyEmpty() string {
	switch {
	case k.filter != "":
		return "No config matches. Press esc to clear the filter."
	case k.analysis.query.Where != "":
		return "No config meets the condition. Press w to change it."
	case k.live():
		return "Configs rank here as soon as their first trial ends."
	}
	return "Nothing was measured."
}

// drawPreview shows the top of the ranking in room that Jobs has to spare.
func (k *rankingScreen) drawPreview(f *frame, r rect) {
	room := f.pane(r, dots("ranking"+when(k.live(), " so far"), when(k.filter != "", "/"+model.Printable(k.filter))), k.queryNote(), false)
	lines := slices.DeleteFunc(slices.Clone(k.lines[:min(len(k.lines), room.h-1)]), func(l rankLine) bool { return l.row != nil && l.row.Has(rank.FlagPending) })
	if !slices.ContainsFunc(lines, func(l rankLine) bool { return l.row != nil }) {
		f.explain(room, k.whyEmpty())
		return
	}
	columns := k.columns(room.w, lines[0].scale)
	room = f.flow(room, columns.header())
	for _, line := range lines {
		room = f.flow(room, k.line(columns, line))
	}
	if best := lines[0].group.Best(); best != nil && len(k.analysis.ranking.Groups) == 1 {
		f.text(room, append([]string{""}, wrap(best.Config.Name+": "+best.Sentence(), room.w, faint)...)...)
	}
}

const barColumn = 5

// beside are the metrics that stand beside the ranked one, as far as there is room.
func (k *rankingScreen) beside() []model.Metric {
	return slices.DeleteFunc([]model.Metric{model.TTFT.At(model.Mean), model.TPOT.At(model.Mean), model.OutputTPS, model.E2E.At(model.Mean)}, func(m model.Metric) bool {
		_, known := k.analysis.known.Get(m)
		return !known || m == k.analysis.query.By
	})
}

func metricColumn(m model.Metric, spare int) column {
	title := strings.Replace(m.String(), "_tps_per_gpu", "/GPU", 1)
	return column{title: title, least: max(len(title), len(m.Format(9999))+1), right: true, spare: spare}
}

func (k *rankingScreen) columns(width int, scale chart.Scale) table {
	by := k.analysis.query.By
	columns := table{
		{title: "#", least: max(len(fmt.Sprint(len(k.lines))), 2), right: true},
		{title: "config", least: min(k.nameWidth, max(width*2/5+4, 16)), most: min(k.nameWidth, width/2)},
		metricColumn(by, 0),
		{title: "verdict", least: 8 + min(k.flagsWidth, 13)},
		{title: "vs best", least: 7, right: true, spare: 2},
		{title: "95% interval", least: 12, most: 64, spare: 1},
		{title: "trials", least: 6, right: true, spare: 4},
		{title: "headroom", least: len(when(k.analysis.limited, "headroom")), right: true, spare: 3},
	}
	for i, m := range k.beside() {
		if width >= 100+12*i { // the bar has the first claim on room
			columns = append(columns, metricColumn(m, 5+i))
		}
	}
	columns = columns.fitTo(width)
	if ends := scaleEnds(scale, by, columns[barColumn].width); len(k.analysis.ranking.Groups) == 1 && ends != "" {
		columns[barColumn].title = ends
	}
	return columns
}

// scaleEnds labels the two ends of the bars, if there is room.
func scaleEnds(scale chart.Scale, by model.Metric, width int) string {
	low, high := by.Format(scale.Min), by.Format(scale.Max)
	if high += when(scale.Log, ", log"); scale.Min == scale.Max || ansi.StringWidth(low+high)+2 > width {
		return ""
	}
	return spread(low, high, width)
}

func (k *rankingScreen) line(columns table, l rankLine) string {
	by, row := k.analysis.query.By, l.row
	if row == nil {
		return bold.Render(model.Printable(cmp.Or(l.group.Title(), "unknown workload"))) +
			faint.Render(when(l.scale.Min < l.scale.Max && columns[barColumn].width > 0, "  bars "+by.Format(l.scale.Min)+" … "+by.Format(l.scale.Max)+when(l.scale.Log, ", log")))
	}
	name, value := shorten(row.Config.Name, columns[1].width), missing
	if row.Value.Known {
		value = by.Format(row.Value.Value)
	}
	if row.Rank == 0 {
		return columns.row("", faint.Render(name), faint.Render(value), k.exclusion(row))
	}
	look, interval := verdictBadges[row.Verdict], row.Interval.Or(stats.Interval{})
	if row.Rank == 1 {
		name, value = bold.Render(name), bold.Render(value)
	}
	cells := []string{
		fmt.Sprint(row.Rank), name, value, verdictWord(row) + warning.Render(warnings(row)),
		when(row.Rank > 1, signed(row.Value.Value/l.group.Best().Value.Value-1)),
		look.ink.Render(chart.Interval(interval.Low, row.Value.Value, interval.High, l.scale, columns[barColumn].width)),
		fmt.Sprint(row.Spread.N), tightest(row),
	}
	for _, m := range k.beside()[:len(columns)-len(cells)] {
		cells = append(cells, figure(&row.Config.Pooled, m))
	}
	return columns.row(cells...)
}

// signed writes a change as a percentage.
func signed(share float64) string {
	if math.IsNaN(share) || math.IsInf(share, 0) {
		return missing
	}
	return rank.Signed(share)
}

// tightest is the least headroom that a row has under its limits.
func tightest(row *rank.Row) string {
	least := math.Inf(1)
	for _, h := range row.Limits {
		least = min(least, h.Share.Or(least))
	}
	if least < 0 {
		return bad.Render(signed(least))
	}
	return strings.TrimPrefix(signed(least), "+")
}
