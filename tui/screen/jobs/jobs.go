// Package jobs is the screen that lists a run's jobs as a CI page does: a pane for each group of jobs (such as the benchmarks
// or the evals), the selected job's chart and log, and the failures by cause.
package jobs

import (
	"cmp"
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
	"sweeptui/tui/ui/logpane"
)

// The groups for jobs that an edit of the sweep took out of the plan, and for pruned jobs: those that tuning has not chosen to run.
const (
	replacedGroup = "replaced by an edit"
	prunedGroup   = "not tried"
)

// Screen is the jobs of a run.
type Screen struct {
	ctx      context.Context
	source   source.RunSource
	snapshot *source.Snapshot
	area     ui.Rect

	filter   ui.Filter
	marked   map[string]bool // ids of the jobs that the user has marked, to cancel or retry together
	unfolded map[string]bool // ids of the jobs whose configs are listed under them

	rows            []row
	groups          []group
	nameWidth       int
	cursor          int
	userMovedCursor bool
	tops            map[string]int // the first row in view, by group
	log             *logpane.Pane  // of the selected job; nil if there is none
}

// A row is a job, or one config of a job that is unfolded.
type row struct {
	job    *model.JobWithAttempts
	config *rank.Row // nil on the job's own row
}

func (r row) configKey() string {
	if r.config == nil {
		return ""
	}
	return cmp.Or(r.config.Config.Key, r.config.Config.Name)
}

// A group is one pane of the list. Its rows are Screen.rows[from:to].
type group struct {
	name     string
	from, to int
}

func (g group) size() int          { return g.to - g.from }
func (g group) holds(row int) bool { return row >= g.from && row < g.to }

// The actions of the screen's keys, which come back to it as messages.
type (
	clearFilter struct{}
	toggleMark  struct{}
	fold        struct{ open bool }
	openLog     struct{}
)

// New returns an empty screen. Its first message must be a snapshot of a run, not of saved results.
func New(ctx context.Context, from source.RunSource) *Screen {
	return &Screen{ctx: ctx, source: from, marked: map[string]bool{}, unfolded: map[string]bool{}, tops: map[string]int{}}
}

// Update handles a message, and then scrolls each pane and moves the log to suit the cursor.
func (s *Screen) Update(msg tea.Msg) []ui.Action {
	actions := s.handle(msg)
	l := s.layout()
	for i, g := range s.groups {
		s.tops[g.name], _ = s.rowsInView(g, max(l.groups[i].Inside().H-l.headerRows(), 0))
	}
	return append(actions, s.syncLog(l.log)...)
}

func (s *Screen) handle(msg tea.Msg) []ui.Action {
	switch msg := msg.(type) {
	case *source.Snapshot:
		return s.show(msg)
	case ui.Resized:
		s.area = msg.Area
	case ui.Move:
		s.moveTo(s.cursor + msg.Rows)
		s.userMovedCursor = true
	case ui.Select:
		s.moveTo(msg.Row)
		s.userMovedCursor = true
	case ui.Filter:
		s.filter = msg
		s.rebuildRows()
	case clearFilter:
		s.filter = ""
		clear(s.marked)
		s.rebuildRows()
	case toggleMark:
		s.toggleMark()
	case fold:
		s.unfolded[s.selected().job.ID] = msg.open
		s.rebuildRows()
	case openLog:
		return ui.Actions(action.OpenLog{Pane: s.log.Clone()})
	case source.Command:
		return s.cancelOrRetry(msg)
	case confirmed: // the user has agreed to a cancel or retry
		clear(s.marked)
		return ui.Actions(msg.request)
	default:
		if s.log != nil {
			return s.log.Update(msg)
		}
	}
	return nil
}

func (s *Screen) show(snapshot *source.Snapshot) []ui.Action {
	before := s.snapshot
	s.snapshot = snapshot
	// State and Analysis (the ranking) keep their pointers for as long as they are unchanged.
	if before == nil || before.Run.State != snapshot.Run.State || before.Analysis != snapshot.Analysis {
		s.rebuildRows()
	}
	if job := s.selected().job; s.showsLogOf(job) {
		return s.log.Follow(job)
	}
	return nil
}

func (s *Screen) showsLogOf(job *model.JobWithAttempts) bool {
	if job == nil || s.log == nil {
		return false
	}
	shown := s.log.Job()
	return shown.ID == job.ID && shown.LastAttempt().Number == job.LastAttempt().Number
}

// syncLog keeps the log pane in its place, and on the newest attempt of the selected job.
func (s *Screen) syncLog(area ui.Rect) []ui.Action {
	job := s.selected().job
	if job == nil {
		s.log = nil
		return nil
	}
	var actions []ui.Action
	if !s.showsLogOf(job) {
		s.log = logpane.New(s.ctx, s.source, job)
		actions = s.log.Read()
	}
	s.log.SetArea(area)
	return actions
}

// selected returns the row under the cursor. Its job is nil if the list is empty.
func (s *Screen) selected() row {
	if s.cursor >= len(s.rows) {
		return row{}
	}
	return s.rows[s.cursor]
}

func (s *Screen) moveTo(row int) { s.cursor = max(min(row, len(s.rows)-1), 0) }

