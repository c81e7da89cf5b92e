package model

import "time"

// SearchTrials is about how many trials a search for the highest load within the limits takes.
const SearchTrials = 10

// Trials returns how many valid trials the job has, and how many it is expected to have in the end.
func (job *JobWithAttempts) Trials() (done, planned int) {
	if job.Pruned() {
		return 0, 0
	}
	validByPoint := make(map[string]int, len(job.LoadPoints))
	for _, trials := range job.trialsByConfig {
		fingerprint := job.currentFingerprint(trials) // only trials on the newest hardware, server version and files count
		for _, e := range trials {
			if m := e.Measurement; m.Trial.Invalid == "" && m.Trial.Fingerprint == fingerprint {
				validByPoint[m.PointKey]++
			}
		}
	}
	succeeded := job.State() == Succeeded
	for i := range job.LoadPoints {
		p := &job.LoadPoints[i]
		expected := job.TrialsWanted(p.Key).Min
		if p.Search != nil {
			expected = max(SearchTrials, validByPoint[p.Key]+1)
		}
		if succeeded {
			expected = 0 // no more will come, so only the trials done count
		}
		done += validByPoint[p.Key]
		planned += max(expected, validByPoint[p.Key])
	}
	return done, max(planned, done+job.remeasuresLeft())
}

// remeasuresLeft counts the trials still to run in an attempt that measures configs again on a new server start.
func (job *JobWithAttempts) remeasuresLeft() (left int) {
	attempt := job.LastAttempt()
	if attempt.State().Final() {
		return 0
	}
	for _, configKey := range attempt.Remeasures() {
		remaining := job.RemeasureTrials(attempt)
		for _, e := range job.trialsByConfig[configKey] {
			if e.Attempt == attempt.Number {
				remaining--
			}
		}
		left += max(remaining, 0)
	}
	return left
}

// A RunProgress is a run's progress: counts of its trials and jobs, and the time left.
type RunProgress struct {
	TrialsDone, TrialsPlanned int
	Jobs                      map[JobState]int
	ETA                       Optional[time.Duration] // unknown before the first trial ends, while no job runs, and while tuning may start more jobs
}

// Progress counts the jobs of the newest plan. The ETA assumes the mean times of server starts and trials so far, and that the
// number of GPUs in use stays the same.
func (s *State) Progress(now time.Time) RunProgress {
	progress := RunProgress{Jobs: map[JobState]int{}}
	startSeconds, trialSeconds := s.meanSeconds()
	var gpuSecondsLeft, gpusInUse, longestJobSeconds float64
	for _, job := range s.JobsInLatestPlan() {
		done, planned := job.Trials()
		state := job.State()
		progress.TrialsDone += done
		progress.TrialsPlanned += planned
		progress.Jobs[state]++
		if state.Final() || state == Cancelling {
			continue
		}
		trialsLeft := float64(planned - done)
		if live := job.LiveProgress(); live != nil && live.Phase == PhaseTrial {
			trialsLeft = max(trialsLeft-live.FractionDone, 0)
		}
		secondsLeft := trialsLeft * trialSeconds
		if state != Running {
			secondsLeft += max(startSeconds-job.LastAttempt().Seconds(now), 0)
		}
		gpus := float64(max(job.Resources.GPUs*job.Resources.Nodes, 1))
		gpuSecondsLeft += secondsLeft * gpus
		longestJobSeconds = max(longestJobSeconds, secondsLeft)
		if state != Queued {
			gpusInUse += gpus
		}
	}
	if trialSeconds > 0 && gpusInUse > 0 && !s.TuningMayChooseMore() {
		progress.ETA = Known(time.Duration(max(gpuSecondsLeft/gpusInUse, longestJobSeconds) * float64(time.Second)))
	}
	return progress
}

// meanSeconds returns the mean time of a server's start-up and of a trial. A mean is 0 if there are no times yet.
func (s *State) meanSeconds() (start, trial float64) {
	var starts, trials float64
	for _, job := range s.JobsInLatestPlan() {
		for _, a := range job.Attempts {
			if a.Started != nil && a.Ready != nil {
				starts++
				start += a.Ready.Time.Sub(a.Started.Time).Seconds()
			}
		}
		for _, events := range job.trialsByConfig {
			for _, e := range events {
				trials++
				trial += e.Measurement.Trial.Seconds
			}
		}
	}
	return start / max(starts, 1), trial / max(trials, 1)
}
