package model

import "time"

// Longest is the most time that one attempt can hold its allocation. bounded is false if no timeout limits that time.
func (j *Job) Longest(trials TrialCount) (longest time.Duration, bounded bool) {
	if j.Resources.Timeout > 0 {
		return j.Resources.Timeout, true
	}
	if j.Server == nil || j.Eval != nil {
		return 0, false
	}
	for i := range j.LoadPoints {
		limit, bounded := j.LoadPoints[i].longestTrial()
		if !bounded {
			return 0, false
		}
		if j.Server.Restart {
			limit += j.Server.StartTimeout
		}
		longest += time.Duration(trials.Max) * limit
	}
	return longest + j.Server.StartTimeout, true
}

// longestTrial is the timeout of one trial, which by default is an hour after the last request is due to be sent.
// bounded is false if the plan does not show when that is.
func (p *LoadPoint) longestTrial() (longest time.Duration, bounded bool) {
	l := p.Load
	switch {
	case p.Search != nil:
		return 0, false
	case l.Timeout != 0:
		return l.Timeout, true
	case p.ForUserClient || l.Trace != "" || l.SimulatesUsers():
		return 0, false
	case l.Rate > 0:
		return time.Hour + l.Duration + time.Duration(float64(l.Requests)/l.Rate*float64(time.Second)), true
	}
	return time.Hour + l.Duration, true
}
