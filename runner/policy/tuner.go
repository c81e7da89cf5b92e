package policy

import (
	"iter"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/runner/policy/tune"
)

const (
	// Tuning gives up once this many matrix rows have failed through faults of the machines, or through their own settings
	// while no row has given a result.
	giveUpAfter = 20
	// A scheduler accepts any number of jobs, but a row chosen early cannot benefit from later results.
	// So only a few jobs wait in its queue and, unless the sweep sets max-parallel, only a few run.
	maxWaiting   = 2
	maxScheduled = 8
)

// A Matrix is the rows of one plan, in the form that package tune reads. It is slow to make, and never changes.
type Matrix struct {
	Plan *model.Plan

	rows  []*model.JobWithAttempts
	space *tune.Space
	costs []float64                         // each row's GPUs
	evals map[string]*model.JobWithAttempts // the jobs that check a row's accuracy, by the key of that row's job
}

// NewMatrix builds the matrix of the run's newest plan.
func NewMatrix(state *model.State) *Matrix {
	m := &Matrix{Plan: state.Plan, evals: map[string]*model.JobWithAttempts{}}
	var settings []model.Params
	for _, job := range state.JobsInLatestPlan() {
		if job.Eval != nil {
			m.evals[job.Eval.For] = job
			continue
		}
		m.rows = append(m.rows, job)
		settings = append(settings, job.Params)
		m.costs = append(m.costs, float64(max(job.Resources.GPUs*job.Resources.Nodes, job.GPUs, 1)))
	}
	m.space = tune.NewSpace(settings)
	return m
}

// A Tuner decides which row a tuned run starts next. Tuning runs only the promising rows of a large matrix.
// A Tuner reads one state, so make another after each choice or result.
type Tuner struct {
	state      *model.State
	matrix     *Matrix
	submission string // the id of the user's command that started or resumed tuning
	ranking    *rank.Ranking
	problem    *tune.Problem // what to optimize, over which rows and loads
	known      tune.State    // each row's result so far, or that it is running

	status model.TuningStatus
	offers []ActiveAttempt // the rows to try to start, best first, as far as they are worked out; see Offers
	noMore bool            // offers is complete
}

// NewTuner reads the results of a run whose plan is tuned.
func NewTuner(state *model.State, matrix *Matrix) *Tuner {
	t := &Tuner{state: state, matrix: matrix}
	t.submission, _ = state.TuningSubmission()
	results := state.Results("")
	t.ranking = rankBy(state.Plan, results.Configs)
	t.problem, t.known = matrix.observe(results, t.ranking)

	// An edit that renews tuning (see RenewTuning) restarts the count of results without gain.
	sinceRenewal := max(len(t.known.Results)-state.Plan.Tune.RenewedAfter, 0)
	t.status.WithoutGain = min(t.problem.SinceProgress(t.known.Results), sinceRenewal)
	t.status.Patience = t.problem.Patience() // how many results in a row without gain end tuning
	t.status.Stop = t.whyStop(*results.Coverage)
	if t.status.Stop == "" && t.addOffer() {
		t.status.Next = t.offers[0].Job.ID
		t.status.Reason = t.offers[0].Choice.Reason
	}
	return t
}

// Status says whether tuning goes on, and with which row.
func (t *Tuner) Status() model.TuningStatus { return t.status }

func (t *Tuner) whyStop(coverage model.Coverage) model.TuningStop {
	budget := t.state.Plan.Tune.Budget
	switch {
	case !slices.ContainsFunc(t.matrix.rows, (*model.JobWithAttempts).Pruned): // a row is pruned until it is chosen
		return model.StopExhausted
	case budget > 0 && coverage.Tried >= budget:
		return model.StopBudget
	case t.keepsFailing():
		return model.StopFailures
	case t.status.WithoutGain >= t.status.Patience || t.isConfirming():
		return model.StopSettled
	case t.state.TuningCancelled():
		return model.StopCancelled
	}
	return ""
}

