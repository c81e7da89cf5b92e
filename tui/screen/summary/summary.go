// Package summary is the screen that says what a run cost, what it ran from, and which files it left.
package summary

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// Screen is the summary of a run, or of saved results.
type Screen struct {
	snapshot *source.Snapshot
	area     ui.Rect

	files        fileList
	jobCursor    ui.Cursor
	fileCursor   ui.Cursor
	filesFocused bool // otherwise the list of jobs has the cursor
}

type (
	nextPane   struct{}
	selectJob  struct{ row int }
	selectFile struct{ row int }
)

// New returns an empty screen. Its first message must be a snapshot of the source's data.
func New(ctx context.Context, from source.Source) *Screen {
	return &Screen{files: fileList{ctx: ctx, source: from, checksums: map[string]checksum{}}}
}

func (s *Screen) Update(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case *source.Snapshot:
		s.snapshot = msg
		s.filesFocused = s.filesFocused || msg.Run == nil
	case ui.Resized:
		s.area = msg.Area
	case ui.Move:
		if s.filesFocused {
			s.fileCursor.Move(msg.Rows, len(s.files.files))
		} else {
			s.jobCursor.Move(msg.Rows, len(s.snapshot.Run.State.Jobs))
		}
	case nextPane:
		s.filesFocused = !s.filesFocused
	case selectJob:
		s.jobCursor.At = msg.row
		s.filesFocused = false
	case selectFile:
		s.fileCursor.At = msg.row
		s.filesFocused = true
	default:
		s.files.update(msg)
	}
	l := s.layout()
	if run := s.snapshot.Run; run != nil {
		s.jobCursor.Scroll(len(run.State.Jobs), l.jobRows.H)
	}
	s.fileCursor.Scroll(len(s.files.files), l.fileRows.H)
	// Hash the files within a screen's height of the cursor.
	return s.files.fetch(s.snapshot, s.fileCursor.At-s.area.H, s.fileCursor.At+s.area.H)
}

func (s *Screen) Keys() []ui.Key {
	if s.snapshot.Run == nil {
		return nil
	}
	return []ui.Key{ui.NewKey("tab", "move between the jobs and the files", nextPane{}).WithHint("next pane")}
}

func (s *Screen) Legend() string {
	return "Run time is how long a job held its allocation, over all its attempts. " +
		"The success rate leaves out jobs that were cancelled or have not ended."
}
