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
	next.tracks = maps.Clone(s.tracks)
	next.requests = maps.Clone(s.requests)

	// A JobTrack is a job with its attempts and trials; s.tracks holds them by job id. unshare gives next its own copy of one.
	copies := map[*JobTrack]*JobTrack{}
	unshare := func(id string) {
		if t := s.tracks[id]; t != nil && copies[t] == nil {
			copies[t] = t.clone()
			next.tracks[id] = copies[t]
		}
	}
	if len(u.Plans) > 0 { // a new plan may change any job
		for id := range s.tracks {
			unshare(id)
		}
	}
	for _, e := range u.Events {
		unshare(e.Job)
	}
	next.Jobs = slices.Clone(s.Jobs)
	for i, t := range next.Jobs {
		if copied := copies[t]; copied != nil {
			next.Jobs[i] = copied
		}
	}
	next.Fold(u)
	return &next
}

// clone copies every part of the job's state that Fold can change. Plans and events never change, so they are shared.
func (t *JobTrack) clone() *JobTrack {
	c := *t
	c.Attempts = make([]*Attempt, len(t.Attempts))
	for i, attempt := range t.Attempts {
		copied := *attempt
		c.Attempts[i] = &copied
	}
	c.points = maps.Clone(t.points)
	c.trialRequests = slices.Clone(t.trialRequests)
	c.measured = maps.Clone(t.measured)
	for key, trials := range c.measured {
		c.measured[key] = slices.Clone(trials)
	}
	return &c
}