// keepsFailing reports whether so many chosen rows have failed, or any was skipped, that another is not worth starting.
func (t *Tuner) keepsFailing() bool {
	var ownFailures, externalFailures int
	for _, job := range t.matrix.rows {
		if job.Pruned() || job.Submission(job.LastAttempt()) != t.submission {
			continue
		}
		switch {
		case job.State() == model.Skipped: // the run has stopped starting jobs, as fail-fast does
			return true
		case job.FailedByItself(): // through its own settings, as by running out of memory
			ownFailures++
		case job.State() == model.Failed:
			externalFailures++
		}
	}
	noFigureYet := len(t.problem.Loads) == 0
	return externalFailures >= giveUpAfter || ownFailures >= giveUpAfter && noFigureYet
}

// isConfirming reports whether the restarts that check the results after tuning have begun. Their results must not restart tuning.
func (t *Tuner) isConfirming() bool {
	return slices.ContainsFunc(t.matrix.rows, func(job *model.JobWithAttempts) bool {
		return job.LastAttempt().IsCheck() && job.Submission(job.LastAttempt()) == t.submission
	})
}

// Offers yields the most promising row, and then rows with fewer and fewer GPUs, to start in its place if too few GPUs are free.
func (t *Tuner) Offers() iter.Seq[ActiveAttempt] {
	return func(yield func(ActiveAttempt) bool) {
		for i := 0; t.status.Stop == "" && (i < len(t.offers) || t.addOffer()); i++ {
			if !yield(t.offers[i]) {
				return
			}
		}
	}
}

var choiceReasons = map[tune.Reason]model.RetryReason{
	tune.Explore:        model.ChosenToExplore,
	tune.MeetLimits:     model.ChosenToMeetLimits,
	tune.BeatBest:       model.ChosenToBeatBest,
	tune.ExtendFrontier: model.ChosenToExtendFrontier,
}

// addOffer works out one more offer, and reports whether there is one.
func (t *Tuner) addOffer() bool {
	if t.noMore {
		return false
	}
	known := t.known
	isBackfill := len(t.offers) > 0
	if isBackfill {
		known.Ignored = slices.Concat(known.Ignored, t.tooLargeToBackfill())
	}
	choice, found := t.problem.Next(known)
	if !found {
		t.noMore = true
		return false
	}
	reason := choiceReasons[choice.Reason]
	if isBackfill {
		reason = model.ChosenToFillGPUs
	}
	job := t.matrix.rows[choice.Row]
	// A choice is recorded as a retry of the pruned job, with the reason why it was chosen.
	t.offers = append(t.offers, ActiveAttempt{Job: job, Attempt: job.LastAttempt(), Choice: job.RetryEvent(t.submission, reason)})
	return true
}

// tooLargeToBackfill lists the rows that need too many GPUs to backfill while the most promising row waits.
// All backfilled rows together may take no more GPUs than that row needs, or it could wait for ever.
func (t *Tuner) tooLargeToBackfill() (rows []int) {
	wanted := t.offers[0].Job.Resources.GPUs
	refused := t.offers[len(t.offers)-1].Job.Resources.GPUs // the latest offer, which did not fit
	most := min(refused-1, wanted-t.backfilledGPUs())
	for row, job := range t.matrix.rows {
		if job.Resources.GPUs > most {
			rows = append(rows, row)
		}
	}
	return rows
}

// backfilledGPUs counts the GPUs of the rows that were chosen as backfill since a row was last chosen as the most promising.
func (t *Tuner) backfilledGPUs() (gpus int) {
	var choices []*model.JobWithAttempts
	for _, job := range t.matrix.rows {
		if job.Attempts[0].Retry != nil { // the event that chose the row
			choices = append(choices, job)
		}
	}
	slices.SortFunc(choices, func(a, b *model.JobWithAttempts) int {
		return b.Attempts[0].Retry.Time.Compare(a.Attempts[0].Retry.Time)
	})
	for _, job := range choices {
		if job.Attempts[0].Retry.Reason != model.ChosenToFillGPUs {
			break
		}
		gpus += job.Resources.GPUs
	}
	return gpus
}

