// Package logpane reads, follows and draws one job's logs, for the screens that show them.
package logpane

import (
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/tui/logfile"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// A Pane shows one of a job's logs. It follows the log's end until it is scrolled.
type Pane struct {
	ctx    context.Context
	source source.RunSource
	job    *model.JobWithAttempts
	area   ui.Rect

	logs    []source.Log
	chosen  string // the path that the user chose; until then, the first of logs is shown
	offset  int64  // of the first line in view; logfile.Tail while following
	excerpt logfile.Excerpt
	err     error

	poller   ui.Poller // allows one background read at a time
	loaded   bool
	complete bool // the last read came after the job had ended, so the log cannot grow
}

// NextLog is the action of NextKey.
type NextLog struct{}

// linesRead is the result of a read.
type linesRead struct {
	pane    *Pane
	logs    []source.Log
	excerpt logfile.Excerpt
	err     error
	jobOver bool
}

// New returns a pane that has read nothing yet.
func New(ctx context.Context, from source.RunSource, job *model.JobWithAttempts) *Pane {
	return &Pane{ctx: ctx, source: from, job: job, offset: logfile.Tail}
}

// Clone returns a pane that starts where this one is, and then scrolls and reads independently.
func (p *Pane) Clone() *Pane {
	clone := *p
	clone.poller = ui.Poller{}
	return &clone
}

// Job is the job whose logs the pane shows.
func (p *Pane) Job() *model.JobWithAttempts { return p.job }

// Excerpt is the part of the log that has been read.
func (p *Pane) Excerpt() logfile.Excerpt { return p.excerpt }

// Reading reports whether a read is under way.
func (p *Pane) Reading() bool { return p.poller.Reading() }

// SetArea places the pane, border included.
func (p *Pane) SetArea(area ui.Rect) { p.area = area }

// Height is how many lines are in view.
func (p *Pane) Height() int { return max(p.area.Inside().H, 1) }

func (p *Pane) following() bool { return p.offset == logfile.Tail }

// Follow takes a newer state of the job, and reads again if the log may have grown.
func (p *Pane) Follow(job *model.JobWithAttempts) []ui.Action {
	p.job = job
	if !p.following() || p.complete && job.LastAttempt().Over() {
		return nil
	}
	return p.Read()
}

// Read reads what was appended while following, and otherwise the lines around those in view.
func (p *Pane) Read() []ui.Action {
	if !p.poller.Begin() {
		return nil
	}
	snapshot := *p
	return ui.Actions(ui.Background{Work: func() tea.Msg {
		result := snapshot.read()
		result.pane = p
		return result
	}})
}

func (p *Pane) read() linesRead {
	result := linesRead{jobOver: p.job.LastAttempt().Over()}
	result.logs, result.err = p.source.Logs(p.ctx, p.job)
	if result.err != nil || len(result.logs) == 0 {
		return result
	}
	path := p.chosen
	if path == "" {
		path = result.logs[0].Path
	}
	if path == p.excerpt.Path && p.following() {
		result.excerpt, result.err = p.excerpt.Follow()
	} else {
		result.excerpt, result.err = logfile.Read(path, p.offset)
	}
	return result
}

// Update takes the result of a read, and NextLog.
func (p *Pane) Update(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case linesRead:
		if msg.pane == p {
			return p.show(msg)
		}
	case NextLog:
		p.chosen = p.logs[(p.shownIndex()+1)%len(p.logs)].Path
		p.offset = logfile.Tail
		return p.Read()
	}
	return nil
}

func (p *Pane) show(read linesRead) []ui.Action {
	sameLines := read.excerpt.Path == p.excerpt.Path && read.excerpt.End == p.excerpt.End
	unchanged := p.loaded && p.following() && sameLines && len(read.logs) == len(p.logs) && read.err == nil && p.err == nil
	p.logs = read.logs
	p.excerpt = read.excerpt
	p.err = read.err
	p.complete = read.jobOver
	p.loaded = true
	if p.poller.End() { // another read was asked for during this one
		return p.Read()
	}
	if unchanged {
		return ui.Actions(ui.Unchanged{}) // saves drawing a frame
	}
	return nil
}

