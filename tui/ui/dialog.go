package ui

import (
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"sweeptui/model/display"
	"sweeptui/tui/paint"
)

// A Dialog lies over a screen and takes its keys. It closes when one of its own keys or buttons is
// used, and the app carries out that key's action. To open a dialog, return it as an action.
type Dialog interface {
	// Type offers the dialog a key as typed text, and reports whether the dialog used it.
	Type(press tea.KeyPressMsg) bool
	// Move scrolls the dialog, or moves its cursor. over is the area that the dialog lies over.
	Move(rows int, over Rect)
	Keys() []Key
	Draw(f *Frame, over Rect)
}

const dialogWidth = 76

// Dismiss is the action of leaving a dialog without an answer.
type Dismiss struct{}

func dismissKey(moreKeys string) Key {
	return NewKey("esc q "+moreKeys, "", Dismiss{}).WithHint("go back")
}

// dialogLayout places a box that holds the given number of lines over an area, a little above its centre.
func dialogLayout(over Rect, lines int) (box, body, hints Rect) {
	w := min(dialogWidth, over.W-2)
	h := min(lines+4, over.H) // two borders, a blank line and the keys' hints
	box = Rect{over.X + (over.W-w)/2, over.Y + (over.H-h)/3, w, h}
	body, hints = box.Inside().CutBottom(1)
	body, _ = body.CutBottom(1)
	return box, body, hints
}

// drawDialog draws a dialog's box and keys, and returns the room for its lines.
func (f *Frame) drawDialog(over Rect, title string, keys []Key, lines int) Rect {
	box, body, hints := dialogLayout(over, lines)
	f.dim(over, box)
	f.Pane(box, title, "", true)
	f.Hints(hints, keys, 1) // the last hint, "go back", stays however narrow the box
	return body
}

// A Paragraph is text that is wrapped when it is drawn. The lines after the first are indented by the label's width.
type Paragraph struct {
	Label string // styled
	Text  string
	Style paint.Style
}

// Lines wraps the paragraph.
func (p Paragraph) Lines(width int) []string {
	lines := Wrap(p.Text, width-Width(p.Label), p.Style)
	prefix := p.Label
	for i := range lines {
		lines[i] = prefix + lines[i]
		prefix = strings.Repeat(" ", Width(p.Label))
	}
	return lines
}

// A Message is a dialog of text, which may offer answers.
type Message struct {
	Title    string
	Text     []Paragraph
	Answers  []Key
	ClosedBy string // keys that close it, besides esc and q
	scroll   int
}

// Answer returns a key that answers a Message with an action.
func Answer(keys, hint string, action Action) Key { return NewKey(keys, "", action).WithHint(hint) }

// Confirm asks a question that y answers with an action.
func Confirm(title, text, yes string, action Action) *Message {
	return &Message{Title: title, Text: []Paragraph{{Text: text}}, Answers: []Key{Answer("y", yes, action)}, ClosedBy: "n"}
}

// Error shows an error in full.
func Error(title string, err error, answers ...Key) *Message {
	return &Message{Title: "✗ " + display.Printable(title), Text: []Paragraph{{Text: err.Error()}}, Answers: answers, ClosedBy: "n enter"}
}

func (m *Message) Type(tea.KeyPressMsg) bool { return false }

func (m *Message) Keys() []Key { return append(slices.Clone(m.Answers), dismissKey(m.ClosedBy)) }

func (m *Message) lines(over Rect) (lines []string) {
	_, body, _ := dialogLayout(over, 1)
	for _, paragraph := range m.Text {
		lines = append(lines, paragraph.Lines(body.W)...)
	}
	return lines
}

func (m *Message) Move(rows int, over Rect) {
	lines := len(m.lines(over))
	_, body, _ := dialogLayout(over, lines)
	m.scroll = ClampScroll(m.scroll+rows, lines, body.H)
}

func (m *Message) Draw(f *Frame, over Rect) {
	lines := m.lines(over)
	f.Scrolled(f.drawDialog(over, m.Title, m.Keys(), len(lines)), lines, m.scroll)
}

// ClampScroll limits first, the index of the top line in view, so that a view of the given height stays within the lines.
func ClampScroll(first, lines, height int) int { return max(min(first, lines-height), 0) }

// Scrolled draws lines[first:], and a scrollbar.
func (f *Frame) Scrolled(r Rect, lines []string, first int) {
	first = ClampScroll(first, len(lines), r.H)
	f.Text(r, lines[first:]...)
	f.Scrollbar(r, first, len(lines))
}

// A Picker is a dialog for choosing one of some options, which typing narrows down.
type Picker struct {
	title   string
	options []Option
	filter  Filter
	cursor  Cursor
}

// An Option is one choice of a Picker.
type Option struct {
	Name, About string
	FullName    string // if Name is abbreviated; typing finds either
	Current     bool
	Action      Action
}

// Pick offers options, with the cursor on the current one.
func Pick(title string, options []Option) *Picker {
	current := slices.IndexFunc(options, func(o Option) bool { return o.Current })
	return &Picker{title: title, options: options, cursor: Cursor{At: max(current, 0)}}
}

func (p *Picker) matching() []Option {
	return slices.DeleteFunc(slices.Clone(p.options), func(o Option) bool { return !p.filter.Matches(o.Name, o.FullName) })
}

// Type takes a key for the filter. Until another letter has been typed, j, k and q keep their usual meaning.
func (p *Picker) Type(press tea.KeyPressMsg) bool {
	isCommand := p.filter == "" && slices.Contains([]string{"j", "k", "q"}, press.Text)
	switch {
	case press.Code == tea.KeyBackspace:
		_, size := utf8.DecodeLastRuneInString(string(p.filter))
		p.filter = p.filter[:len(p.filter)-size]
	case press.Text == "" || isCommand:
		return false
	default:
		p.filter += Filter(press.Text)
	}
	p.cursor = Cursor{}
	return true
}

func (p *Picker) Keys() []Key {
	var action Action
	if options := p.matching(); len(options) > 0 {
		action = options[p.cursor.At].Action
	}
	return []Key{Answer("enter", "choose", action).OffIf(action == nil, "nothing matches"), dismissKey("")}
}

func (p *Picker) Move(rows int, over Rect) {
	_, body, _ := dialogLayout(over, len(p.options)+1)
	count := len(p.matching())
	p.cursor.Move(rows, count)
	p.cursor.Scroll(count, body.H-1)
}

// minAboutWidth is the least room in which an option's About is shown. In less, it would be cut within its first word.
const minAboutWidth = 12

func (p *Picker) Draw(f *Frame, over Rect) {
	room := f.drawDialog(over, p.title, p.Keys(), len(p.options)+1)
	if p.filter == "" {
		room = f.TextAtTop(room, Faint.Render("type to narrow down"))
	} else {
		room = f.TextAtTop(room, p.filter.Label())
	}
	nameWidth := 0
	for _, o := range p.options {
		nameWidth = max(nameWidth, min(Width(o.Name), room.W))
	}
	options := p.matching()
	from, to := p.cursor.Window(len(options), room.H)
	for i := from; i < to; i++ {
		o := options[i]
		line := Fit(Shorten(o.Name, room.W), min(nameWidth+2, room.W))
		if room.W-Width(line) >= min(Width(o.About), minAboutWidth) {
			line += Faint.Render(display.Printable(o.About))
		}
		f.Item(room.Row(i-from), line, i == p.cursor.At, o.Action)
	}
	f.Scrollbar(room, from, len(options))
}
