package report

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
)

// This file has the texts of the list of a run's jobs. Here a row is a [rank.Row]: one config, with its place in the ranking.
// A probe is one load that a search has tried.

// JobResults is what the list shows of the jobs' results. It groups the ranking's rows by job, and is immutable.
type JobResults struct {
	RankedBy         model.Metric
	ChartedLatency   model.Metric  // for charts of latency against load
	SparklineLatency model.Latency // for the small charts of latency during a trial

	// Low and High span every figure that a sparkline shows. Both are NaN if there is none.
	Low, High float64

	HasReadings bool // some trial has readings to draw

	oneGroup bool                   // all configs are ranked against each other, so there is a single winner
	rows     map[string][]*rank.Row // by job ID
}

// NewJobResults groups a ranking's rows by job. A job keeps its rows even if the filter Options.Where hides them.
func NewJobResults(r *Ranking) *JobResults {
	j := &JobResults{RankedBy: r.By, ChartedLatency: r.PlottedLatency(), Low: math.NaN(), High: math.NaN(), oneGroup: len(r.Groups) == 1}
	j.SparklineLatency = SparklineLatencyFor(j.ChartedLatency)
	unfiltered := r.Ranking
	if options := r.Options; options.Where != "" {
		options.Where = ""
		unfiltered, _ = rank.Rank(r.Results, options) // only Where can fail
	}
	type rowKey struct{ job, config string }
	rowOf := make(map[rowKey]*rank.Row, len(r.Results.Configs))
	for row := range unfiltered.Rows() {
		rowOf[rowKey{row.Config.JobID, row.Config.Name}] = row
	}
	j.rows = map[string][]*rank.Row{}
	for i := range r.Results.Configs {
		c := &r.Results.Configs[i]
		if row := rowOf[rowKey{c.JobID, c.Name}]; row != nil {
			j.rows[c.JobID] = append(j.rows[c.JobID], row)
		}
		j.extendRange(c)
	}
	return j
}

// extendRange widens Low and High to span a config's figures, and updates HasReadings.
func (j *JobResults) extendRange(c *model.Config) {
	include := func(v float64) {
		if math.IsNaN(j.Low) {
			j.Low, j.High = v, v
		}
		j.Low, j.High = min(j.Low, v), max(j.High, v)
	}
	if v, ok := c.Pooled.Get(j.ChartedLatency); ok {
		include(v)
	}
	for i := range c.Trials {
		j.HasReadings = j.HasReadings || c.Trials[i].Sparkline.Readings != nil
		for _, v := range c.Trials[i].Sparkline.Of(j.SparklineLatency) {
			if v > 0 {
				include(float64(v))
			}
		}
	}
}

// SparklineLatencyFor is the latency that a sparkline shows for a metric. Samples do not record ITL, so TPOT stands in for it.
func SparklineLatencyFor(m model.Metric) model.Latency {
	if latency, _, _ := m.Latency(); latency != model.ITL {
		return latency
	}
	return model.TPOT
}

// Rows returns a job's configs in the plan's order.
func (j *JobResults) Rows(job *model.JobWithAttempts) []*rank.Row { return j.rows[job.ID] }

// SearchOf returns the search that a job consists of, or nil.
func SearchOf(job *model.JobWithAttempts) *model.Search {
	if len(job.LoadPoints) != 1 {
		return nil
	}
	return job.LoadPoints[0].Search
}

// SearchState is how far a job's search has come. It is nil before the first trial, and for other jobs.
func (j *JobResults) SearchState(job *model.JobWithAttempts) *rank.SearchState {
	if rows := j.Rows(job); len(rows) > 0 && SearchOf(job) != nil {
		return rows[0].Search
	}
	return nil
}

// probeRow returns the row of one of a job's probes, or nil.
func (j *JobResults) probeRow(job *model.JobWithAttempts, probe *rank.Probe) *rank.Row {
	for _, row := range j.Rows(job) {
		if probe != nil && ProbeOf(row) == probe {
			return row
		}
	}
	return nil
}

// SearchAnswer formats a search's answer: the highest load that meets the limits. Until the search has settled on one, it gives the
// range between the highest passing load and the lowest miss.
func (j *JobResults) SearchAnswer(job *model.JobWithAttempts) Badge {
	s := j.SearchState(job)
	switch {
	case s == nil:
		return Badge{}
	case s.HighestPass == nil && (s.Settled || s.LowestMiss == nil):
		return Badge{Text: "none passes", Tone: Bad}
	case s.HighestPass == nil:
		return Badge{Text: "< " + AllDigits(s.LowestMiss.Load)}
	}
	load := AllDigits(s.HighestPass.Load)
	answer := j.probeRow(job, s.HighestPass)
	switch {
	case s.Settled && answer != nil && FirstProblem(answer) != "":
		return Badge{"✗", "up to " + load, Bad}
	case s.LowestMiss == nil:
		return Badge{Text: "≥ " + load}
	case s.Settled:
		return Badge{Text: "up to " + load, Tone: Good}
	}
	return Badge{Text: load + " … " + AllDigits(s.LowestMiss.Load)}
}

