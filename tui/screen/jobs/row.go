package jobs

import (
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/chart"
	"sweeptui/tui/ui"
)

// A row here is a line of the list of jobs: a job, or one of its configs.

const (
	nameColumn = iota
	stateColumn
	trialsColumn
	sparklineColumn
	figureColumn
)

const (
	gutter        = 3 // cells before a name, for the selection mark and the state's glyph
	configIndent  = 2
	foldMarkWidth = 2        // for the ▸ or ▾ after a job that can be unfolded to list its configs
	staleMark     = " stale" // follows a state that may be out of date, because the scheduler does not answer

	narrowSparkline = 8 // the sparkline's least width when jobs are labelled by columns of settings, which cannot be cut

	minNameWidth, usualNameWidth, maxNameWidth = 16, 36, 48
)

// otherColumns returns the list's columns, with the name column still empty. When room is short, the column with the highest
// DropPriority is dropped first. The sparklines show a latency, and the last column the ranked metric.
func (s *Screen) otherColumns() ui.Table {
	stateWidth := 12
	if s.snapshot.Run.Status.WhyStale != "" {
		stateWidth += len(staleMark)
	}
	return ui.Table{
		stateColumn:     {Title: "state", Min: stateWidth},
		trialsColumn:    {Min: 5, Right: true, DropPriority: 2},
		sparklineColumn: {Min: 12, Max: 48},
		figureColumn:    {Min: max(ui.FigureWidth(s.snapshot.Jobs.RankedBy)+2, 10), Right: true, DropPriority: 1},
	}
}

// names returns the column that identifies a job: its name if all names fit in full, and otherwise its settings.
func (s *Screen) names() ui.NameColumn {
	others := s.otherColumns()
	// room is the width left for a name beside the other columns whose DropPriority is at most maxDrop.
	room := func(listWidth, maxDrop int) int {
		return others.SpareWidth(listWidth-borderColumns, maxDrop) - gutter - foldMarkWidth
	}
	const allColumns, essentialColumns = 2, 0
	width := min(room(s.area.W, allColumns), maxNameWidth)
	// If the pane with a job's details fits beside the list, the list gets about 55% of the screen.
	if room(s.area.W-leastDetailWidth, allColumns) >= usualNameWidth {
		width = min(max(room(s.area.W*11/20, allColumns), usualNameWidth), maxNameWidth)
	}
	return ui.NewNameColumn("job", s.snapshot.JobNames, width, room(s.area.W, essentialColumns))
}

// columns returns all columns. least is the name column's minimum width, unless every name is shorter.
func (s *Screen) columns(names ui.NameColumn, least int) ui.Table {
	columns := s.otherColumns()
	columns[nameColumn] = ui.Column{Min: gutter + min(s.nameWidth, max(least, names.MinWidth(0))), Max: gutter + min(s.nameWidth, maxNameWidth+foldMarkWidth)}
	if names.ShowsSettings() {
		columns[nameColumn] = ui.Column{Title: strings.Repeat(" ", gutter) + names.Title, Min: gutter + names.Width + foldMarkWidth}
		columns[sparklineColumn].Title = s.snapshot.Jobs.SparklineLatency.String()
		columns[figureColumn].Title = report.MetricTitle(s.snapshot.Jobs.RankedBy)
	}
	return columns
}

// leastListWidth is the width at which the list shows every column, and names of a usual length in full.
func (s *Screen) leastListWidth(names ui.NameColumn) int {
	width := borderColumns - ui.ColumnGap
	for _, column := range s.columns(names, usualNameWidth+foldMarkWidth) {
		width += column.Min + ui.ColumnGap
	}
	return width
}

// A rowPainter writes the rows of the list, with all sparklines on one scale.
type rowPainter struct {
	results *report.JobResults
	status  *report.Status
	names   ui.NameColumn
	columns ui.Table
	scale   chart.Scale
}

func (s *Screen) newRowPainter(names ui.NameColumn, width int) rowPainter {
	results, status := s.snapshot.Jobs, s.snapshot.Run.Status
	var scale chart.Scale
	scale.Include(results.Low, results.High)
	for _, job := range status.Active {
		scale.Include(report.ByArrival(job.LiveProgress().Sparkline, results.SparklineLatency)...)
	}
	columns := s.columns(names, minNameWidth)
	if names.ShowsSettings() {
		columns[sparklineColumn].Min = narrowSparkline
	}
	return rowPainter{results: results, status: status, names: names, columns: columns.Fit(width), scale: scale.AtLeastDouble()}
}

