package policy

import (
	"cmp"
	"slices"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// confirmWinners starts the leader and its nearest rival once more, where the lead could be a lucky start.
func (r *endedRun) confirmWinners() []Start {
	if !r.state.Plan.Confirm {
		return nil
	}
	var starts []Start
	for _, rows := range r.ranking.ByWorkload() {
		for _, start := range r.confirmWorkload(rows) {
			starts = merge(starts, start)
		}
	}
	return starts
}

// A candidate is a job that may get a confirming start.
type candidate struct {
	Start
	need int // how much the workload's leads depend on it
}

// confirmWorkload picks the jobs that matter to the most groups. A latency ranks within each load,
// so a workload may have more leaders than starts to spend.
func (r *endedRun) confirmWorkload(rows []*rank.Row) []Start {
	tried := r.confirmedJobs(rows)
	canStart := func(row *rank.Row) bool {
		job := r.jobOf(row)
		return row.Starts == 1 && job.State() == model.Succeeded && !tried[job]
	}
	var candidates []*candidate
	byJob := map[*model.JobTrack]*candidate{}
	for _, leader := range rows {
		if leader.Verdict != rank.Best {
			continue
		}
		// Another start of a job would move all its loads alike.
		rivals := slices.DeleteFunc(leader.Group.CloseRivals(), func(row *rank.Row) bool { return r.jobOf(row) == r.jobOf(leader) })
		confirmable := func(row *rank.Row) bool { return row.Starts > 1 || canStart(row) }
		nearest := slices.IndexFunc(rivals, confirmable)
		if nearest < 0 || !confirmable(leader) {
			continue
		}
		submission, isNew := r.activeSubmissionOf(r.jobOf(leader))
		if !isNew {
			submission, isNew = r.activeSubmissionOf(r.jobOf(rivals[nearest]))
		}
		if !isNew {
			continue
		}
		// A job that is started for another group's sake measures its part in this one as well.
		for _, row := range append([]*rank.Row{leader}, rivals...) {
			if !canStart(row) {
				continue
			}
			job := r.jobOf(row)
			if byJob[job] == nil {
				byJob[job] = &candidate{Start: Start{Job: job, Reason: model.RetryConfirm, Submission: submission}}
				candidates = append(candidates, byJob[job])
			}
			c := byJob[job]
			c.Configs = append(c.Configs, row.Config.Key)
			switch row {
			case leader:
				c.need += 2
			case rivals[nearest]:
				c.need++
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.need, a.need) })
	var starts []Start
	for _, c := range candidates {
		if c.need > 0 && len(tried)+len(starts) < model.ConfirmStarts {
			starts = append(starts, c.Start)
		}
	}
	return starts
}

func (r *endedRun) jobOf(row *rank.Row) *model.JobTrack { return r.state.Job(row.Config.JobID) }

// confirmedJobs returns the jobs that have had a confirming start for a workload, whatever came of it.
func (r *endedRun) confirmedJobs(rows []*rank.Row) map[*model.JobTrack]bool {
	jobs := map[*model.JobTrack]bool{}
	for _, row := range rows {
		job := r.jobOf(row)
		for _, a := range r.checks(job, model.RetryConfirm) {
			if slices.Contains(a.Remeasures(), row.Config.Key) {
				jobs[job] = true
			}
		}
	}
	return jobs
}
