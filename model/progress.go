package model

import "time"

// SearchTrials is about how many trials a search takes.
const SearchTrials = 10

// Trials returns how many valid trials the job has, and how many it is expected to have in the end.
func (job *JobWithAttempts) Trials() (done, planned int) {
	if job.Pruned() {
		return 0, 0
	}
	valid := make(map[string]int, len(job.LoadPoints))
	for _, trials := range job.measured { // the trial events of each config
		fingerprint := job.fingerprint(trials) // only trials on the newest fingerprint count
		for _, e := range trials {
			if m := e.Measurement; m.Trial.Invalid == "" && m.Trial.Fingerprint == fingerprint {
				valid[m.PointKey]++
			}
		}
	}
	succeeded := job.State() == Succeeded
	for i := range job.LoadPoints {
		p := &job.LoadPoints[i]
		due := job.TrialsWanted(p.Key).Min
		if p.Search != nil {
			due = max(SearchTrials, valid[p.Key]+1)
		}
		if succeeded {
			due = 0
		}
		done += valid[p.Key]
		planned += max(due, valid[p.Key])
	}
	return done, max(planned, done+job.remeasuresLeft())
}

// remeasuresLeft counts the trials still to run in an attempt that measures configs again on a new server start.
func (job *JobWithAttempts) remeasuresLeft() (left int) {
	attempt := job.LastAttempt()
	if attempt.State().Final() {
		return 0
	}
	for _, config := range attempt.Remeasures() {
		due := job.RemeasureTrials(attempt)
		for _, e := range job.measured[config] {
			if e.Attempt == attempt.Number {
				due--
			}
		}
		left += max(due, 0)
	}
	return left
}

// A RunProgress is a run's progress: counts of its trials and jobs, and the time left.
type RunProgress struct {
	TrialsDone, TrialsPlanned int
	Jobs                      map[JobState]int
	ETA                       Optional[time.Duration] // unknown before the first trial ends, while no job runs, and while tuning may choose more rows
}

// Progress counts the jobs of the newest plan. The ETA assumes the mean times of server starts and trials so far, and that the
// number of GPUs in use stays the same.
func (s *State) Progress(now time.Time) RunProgress {
	progress := RunProgress{Jobs: map[JobState]int{}}
	startSeconds, trialSeconds := s.meanSeconds()
	var gpuSecondsLeft, gpusInUse, longest float64
	for _, job := range s.JobsInLatestPlan() {
		done, planned := job.Trials()
		state := job.State()
		progress.TrialsDone += done
		progress.TrialsPlanned += planned
		progress.Jobs[state]++
		if state.Final() || state == Cancelling {
			continue
		}
		left := float64(planned - done)
		if live := job.LiveProgress(); live != nil && live.Phase == PhaseTrial {
			left = max(left-live.FractionDone, 0)
		}
		seconds := left * trialSeconds
		if state != Running {
			seconds += max(startSeconds-job.LastAttempt().Seconds(now), 0)
		}
		gpus := float64(max(job.Resources.GPUs*job.Resources.Nodes, 1))
		gpuSecondsLeft += seconds * gpus
		longest = max(longest, seconds)
		if state != Queued {
			gpusInUse += gpus
		}
	}
	if trialSeconds > 0 && gpusInUse > 0 && !s.TuningMayChooseMore() {
		progress.ETA = Known(time.Duration(max(gpuSecondsLeft/gpusInUse, longest) * float64(time.Second)))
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
		for _, events := range job.measured {
			for _, e := range events {
				trials++
				trial += e.Measurement.Trial.Seconds
			}
		}
	}
	return start / max(starts, 1), trial / max(trials, 1)
}
