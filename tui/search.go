package tui

import (
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/tui/chart"
)

// searchOf returns the search that a job consists of, or nil.
func searchOf(t *model.JobTrack) *model.Search {
	if len(t.Points) != 1 {
		return nil
	}
	return t.Points[0].Search
}

// standing is how far a job's search has come, or nil before its first trial.
func (j *jobsScreen) standing(t *model.JobTrack) *rank.SearchState {
	if rows := j.analysis.byJob[t.ID]; len(rows) > 0 && searchOf(t) != nil {
		return rows[0].Search
	}
	return nil
}

// answerRow is the config of a job's highest passing probe, or nil.
func (j *jobsScreen) answerRow(t *model.JobTrack) *rank.Row {
	for _, row := range j.analysis.byJob[t.ID] {
		if row.Search != nil && row.Search.Answer == probeOf(row) {
			return row
		}
	}
	return nil
}

// searchStrip shows the probes closing in: a solid line up to the highest pass, and dots where the answer may lie.
func (j *jobsScreen) searchStrip(t *model.JobTrack, search *model.Search, width int) string {
	scale, cells := chart.Between(search.Low, search.High).Fitted(), slices.Repeat([]string{faint.Render("·")}, width)
	if standing := j.standing(t); standing != nil {
		paint := func(from, to int, glyph string) { copy(cells[from:to], slices.Repeat([]string{glyph}, to-from)) }
		if standing.Miss != nil {
			paint(scale.Step(standing.Miss.Load, width), width, " ")
		}
		passed := -1
		if standing.Answer != nil {
			passed = scale.Step(standing.Answer.Load, width)
			paint(0, passed, good.Render("─"))
		}
		for _, probe := range standing.Probes {
			if at := scale.Step(probe.Load, width); probe.Pass {
				cells[at] = stateBadges[model.Succeeded].String()
			} else {
				cells[min(max(at, passed+1), width-1)] = stateBadges[model.Failed].String() // never over the answer
			}
		}
	}
	if live := t.Live(); live != nil && live.Probe != 0 {
		cells[scale.Step(live.Probe, width)] = stateBadges[model.Running].String()
	}
	return strings.Join(cells, "")
}

// searchAnswer is the load that was found, or the bracket so far.
func (j *jobsScreen) searchAnswer(t *model.JobTrack) string {
	switch s := j.standing(t); {
	case s == nil:
		return ""
	case s.Answer == nil && s.Settled:
		return bad.Render("none passes")
	case s.Answer == nil:
		return "< " + exact(s.Miss.Load)
	case s.Settled && faulty(j.answerRow(t)):
		return bad.Render("✗ up to " + exact(s.Answer.Load))
	case s.Miss == nil:
		return "≥ " + exact(s.Answer.Load)
	case s.Settled:
		return good.Render("up to " + exact(s.Answer.Load))
	default:
		return exact(s.Answer.Load) + " … " + exact(s.Miss.Load)
	}
}
