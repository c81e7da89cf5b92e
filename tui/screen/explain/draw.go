package explain

import (
	"math"
	"strings"

	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/tui/paint"
	"sweeptui/tui/ui"
)

const (
	// twoColumnWidth is the least width at which the values pane is drawn beside the settings pane, instead of below it.
	twoColumnWidth = 120
	paneBorders    = 2
	longestName    = 28
)

// A layout has three panes. settings lists each setting with its effect, which is how much the setting moves the metric.
// values shows the metric at each value of the selected setting, and notes sums up all settings.
type layout struct {
	settings, values, notes ui.Rect // the panes
	header, rows            ui.Rect // within settings
}

func (s *Screen) layout() (l layout) {
	effects := s.effects()
	if len(effects) == 0 {
		return layout{settings: s.area}
	}
	left := s.area
	wide := s.area.W >= twoColumnWidth
	if wide {
		left, l.values = s.area.CutLeft(s.area.W / 2)
	}
	l.settings, l.notes = left.CutTop(min(len(effects)+1+paneBorders, left.H/2))
	if !wide {
		l.values, l.notes = l.notes, ui.Rect{}
	}
	l.header, l.rows = l.settings.Inside().CutTop(1)
	return l
}

func (s *Screen) Draw(f *ui.Frame) {
	if s.sideBySide != nil { // the user has chosen two configs to compare
		s.drawPair(f)
		return
	}
	l := s.layout()
	e := s.explanation
	if e == nil {
		f.Placeholder(f.Pane(l.settings, "Explain", "", true), "Working out which settings matter…")
		return
	}
	// e.By is the metric that is explained. The note says which way is better, and names any filter or limits that the user set.
	note := ui.Faint.Render(ui.Join(report.Direction(e.By), ui.BadgeText(s.snapshot.QueryNote())))
	room := f.Pane(l.settings, "What moves "+e.By.String(), note, true)
	if len(e.Effects) == 0 {
		f.Placeholder(room, strings.Join(append([]string{e.Caption}, e.Notes...), "\n"))
		return
	}
	s.drawSettings(f, l)
	if l.notes.H == 0 {
		s.drawParagraphs(f, s.drawValues(f, l.values, e.Effects[s.cursor.At]), ui.Faint, e.Notes...)
		return
	}
	s.drawValuesFromCursor(f, l.values)
	rest := f.Pane(l.notes, "All settings", "", false)
	rest = s.drawParagraphs(f, rest, ui.Plain, e.Summary())
	s.drawParagraphs(f, rest, ui.Faint, e.Notes...)
}

// drawValuesFromCursor draws the values of the selected setting, and below them those of the following settings that fit in full.
func (s *Screen) drawValuesFromCursor(f *ui.Frame, room ui.Rect) {
	width := room.Inside().W
	effects := s.effects()[s.cursor.At:]
	for i, effect := range effects {
		height := s.valuesHeight(effect, width)
		if i+1 == len(effects) || height+s.valuesHeight(effects[i+1], width) > room.H {
			s.drawValues(f, room, effect)
			return
		}
		pane, rest := room.CutTop(height)
		s.drawValues(f, pane, effect)
		room = rest
	}
}

// valuesHeight is the pane height that drawValues needs to show an effect in full.
func (s *Screen) valuesHeight(effect report.EffectView, width int) int {
	height := paneBorders + len(ui.Wrap(effect.Sentence, width, ui.Plain)) + len(effect.Lines)
	for _, sentence := range s.interactions(effect) {
		height += 1 + len(ui.Wrap(sentence, width, ui.Plain))
	}
	return height
}

// interactions returns a sentence for each other setting that changes the effect of this one.
func (s *Screen) interactions(effect report.EffectView) (sentences []string) {
	for _, pair := range s.explanation.Interactions {
		if pair.A == effect.Param || pair.B == effect.Param {
			sentences = append(sentences, pair.Sentence)
		}
	}
	return sentences
}

