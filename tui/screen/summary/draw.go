package summary

import (
	"cmp"
	"fmt"

	"github.com/charmbracelet/x/ansi"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/tui/ui"
)

const (
	gutter    = 3 // for the glyph before a job's name
	sizeWidth = 8
	// The widths of a SHA-256 in full and truncated.
	fullChecksumWidth, shortChecksumWidth = 64, 16
	borderLines                           = 2 // of a pane, above and below
	headerLines                           = 1 // of a table
)

type layout struct {
	facts, runners              ui.Rect // the run's cost and origin; the success rate on each kind of machine
	jobs, jobHeader, jobRows    ui.Rect
	files, fileHeader, fileRows ui.Rect
	selectedChecksum            ui.Rect // a line for the selected file's whole checksum, if the column is too narrow
}

// layout stacks the facts, the jobs and the files. The facts and the runners get about a third of the height at most, and the jobs
// three fifths of the rest.
func (s *Screen) layout() (l layout) {
	facts := len(s.facts())
	if run := s.snapshot.Run; run == nil {
		l.facts, l.files = s.area.CutTop(min(facts+borderLines, s.area.H/2))
	} else {
		wanted := max(facts, len(run.Status.Runners)+headerLines) + borderLines
		top, lists := s.area.CutTop(min(wanted, max(s.area.H/3, 6)))
		l.facts, l.runners = top.CutLeft(top.W - min(max(top.W/3, 30), 50))
		jobsHeight := min(len(run.State.Jobs)+headerLines+borderLines, lists.H*3/5)
		if s.filesFocused && lists.H < 24 {
			jobsHeight = 1 // only its title
		}
		l.jobs, l.files = lists.CutTop(jobsHeight)
	}
	l.jobHeader, l.jobRows = l.jobs.Inside().CutTop(headerLines)
	l.fileHeader, l.fileRows = l.files.Inside().CutTop(headerLines)
	if s.filesFocused && s.checksumWidth(l.fileRows.W) < fullChecksumWidth {
		l.fileRows, l.selectedChecksum = l.fileRows.CutBottom(1)
	}
	return l
}

func (s *Screen) Draw(f *ui.Frame) {
	l := s.layout()
	if s.snapshot.Run == nil {
		f.Text(f.Pane(l.facts, "results", "", false), s.facts()...)
	} else {
		f.Text(f.Pane(l.facts, "run", "", false), s.facts()...)
		s.drawRunners(f, l.runners)
		s.drawJobs(f, l)
	}
	s.drawFiles(f, l)
}

func fact(label, text string) string {
	return ui.Faint.Render(ui.Fit(label, 10)) + display.Printable(text)
}

func (s *Screen) facts() []string {
	run := s.snapshot.Run
	if run == nil {
		return s.factsOfFiles()
	}
	plan := run.State.Plan
	lines := []string{
		fact("cost", run.Status.Usage()),
		fact("started", run.Created.Local().Format("2006-01-02 15:04")+" on "+run.Host),
		fact("commit", cmp.Or(plan.Commit, "none: the sweep is not in git")),
	}
	if plan.Revision > 1 {
		lines = append(lines, fact("sweep", fmt.Sprintf("%s (revision %d)", plan.File, plan.Revision)))
	} else if plan.File != "" {
		lines = append(lines, fact("sweep", plan.File))
	}
	return append(lines, fact("location", s.snapshot.Locations[0]))
}

// factsOfFiles describes saved results, which have no run: where they were read from, and their workloads.
func (s *Screen) factsOfFiles() []string {
	lines := []string{fact("read from", report.SomeOf(s.snapshot.Locations, 5))}
	label := "workloads"
	previous := ""
	for _, table := range s.snapshot.Ranking.Tables {
		if table.Workload != previous && table.Workload != "" {
			lines = append(lines, fact(label, table.Workload))
			label = ""
		}
		previous = table.Workload
	}
	return lines
}

// drawRunners shows how many jobs succeeded on each runner: a kind of machine in CI, or else the executor.
func (s *Screen) drawRunners(f *ui.Frame, r ui.Rect) {
	runners := s.snapshot.Run.Status.Runners
	note := ""
	if shown := r.Inside().H - headerLines; shown < len(runners) {
		note = ui.Faint.Render(fmt.Sprintf("%d of %d", shown, len(runners)))
	}
	room := f.Pane(r, "success rate", note, false)
	columns := ui.Table{
		{Title: "runner", Min: 6, Max: room.W},
		{Title: "jobs", Min: 9, Right: true},
		{Title: "rate", Min: 4, Right: true},
	}.Fit(room.W)
	room = f.TextAtTop(room, columns.Header())
	for _, o := range runners[:min(len(runners), room.H)] {
		jobs := fmt.Sprintf("%d of %d", o.Succeeded, o.Succeeded+o.Failed)
		room = f.TextAtTop(room, columns.Row(display.Printable(o.Name), jobs, ui.OrDash(o.SuccessRate())))
	}
}