// scaleNote gives the range of the sparklines and, if there is room, the metric of the last column.
func (p rowPainter) scaleNote(width int) string {
	if p.scale.Empty() {
		return ""
	}
	format := p.results.ChartedLatency.Format
	note := fmt.Sprintf("%s %s … %s%s", p.results.SparklineLatency, format(p.scale.Min), format(p.scale.Max), ui.ScaleNote(p.scale.Log))
	if both := note + " ── " + p.results.RankedBy.String(); ui.Width(both) <= width && p.columns[figureColumn].Width > 0 {
		note = both
	}
	return ui.Faint.Render(note)
}

func (p rowPainter) line(r row, marked, unfolded bool) string {
	if r.config != nil {
		return p.configLine(r.job, r.config)
	}
	job := r.job
	configs := p.results.Rows(job)
	state := report.JobBadge(job, p.status.Now)
	if p.status.WhyStale != "" && unfinished(job) {
		state = report.Badge{Glyph: "?", Text: state.Text + staleMark, Tone: report.Faint}
	}
	name := ui.Mark(marked) + ui.BadgeGlyph(state) + " " + p.name(job, len(configs) > 1, unfolded)
	cells := []string{name, ui.BadgeText(state), report.JobTrials(job)}
	if note, ok := report.NoteForSparkline(job, p.status.Now); ok {
		return p.columns.Row(append(cells, ui.Badge(note))...)
	}
	figure := p.results.BestFigure(configs)
	var picture string
	switch {
	case report.SearchOf(job) != nil:
		picture = p.searchRange(job)
		figure = p.results.SearchAnswer(job)
	case len(configs) == 0 && len(job.LoadPoints) == 0:
		// The job has no loads to measure, so there is nothing to draw.
	case len(configs) == 1:
		picture = p.configSparkline(job, configs[0])
	default: // one flat step for each load
		picture = ui.Sparkline(loadSteps(job, configs, p.results), nil, p.columns[sparklineColumn].Width, p.scale, &ui.Accent)
	}
	return p.columns.Row(append(cells, picture, ui.Badge(figure))...)
}

func (p rowPainter) name(job *model.JobWithAttempts, unfolds, unfolded bool) string {
	width := p.columns[nameColumn].Width - gutter
	if !unfolds {
		return p.names.Cell(job.Name, job.Params, width)
	}
	mark := " ▸"
	if unfolded {
		mark = " ▾"
	}
	return p.names.Cell(job.Name, job.Params, width-foldMarkWidth) + ui.Faint.Render(mark)
}

func (p rowPainter) configLine(job *model.JobWithAttempts, config *rank.Row) string {
	const indent = gutter + configIndent
	return p.columns.Row(
		strings.Repeat(" ", indent)+ui.Shorten(report.LoadName(config), p.columns[nameColumn].Width-indent),
		ui.Badge(report.ConfigBadge(job, config, p.status.Now)),
		report.ConfigTrials(job, config),
		p.configSparkline(job, config),
		ui.Badge(p.results.BestFigure([]*rank.Row{config})),
	)
}

func (p rowPainter) configSparkline(job *model.JobWithAttempts, config *rank.Row) string {
	style := &ui.Accent
	if report.FirstProblem(config) != "" {
		style = &ui.Bad
	}
	values := latenciesByArrival(job, config.Config, p.results.SparklineLatency)
	return ui.Sparkline(values, outsideWindow(config.Config, p.results.SparklineLatency, len(values)), p.columns[sparklineColumn].Width, p.scale, style)
}

// searchRange draws a search's range of loads: a solid line up to the highest load that passed, a mark for each load
// tried, and dots where the answer may still lie.
func (p rowPainter) searchRange(job *model.JobWithAttempts) string {
	width := p.columns[sparklineColumn].Width
	search := report.SearchOf(job)
	scale := chart.Between(search.Low, search.High).LogIfWide()
	cells := slices.Repeat([]string{ui.Faint.Render("·")}, width)
	fill := func(from, to int, glyph string) {
		for i := from; i < to; i++ {
			cells[i] = glyph
		}
	}
	if state := p.results.SearchState(job); state != nil {
		if state.LowestMiss != nil { // the lowest load that missed a limit
			fill(scale.NearestIndex(state.LowestMiss.Load, width), width, " ")
		}
		answer := -1
		if state.HighestPass != nil {
			answer = scale.NearestIndex(state.HighestPass.Load, width)
			fill(0, answer, ui.Good.Render("─"))
		}
		for _, probe := range state.Probes {
			at := scale.NearestIndex(probe.Load, width)
			if probe.Pass {
				cells[at] = ui.Good.Render("✓")
			} else {
				cells[min(max(at, answer+1), width-1)] = ui.Bad.Render("✗") // never over the answer
			}
		}
	}
	if progress := job.LiveProgress(); progress != nil && progress.ProbedLoad != 0 {
		cells[scale.NearestIndex(progress.ProbedLoad, width)] = ui.Accent.Render("●")
	}
	return strings.Join(cells, "")
}