func (s *Screen) drawSettings(f *ui.Frame, l layout) {
	effects := s.effects()
	nameWidth := len("setting")
	bestWidth := len("best")
	// largest is the effect that gets a full bar. It is at least the margin, so that mere noise gets a short bar.
	largest := s.snapshot.Ranking.Margin
	for _, effect := range effects {
		nameWidth = max(nameWidth, min(ui.Width(effect.Param), longestName))
		bestWidth = max(bestWidth, min(ui.Width(effect.BestText), longestName))
		largest = max(largest, effect.Size)
	}
	columns := ui.Table{
		{Title: " setting", Min: 1 + min(nameWidth, 16), Max: 1 + nameWidth},
		{Title: "effect", Min: 6, Right: true},
		{Title: "verdict", Min: 11},
		{Title: "best", Min: min(bestWidth, 10), Max: bestWidth},
		{Min: 8, Max: 60, DropPriority: 1},
	}.Fit(l.rows.W)
	f.Text(l.header, columns.Header())
	f.List(l.rows, s.cursor, len(effects), func(i int) string {
		effect := effects[i]
		// Span is the gap between the setting's best and worst figure.
		return columns.Row(
			" "+ui.Shorten(effect.Param, columns[0].Width-1), effect.Span, ui.Badge(effect.Verdict), ui.Shorten(effect.BestText, columns[3].Width),
			bar(math.Log1p(effect.Size)/math.Log1p(largest), columns[4].Width, effect.Verdict.Tone),
		)
	})
}

// drawValues shows one setting, with a line for each of its values (levels), and returns the room that is left in its pane.
func (s *Screen) drawValues(f *ui.Frame, pane ui.Rect, effect report.EffectView) ui.Rect {
	e := s.explanation
	room := f.Pane(pane, ui.Shorten(effect.Param, pane.W/2), ui.Faint.Render("other settings held alike"), false)
	room = f.TextAtTop(room, ui.Wrap(s.snapshot.ConfigNames.Short.ShortenText(effect.Sentence), room.W, ui.Plain)...)

	labelWidth, noteWidth := 1, 0
	for _, level := range effect.Lines {
		labelWidth = max(labelWidth, min(ui.Width(level.Label), longestName))
		noteWidth = max(noteWidth, ui.Width(level.Note.String()))
	}
	columns := ui.Table{
		{Min: labelWidth},
		{Min: ui.FigureWidth(e.By), Right: true},
		{Min: 8, Max: 60, DropPriority: 1},
		{Min: noteWidth},
	}.Fit(room.W)
	levels := effect.Lines
	if len(levels) > room.H {
		levels = levels[:max(room.H-1, 0)]
	}
	for _, level := range levels {
		valueBar := bar(e.Bars.Share(level.Value), columns[2].Width, level.Note.Tone)
		room = f.TextAtTop(room, columns.Row(ui.Shorten(level.Label, labelWidth), level.Figure, valueBar, ui.Badge(level.Note)))
	}
	if hidden := len(effect.Lines) - len(levels); hidden > 0 {
		room = f.TextAtTop(room, ui.Faint.Render("and "+display.Plural(hidden, "more value")+", which `sweeptui explain` lists"))
	}
	return s.drawParagraphs(f, f.TextAtTop(room, ""), ui.Plain, s.interactions(effect)...)
}

func bar(share float64, width int, tone report.Tone) string {
	if ui.StyleOf(tone) == &ui.Plain {
		tone = report.Faint // a plain bar would stand out more than the best value's
	}
	return ui.StyleOf(tone).Render(strings.Repeat("▇", int(math.Round(share*float64(width)))))
}

// drawParagraphs draws each paragraph that fits in full, and returns the room below the last.
func (s *Screen) drawParagraphs(f *ui.Frame, room ui.Rect, style paint.Style, paragraphs ...string) ui.Rect {
	for _, text := range paragraphs {
		if lines := ui.Wrap(s.snapshot.ConfigNames.Short.ShortenText(text), room.W, style); len(lines) <= room.H {
			room = f.TextAtTop(room, append(lines, "")...)
		}
	}
	return room
}