// shownIndex is the index of the log in view, or -1.
func (p *Pane) shownIndex() int {
	return slices.IndexFunc(p.logs, func(log source.Log) bool { return log.Path == p.excerpt.Path })
}

// NextKey is the key that switches to the job's next log.
func (p *Pane) NextKey() ui.Key {
	return ui.NewKey("tab", "the job's next log, then those of earlier attempts", NextLog{}).
		OffIf(len(p.logs) < 2, "this job has no other log")
}

// firstVisible is the index of the first line in view.
func (p *Pane) firstVisible() int {
	return ui.ClampScroll(p.excerpt.LineAt(p.offset), len(p.excerpt.Lines), p.Height())
}

// EndOfView is the offset after the last line in view.
func (p *Pane) EndOfView() int64 { return p.excerpt.OffsetOf(p.firstVisible() + p.Height()) }

// Scroll moves by some lines, and reads more as the view nears an end of the excerpt.
// A move by ui.ToEnd goes to the log's end, and by its negative to the start.
func (p *Pane) Scroll(by int) []ui.Action {
	lines := p.excerpt.Lines
	if len(lines) == 0 {
		return nil
	}
	first := p.firstVisible() + by
	linesBelow := len(lines) - p.Height() - first
	reachesEnd := by > 0 && linesBelow <= 0 && p.excerpt.End == p.excerpt.Size
	switch {
	case by == -ui.ToEnd:
		p.ScrollTo(0)
	case by == ui.ToEnd || reachesEnd:
		p.ScrollTo(logfile.Tail)
	default:
		p.ScrollTo(lines[min(max(first, 0), len(lines)-1)].At)
	}
	if min(first, linesBelow) < logfile.ContextLines/4 {
		return p.Read()
	}
	return nil
}

// ScrollTo starts the view at an offset of the log in view. If that lies outside the excerpt, a Read must follow.
func (p *Pane) ScrollTo(offset int64) {
	p.chosen = p.excerpt.Path
	p.offset = offset
}

// Title names the log in view.
func (p *Pane) Title() string {
	i := p.shownIndex()
	if i < 0 {
		return "log"
	}
	return display.Printable(p.logs[i].Name) + ui.PositionSuffix(i, len(p.logs))
}

// Position says where in the log the view is.
func (p *Pane) Position() string {
	switch {
	case len(p.excerpt.Lines) == 0:
		return ""
	case !p.following():
		return p.FormatOffset(p.EndOfView())
	case p.job.State().Final():
		return ui.Faint.Render("end")
	}
	return ui.Faint.Render("following")
}

// FormatOffset formats an offset as a percentage of the log: "40% of 1.20 MB".
func (p *Pane) FormatOffset(offset int64) string {
	size := max(p.excerpt.Size, 1)
	return fmt.Sprintf("%d%% of %s", 100*min(offset, size)/size, ui.Bytes(size))
}

// Visible returns the lines in view. If there are none, it may say why.
func (p *Pane) Visible() (lines []logfile.Line, whyBlank string) {
	neverStarted := p.job.LastAttempt().Started == nil
	switch {
	case p.err != nil:
		return nil, p.err.Error()
	case len(p.excerpt.Lines) > 0:
		lines = p.excerpt.Lines[p.firstVisible():]
		return lines[:min(len(lines), p.area.Inside().H)], ""
	case !p.loaded:
		return nil, ""
	case neverStarted && p.job.State().Final():
		return nil, "The job never started, so it has no log."
	case neverStarted:
		return nil, "The log appears when the job starts."
	}
	return nil, "Nothing has been printed."
}

// Draw draws the pane, unfocused. A click on it gives the action click.
func (p *Pane) Draw(f *ui.Frame, click ui.Action) {
	room := f.Pane(p.area, p.Title(), p.Position(), false)
	lines, whyBlank := p.Visible()
	if len(lines) == 0 {
		f.Placeholder(room, whyBlank)
		return
	}
	for i, line := range lines {
		f.Text(room.Row(i), line.Text)
	}
	f.Button(room, click)
}
