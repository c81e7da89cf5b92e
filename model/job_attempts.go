package model

import (
	"slices"
	"time"
)

// maxAttempts keeps a damaged attempt number in a journal from allocating a huge list.
const maxAttempts = 10_000

// A JobWithAttempts is a job with its attempts and trials, over all revisions of the plan.
type JobWithAttempts struct {
	*Job                     // from the newest revision of the plan that lists the job
	Attempts      []*Attempt // never empty
	RemovedByEdit bool       // the newest plan does not list it

	plan           *Plan                   // the newest revision that lists the job
	firstPlan      *Plan                   // the first revision that lists the job
	position       int                     // the job's index in plan.Jobs
	points         map[string]plannedPoint // the job's load points in every revision, by key
	trialsByConfig map[string][]*Event     // by config key, in order of trial number
	trialRequests  []*Event                // the user's requests for more trials
}

// A plannedPoint is a point with the newest revision of the plan that lists it.
type plannedPoint struct {
	*LoadPoint
	revision int
}

// addRevision adds the job's definition from one revision of the plan. Revisions may arrive in any order.
func (job *JobWithAttempts) addRevision(plan *Plan, position int) {
	definition := &plan.Jobs[position]
	if job.plan == nil || plan.Revision > job.plan.Revision {
		job.Job = definition
		job.plan = plan
		job.position = position
	}
	if job.firstPlan == nil || plan.Revision < job.firstPlan.Revision {
		job.firstPlan = plan
	}
	if job.points == nil {
		job.points = make(map[string]plannedPoint, len(definition.LoadPoints))
	}
	for i := range definition.LoadPoints {
		if p := &definition.LoadPoints[i]; plan.Revision >= job.points[p.Key].revision {
			job.points[p.Key] = plannedPoint{p, plan.Revision}
		}
	}
}

func (job *JobWithAttempts) fold(e *Event) {
	if e.Kind == TrialsRequested {
		job.trialRequests = append(job.trialRequests, e)
		return
	}
	if e.Attempt < 1 || e.Attempt > maxAttempts {
		return
	}
	for len(job.Attempts) < e.Attempt {
		job.Attempts = append(job.Attempts, &Attempt{Number: len(job.Attempts) + 1})
	}
	job.Attempts[e.Attempt-1].fold(e)
	if e.Kind == Measured && e.Measurement != nil {
		job.foldTrial(e)
	}
}

func (job *JobWithAttempts) foldTrial(e *Event) {
	if job.trialsByConfig == nil {
		job.trialsByConfig = map[string][]*Event{}
	}
	m := e.Measurement
	key := m.configKey()
	trials := job.trialsByConfig[key]
	i, found := slices.BinarySearchFunc(trials, m.Trial.Number, func(e *Event, n int) int { return e.Measurement.Trial.Number - n })
	if found {
		keepFirst(&trials[i], e) // the earlier event wins, in whichever order they were read
		return
	}
	job.trialsByConfig[key] = slices.Insert(trials, i, e)
}

// currentFingerprint returns the fingerprint (hardware and software) of a config's newest trial. Only trials that share it count.
// The configs of one search are compared with each other, so they all use the fingerprint of the search's newest trial.
func (job *JobWithAttempts) currentFingerprint(trials []*Event) string {
	newest := trials[len(trials)-1]
	if newest.Measurement.ProbedLoad == 0 { // not a search
		return newest.Measurement.Trial.Fingerprint
	}
	for _, other := range job.trialsByConfig {
		e := other[len(other)-1]
		if e == newest || e.Measurement.PointKey != newest.Measurement.PointKey {
			continue
		}
		if e.Attempt > newest.Attempt || e.Attempt == newest.Attempt && compareEvents(e, newest) > 0 {
			newest = e
		}
	}
	return newest.Measurement.Trial.Fingerprint
}

// LastAttempt returns the newest attempt.
func (job *JobWithAttempts) LastAttempt() *Attempt { return job.Attempts[len(job.Attempts)-1] }

