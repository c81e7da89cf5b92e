package tui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/tui/chart"
)

// A rowPainter draws the rows of Jobs, all on one scale.
type rowPainter struct {
	*jobsScreen
	columns table
	scale   chart.Scale
	stale   bool
}

const (
	sparkColumn = 3
	staleMark   = " stale"
)

func (j *jobsScreen) isStale() bool {
	why, _ := j.state.Stale()
	return why != ""
}

func (j *jobsScreen) jobColumns() table {
	return table{
		{least: min(j.nameWidth, 16) + 3, most: min(j.nameWidth, 48) + 3},
		{least: 12 + len(when(j.isStale(), staleMark))},
		{least: 5, right: true, spare: 2},
		{least: 12, most: 48},
		{least: 10 + 2*min(int(j.query.By/model.OutputTPS), 1), right: true, spare: 1}, // rates have longer units
	}
}

// listWidth is the least that shows every column, and names of a usual length in full.
func (j *jobsScreen) listWidth() int {
	width := 4 - columnGap + max(min(j.nameWidth, 36)-16, 0)
	for _, c := range j.jobColumns() {
		width += c.least + columnGap
	}
	return width
}

func (j *jobsScreen) newRowPainter(width int) rowPainter {
	scale := j.analysis.scale
	for _, t := range j.overview.active {
		if live := t.Live(); live != nil {
			includeShape(&scale, live.Sparkline.Of(j.analysis.latency()))
		}
	}
	return rowPainter{j, j.jobColumns().fitTo(width), scale.AtLeastDouble(), j.isStale()}
}

// note names the last two columns, with the range of the sparklines.
func (p rowPainter) note(width int) string {
	if p.scale.Empty() {
		return ""
	}
	format := p.analysis.plotted.Format
	scale := fmt.Sprintf("%s %s … %s%s", p.analysis.latency(), format(p.scale.Min), format(p.scale.Max), when(p.scale.Log, ", log"))
	both := scale + " ── " + p.analysis.query.By.String()
	return faint.Render(cmp.Or(when(ansi.StringWidth(both) <= width, both), scale))
}

func (p rowPainter) row(r jobRow) string {
	if r.config != nil {
		return p.configRow(r.job, r.config)
	}
	t, configs := r.job, p.analysis.byJob[r.job.ID]
	mark, status := stateBadges[t.State()], p.status(t)
	if neverStarts(t) {
		mark = problem
	}
	if p.stale && !t.State().Final() {
		mark, status = badge{"?", &faint}, status+staleMark
	}
	fold := when(len(configs) > 1, cmp.Or(when(p.unfolded[t.ID], " ▾"), " ▸"))
	name := shorten(t.Name, p.columns[0].width-3-ansi.StringWidth(fold)) + faint.Render(fold)
	name = markGlyph(p.marked[t.ID]) + mark.String() + " " + name
	done, planned := t.Trials()
	cells := []string{name, mark.ink.Render(status), when(t.Eval == nil, fmt.Sprintf("%d/%d", done, planned))}
	if note := p.noteOn(t, done); note != "" || t.Eval != nil {
		return p.columns.row(append(cells, note)...)
	}
	width := p.columns[sparkColumn].width
	switch search := searchOf(t); {
	case search != nil:
		return p.columns.row(append(cells, p.searchStrip(t, search, width), p.searchAnswer(t))...)
	case len(configs) == 1:
		cells = append(cells, p.spark(p.byArrival(t, configs[0].Config), width, configs[0]))
	default:
		cells = append(cells, p.spark(p.loadSteps(t, configs), width, nil))
	}
	return p.columns.row(append(cells, p.bestValue(configs))...)
}

func (p rowPainter) configRow(t *model.JobTrack, row *rank.Row) string {
	c := row.Config
	status := verdictWord(row)
	if live := t.Live(); live != nil && live.Config == c.Key {
		status = accent.Render(p.status(t))
	}
	trials := fmt.Sprint(len(c.Valid()))
	if c.Search == nil {
		trials += fmt.Sprintf("/%d", max(t.Count(c.Key).Min, len(c.Valid())))
	}
	return p.columns.row("     "+shorten(loadName(row), p.columns[0].width-5), status, trials,
		p.spark(p.byArrival(t, c), p.columns[sparkColumn].width, row), p.bestValue([]*rank.Row{row}))
}

// loadName is the part of a config's name that its job does not give.
func loadName(row *rank.Row) string { return strings.TrimPrefix(row.Config.Name, row.Config.Job+"_") }

func stateWord(state model.JobState) string {
	return cmp.Or(when(state == model.Succeeded, "done"), string(state))
}

func cause(t *model.JobTrack) string {
	if outcome := t.Last().Outcome(); outcome != nil {
		return model.Printable(outcome.Cause)
	}
	return ""
}

// status says in a word or two what a job is doing.
func (j *jobsScreen) status(t *model.JobTrack) string {
	a, live, state := t.Last(), t.Live(), t.State()
	since := func(e *model.Event) string { return " " + model.Span(j.overview.now.Sub(e.Time).Seconds()) }
	switch {
	case neverStarts(t):
		return "cannot start"
	case state == model.Queued && a.Submitted != nil:
		return "queued" + since(a.Submitted)
	case state != model.Starting && state != model.Running:
		return stateWord(state)
	case live == nil:
		return string(state)
	case live.Phase == model.PhaseLoading && state == model.Starting:
		return "loading" + since(a.Started)
	case live.Phase != model.PhaseTrial:
		return model.Printable(string(live.Phase))
	case live.Probe != 0:
		return fmt.Sprintf("try %s %d%%", exact(live.Probe), int(100*live.Done))
	}
	return fmt.Sprintf("trial %d", live.Trial) + when(live.Done > 0, fmt.Sprintf(" %d%%", int(100*live.Done)))
}

