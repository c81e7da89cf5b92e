package tui

import (
	"fmt"
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

const headerHeight = 2

// A sourceLayout divides the window of a run, or of saved results. From the top: the line with the name and the tabs,
// the line of stages and progress, the current tab, and the warnings.
type sourceLayout struct {
	title, pipeline, body, alerts ui.Rect
}

func (s *sourceScreen) layout() (l sourceLayout) {
	header, rest := s.area.CutTop(headerHeight)
	l.title, l.pipeline = header.Inset(1, 0).CutTop(1)
	l.body, l.alerts = rest.CutBottom(len(s.alerts()))
	return l
}

func (s *sourceScreen) Draw(f *ui.Frame) {
	l := s.layout()
	if s.snapshot == nil {
		f.Text(l.title, ui.Bold.Render(ui.Shorten(s.source.Name(), l.title.W)))
		f.Placeholder(l.body, "Reading "+s.source.Name()+"…\n"+s.progress)
		return
	}
	nameArea := s.drawTabs(f, l.title)
	tag := ""
	if s.snapshot.Simulated {
		tag = "  " + ui.SimulatedTag
	}
	if tag != "" && ui.Width(s.snapshot.Name+tag) > nameArea.W { // the tag moves down, so that the name keeps its room
		var below ui.Rect
		below, l.pipeline = l.pipeline.CutLeft(ui.Width(tag))
		f.Text(below, ui.SimulatedTag)
		tag = ""
	}
	f.Text(nameArea, title(s.snapshot, tag, nameArea.W))
	if run := s.snapshot.Run; run != nil {
		f.Text(l.pipeline, pipeline(run, l.pipeline.W))
	} else {
		f.Text(l.pipeline, counts(s.snapshot))
	}
	f.Text(l.alerts.Inset(1, 0), s.alerts()...)
	s.child().screen.Draw(f)
}

// minNameWidth is the room kept for the run's name. If the tabs would leave less, all but the current one show only their number.
const minNameWidth = 19

// drawTabs draws the tabs at the right end of r, and returns the room that is left.
func (s *sourceScreen) drawTabs(f *ui.Frame, r ui.Rect) ui.Rect {
	labels := make([]string, len(tabs))
	for i, t := range tabs {
		if !t.hideIfDisabled || i == s.current || t.whyDisabled(s.snapshot) == "" {
			labels[i] = fmt.Sprintf(" %d %s ", i+1, t.name)
		}
	}
	if r.W-len(strings.Join(labels, "")) < 2*minNameWidth { // room is short, so leave one space between tabs instead of two
		for i := range labels {
			if i < s.current {
				labels[i] = strings.TrimSuffix(labels[i], " ")
			} else if i > s.current {
				labels[i] = strings.TrimPrefix(labels[i], " ")
			}
		}
	}
	numbersOnly := r.W-len(strings.Join(labels, "")) < minNameWidth
	for i := len(tabs) - 1; i >= 0; i-- {
		if labels[i] == "" {
			continue
		}
		key := s.tabKey(i)
		label := labels[i]
		if numbersOnly && i != s.current {
			label = fmt.Sprintf(" %d ", i+1)
		}
		rest, place := r.CutLeft(r.W - len(label))
		f.Text(place, styleTab(label, i == s.current, key.On()))
		f.Button(place, key.Action())
		r = rest
	}
	return r
}

// styleTab colours a tab's number as the footer colours keys. That also shows where a tab begins when only one space separates two tabs.
func styleTab(label string, current, available bool) string {
	switch {
	case !available:
		return ui.Faint.Render(label)
	case current:
		return ui.Selected.Reverse().Render(label)
	}
	afterNumber := strings.IndexFunc(label, unicode.IsDigit) + 1
	return ui.Selected.Render(label[:afterNumber]) + label[afterNumber:]
}

// title returns the run's name, followed by the tags and, if there is room, the executor.
func title(snapshot *source.Snapshot, tags string, width int) string {
	if snapshot.Run != nil {
		executor := "  " + ui.Faint.Render(display.Printable(snapshot.Run.State.Plan.Executor))
		if ui.Width(snapshot.Name+tags+executor)+2 < width {
			tags += executor
		}
	}
	return ui.Bold.Render(ui.Shorten(snapshot.Name, width-ui.Width(tags))) + tags
}

// counts is the header's second line for saved results, which have no stages.
func counts(snapshot *source.Snapshot) string {
	results := snapshot.Results
	return ui.Faint.Render(ui.Join(display.Plural(len(results.Configs), "config"), display.Plural(snapshot.Trials, "trial"), display.Plural(len(results.Files), "file")))
}

// A pipelineForm says how much of the pipeline is written. The pipeline is the header's line of a run's stages and progress.
type pipelineForm struct {
	separator                 string
	bar, allStages, successes bool // whether to show the progress bar, the plan and collect stages, and the success rate
}

// pipelineForms run from the widest to the narrowest.
var pipelineForms = []pipelineForm{
	{separator: " ── ", bar: true, allStages: true, successes: true},
	{separator: " ─ ", allStages: true, successes: true},
	{separator: " ─ ", successes: true},
	{separator: " ─ "},
}

// pipeline shows a run's stages and its progress, in the fullest form that fits.
func pipeline(run *source.Run, width int) string {
	var left, right string
	for _, form := range pipelineForms {
		left = stages(run.Status, form)
		right = progress(run, form)
		if ui.Width(left+right)+2 <= width {
			break
		}
	}
	return ui.Spread(left, right, width)
}

func stages(status *report.Status, form pipelineForm) string {
	var parts []string
	if form.allStages {
		parts = append(parts, "plan "+ui.BadgeGlyph(report.StateBadge(model.Succeeded)))
	}
	for _, stage := range status.Stages {
		if form.allStages || stage.Name != report.CollectStage || stage.State == model.Failed {
			text := display.Printable(stage.Name) + " " + ui.BadgeGlyph(report.StateBadge(stage.State)) + " " + stage.Progress
			parts = append(parts, strings.TrimSpace(text))
		}
	}
	if tuning := status.Tuning; tuning != nil {
		parts = append(parts, "tried "+report.Count(tuning.Tried)+" of "+report.Count(tuning.Rows))
	} else if rate := status.All.SuccessRate(); rate != "" && form.successes {
		parts = append(parts, "success "+rate)
	}
	return strings.Join(parts, ui.Faint.Render(form.separator))
}

func progress(run *source.Run, form pipelineForm) string {
	status := run.Status
	if !run.Live() {
		return ui.Join(status.Trials(), display.Span(run.State.EndedAt().Sub(run.Created).Seconds()), ui.Badge(report.StateBadge(status.State)))
	}
	trials := status.Trials()
	if form.bar {
		done, total := status.Progress()
		trials = ui.ProgressBar(done, total, 16, lipgloss.Cyan) + " " + trials
	}
	return ui.Join(trials, display.Span(status.Now.Sub(run.Created).Seconds()), status.TimeLeft())
}

// alerts returns the warnings and errors that are shown below every tab.
func (s *sourceScreen) alerts() (lines []string) {
	if s.snapshot == nil {
		return nil
	}
	if run := s.snapshot.Run; run != nil {
		if run.Status.WhyStale != "" {
			lines = append(lines, ui.Caution(run.Status.WhyStale))
		}
		if run.Status.Problem != "" {
			lines = append(lines, ui.Badge(report.StateBadge(model.Failed).With(run.Status.Problem)))
		}
		if run.ReadOnly != "" && s.current == 0 { // only on the Jobs tab, which has the keys that cancel and retry
			lines = append(lines, ui.Caution("read-only: "+run.ReadOnly))
		}
	}
	if s.readErr != nil {
		lines = append(lines, ui.Problem("cannot read the run: "+s.readErr.Error()))
	}
	for _, problem := range s.snapshot.Problems {
		lines = append(lines, ui.Problem(problem))
	}
	if problems := s.snapshot.Results.Problems; len(problems) == 1 {
		lines = append(lines, ui.Caution("could not be read (p shows it): "+problems[0]))
	} else if len(problems) > 1 {
		lines = append(lines, ui.Caution(fmt.Sprintf("%d could not be read (p lists them): %s", len(problems), problems[0])))
	}
	return lines
}

func (s *sourceScreen) windowTitle() string {
	if s.snapshot == nil {
		return display.Printable(s.source.Name())
	}
	title := display.Printable(s.snapshot.Name)
	run := s.snapshot.Run
	switch {
	case run == nil:
		return title
	case !run.Live():
		return title + " " + string(run.Status.State)
	}
	done, total := run.Status.Progress()
	title += fmt.Sprintf(" %d/%d", done, total)
	if failed := run.Status.All.Failed; failed > 0 {
		title += fmt.Sprintf(", %d failed", failed)
	}
	return title
}