// Evals chooses the accuracy evals of the rows that lead. The accuracy of other rows decides nothing.
func (t *Tuner) Evals() (choices []*model.Event) {
	if t.state.TuningCancelled() || t.status.Stop == model.StopFailures {
		return nil
	}
	chosen := map[*model.JobWithAttempts]bool{}
	for row := range t.ranking.Rows() {
		leads := row.Verdict == rank.Best || t.problem.Frontier && row.Frontier
		job := t.state.Job(row.Config.JobID)
		eval := t.matrix.evals[job.Key]
		if leads && job.UnfinishedAttempt() == nil && eval != nil && eval.Pruned() && !chosen[eval] {
			chosen[eval] = true
			choices = append(choices, eval.RetryEvent(t.submission, model.ChosenToEvaluate))
		}
	}
	return choices
}

// MayChoose reports whether a row that is chosen now would start soon. If not, it is better to choose after the next result.
func MayChoose(state *model.State) bool {
	if len(Queued(state)) > 0 {
		return false
	}
	if !state.Plan.HasScheduler() {
		return true // the executor turns away what does not fit
	}
	attempts := WithExecutor(state)
	waiting := 0
	for _, a := range attempts {
		if a.Started == nil && !a.QueueStatus().NeverStarts {
			waiting++
		}
	}
	return waiting < maxWaiting && (state.Plan.MaxParallel > 0 || len(attempts) < maxScheduled)
}

// RenewTuning checks whether an edit gives tuning a reason to go on: a higher budget, or a change to
// the goal, jobs or limits. state.Plan is the edited plan, not yet saved, and the answer is written to
// it. RenewTuning reports whether tuning will now choose more rows.
func RenewTuning(previous *model.Plan, state *model.State) bool {
	after := state.Plan.Tune
	if after == nil {
		return false
	}
	if before := previous.Tune; before != nil {
		budgetRaised := before.Budget > 0 && (after.Budget == 0 || after.Budget > before.Budget)
		if !budgetRaised && tuningProblemKey(previous) == tuningProblemKey(state.Plan) {
			after.RenewedIn = before.RenewedIn
			after.RenewedAfter = before.RenewedAfter
			return false
		}
	}
	coverage := state.Coverage()
	after.RenewedIn = state.Plan.Revision
	after.RenewedAfter = coverage.Tried
	return coverage.Tried < coverage.Rows && (after.Budget == 0 || coverage.Tried < after.Budget)
}

// leadingRows is how many rows of each group of the ranking resume a search that an edit has reopened.
const leadingRows = 3

// ReopenedLeaders returns the ids of the leading jobs of a tuned run whose searches are no longer settled, as after a new limit.
// Unless resumed, they would lose to any row that is searched later, and tuning would learn to avoid similar rows.
func ReopenedLeaders(state *model.State) (ids []string) {
	if state.Plan.Tune == nil {
		return nil
	}
	for _, group := range rankBy(state.Plan, state.Results("").Configs).Groups {
		leaders := 0
		for _, row := range group.Rows {
			// A search counts once, by the config that stands for its result.
			if leaders == leadingRows || row.Search == nil || row.Config.RemovedByEdit || row.Search.ReportedProbe().Config != row.Config {
				continue
			}
			leaders++
			if !row.Search.Settled {
				ids = append(ids, row.Config.JobID)
			}
		}
	}
	return ids
}

// tuningProblemKey hashes all that decides which row of a tuned plan is best: the metric, goal, jobs, points and limits.
func tuningProblemKey(plan *model.Plan) string {
	parts := []string{plan.Rank.String(), string(plan.Tune.Goal)}
	for i := range plan.Jobs {
		job := &plan.Jobs[i]
		parts = append(parts, job.Key)
		if job.Eval != nil {
			parts = append(parts, model.Hash(job.Eval.MinScore))
		}
		for _, point := range job.LoadPoints {
			parts = append(parts, point.Key)
			for _, limit := range point.SLO {
				parts = append(parts, limit.String())
			}
		}
	}
	return model.Hash(parts)
}