// noteOn is what stands in the place of a sparkline, when there is something more telling.
func (j *jobsScreen) noteOn(t *model.JobTrack, trials int) string {
	switch state := t.State(); {
	case state == model.Failed:
		return bad.Render(cause(t))
	case neverStarts(t):
		return bad.Render(model.Printable(t.Last().Wait().Reason))
	case state == model.Queued && j.waitingFor(t) != "":
		return faint.Render(j.waitingFor(t))
	case t.Eval != nil && t.Last().Scored != nil:
		return scoreText(t)
	case state.Final() && trials == 0 && cause(t) != "":
		return faint.Render(cause(t))
	}
	return ""
}

// waitingFor gives the executor's reason, and when it expects the job to start.
func (j *jobsScreen) waitingFor(t *model.JobTrack) string {
	wait := t.Last().Wait()
	if deferred := t.Last().Deferred; wait.Reason == "" && deferred != nil && !t.Last().Out() {
		wait.Reason = deferred.Why
	}
	return dots(model.Printable(wait.Reason), when(!wait.Start.IsZero(), "expected "+clock(wait.Start, j.overview.now)))
}

// clock writes a time of day, with its date unless that is today.
func clock(t, now time.Time) string {
	if t, now = t.Local(), now.Local(); t.YearDay() == now.YearDay() && t.Year() == now.Year() {
		return t.Format("15:04")
	}
	return t.Format("Jan 2 15:04")
}

func scoreText(t *model.JobTrack) string {
	score, least := t.Last().Scored.Score, t.Eval.MinScore
	switch text := fmt.Sprintf("score %.4g", score.Value); {
	case !score.Known:
		return bad.Render("no score")
	case !least.Known:
		return text
	case score.Value < least.Value:
		return bad.Render(text + fmt.Sprintf(", under %.4g", least.Value))
	default:
		return text + faint.Render(fmt.Sprintf(", needs %.4g", least.Value))
	}
}

func (p rowPainter) spark(values []float64, width int, row *rank.Row) string {
	ink := &accent
	if row != nil && faulty(row) {
		ink = &bad
	}
	line := chart.Sparkline(chart.Resample(values, width), p.scale)
	drawn := strings.TrimRight(line, "·")
	return ink.Render(drawn) + faint.Render(line[len(drawn):])
}

// bestValue is the ranked metric of the best of some configs. If all are excluded, it is marked.
func (p rowPainter) bestValue(rows []*rank.Row) string {
	by := p.analysis.query.By
	var best *rank.Row
	for _, row := range rows {
		if row.Value.Known && (best == nil || faulty(best) && !faulty(row) || faulty(best) == faulty(row) && (row.Value.Value < best.Value.Value) == by.LowerWins()) {
			best = row
		}
	}
	switch {
	case best == nil:
		return ""
	case faulty(best):
		return bad.Render("✗ " + by.Format(best.Value.Value))
	case best.Verdict == rank.Best && len(p.analysis.ranking.Groups) == 1:
		return good.Render("★ " + by.Format(best.Value.Value))
	}
	return by.Format(best.Value.Value)
}

// byArrival lays a config's trials end to end, with the live one as far as it has come and gaps for those that are due.
func (j *jobsScreen) byArrival(t *model.JobTrack, c *model.Config) (values []float64) {
	latency := j.analysis.latency()
	for i := range c.Trials {
		values = append(values, trialShape(&c.Trials[i], latency)...)
	}
	trials := len(c.Trials)
	if live := t.Live(); live != nil && live.Phase == model.PhaseTrial && live.Config == c.Key && live.Trial > len(c.Valid()) {
		values = append(values, chart.Resample(gapped(live.Sparkline.Of(latency)), min(int(math.Ceil(live.Done*model.SparklinePoints)), model.SparklinePoints))...)
		trials++
	}
	if c.Search == nil && t.State() != model.Succeeded {
		trials = max(trials, min(t.Count(c.Key).Min, 100))
	}
	return append(values, slices.Repeat([]float64{math.NaN()}, trials*model.SparklinePoints-len(values))...)
}

// trialShape is a trial's latency by arrival. One with only a summary is flat at its mean.
func trialShape(trial *model.Trial, latency model.Latency) []float64 {
	shape := gapped(trial.Sparkline.Of(latency))
	if mean, ok := trial.Metrics.Get(latency.At(model.Mean)); ok && len(shape) == 0 {
		shape = []float64{mean}
	}
	return chart.Resample(shape, model.SparklinePoints)
}

func gapped(shape []float32) []float64 {
	values := make([]float64, len(shape))
	for i, v := range shape {
		if values[i] = float64(v); v <= 0 {
			values[i] = math.NaN()
		}
	}
	return values
}

// loadSteps is latency against load. A load that has no figure yet shows its first trial as that grows.
func (j *jobsScreen) loadSteps(t *model.JobTrack, rows []*rank.Row) (values []float64) {
	for i, v := range j.byLoad(rows) {
		step := []float64{v}
		if c := rows[i].Config; len(c.Trials) == 0 {
			step = j.byArrival(t, c)
		}
		values = append(values, chart.Resample(step[:min(len(step), model.SparklinePoints)], model.SparklinePoints)...)
	}
	return values
}

func (j *jobsScreen) byLoad(rows []*rank.Row) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = math.NaN()
		if v, ok := row.Config.Pooled.Get(j.analysis.plotted); ok {
			values[i] = v
		}
	}
	return values
}
