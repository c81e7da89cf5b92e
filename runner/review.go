package runner

import (
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/runner/policy"
)

const whyReload = "to settle an open verdict"

// reviewKey changes whenever a finished job may have gained work.
func (s *supervisor) reviewKey() string {
	finished := 0
	for _, t := range s.state.Jobs {
		if t.Pending() == nil {
			finished += len(t.Attempts)
		}
	}
	return fmt.Sprint(s.state.Plan.Revision, s.state.Requests(), finished, len(s.queued()) == 0)
}

// review gives another attempt to jobs that succeeded, but ended too early to hear of more work, or whose verdict is open.
func (s *supervisor) review() error {
	key := s.reviewKey()
	if key == s.reviewed {
		return nil
	}
	plan, asks := s.state.Plan, s.asks()
	var reload []string
	if plan.Trials.Max > plan.Trials.Min && len(s.queued()) == 0 && !slices.ContainsFunc(s.state.Current(), cancelled) {
		reload = policy.Reload(plan, s.state.Results("").Configs)
	}
	// One attempt for each revision and request, so that a job can never be started over and over.
	whyMore := fmt.Sprintf("more trials, as of revision %d and request %d", plan.Revision, s.state.Requests())
	hasNews := plan.Revision > 1 || s.state.Requests() > 0
	var events []*model.Event
	for _, t := range s.state.Current() {
		had := func(why string) bool {
			return slices.ContainsFunc(t.Attempts, func(a *model.Attempt) bool { return a.Retry != nil && a.Retry.Why == why })
		}
		switch {
		case t.Pending() != nil || t.State() != model.Succeeded || t.Last().Cancel != nil:
		case hasNews && !had(whyMore) && lacksTrials(s.state, t):
			events = append(events, retryEvent(t, asks[len(asks)-1], whyMore))
		case slices.Contains(reload, t.ID) && !had(whyReload):
			if _, _, err := s.run.Environment(t.Submission(t.Last())); err == nil { // if not, its part of the run ended earlier
				events = append(events, retryEvent(t, t.Submission(t.Last()), whyReload))
			}
		}
	}
	err := s.record(events...)
	if err == nil {
		s.reviewed = key
	}
	return err
}

// cancelled jobs show that the user wants the run to wind down, not to take more allocations.
func cancelled(t *model.JobTrack) bool { return t.Last().Cancel != nil }

// lacksTrials reports whether a job has a load point that was never measured, or fewer trials than were asked for.
// Limits and the ranked metric have no say, so changing them runs nothing.
func lacksTrials(state *model.State, t *model.JobTrack) bool {
	configs := state.Configs(t, nil)
	for i, p := range t.Points {
		measured, raised := false, false
		for _, c := range configs {
			if c.Point == p.Key {
				measured = true
				if valid := len(c.Valid()); p.Search == nil && valid < t.Count(c.Key).Min {
					return true
				} else if valid < t.Raised(c.Key) {
					raised = true
				}
			}
		}
		if raised {
			// Of a search's probes, only the answer is due more.
			in := policy.For(state, t, 0, nil)
			in.Points = t.Points[i : i+1]
			_, raised = policy.Trial(in)
		}
		if !measured || raised {
			return true
		}
	}
	return false
}
