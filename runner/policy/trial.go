package policy

import (
	"cmp"
	"slices"

	"sweeptui/model"
)

// Input is what a job knows before a trial.
type Input struct {
	Plan       *model.Plan // for the metric to rank by, and how near the best counts as close
	LoadPoints []model.LoadPoint
	Configs    []model.Config // the job's own, with only the trials on this attempt's fingerprint (hardware and software)
	Attempt    int

	StopEarly bool // a config that missed a limit by more than noise ("clearly") gets no more trials

	Remeasure       []string // the keys of the configs that this attempt was made to measure again
	RemeasureTrials int      // how many trials each of them gets
	IsCheck         bool     // the attempt only remeasures a job that had succeeded

	TrialsWanted        func(configKey string) model.TrialCount // the fewest and the most trials that a config gets
	TrialsUserRequested func(configKey string) int              // 0 unless the user has asked for more trials
	Interrupted         func(pointKey string) bool              // the sweep's own client command stopped part-way through the point; may be nil
	OtherJobsConfigs    func() []model.Config                   // called only if TrialsWanted is a range
}

// For gathers the input for one attempt of a job. attempt is 0 for an attempt that is yet to be made.
// fingerprintOf selects the trials that count; see [model.State.Configs].
func For(state *model.State, job *model.JobWithAttempts, attempt int, fingerprintOf func(*model.LoadPoint) string) Input {
	in := Input{
		Plan:       state.Plan,
		LoadPoints: job.LoadPoints,
		Configs:    undisturbed(state.Configs(job, fingerprintOf)),
		Attempt:    attempt,

		StopEarly: state.Plan.StopEarly,

		TrialsWanted:        job.TrialsWanted,
		TrialsUserRequested: job.TrialsUserRequested,
		Interrupted:         job.Interrupted,
		OtherJobsConfigs: func() []model.Config {
			return slices.DeleteFunc(state.Results("").Configs, func(c model.Config) bool { return c.JobID == job.ID })
		},
	}
	if attempt >= 1 && attempt <= len(job.Attempts) {
		a := job.Attempts[attempt-1]
		in.Remeasure = a.Remeasures()
		in.RemeasureTrials = job.RemeasureTrials(a)
		in.IsCheck = a.IsCheck()
	}
	return in
}

// undisturbed leaves out the trials on a GPU that was shared or too hot, so that they are run again.
func undisturbed(configs []model.Config) []model.Config {
	for i := range configs {
		configs[i].Trials = slices.DeleteFunc(configs[i].Trials, func(t model.Trial) bool { return t.Disturbed() })
	}
	return configs
}

// A NextTrial is one trial to run.
type NextTrial struct {
	Point      *model.LoadPoint
	ProbedLoad float64 // the load to try, if Point is a search
	// RepeatOf is the number of an earlier trial whose requests are to be sent again, so that the two
	// differ in nothing but the server. If it is 0, the trial sends the requests that belong to its own number.
	RepeatOf int
}

// Trial returns the job's next trial, or false if it has none left.
func Trial(in Input) (NextTrial, bool) {
	if in.IsCheck && in.setupChanged() {
		return NextTrial{}, false // the fingerprint has changed, so new trials would supersede those that they were to check
	}
	if next, ok := in.nextRemeasurement(); ok {
		return next, true
	}
	byPoint := map[string][]model.Config{}
	for _, c := range in.Configs {
		if !c.RemovedByEdit {
			byPoint[c.PointKey] = append(byPoint[c.PointKey], c)
		}
	}
	var adaptive []*model.LoadPoint // the points that have their minimum of trials, and get more only if a verdict needs them
	// An empty case below means that the point gets no more trials.
	for _, p := range lightestFirst(in.LoadPoints) {
		configs := byPoint[p.Key]
		switch {
		case p.Search != nil:
			if next, ok := in.nextProbe(p, configs); ok {
				return next, true
			}
		case in.StopEarly && isRuledOut(configs):
		case len(configs) == 0 || in.wasInterrupted(p):
			return NextTrial{Point: p}, true
		case slices.ContainsFunc(configs, in.hadInvalidTrialInAttempt):
			// Repeating a point after an invalid trial would keep only its lucky trials.
		case in.hasFewerTrialsThan(configs, func(n model.TrialCount) int { return n.Min }):
			return NextTrial{Point: p}, true
		case in.hasFewerTrialsThan(configs, func(n model.TrialCount) int { return n.Max }):
			adaptive = append(adaptive, p)
		}
	}
	return in.nextAdaptiveTrial(adaptive)
}

// lightestFirst sorts the points so that those which may bring a server down come last: heavy loads, and then searches.
func lightestFirst(points []model.LoadPoint) []*model.LoadPoint {
	order := make([]*model.LoadPoint, len(points))
	for i := range points {
		order[i] = &points[i]
	}
	searchTop := func(p *model.LoadPoint) float64 {
		if p.Search == nil {
			return 0
		}
		return p.Search.High
	}
	slices.SortStableFunc(order, func(a, b *model.LoadPoint) int {
		return cmp.Or(
			cmp.Compare(searchTop(a), searchTop(b)),
			cmp.Compare(a.Load.Rate, b.Load.Rate),
			cmp.Compare(a.Load.Concurrency, b.Load.Concurrency),
		)
	})
	return order
}

func (in Input) wasInterrupted(p *model.LoadPoint) bool {
	return p.ForUserClient && in.Interrupted != nil && in.Interrupted(p.Key)
}

// isRuledOut reports whether every config of a point has clearly missed a limit, or was skipped because a lighter load has.
func isRuledOut(configs []model.Config) bool {
	hasChance := func(c model.Config) bool { return !c.SkippedByStopEarly() && c.ClearMiss() == nil }
	return len(configs) > 0 && !slices.ContainsFunc(configs, hasChance)
}

// hadInvalidTrialInAttempt reports whether this attempt has had an invalid trial of c.
func (in Input) hadInvalidTrialInAttempt(c model.Config) bool {
	return slices.ContainsFunc(c.Trials, func(t model.Trial) bool { return t.Invalid != "" && t.Attempt == in.Attempt })
}

// hasFewerTrialsThan reports whether a point has a config with fewer valid trials than bound, which picks Min or Max.
// A user's own client command may report different configs each time it is called, so each call in this attempt counts as a
// trial of all of them; otherwise it could be called for ever.
func (in Input) hasFewerTrialsThan(configs []model.Config, bound func(model.TrialCount) int) bool {
	calls := in.timesMeasuredInAttempt(configs)
	return slices.ContainsFunc(configs, func(c model.Config) bool {
		return max(len(c.Valid()), calls) < bound(in.TrialsWanted(c.Key))
	})
}

// timesMeasuredInAttempt counts how often this attempt's client has measured the configs of one load.
func (in Input) timesMeasuredInAttempt(configs []model.Config) int {
	calls := map[int]bool{}
	for i := range configs {
		for _, t := range configs[i].Valid() {
			if t.Attempt == in.Attempt {
				calls[cmp.Or(t.ClientRun, t.Number)] = true // ClientRun is equal for the trials of one call
			}
		}
	}
	return len(calls)
}