// ChartMetric is the latency to plot against a job's loads. For a search it is the latency with the least headroom under its limit, at
// the lowest load that missed, or else at the highest that passed.
func (j *JobResults) ChartMetric(job *model.JobWithAttempts) model.Metric {
	metric := j.ChartedLatency
	s := j.SearchState(job)
	if s == nil {
		return metric
	}
	row := j.probeRow(job, cmp.Or(s.LowestMiss, s.HighestPass))
	if row == nil {
		return metric
	}
	least := math.Inf(1)
	for _, h := range row.Limits {
		if h.Limit.Metric.IsLatency() && h.Share.Known && h.Share.Value < least {
			metric = h.Limit.Metric
			least = h.Share.Value
		}
	}
	return metric
}

// Misses reports whether a row is a probe that missed the limits, or any other config that a problem, such as errors or overload,
// excludes from the ranking.
func Misses(row *rank.Row) bool {
	if probe := ProbeOf(row); probe != nil {
		return !probe.Pass
	}
	return FirstProblem(row) != ""
}

// BestFigure formats the best value of the ranked metric among rows. A row with a problem is chosen only if all rows have one.
func (j *JobResults) BestFigure(rows []*rank.Row) Badge {
	var best *rank.Row
	for _, row := range rows {
		if row.Value.Known && (best == nil || j.better(row, best)) {
			best = row
		}
	}
	figure := Figure(best, j.RankedBy)
	switch {
	case best == nil:
		return Badge{}
	case FirstProblem(best) != "":
		return Badge{"✗", figure, Bad}
	case best.Verdict == rank.Best && j.oneGroup:
		return VerdictBadge(best).With(figure)
	}
	return Badge{Text: figure}
}

func (j *JobResults) better(a, b *rank.Row) bool {
	aHasNoProblem, bHasNoProblem := FirstProblem(a) == "", FirstProblem(b) == ""
	switch {
	case aHasNoProblem != bHasNoProblem:
		return aHasNoProblem
	case j.RankedBy.LowerWins():
		return a.Value.Value < b.Value.Value
	}
	return a.Value.Value > b.Value.Value
}

// LoadName is a config's name without its job's name, which leaves the part that names the load.
func LoadName(row *rank.Row) string { return strings.TrimPrefix(row.Config.Name, row.Config.Job+"_") }

// JobTrials formats a job's valid trials out of those expected: "4/6". It is empty for a job without trials: an accuracy eval, a
// GitHub Actions job, or a job that tuning has not chosen (pruned).
func JobTrials(job *model.JobWithAttempts) string {
	if len(job.LoadPoints) == 0 || job.Pruned() {
		return ""
	}
	done, planned := job.Trials()
	return fmt.Sprintf("%d/%d", done, planned)
}

// ConfigTrials writes a config's valid trials, out of those expected. For a search's probe the total is unknown, and is left out.
func ConfigTrials(job *model.JobWithAttempts, row *rank.Row) string {
	valid := row.ValidTrials()
	if row.Config.Search != nil {
		return fmt.Sprint(valid)
	}
	return fmt.Sprintf("%d/%d", valid, max(job.TrialsWanted(row.Config.Key).Min, valid))
}

// ConfigBadge says what a job is doing if it is measuring this config, and otherwise gives the config's verdict.
func ConfigBadge(job *model.JobWithAttempts, row *rank.Row, now time.Time) Badge {
	if progress := job.LiveProgress(); progress != nil && progress.ConfigKey != "" && progress.ConfigKey == row.Config.Key {
		return Badge{Text: JobBadge(job, now).Text, Tone: Active}
	}
	return VerdictBadge(row)
}

// NoteForSparkline returns a job's note, such as why it waits or has failed, and whether to show it in place of the job's sparkline.
func NoteForSparkline(job *model.JobWithAttempts, now time.Time) (Badge, bool) {
	note := JobNote(job, now)
	if job.Eval != nil || job.Pruned() {
		return note, true
	}
	if state := job.State(); state.Final() && state != model.Failed {
		if done, _ := job.Trials(); done > 0 {
			return Badge{}, false
		}
	}
	return note, note.Text != ""
}

// PlaceAndRunTime says where a job's newest attempt runs, and how long it has been running.
func PlaceAndRunTime(job *model.JobWithAttempts, plan *model.Plan, now time.Time) string {
	a := job.LastAttempt()
	var parts []string
	if !plan.HasScheduler() {
		if a.Started != nil && len(a.Started.Node.Devices) > 0 {
			parts = append(parts, "GPU "+strings.Join(a.Started.Node.Devices, ","))
		}
	} else {
		if id := a.SchedulerID(); id != "" {
			parts = append(parts, "job "+id)
		}
		nodes := a.QueueStatus().Nodes
		if a.Started != nil {
			nodes = cmp.Or(nodes, a.Started.Node.Host)
		}
		parts = append(parts, nodes)
	}
	if a.Number > 1 {
		parts = append(parts, fmt.Sprintf("attempt %d", a.Number))
	}
	if a.Started != nil {
		parts = append(parts, display.Span(a.Seconds(now)))
	}
	return Join(parts...)
}

