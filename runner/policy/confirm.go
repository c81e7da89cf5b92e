package policy

import (
	"cmp"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// confirmWinners returns confirming starts: one more start of the servers of the best config (the leader) and of its
// nearest rival, where one lucky server start could explain the lead. A row is a config in the ranking, and row.Starts
// counts the server starts that it was measured on.
func (r *endedRun) confirmWinners() []ExtraStart {
	if !r.state.Plan.Confirm {
		return nil
	}
	var starts []ExtraStart
	for _, rows := range r.ranking.ByWorkload() {
		for _, start := range r.confirmWorkload(rows) {
			starts = merge(starts, start)
		}
	}
	return starts
}

// A candidate is a job that may get a confirming start.
type candidate struct {
	ExtraStart
	priority int // 2 for each group that the job leads, and 1 for each in which it is the nearest rival
}

// confirmWorkload picks the confirming starts of one workload. When ranking by a latency, each load is a group with its own
// leader. A workload gets only model.ConfirmStarts starts, so they go to the jobs with the highest priority.
func (r *endedRun) confirmWorkload(rows []*rank.Row) []ExtraStart {
	alreadyRestarted := r.confirmedJobs(rows)
	canStart := func(row *rank.Row) bool {
		job := r.jobOf(row)
		return row.Starts == 1 && job.State() == model.Succeeded && !alreadyRestarted[job]
	}
	var candidates []*candidate
	byJob := map[*model.JobWithAttempts]*candidate{}
	for _, leader := range rows {
		if leader.Verdict != rank.Best {
			continue
		}
		// Other loads of the leader's own job are no rivals here, since another start would move them all alike.
		rivals := slices.DeleteFunc(leader.Group.CloseRivals(), func(row *rank.Row) bool { return r.jobOf(row) == r.jobOf(leader) })
		confirmable := func(row *rank.Row) bool { return row.Starts > 1 || canStart(row) }
		nearest := slices.IndexFunc(rivals, confirmable)
		if nearest < 0 || !confirmable(leader) {
			continue
		}
		// A `run`, `retry` or `apply` must have submitted one of the two since the run last ended.
		// Otherwise merely looking at a run could start servers.
		submission, isActive := r.activeSubmissionOf(r.jobOf(leader))
		if !isActive {
			submission, isActive = r.activeSubmissionOf(r.jobOf(rivals[nearest]))
		}
		if !isActive {
			continue
		}
		// List every close rival, so that a job which is restarted for another group also measures its config in this group.
		for _, row := range append([]*rank.Row{leader}, rivals...) {
			if !canStart(row) {
				continue
			}
			job := r.jobOf(row)
			if byJob[job] == nil {
				byJob[job] = &candidate{ExtraStart: ExtraStart{Job: job, Reason: model.RetryConfirm, Submission: submission}}
				candidates = append(candidates, byJob[job])
			}
			c := byJob[job]
			c.Configs = append(c.Configs, row.Config.Key)
			switch row {
			case leader:
				c.priority += 2
			case rivals[nearest]:
				c.priority++
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.priority, a.priority) })
	var starts []ExtraStart
	for _, c := range candidates {
		if c.priority > 0 && len(alreadyRestarted)+len(starts) < model.ConfirmStarts {
			starts = append(starts, c.ExtraStart)
		}
	}
	return starts
}

func (r *endedRun) jobOf(row *rank.Row) *model.JobWithAttempts { return r.state.Job(row.Config.JobID) }

// confirmedJobs returns the jobs that have had a confirming start for a workload, whatever came of it.
func (r *endedRun) confirmedJobs(rows []*rank.Row) map[*model.JobWithAttempts]bool {
	jobs := map[*model.JobWithAttempts]bool{}
	for _, row := range rows {
		job := r.jobOf(row)
		for _, a := range r.attemptsFor(job, model.RetryConfirm) { // its confirming attempts
			if slices.Contains(a.Remeasures(), row.Config.Key) {
				jobs[job] = true
			}
		}
	}
	return jobs
}
