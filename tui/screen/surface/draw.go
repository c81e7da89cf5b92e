package surface

import (
	"fmt"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
	"sweeptui/tui/ui"
)

// This file draws the heat map, which users know as the surface. It shows the ranked metric (Table.By) over two settings, X and Y,
// whose values are Xs and Ys.

const (
	tallestCell  = 17
	legendShades = 8
)

// A layout places the heat map, and below it the pane with the selected config's verdict.
type layout struct {
	pane, shadeLegend, verdict ui.Rect
	labels, heads, grid        ui.Rect // the rows' labels, the columns' headings, and the cells
	cellWidth, cellHeight      int
}

func (l layout) columnsInView() int { return l.grid.W / l.cellWidth }
func (l layout) rowsInView() int    { return l.grid.H / l.cellHeight }

// layout must not be called while s.heatMap is nil.
func (s *Screen) layout() (l layout) {
	verdictHeight := 5
	if s.area.W >= 120 { // wide enough for the verdict's sentence to take one line
		verdictHeight = 4
	}
	l.pane, l.verdict = s.area.CutBottom(verdictHeight)
	l.grid, l.shadeLegend = l.pane.Inside().CutBottom(1)
	l.labels, l.grid = l.grid.CutLeft(min(s.labelWidth(), l.grid.W/4) + 1)
	l.heads, l.grid = l.grid.CutTop(2)
	narrowest := ui.FigureWidth(s.heatMap.Table.By) + 2 // a figure, and the selection mark on each side
	l.cellWidth = max(l.grid.W/len(s.heatMap.Xs), narrowest)
	l.cellHeight = min(max((l.grid.H-1)/len(s.heatMap.Ys), 1), tallestCell)
	return l
}

func (s *Screen) labelWidth() int {
	if s.heatMap.Y == "" {
		return 0
	}
	width := len(s.heatMap.Y)
	for _, v := range s.heatMap.Ys {
		width = max(width, len(report.ValueLabel(v)))
	}
	return width
}

func (s *Screen) Draw(f *ui.Frame) {
	queryNote := ui.Badge(s.snapshot.QueryNote()) // the user's filter and limits
	if s.heatMap == nil {
		f.Placeholder(f.Pane(s.area, s.snapshot.Ranking.By.String(), queryNote, true), s.whyEmpty())
		return
	}
	l := s.layout()
	title := display.Printable(s.heatMap.Title()) + ui.PositionSuffix(s.tableIndex(), len(s.tables))
	f.Pane(l.pane, title, ui.Join(queryNote, ui.Faint.Render(display.Printable(s.heatMap.Table.Title()))), true)
	s.drawGrid(f, l)
	f.Text(l.shadeLegend, s.shadeLegend(f.Theme.Colour))
	s.drawVerdict(f, l.verdict)
}

func (s *Screen) whyEmpty() string {
	why := "A surface needs configs of one workload that differ in a setting."
	if len(s.snapshot.Ranking.Tables) > 1 {
		why += "\nLatencies are compared within one load; press m for a throughput, which ranks across loads."
	}
	return why
}

// shadeLegend shows the shades from worst to best, with the values at both ends.
func (s *Screen) shadeLegend(colour bool) string {
	if s.heatMap.Best == s.heatMap.Worst {
		return ""
	}
	var shades strings.Builder
	for i := range legendShades {
		shades.WriteString(chart.Heat("", float64(i)/(legendShades-1), 2, colour))
	}
	by := s.heatMap.Table.By
	return ui.Faint.Render("worse "+by.Format(s.heatMap.Worst)+" ") + shades.String() + ui.Faint.Render(" "+by.Format(s.heatMap.Best)+" best")
}

// arrows returns the arrows that show in which directions an axis can scroll, when only cells [from, to) of count are in view.
func arrows(from, to, count int, back, forward string) (text string) {
	if from > 0 {
		text += " " + back
	}
	if to < count {
		text += " " + forward
	}
	return text
}