// StatusSentences are sentences about a job and some of its rows, the most pressing first.
func (j *JobResults) StatusSentences(job *model.JobWithAttempts, rows []*rank.Row, now time.Time) []Badge {
	sentences := stateSentences(job, now)
	if search := j.SearchState(job); search != nil && len(rows) > 1 {
		sentences = append(sentences, Badge{Text: search.Sentence()})
		if answer := j.probeRow(job, search.HighestPass); answer != nil {
			sentences = append(sentences, Badge{"!", answer.Reasons(), Warning})
		}
	} else if len(rows) == 1 && len(rows[0].Config.Trials) > 0 {
		sentences = append(sentences, Badge{"!", rows[0].Reasons(), Warning})
	}
	if job.LastAttempt().Retry != nil {
		sentences = append(sentences, Badge{Text: job.LastAttempt().RetryCause().Reason.Sentence(), Tone: Faint})
	}
	return withText(append(sentences, Badge{Text: job.Title, Tone: Faint}))
}

// stateSentences explains a job's state: why it waits, why it ended, or what it is doing.
func stateSentences(job *model.JobWithAttempts, now time.Time) []Badge {
	outcome := job.EffectiveAttempt().Outcome()
	switch {
	case NeverStarts(job):
		return []Badge{{"!", "It can never start as it was submitted: " + job.LastAttempt().QueueStatus().Reason + ". Edit the sweep (e) or cancel it (c).", Bad}}
	case job.Pruned():
		return []Badge{{Text: "Tuning has not chosen it, so nothing is known of it. Retry it (r) to run it."}}
	case job.State() == model.Queued:
		return []Badge{{Text: Join("Queued", WaitingFor(job, now))}}
	case outcome != nil && outcome.State != model.Succeeded:
		return outcomeSentences(outcome)
	}
	return []Badge{JobNote(job, now)}
}

func outcomeSentences(outcome *model.Outcome) []Badge {
	sentences := []Badge{StateBadge(outcome.State).With(causeAndPhase(outcome))}
	if outcome.Text != outcome.Cause {
		sentences = append(sentences, Badge{Text: outcome.Text})
	}
	if outcome.Log != "" {
		sentences = append(sentences, Badge{Text: placeInLog(outcome), Tone: Faint})
	}
	return sentences
}

// placeInLog names the log that shows why an attempt failed, and the line if that is known.
func placeInLog(outcome *model.Outcome) string {
	if outcome.Line == 0 {
		return outcome.Log + " log"
	}
	return fmt.Sprintf("%s log, line %d", outcome.Log, outcome.Line)
}

func causeAndPhase(outcome *model.Outcome) string {
	cause := cmp.Or(outcome.Cause, string(outcome.State))
	if outcome.Phase == "" {
		return cause
	}
	return cause + " while " + phaseText(outcome.Phase)
}

// withText leaves out the badges that have no text.
func withText(badges []Badge) (kept []Badge) {
	for _, b := range badges {
		if b.Text != "" {
			kept = append(kept, b)
		}
	}
	return kept
}

// A CauseLine sums up the jobs that failed, or can never start, for one cause.
type CauseLine struct {
	Count Badge // such as "2 jobs:"
	Cause string
	Jobs  string // the first few names; empty for jobs that can never start
}

// CauseLines lists the jobs that can never start, and then the failures.
func (s *Status) CauseLines() []CauseLine {
	var lines []CauseLine
	for _, stuck := range s.Stuck {
		lines = append(lines, CauseLine{Count: Badge{"!", display.Plural(len(stuck.Jobs), "job") + " can never start:", Bad}, Cause: stuck.Cause})
	}
	for _, failure := range s.Failures {
		lines = append(lines, CauseLine{
			Count: StateBadge(model.Failed).With(display.Plural(len(failure.Jobs), "job") + ":"),
			Cause: causeAndPhase(failure.Jobs[0].EffectiveAttempt().Outcome()),
			Jobs:  SomeOf(JobNames(failure.Jobs), 2),
		})
	}
	return lines
}

// BestConfigSummary names the best config, with its figure. If the configs rank in several groups there is no single winner: name is empty, and
// figure says so. Both are empty while no config ranks.
func BestConfigSummary(results *model.Results) (name, figure string) {
	ranking, _ := rank.Rank(results, rank.Options{By: results.Rank}) // only Where can fail
	if len(ranking.Groups) > 1 {
		return "", fmt.Sprintf("one in each of %d groups", len(ranking.Groups))
	}
	if len(ranking.Groups) == 0 || ranking.Groups[0].Best() == nil {
		return "", ""
	}
	best := ranking.Groups[0].Best()
	return newShortNames([]*model.Config{best.Config}).ShortenIfLong(best.Config.Name), MetricTitle(results.Rank) + " " + Figure(best, results.Rank)
}
