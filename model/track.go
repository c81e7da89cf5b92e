package model

import (
	"slices"
	"time"
)

// maxAttempts keeps a damaged attempt number in a journal from allocating a huge list.
const maxAttempts = 10_000

// A JobTrack is a job with its history: its attempts and trials. Each applied edit of the sweep makes a new revision of the
// plan, and the history spans all revisions.
type JobTrack struct {
	*Job                // from the newest revision of the plan that lists the job
	Attempts []*Attempt // never empty
	Replaced bool       // the newest plan does not list it

	plan          *Plan                   // the newest revision that lists the job
	first         *Plan                   // the first revision that lists the job
	position      int                     // the job's index in plan.Jobs
	points        map[string]plannedPoint // of every revision, by key
	measured      map[string][]*Event     // the trial events, by config key, in order of trial number
	trialRequests []*Event                // the user's requests for more trials
}

// A plannedPoint is a point with the newest revision of the plan that lists it.
type plannedPoint struct {
	*Point
	revision int
}

// addRevision adds the job's definition from one revision of the plan. Revisions may arrive in any order.
func (t *JobTrack) addRevision(plan *Plan, position int) {
	job := &plan.Jobs[position]
	if t.plan == nil || plan.Revision > t.plan.Revision {
		t.Job = job
		t.plan = plan
		t.position = position
	}
	if t.first == nil || plan.Revision < t.first.Revision {
		t.first = plan
	}
	if t.points == nil {
		t.points = make(map[string]plannedPoint, len(job.Points))
	}
	for i := range job.Points {
		if p := &job.Points[i]; plan.Revision >= t.points[p.Key].revision {
			t.points[p.Key] = plannedPoint{p, plan.Revision}
		}
	}
}

func (t *JobTrack) fold(e *Event) {
	if e.Kind == TrialsRequested {
		t.trialRequests = append(t.trialRequests, e)
		return
	}
	if e.Attempt < 1 || e.Attempt > maxAttempts {
		return
	}
	for len(t.Attempts) < e.Attempt {
		t.Attempts = append(t.Attempts, &Attempt{Number: len(t.Attempts) + 1})
	}
	t.Attempts[e.Attempt-1].fold(e)
	if e.Kind == Measured && e.Measurement != nil {
		t.foldTrial(e)
	}
}

func (t *JobTrack) foldTrial(e *Event) {
	if t.measured == nil {
		t.measured = map[string][]*Event{}
	}
	m := e.Measurement
	key := ConfigKey(m.Point, m.Probe, m.Variant) // Variant is the load that a user's own client reported
	trials := t.measured[key]
	i, found := slices.BinarySearchFunc(trials, m.Trial.Number, func(e *Event, n int) int { return e.Measurement.Trial.Number - n })
	if found {
		keepFirst(&trials[i], e) // the earlier event wins, in whichever order they were read
		return
	}
	t.measured[key] = slices.Insert(trials, i, e)
}

// fingerprint returns the fingerprint that a config's trials must have to count, which is the fingerprint of its newest trial.
// The configs of one search are compared with each other, so they all use the fingerprint of the search's newest trial.
func (t *JobTrack) fingerprint(trials []*Event) string {
	newest := trials[len(trials)-1]
	if newest.Measurement.Probe == 0 { // not a search
		return newest.Measurement.Trial.Fingerprint
	}
	for _, other := range t.measured {
		e := other[len(other)-1]
		if e == newest || e.Measurement.Point != newest.Measurement.Point {
			continue
		}
		if e.Attempt > newest.Attempt || e.Attempt == newest.Attempt && compareEvents(e, newest) > 0 {
			newest = e
		}
	}
	return newest.Measurement.Trial.Fingerprint
}

// Last returns the newest attempt.
func (t *JobTrack) Last() *Attempt { return t.Attempts[len(t.Attempts)-1] }

// Decisive returns the attempt that gives the job its state: the newest, ignoring ended attempts that sweeptui added only to
// double-check the results (see IsCheck).
func (t *JobTrack) Decisive() *Attempt {
	for _, a := range slices.Backward(t.Attempts) {
		if !a.IsCheck() || !a.State().Final() {
			return a
		}
	}
	return t.Attempts[0]
}

// State returns the job's state, which is the state of the attempt that Decisive returns.
func (t *JobTrack) State() JobState {
	if t.Pruned() {
		return Pruned
	}
	return t.Decisive().State()
}

// Submission identifies the user's command behind an attempt.
func (t *JobTrack) Submission(a *Attempt) string {
	if a.Retry != nil {
		return a.Retry.Submission
	}
	if t.first.Tune != nil {
		// The job began as a pruned row, and tuning has not chosen it. It runs because a later revision turned tuning off.
		return t.plan.Submission
	}
	return t.first.Submission
}

// Seconds is how long all attempts have held an allocation.
func (t *JobTrack) Seconds(now time.Time) (total float64) {
	for _, a := range t.Attempts {
		total += a.Seconds(now)
	}
	return total
}

// GPUSeconds is Seconds times the GPUs that the job holds.
func (t *JobTrack) GPUSeconds(now time.Time) float64 {
	gpus := t.Resources.GPUs * t.Resources.Nodes
	if gpus == 0 {
		gpus = t.GPUs // the job reserves none, so count those that its server is declared to use
	}
	return t.Seconds(now) * float64(gpus)
}

// Count is how many trials a config should get: the plan's count, or more if the user has requested more.
func (t *JobTrack) Count(config string) TrialCount {
	raised := t.Raised(config)
	return TrialCount{max(t.plan.Trials.Min, raised), max(t.plan.Trials.Max, raised)}
}

// Raised is the highest number of trials that a user has requested for a config, or 0.
func (t *JobTrack) Raised(config string) (trials int) {
	for _, request := range t.trialRequests {
		if len(request.Configs) == 0 || slices.Contains(request.Configs, config) {
			trials = max(trials, request.Trials)
		}
	}
	return trials
}

// NextNumber is the number that a config's next trial takes.
func (t *JobTrack) NextNumber(config string) int {
	if trials := t.measured[config]; len(trials) > 0 {
		return trials[len(trials)-1].Measurement.Trial.Number + 1
	}
	return 1
}

// Measured returns all trials of a config, by number.
func (t *JobTrack) Measured(config string) (trials []*Trial) {
	for _, e := range t.measured[config] {
		trials = append(trials, &e.Measurement.Trial)
	}
	return trials
}

// Workload returns the workload that the client reported in a config's first trial, and whether the config has a trial.
func (t *JobTrack) Workload(config string) (workload string, measured bool) {
	if trials := t.measured[config]; len(trials) > 0 {
		return trials[0].Measurement.Workload, true
	}
	return "", false
}

// Interrupted reports whether an attempt ended in the middle of a trial of a point, and no later attempt has measured the point.
func (t *JobTrack) Interrupted(point string) bool {
	interruptedIn := 0
	for _, a := range t.Attempts {
		if a.Progress != nil {
			if p := a.Progress.Progress; p.Point == point && p.Phase == PhaseTrial && p.Done < 1 { // Done runs from 0 to 1
				interruptedIn = a.Number
			}
		}
	}
	for _, trials := range t.measured {
		if newest := trials[len(trials)-1]; newest.Measurement.Point == point && newest.Attempt > interruptedIn {
			return false
		}
	}
	return interruptedIn > 0
}

// Pending returns the first attempt that is not over, or nil. Any later attempt waits for it.
func (t *JobTrack) Pending() *Attempt {
	if t.Pruned() {
		return nil
	}
	for _, a := range t.Attempts {
		if !a.Over() {
			return a
		}
	}
	return nil
}
