// Package logs is the screen that shows a job's log in full, and searches it.
package logs

import (
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/tui/action"
	"sweeptui/tui/logfile"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
	"sweeptui/tui/ui/logpane"
)

// linesPerNotch is how far the mouse wheel scrolls.
const linesPerNotch = 3

// Screen is a log on the whole screen.
type Screen struct {
	pane          *logpane.Pane
	area          ui.Rect
	scrolledRight int // columns scrolled to the right

	pattern       string
	match         model.Optional[int64] // the offset of the current match
	needsCentring bool                  // the match is to be centred once the lines around it have been read
	search        *search               // nil unless a search is running
}

type (
	escape     struct{}
	scrollSide struct{ columns int }
	findNext   struct{ backward bool }
)

// New returns a screen that shows the pane's log. The caller must not use the pane afterwards.
func New(pane *logpane.Pane) *Screen { return &Screen{pane: pane} }

func (s *Screen) Update(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case *source.Snapshot:
		if job := msg.Run.State.Job(s.pane.Job().ID); job != nil {
			return s.pane.Follow(job)
		}
	case ui.Resized:
		s.area = msg.Area
		s.pane.SetArea(msg.Area)
	case ui.Move:
		s.forgetMatch() // so that the next search starts from the lines in view
		if msg.Wheel {
			return s.pane.Scroll(linesPerNotch * msg.Rows)
		}
		return s.pane.Scroll(msg.Rows)
	case scrollSide:
		s.scrolledRight = max(s.scrolledRight+msg.columns, 0)
	case escape:
		if s.search == nil {
			return ui.Actions(action.CloseLog{})
		}
		s.search = nil
	case ui.Entered: // the user has typed a pattern at the search prompt
		s.pattern = msg.Text
		s.forgetMatch()
		return s.find(true) // backward
	case findNext:
		return s.find(msg.backward)
	case searchStepped: // one more piece of the log has been scanned
		return s.continueSearch(msg)
	case logpane.NextLog:
		s.forgetMatch()
		s.search = nil
		return s.pane.Update(msg)
	default:
		actions := s.pane.Update(msg)
		s.centreMatch()
		return actions
	}
	return nil
}

func (s *Screen) Keys() []ui.Key {
	const unsearched = "search with / first"
	return []ui.Key{
		ui.NewKey("esc", "stop searching, or go back to the jobs", escape{}).WithHint("back"),
		ui.NewKey("/", "search the whole log, from here upwards", ui.Prompt{Label: "search: ", Example: "text, in any letter case"}).
			WithHint("search").OffIf(s.pane.Excerpt().Path == "", "there is no log yet"),
		ui.NewKey("n", "the match before this one", findNext{backward: true}).WithHint("earlier").OffIf(s.pattern == "", unsearched),
		ui.NewKey("N", "the match after this one", findNext{}).WithHint("later").OffIf(s.pattern == "", unsearched),
		ui.NewKey("G end", "go to the end, and follow", ui.Move{Rows: ui.ToEnd}).WithHint("follow"),
		s.pane.NextKey().WithHintIfOn("next log"),
		ui.NewKey("right l", "scroll right", scrollSide{s.area.W / 2}).WithHint("scroll"),
		ui.NewKey("left h", "scroll left", scrollSide{-s.area.W / 2}),
	}
}

func (s *Screen) Legend() string { return display.Printable(s.pane.Excerpt().Path) }

func (s *Screen) Draw(f *ui.Frame) {
	const positionWidth = 20 // with the borders
	job := s.pane.Job()
	about := ui.Join(s.pane.Title(), ui.Filter(s.pattern).Label())
	title := ui.Join(ui.FitName(job.Name, job.Params, max(s.area.W-ui.Width(about)-positionWidth, s.area.W/3)), about)
	position := s.pane.Position()
	if s.search != nil {
		position = ui.Warning.Render("searching, at " + s.pane.FormatOffset(s.search.At))
	}
	room := f.Pane(s.area, title, position, true)
	lines, whyBlank := s.pane.Visible()
	if len(lines) == 0 {
		f.Placeholder(room, whyBlank)
		return
	}
	excerpt := s.pane.Excerpt() // the part of the log that has been read
	matchLine := excerpt.OffsetOf(excerpt.LineAt(s.match.Value))
	for i, line := range lines {
		text := ansi.TruncateLeft(s.highlight(line.Text), s.scrolledRight, "")
		f.Item(room.Row(i), text, s.match.Known && line.At == matchLine, nil)
	}
}

// patternIn returns where the pattern first is in a line, or -1.
func (s *Screen) patternIn(line string) int {
	if s.pattern == "" {
		return -1
	}
	return strings.Index(string(logfile.Lower([]byte(line))), string(logfile.Lower([]byte(s.pattern))))
}

func (s *Screen) highlight(line string) string {
	var out strings.Builder
	for start := s.patternIn(line); start >= 0; start = s.patternIn(line) {
		end := start + len(s.pattern)
		out.WriteString(line[:start])
		out.WriteString(ui.Warning.Reverse().Render(line[start:end]))
		line = line[end:]
	}
	return out.String() + line
}