func (s *Screen) matches(job *model.JobWithAttempts) bool {
	if job.RemovedByEdit && job.Pruned() {
		return false
	}
	if s.filter == "" {
		return true
	}
	doing := report.JobBadge(job, s.snapshot.Run.Status.Now).Text // such as "queued 5m" or "done"
	return s.filter.Matches(job.Name, job.Title, job.Group, job.Runner, string(job.State()), doing, report.Cause(job), job.LastAttempt().SchedulerID())
}

// rebuildRows keeps the cursor on the job that it was on.
func (s *Screen) rebuildRows() {
	selected := s.selected()
	s.rows = s.rows[:0]
	s.groups = nil
	s.nameWidth = 0
	jobs := s.snapshot.Run.State.Jobs
	for _, name := range groupNames(jobs) {
		from := len(s.rows)
		for _, job := range jobs {
			if groupOf(job) == name && s.matches(job) {
				s.rows = s.appendRows(s.rows, job)
			}
		}
		if len(s.rows) > from {
			s.groups = append(s.groups, group{name: name, from: from, to: len(s.rows)})
		}
	}
	s.reselect(selected)
}

func groupOf(job *model.JobWithAttempts) string {
	switch {
	case job.Pruned():
		return prunedGroup
	case job.RemovedByEdit:
		return replacedGroup
	}
	return job.Group
}

// groupNames returns the groups in the order of their first jobs. The group of pruned jobs comes last, even if it is empty.
func groupNames(jobs []*model.JobWithAttempts) (names []string) {
	for _, job := range jobs {
		if name := groupOf(job); name != prunedGroup && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return append(names, prunedGroup)
}

// appendRows adds a job's rows, and widens the column of names to fit them.
func (s *Screen) appendRows(rows []row, job *model.JobWithAttempts) []row {
	width := len(job.Name)
	if len(job.LoadPoints) > 1 || len(s.snapshot.Jobs.Rows(job)) > 1 || report.SearchOf(job) != nil {
		width += foldMarkWidth // for the ▸ of a job that can be unfolded
	}
	s.nameWidth = max(s.nameWidth, width)
	rows = append(rows, row{job: job})
	if !s.unfolded[job.ID] {
		return rows
	}
	for _, config := range s.snapshot.Jobs.Rows(job) {
		rows = append(rows, row{job, config})
		s.nameWidth = max(s.nameWidth, configIndent+len(report.LoadName(config)))
	}
	return rows
}

// reselect moves the cursor to the row that was selected before the list was rebuilt, or else to that row's job. If an edit of the
// sweep has just replaced the job, the cursor stays where it is, since the new job is there now.
func (s *Screen) reselect(before row) {
	s.moveTo(s.cursor)
	if before.job == nil {
		return
	}
	if before.job.Pruned() && !s.userMovedCursor && s.filter == "" {
		s.cursor = 0 // the cursor was on a pruned job only because tuning had not chosen any yet
		return
	}
	first := slices.IndexFunc(s.rows, func(r row) bool { return r.job.ID == before.job.ID })
	if first < 0 {
		return
	}
	if justReplaced := s.rows[first].job.RemovedByEdit && !before.job.RemovedByEdit; justReplaced {
		return
	}
	s.cursor = first
	for i := first; i < len(s.rows) && s.rows[i].job.ID == before.job.ID; i++ {
		if s.rows[i].configKey() == before.configKey() {
			s.cursor = i
		}
	}
}

// toggleMark marks or unmarks the selected job, and moves the cursor to the next job.
func (s *Screen) toggleMark() {
	job := s.selected().job
	if s.marked[job.ID] {
		delete(s.marked, job.ID)
	} else {
		s.marked[job.ID] = true
	}
	if distance := slices.IndexFunc(s.rows[s.cursor:], func(r row) bool { return r.job != job }); distance > 0 {
		s.cursor += distance
	}
}

// Keys lists the screen's keys. A hint is a key's word in the footer, and OffIf disables a key, with the reason to show.
func (s *Screen) Keys() (keys []ui.Key) {
	job := s.selected().job
	if s.filter != "" || len(s.marked) > 0 {
		keys = append(keys, ui.NewKey("esc", "clear the filter and the marks", clearFilter{}).WithHint("clear"))
	}
	keys = append(keys, s.cancelAndRetryKeys()...)
	keys = append(keys,
		ui.NewKey("enter", "open the job's log on the whole screen", openLog{}).WithHint("log").OffIf(job == nil, noJob),
		s.filter.Key("jobs with these words in their name, state or cause"),
		action.EditKey(s.snapshot.Run).WithHint("edit"),
		ui.NewKey("right l", "unfold the job to its configs", fold{open: true}).
			OffIf(job == nil || len(s.snapshot.Jobs.Rows(job)) < 2, "this job has no more than one config").WithHintIfOn("unfold"),
		ui.NewKey("left h", "fold it again", fold{open: false}).OffIf(job == nil, noJob),
		ui.NewKey("space", "mark the job, to cancel or retry several", toggleMark{}).WithHint("mark").OffIf(job == nil, noJob),
	)
	if s.log != nil {
		keys = append(keys, s.log.NextKey())
	}
	return keys
}

func (s *Screen) Legend() string {
	return "A sparkline is latency by order of arrival, trial after trial, with dots for what is still to come. " +
		"Ramp-up and drain, which the figures leave out, are faint. " +
		"All share the scale in the pane's border, so noise looks flat and a growing queue looks like a ramp. " +
		"A job with several loads (▸) shows latency against load instead. " +
		"A search shows its range: ✓ passed, ✗ missed, ● is being tried, and the answer lies among the dots."
}