// EffectiveAttempt returns the attempt that gives the job its state: the newest, ignoring ended attempts that sweeptui added only to
// double-check the results (see IsCheck).
func (job *JobWithAttempts) EffectiveAttempt() *Attempt {
	for _, a := range slices.Backward(job.Attempts) {
		if !a.IsCheck() || !a.State().Final() {
			return a
		}
	}
	return job.Attempts[0]
}

// State returns the state of the job's effective attempt.
func (job *JobWithAttempts) State() JobState {
	if job.Pruned() {
		return Pruned
	}
	return job.EffectiveAttempt().State()
}

// Submission returns the id of the user's command (`run`, `retry` or `apply`) that caused an attempt.
func (job *JobWithAttempts) Submission(a *Attempt) string {
	if a.Retry != nil {
		return a.Retry.Submission
	}
	if job.firstPlan.Tune != nil {
		// Tuning never chose the job, as a choice is recorded as a Retry. So it runs because a later revision turned tuning off.
		return job.plan.Submission
	}
	return job.firstPlan.Submission
}

// Seconds is how long all attempts have held an allocation.
func (job *JobWithAttempts) Seconds(now time.Time) (total float64) {
	for _, a := range job.Attempts {
		total += a.Seconds(now)
	}
	return total
}

// GPUSeconds is Seconds times the GPUs that the job holds.
func (job *JobWithAttempts) GPUSeconds(now time.Time) float64 {
	gpus := job.Resources.GPUs * job.Resources.Nodes
	if gpus == 0 {
		gpus = job.GPUs // the job reserves none, so count those that its server is declared to use
	}
	return job.Seconds(now) * float64(gpus)
}

// TrialsWanted is how many trials a config should get: the plan's count, or more if the user has requested more.
func (job *JobWithAttempts) TrialsWanted(config string) TrialCount {
	requested := job.TrialsUserRequested(config)
	return TrialCount{max(job.plan.Trials.Min, requested), max(job.plan.Trials.Max, requested)}
}

// TrialsUserRequested is the highest number of trials that a user has requested for a config, or 0.
func (job *JobWithAttempts) TrialsUserRequested(config string) (trials int) {
	for _, request := range job.trialRequests {
		if len(request.Configs) == 0 || slices.Contains(request.Configs, config) {
			trials = max(trials, request.Trials)
		}
	}
	return trials
}

// NextTrialNumber is the number that a config's next trial takes.
func (job *JobWithAttempts) NextTrialNumber(config string) int {
	if trials := job.trialsByConfig[config]; len(trials) > 0 {
		return trials[len(trials)-1].Measurement.Trial.Number + 1
	}
	return 1
}

// Measured returns all trials of a config, by number.
func (job *JobWithAttempts) Measured(config string) (trials []*Trial) {
	for _, e := range job.trialsByConfig[config] {
		trials = append(trials, &e.Measurement.Trial)
	}
	return trials
}

// Workload returns the workload that the client reported in a config's first trial, and whether the config has a trial.
func (job *JobWithAttempts) Workload(config string) (workload string, measured bool) {
	if trials := job.trialsByConfig[config]; len(trials) > 0 {
		return trials[0].Measurement.Workload, true
	}
	return "", false
}

// Interrupted reports whether an attempt ended in the middle of a trial of a point, and no later attempt has measured the point.
func (job *JobWithAttempts) Interrupted(point string) bool {
	interruptedIn := 0
	for _, a := range job.Attempts {
		if a.Progress != nil {
			if p := a.Progress.Progress; p.PointKey == point && p.Phase == PhaseTrial && p.FractionDone < 1 {
				interruptedIn = a.Number
			}
		}
	}
	for _, trials := range job.trialsByConfig {
		if newest := trials[len(trials)-1]; newest.Measurement.PointKey == point && newest.Attempt > interruptedIn {
			return false
		}
	}
	return interruptedIn > 0
}

// UnfinishedAttempt returns the first attempt that is not over, or nil. Any later attempt waits for it.
func (job *JobWithAttempts) UnfinishedAttempt() *Attempt {
	if job.Pruned() {
		return nil
	}
	for _, a := range job.Attempts {
		if !a.Over() {
			return a
		}
	}
	return nil
}
