package explain

import (
	"slices"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/tui/ui"
)

// pairHeadingHeight counts the lines that do not scroll: each config's name, and the columns' titles.
const pairHeadingHeight = 3

func (s *Screen) pairLayout() (heading, room ui.Rect) {
	return s.area.Inside().CutTop(pairHeadingHeight)
}

// drawPair draws the two configs that the user chose, called A and B, side by side.
func (s *Screen) drawPair(f *ui.Frame) {
	f.Pane(s.area, "Side by side", "", true)
	heading, room := s.pairLayout()
	name := func(letter string, c *model.Config) string {
		return ui.Faint.Render(letter) + " " + ui.Bold.Render(ui.FitName(c.Name, c.Params, heading.W-2))
	}
	f.Text(heading, name("A", s.sideBySide.A.Config), name("B", s.sideBySide.B.Config), s.pairColumns(room.W).Header())
	lines := s.pairLines(room.W)
	f.Text(room, lines[min(s.scrolled, len(lines)):]...)
	f.Scrollbar(room, s.scrolled, len(lines))
}

func (s *Screen) pairColumns(width int) ui.Table {
	const leastValueWidth = 12
	labelWidth := 1
	valueWidth := leastValueWidth
	for _, line := range slices.Concat(s.sideBySide.Settings, s.sideBySide.Figures) {
		labelWidth = max(labelWidth, min(ui.Width(line.Label), longestName))
		valueWidth = max(valueWidth, ui.Width(line.A), ui.Width(line.B))
	}
	change := ui.Column{Title: "B against A", Min: len("B against A"), Right: true}
	// A and B share what the other two columns and the three gaps leave.
	valueWidth = max(min(valueWidth, (width-labelWidth-change.Min-3*ui.ColumnGap)/2), 1)
	return ui.Table{
		{Min: labelWidth},
		{Title: "A", Min: valueWidth, Right: true},
		{Title: "B", Min: valueWidth, Right: true},
		change,
	}.Fit(width)
}

// pairLines returns the lines that scroll: the settings that differ, the bottlenecks, the figures, the shared settings and the verdicts.
func (s *Screen) pairLines(width int) (lines []string) {
	columns := s.pairColumns(width)
	row := func(line report.SideLine, remark string) string {
		cell := func(text string, column int) string { return ui.OrDash(ui.Shorten(text, columns[column].Width)) }
		return columns.Row(cell(line.Label, 0), cell(line.A, 1), cell(line.B, 2), remark)
	}
	var same []string
	for _, setting := range s.sideBySide.Settings {
		if setting.Differs {
			lines = append(lines, row(setting, ui.Accent.Render("differs")))
		} else {
			same = append(same, ui.Faint.Render(row(setting, "")))
		}
	}
	lines = append(lines, "")
	lines = append(lines, s.diagnoses(width)...)
	for _, figure := range s.sideBySide.Figures {
		lines = append(lines, row(figure, ui.BadgeText(figure.Change)))
	}
	lines = append(lines, "")
	lines = append(lines, same...)
	lines = append(lines, "")
	for _, verdict := range s.sideBySide.Verdicts {
		lines = append(lines, ui.Wrap(s.snapshot.ConfigNames.Short.ShortenText(verdict), width, ui.Plain)...)
	}
	return lines
}

// diagnoses returns each config's bottleneck and then an empty line, or nil if neither is known.
func (s *Screen) diagnoses(width int) (lines []string) {
	add := func(letter string, diagnosis report.Badge) {
		if diagnosis.Text != "" {
			lines = append(lines, ui.Wrap(letter+": "+diagnosis.Text, width, *ui.StyleOf(diagnosis.Tone))...)
		}
	}
	add("A", report.Diagnosis(s.sideBySide.A))
	add("B", report.Diagnosis(s.sideBySide.B))
	if len(lines) == 0 {
		return nil
	}
	return append(lines, "")
}
