package logs

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"sweeptui/model"
	"sweeptui/tui/logfile"
	"sweeptui/tui/ui"
)

// A search scans the log to one end, and then wraps around and scans once more from the other end.
type search struct {
	logfile.Search
	wrapped bool
}

// searchStepped is the result of scanning one piece of the log.
type searchStepped struct {
	from *search // as it was before this piece
	next search
	err  error
}

func (s *Screen) forgetMatch() { s.match = model.Optional[int64]{} }

// find searches on from the current match, or else from the lines in view.
func (s *Screen) find(backward bool) []ui.Action {
	if s.pattern == "" {
		return nil
	}
	excerpt := s.pane.Excerpt() // the part of the log that is in memory; positions are byte offsets in the file
	from := s.pane.EndOfView()
	if s.match.Known {
		line := excerpt.LineAt(s.match.Value)
		if !backward {
			line++
		}
		from = excerpt.OffsetOf(line)
	}
	return s.step(search{Search: logfile.Search{Path: excerpt.Path, Text: s.pattern, Backward: backward, At: from}})
}

// step searches the next piece of the log in the background.
func (s *Screen) step(from search) []ui.Action {
	s.search = &from
	return ui.Actions(ui.Background{Work: func() tea.Msg {
		next, err := from.Step()
		return searchStepped{from: &from, next: search{next, from.wrapped}, err: err}
	}})
}

// continueSearch takes the result of a step: it shows a match, takes another step, wraps around, or gives up.
func (s *Screen) continueSearch(result searchStepped) []ui.Action {
	if result.from != s.search { // this search was cancelled, or a newer one has begun
		return nil
	}
	s.search = nil
	next := result.next
	switch {
	case result.err != nil:
		return ui.Actions(ui.Error("Cannot search the log", result.err))
	case next.Found:
		return s.jumpTo(next)
	case !next.Done:
		return s.step(next)
	case next.wrapped:
		return ui.Actions(ui.Notice{Text: ui.Caution(fmt.Sprintf("%q is not in this log", next.Text))})
	}
	again := logfile.Search{Path: next.Path, Text: next.Text, Backward: next.Backward}
	if again.Backward {
		again.At = logfile.Tail // the end of the log
	}
	return s.step(search{Search: again, wrapped: true})
}

func (s *Screen) jumpTo(found search) []ui.Action {
	s.match = model.Known(found.At)
	s.needsCentring = true
	s.pane.ScrollTo(found.At)
	actions := s.pane.Read()
	if found.wrapped {
		actions = append(actions, ui.Notice{Text: ui.Caution("went on from the other end")})
	}
	return actions
}

// centreMatch brings a new match into the middle of the view, once the lines around it have been read.
func (s *Screen) centreMatch() {
	excerpt := s.pane.Excerpt()
	if !s.needsCentring || !s.match.Known || s.pane.Reading() || len(excerpt.Lines) == 0 {
		return
	}
	s.needsCentring = false
	line := excerpt.LineAt(s.match.Value)
	s.pane.ScrollTo(excerpt.OffsetOf(max(line-s.pane.Height()/2, 0)))
	// Scroll sideways if the match lies beyond the right edge.
	s.scrolledRight = 0
	column := s.patternIn(excerpt.Lines[line].Text)
	if column+len(s.pattern) > s.area.Inside().W {
		s.scrolledRight = max(column-s.area.W/2, 0)
	}
}
