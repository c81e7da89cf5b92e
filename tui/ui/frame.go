package ui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	minPaneWidth  = 8
	minPaneHeight = 3
	minNoteWidth  = 16 // a pane's note is left out rather than cut shorter than this
)

// A Theme is what the terminal can show.
type Theme struct {
	Colour    bool   // it has at least 256 colours
	Highlight string // the escape code for the selected row's background; empty until the terminal reports its own background
}

// A Frame collects one drawing of the window, and what a click on each part of it does.
// All text is cropped to its Rect, so nothing overflows.
type Frame struct {
	Theme   Theme
	rows    [][]span
	buttons []button
}

// A span is text at a place in a row.
type span struct {
	x, width int
	text     string
}

type button struct {
	area   Rect
	action Action
}

// NewFrame returns an empty frame of the given height.
func NewFrame(height int, theme Theme) *Frame {
	return &Frame{Theme: theme, rows: make([][]span, height)}
}

// Text puts lines into r, from its top.
func (f *Frame) Text(r Rect, lines ...string) {
	for i, line := range lines[:min(len(lines), r.H)] {
		y := r.Y + i
		if y < len(f.rows) && r.W > 0 {
			f.rows[y] = append(f.rows[y], span{r.X, r.W, Fit(line, r.W)})
		}
	}
}

// TextAtTop puts lines at the top of r, and returns the room below them.
func (f *Frame) TextAtTop(r Rect, lines ...string) Rect {
	top, rest := r.CutTop(len(lines))
	f.Text(top, lines...)
	return rest
}

// Placeholder centres a faint text in r, to say why there is nothing else to show.
func (f *Frame) Placeholder(r Rect, why string) {
	lines := Wrap(why, r.W, Faint)
	for i, line := range lines {
		lines[i] = Centre(line, r.W)
	}
	_, r = r.CutTop((r.H - len(lines)) / 2)
	f.Text(r, lines...)
}

// Button makes a click in r give an action.
func (f *Frame) Button(r Rect, action Action) {
	f.buttons = append(f.buttons, button{r, action})
}

// ActionAt returns the action of a click on a cell, or nil.
func (f *Frame) ActionAt(x, y int) Action {
	for _, b := range f.buttons {
		if b.area.Contains(x, y) {
			return b.action
		}
	}
	return nil
}

// Item puts one row of a list into r, with the cursor's mark in the pane's padding.
func (f *Frame) Item(r Rect, line string, selected bool, click Action) {
	padded := r.Inset(-1, 0)
	f.Button(padded, click)
	if !selected {
		f.Text(r, line)
		return
	}
	line = Selected.Render("▶") + Fit(line, r.W) + " "
	if highlight := f.Theme.Highlight; f.Theme.Colour && highlight != "" {
		line = highlight + strings.ReplaceAll(line, ansi.ResetStyle, ansi.ResetStyle+highlight) + ansi.ResetStyle
	}
	f.Text(padded, line)
}

// Pane draws a border with a title on its left and a note on its right, and returns r.Inside().
func (f *Frame) Pane(r Rect, title, note string, focused bool) Rect {
	if r.H < 1 || r.W < minPaneWidth {
		return Rect{}
	}
	border, titleStyle := &Faint, &Bold
	if focused {
		border, titleStyle = &Accent, &Selected
	}
	// The two corners and the spaces around the title take 4 cells. For the note, the title's spaces are already in its width,
	// and the corners, its own two spaces and one cell of line take 5.
	title = " " + ansi.Truncate(titleStyle.Render(title), r.W-4, "…") + " "
	note = fitNote(note, r.W-5-Width(title))
	top := title + border.Render(strings.Repeat("─", r.W-2-Width(title+note))) + note
	if r.H < minPaneHeight {
		f.Text(r, border.Render("─")+top+border.Render("─"))
		return Rect{}
	}
	f.Text(r, border.Render("╭")+top+border.Render("╮"))
	side := slices.Repeat([]string{border.Render("│")}, r.H-2)
	f.Text(Rect{r.X, r.Y + 1, 1, r.H - 2}, side...)
	f.Text(Rect{r.X + r.W - 1, r.Y + 1, 1, r.H - 2}, side...)
	f.Text(r.Row(r.H-1), border.Render("╰"+strings.Repeat("─", r.W-2)+"╯"))
	return r.Inside()
}

func fitNote(note string, room int) string {
	width := Width(note)
	if width == 0 || room < min(width, minNoteWidth) {
		return ""
	}
	return " " + ansi.Truncate(note, room, "…") + " "
}

// Scrollbar shows, on the right border of the pane around r, which part of a list is in view.
// top is the first row in view, and rows is the length of the list.
func (f *Frame) Scrollbar(r Rect, top, rows int) {
	if rows <= r.H || r.H < 2 {
		return
	}
	hidden := rows - r.H
	// The thumb's length and first row are in proportion to the part in view. Adding hidden/2 rounds to the nearest row.
	size := max(r.H*r.H/rows, 1)
	from := r.Y + (top*(r.H-size)+hidden/2)/hidden
	borderX := r.X + r.W + 1
	for _, row := range f.rows[from:min(from+size, len(f.rows))] {
		for i := range row {
			if row[i].x == borderX {
				row[i].text = Accent.Render("┃")
			}
		}
	}
}

// dim greys out the rows of r and empties box, with a margin, so that a dialog stands out there.
// Nothing that was drawn before can be clicked any more.
func (f *Frame) dim(r, box Rect) {
	f.buttons = nil
	left := box.X - 1
	right := box.X + box.W + 1
	for y := r.Y; y < r.Y+r.H; y++ {
		const leastBeside = 4 // a narrower strip beside the dialog would show only pieces of borders, so it is left blank
		if box.Contains(box.X, y) && left < leastBeside {
			f.rows[y] = nil
			continue
		}
		line := Fit(ansi.Strip(f.line(y)), r.W)
		f.rows[y] = nil
		if !box.Contains(box.X, y) {
			f.Text(Rect{0, y, r.W, 1}, Faint.Render(line))
			continue
		}
		f.Text(Rect{0, y, left, 1}, Faint.Render(ansi.Truncate(line, left, "")))
		f.Text(Rect{right, y, r.W - right, 1}, Faint.Render(ansi.TruncateLeft(line, right, "")))
	}
}

// Clear empties whole rows, so that something else can be drawn there.
func (f *Frame) Clear(r Rect) { clear(f.rows[r.Y : r.Y+r.H]) }

// line joins the spans of a row from left to right. It drops a span that overlaps the one before.
func (f *Frame) line(y int) string {
	var line strings.Builder
	slices.SortStableFunc(f.rows[y], func(a, b span) int { return a.x - b.x })
	x := 0
	for _, s := range f.rows[y] {
		if s.x >= x {
			line.WriteString(strings.Repeat(" ", s.x-x))
			line.WriteString(s.text)
			x = s.x + s.width
		}
	}
	return line.String()
}

// String is the whole drawing, for the terminal.
func (f *Frame) String() string {
	lines := make([]string, len(f.rows))
	for y := range lines {
		lines[y] = f.line(y)
	}
	return strings.Join(lines, "\n")
}