func (s *Screen) drawGrid(f *ui.Frame, l layout) {
	heatMap := s.heatMap
	left, right := s.column.Window(len(heatMap.Xs), l.columnsInView())
	top, bottom := s.row.Window(len(heatMap.Ys), l.rowsInView())
	across := display.Printable(heatMap.X) + arrows(left, right, len(heatMap.Xs), "←", "→")
	f.Text(l.heads, ui.Bold.Render(ui.Centre(across, (right-left)*l.cellWidth)))
	f.Text(l.labels, ui.Faint.Render(arrows(top, bottom, len(heatMap.Ys), "↑", "↓")), ui.Bold.Render(display.Printable(heatMap.Y)))
	for x := left; x < right; x++ {
		head := ui.Rect{X: l.grid.X + (x-left)*l.cellWidth, Y: l.heads.Y + 1, W: l.cellWidth, H: 1}
		f.Text(head, ui.Centre(ui.Shorten(report.ValueLabel(heatMap.Xs[x]), head.W-2), head.W))
	}
	for y := top; y < bottom; y++ {
		box := ui.Rect{X: l.grid.X, Y: l.grid.Y + (y-top)*l.cellHeight, W: l.cellWidth, H: l.cellHeight}
		if heatMap.Y != "" {
			label := ui.Rect{X: l.labels.X, Y: box.Y + (box.H-1)/2, W: l.labels.W - 1, H: 1}
			f.Text(label, ui.Centre(ui.Shorten(report.ValueLabel(heatMap.Ys[y]), label.W), label.W))
		}
		for x := left; x < right; x++ {
			s.drawCell(f, box, heatMap.At(x, y), x == s.column.At && y == s.row.At)
			f.Button(box, selectCell{column: x, row: y})
			box.X += box.W
		}
	}
}

func (s *Screen) drawCell(f *ui.Frame, box ui.Rect, cell report.HeatCell, selected bool) {
	label, below := cellText(cell.Row, s.heatMap.Table.By)
	middle := (box.H - 1) / 2
	lines := make([]string, box.H)
	lines[middle] = label.String()
	if box.H > 1 {
		lines[middle+1] = below
	}
	for i, text := range lines {
		if cell.Row != nil && cell.Row.Rank > 0 { // not excluded from the ranking
			text = chart.Heat(text, cell.Shade, box.W-2, f.Theme.Colour)
		} else {
			text = ui.StyleOf(label.Tone).Render(ui.Centre(text, box.W-2))
		}
		lines[i] = " " + text
		if selected && i == middle {
			lines[i] = ui.Selected.Render("▶") + text + ui.Selected.Render("◀")
		}
	}
	f.Text(box, lines...)
}

// cellText returns a cell's figure and, if its config is excluded from the ranking, the reason.
func cellText(row *rank.Row, by model.Metric) (label report.Badge, fault string) {
	figure := report.Figure(row, by)
	jobFailed := row != nil && row.Config.Ended != nil && row.Config.Ended.State == model.Failed
	switch {
	case jobFailed && figure == "":
		return report.VerdictBadge(row), ""
	case row == nil || figure == "" && report.FirstProblem(row) == "":
		return report.Badge{Text: "·", Tone: report.Faint}, ""
	case row.Rank == 0: // excluded
		return report.VerdictBadge(row).With(figure), report.FirstProblem(row)
	case row.Verdict == rank.Best || row.Verdict == rank.Close:
		return report.VerdictBadge(row).With(figure), ""
	}
	return report.Badge{Text: figure}, ""
}

// drawVerdict is a small pane about the selected config.
func (s *Screen) drawVerdict(f *ui.Frame, r ui.Rect) {
	cell := s.selected()
	row := cell.Row
	if row == nil {
		f.Placeholder(f.Pane(r, "config", "", false), "No config is here.")
		return
	}
	note := ui.Badge(report.VerdictBadge(row).With(string(row.Verdict)))
	if cell.Configs > 1 {
		note = ui.Join(fmt.Sprintf("best of %d here", cell.Configs), note)
	}
	const borderWidth = 10 // the border's corners, and its padding around the title and the note
	room := f.Pane(r, ui.FitName(row.Config.Name, row.Config.Params, r.W-ui.Width(note)-borderWidth), note, false)
	figures := ""
	for _, m := range append([]model.Metric{s.heatMap.Table.By}, s.heatMap.Table.Metrics...) {
		more := ui.Join(figures, ui.Faint.Render(m.String())+" "+ui.OrDash(report.Figure(row, m)))
		if ui.Width(more) > room.W {
			break
		}
		figures = more
	}
	f.Text(room, append(ui.Wrap(s.snapshot.ConfigNames.Short.ShortenText(row.Sentence()), room.W, ui.Plain), figures)...)
}
