package report

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/stats"
)

// Tuning is the progress of a tuned run, which tries only the promising rows of its matrix. It is also the "tuning" of `status
// --json`.
type Tuning struct {
	model.Coverage                  // how many rows there are, and how many were tried
	Budget         int              `json:"budget,omitempty"` // the most rows to try; 0 for no bound
	Goal           model.Goal       `json:"goal"`
	Choosing       bool             `json:"choosing"` // more rows may be started
	Stop           model.TuningStop `json:"stopped,omitempty"`
	WithoutGain    int              `json:"without_gain"`   // consecutive results that brought no improvement
	Patience       int              `json:"patience"`       // tuning stops when WithoutGain reaches this
	Next           string           `json:"next,omitempty"` // the name of the job that tuning would start next
	NextWhy        string           `json:"next_why,omitempty"`

	// Starts are the jobs that were tried, in the order in which they ended. Jobs that have not ended come last.
	Starts []*model.JobWithAttempts `json:"-"`

	// What the rows not chosen (pruned) would have taken, estimated from the mean duration of the rows tried.
	secondsSaved, gpuSecondsSaved float64
}

// newTuning returns nil for a run that is not tuned.
func newTuning(state *model.State, now time.Time) *Tuning {
	settings := state.Plan.Tune
	if settings == nil {
		return nil
	}
	status := state.TuningStatus()
	t := &Tuning{
		Budget: settings.Budget, Goal: settings.Goal, Choosing: state.TuningMayChooseMore(),
		Stop: status.Stop, WithoutGain: status.WithoutGain, Patience: status.Patience,
	}
	if next := state.Job(status.Next); next != nil && t.Choosing {
		t.Next = next.Name
		t.NextWhy = ChoiceText(status.Reason)
	}
	var ended, seconds, pruned, prunedGPUs float64
	for _, job := range state.JobsInLatestPlan() {
		if job.Eval != nil {
			continue // an accuracy eval is not a row of the matrix
		}
		t.Rows++
		if job.Pruned() {
			pruned++
			prunedGPUs += float64(max(job.Resources.GPUs*job.Resources.Nodes, job.GPUs))
		} else if job.Tried() {
			t.Starts = append(t.Starts, job)
		}
	}
	for _, job := range t.Starts {
		if first := job.Attempts[0]; first.Over() {
			ended++
			seconds += first.Seconds(now)
		}
	}
	t.Tried = len(t.Starts)
	t.secondsSaved = pruned * seconds / max(ended, 1)
	t.gpuSecondsSaved = prunedGPUs * seconds / max(ended, 1)
	slices.SortStableFunc(t.Starts, func(a, b *model.JobWithAttempts) int { return firstEnd(a).Compare(firstEnd(b)) })
	return t
}

// firstEnd is when a job's first attempt ended, or a time far ahead if it has not.
func firstEnd(job *model.JobWithAttempts) time.Time {
	if event := job.Attempts[0].ResourcesFreed; event != nil {
		return event.Time
	}
	return time.Unix(1<<40, 0)
}

var choiceTexts = map[model.RetryReason]string{
	model.ChosenToExplore:        "unlike the rows so far",
	model.ChosenToMeetLimits:     "likeliest to meet the limits",
	model.ChosenToBeatBest:       "most to gain over the best",
	model.ChosenToExtendFrontier: "may add most to the frontier",
	model.ChosenToFillGPUs:       "best that fit the free GPUs",
	model.RetryByUser:            "you asked for it",
}

// ChoiceText says in a few words why a row was chosen. It is empty for a row that ran before tuning was turned on.
func ChoiceText(reason model.RetryReason) string { return choiceTexts[reason] }

