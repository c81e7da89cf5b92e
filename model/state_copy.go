package model

import (
	"maps"
	"slices"
)

// With returns the state after an update, and leaves s as it is, so that other goroutines can go on
// reading s. The two states share the jobs that the update does not touch, so never call Fold, which updates in place, on either.
func (s *State) With(u Update) *State {
	if u.Empty() {
		return s
	}
	next := *s
	next.jobsByID = maps.Clone(s.jobsByID)
	next.requestFiles = maps.Clone(s.requestFiles)

	// unshare gives next its own copy of one job.
	copies := map[*JobWithAttempts]*JobWithAttempts{}
	unshare := func(id string) {
		if job := s.jobsByID[id]; job != nil && copies[job] == nil {
			copies[job] = job.clone()
			next.jobsByID[id] = copies[job]
		}
	}
	if len(u.Plans) > 0 { // a new plan may change any job
		for id := range s.jobsByID {
			unshare(id)
		}
	}
	for _, e := range u.Events {
		unshare(e.Job)
	}
	next.Jobs = slices.Clone(s.Jobs)
	for i, job := range next.Jobs {
		if copied := copies[job]; copied != nil {
			next.Jobs[i] = copied
		}
	}
	next.Fold(u)
	return &next
}

// clone copies every part of the job's state that Fold can change. Plans and events never change, so they are shared.
func (job *JobWithAttempts) clone() *JobWithAttempts {
	c := *job
	c.Attempts = make([]*Attempt, len(job.Attempts))
	for i, attempt := range job.Attempts {
		copied := *attempt
		c.Attempts[i] = &copied
	}
	c.points = maps.Clone(job.points)
	c.trialRequests = slices.Clone(job.trialRequests)
	c.trialsByConfig = maps.Clone(job.trialsByConfig)
	for key, trials := range c.trialsByConfig {
		c.trialsByConfig[key] = slices.Clone(trials)
	}
	return &c
}