func (s *Screen) drawJobs(f *ui.Frame, l layout) {
	jobs := s.snapshot.Run.State.Jobs
	f.Pane(l.jobs, display.Plural(len(jobs), "job"), "", !s.filesFocused)
	columns := ui.Table{
		{}, // the job's name, which is sized below
		{Title: "state", Min: 10},
		{Title: "attempts", Min: 8, Right: true, DropPriority: 2},
		{Title: "run time", Min: 8, Right: true},
		{Title: "GPU-hours", Min: 9, Right: true},
		{Title: "runner", Min: 8, Max: 24, DropPriority: 1},
	}
	preferredWidth := columns.SpareWidth(l.jobRows.W, 1) - gutter // without the attempts column
	maxWidth := columns.SpareWidth(l.jobRows.W, 0) - gutter       // without the runner column too
	names := ui.NewNameColumn("job", s.snapshot.JobNames, preferredWidth, maxWidth)
	columns[0] = ui.Column{Title: "   " + names.Title, Min: gutter + names.MinWidth(24), Max: gutter + names.Width}
	columns = columns.Fit(l.jobRows.W)
	f.Text(l.jobHeader, columns.Header())
	from, to := s.jobCursor.Window(len(jobs), l.jobRows.H)
	for i := from; i < to; i++ {
		f.Item(l.jobRows.Row(i-from), s.jobLine(columns, names, jobs[i]), i == s.jobCursor.At && !s.filesFocused, selectJob{i})
	}
	f.Scrollbar(l.jobRows, from, len(jobs))
}

func (s *Screen) jobLine(columns ui.Table, names ui.NameColumn, job *model.JobWithAttempts) string {
	run := s.snapshot.Run
	state := report.StateBadge(job.State()) // a coloured glyph and a word, such as "✓ done"
	if job.RemovedByEdit {
		state.Text = "replaced"
	}
	var runTime, gpuHours string
	if seconds := job.Seconds(run.Status.Now); seconds > 0 {
		runTime = display.Span(seconds)
	}
	if gpuSeconds := job.GPUSeconds(run.Status.Now); gpuSeconds > 0 {
		gpuHours = report.GPUHours(gpuSeconds)
	}
	return columns.Row(
		" "+ui.BadgeGlyph(state)+" "+names.Cell(job.Name, job.Params, columns[0].Width-gutter),
		ui.BadgeText(state),
		fmt.Sprint(len(job.Attempts)),
		ui.OrDash(runTime),
		ui.OrDash(gpuHours),
		display.Printable(cmp.Or(job.Runner, run.State.Plan.Executor)),
	)
}

func (s *Screen) drawFiles(f *ui.Frame, l layout) {
	files := s.files.files
	room := f.Pane(l.files, display.Plural(len(files), "result file"), "", s.filesFocused)
	if len(files) == 0 {
		f.Placeholder(room, s.whyNoFiles())
		return
	}
	sums := ui.Column{Title: "SHA-256", Min: s.checksumWidth(room.W)}
	columns := ui.Table{{Title: "file", Min: room.W / 3, Max: room.W}, {Title: "size", Min: sizeWidth, Right: true}, sums}.Fit(room.W)
	f.Text(l.fileHeader, columns.Header())
	from, to := s.fileCursor.Window(len(files), l.fileRows.H)
	for i := from; i < to; i++ {
		size, sum := s.checksumCells(files[i].Path)
		selected := i == s.fileCursor.At && s.filesFocused
		f.Item(l.fileRows.Row(i-from), columns.Row(s.fileName(files[i].Name, columns[0].Width), size, sum), selected, selectFile{i})
		if selected {
			f.Text(l.selectedChecksum, ui.Faint.Render("SHA-256 ")+sum)
		}
	}
	f.Scrollbar(l.fileRows, from, len(files))
}

// checksumWidth allows whole checksums in a list of some width, unless the files' names would be cut for them.
func (s *Screen) checksumWidth(width int) int {
	if s.files.nameWidth+sizeWidth+fullChecksumWidth+2*ui.ColumnGap > width {
		return shortChecksumWidth
	}
	return fullChecksumWidth
}

// fileName fits a file's name in width. A run's files lose the start of their path, since the end tells the job and the trial.
func (s *Screen) fileName(name string, width int) string {
	name = display.Printable(name)
	excess := ui.Width(name) - width
	if s.snapshot.Run == nil || excess <= 0 {
		return ui.Shorten(name, width)
	}
	return ansi.TruncateLeft(name, excess+1, "…")
}

func (s *Screen) whyNoFiles() string {
	switch {
	case s.files.err != nil:
		return s.files.err.Error()
	case s.files.busy:
		return "Listing…"
	}
	return "No trial has left a file."
}

func (s *Screen) checksumCells(path string) (size, sum string) {
	checksum, ok := s.files.checksums[path]
	switch {
	case !ok:
		return "", ui.Faint.Render("reading…")
	case checksum.err != nil:
		return "", ui.Bad.Render(display.Printable(checksum.err.Error()))
	}
	return ui.Bytes(checksum.size), checksum.sha256
}