// Count writes a number of things with separators: "4,320".
func Count(n int) string {
	text := strconv.Itoa(n)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// Progress says how many of the matrix's rows were tried, and gives the budget if that is smaller than the matrix.
func (t *Tuning) Progress() string {
	if t.Budget > 0 && t.Budget < t.Rows {
		return fmt.Sprintf("%s of %s rows, on a budget of %s", Count(t.Tried), Count(t.Rows), Count(t.Budget))
	}
	return fmt.Sprintf("%s of %s rows", Count(t.Tried), Count(t.Rows))
}

// Outlook says why tuning has stopped, or when it will.
func (t *Tuning) Outlook() string {
	switch t.Stop {
	case model.StopSettled:
		return fmt.Sprintf("Stopped, as %d starts in a row brought no gain.", t.Patience)
	case model.StopBudget:
		return "The budget is spent. Apply a higher one to go on."
	case model.StopExhausted:
		return "No row is left to try."
	case model.StopCancelled:
		return "Cancelled. A retry of the run goes on with it."
	case model.StopFailures:
		return "Given up, as rows kept failing or were skipped. A retry of the run goes on with it."
	}
	if t.Patience == 0 {
		return ""
	}
	return fmt.Sprintf("Stops after %d starts in a row without a gain; %d so far.", t.Patience, t.WithoutGain)
}

// Saved estimates what the rows that were not started would have taken. It is empty until a row has ended.
func (t *Tuning) Saved() string {
	if t.secondsSaved == 0 {
		return ""
	}
	amount := display.Span(t.secondsSaved) + " of job time"
	if t.gpuSecondsSaved > 0 {
		amount = GPUHours(t.gpuSecondsSaved) + " GPU-hours"
	}
	return fmt.Sprintf("%s starts, or about %s going by the rows tried", Count(t.Rows-t.Tried), amount)
}

// Lines are what a command prints. A nil Tuning has none.
func (t *Tuning) Lines() []string {
	if t == nil {
		return nil
	}
	lines := []string{"Tuning has tried " + t.Progress() + ". " + t.Outlook()}
	if t.Next != "" {
		lines = append(lines, fmt.Sprintf("Next is %s: %s.", t.Next, t.NextWhy))
	}
	if saved := t.Saved(); saved != "" && !t.Choosing && !t.Stop.Interrupted() {
		lines = append(lines, "That saved "+saved+".")
	}
	return lines
}

// ShownState is the state that users see for a job. A pruned job shows as queued while tuning may still choose it.
func (t *Tuning) ShownState(job *model.JobWithAttempts) model.JobState {
	if t != nil && t.Choosing && job.Pruned() {
		return model.Queued
	}
	return job.State()
}

// CoverageNote warns that a tuned run's winner is only the best of the rows tried. It is empty if no row was left untried.
func (r *Ranking) CoverageNote() string {
	c := r.Results.Coverage
	if c == nil || c.Tried == c.Rows {
		return ""
	}
	return "The winner is the " + BestOf(*c) + ". A row that was not tried may be better."
}

// BestOf describes the winner of a tuned run: "best of the 40 rows tried, of 864".
func BestOf(c model.Coverage) string {
	rows := "rows"
	if c.Tried == 1 {
		rows = "row"
	}
	return fmt.Sprintf("best of the %s %s tried, of %s", Count(c.Tried), rows, Count(c.Rows))
}

// A TuningStart is a job that tuning tried, with its result in one table of the ranking. A [rank.Row] is a config in that table, not
// a row of the matrix.
type TuningStart struct {
	Job  *model.JobWithAttempts
	Row  *rank.Row // the job's highest config in the table; nil if it has none there
	Best *rank.Row // the best config of this job and all earlier ones; nil while none ranks
}

// History lists the jobs tried, in order, each with its result in table and the best result so far. table may be nil.
func (t *Tuning) History(table *Table) []TuningStart {
	rows := map[string]*rank.Row{} // by job
	if table != nil {
		for _, row := range slices.Backward(table.Rows) {
			rows[row.Config.JobID] = row
		}
	}
	history := make([]TuningStart, len(t.Starts))
	var best *rank.Row
	for i, job := range t.Starts {
		row := rows[job.ID]
		if row != nil && row.Rank > 0 && (best == nil || stats.WorseBy(table.By, row.Value.Value, best.Value.Value) < 0) {
			best = row
		}
		history[i] = TuningStart{Job: job, Row: row, Best: best}
	}
	return history
}

// StoppedEarly sums up what the sweep's stop-early option did. It counts the loads that missed their limits by more than noise
// ("clearly"), how many of those had a trial cut short, and the heavier loads that were then skipped. It is empty if none missed so.
func StoppedEarly(results *model.Results) string {
	var missed, cut, leftOut int
	for i := range results.Configs {
		c := &results.Configs[i]
		switch {
		case c.SkippedByStopEarly(): // skipped, because a lighter load clearly missed
			leftOut++
		case c.ClearMiss() != nil:
			missed++
			if c.Trials[len(c.Trials)-1].StoppedEarly {
				cut++
			}
		}
	}
	if missed == 0 {
		return ""
	}
	return fmt.Sprintf("%s clearly missed, %d cut short, %s left out", display.Plural(missed, "load"), cut, display.Plural(leftOut, "heavier load"))
}
