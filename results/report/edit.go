package report

import (
	"sweeptui/model"
	"sweeptui/model/display"
)

// An Edit is what applying a changed sweep to a run would do. Each list names jobs.
type Edit struct {
	Kept      []string // not disturbed, and nothing is added
	Extended  []string // kept, and what is now missing is run
	Anew      []string // changed or new, and so run from the beginning
	Cancelled []string // no longer in the sweep, and stopped
	Dropped   []string // no longer in the sweep, and already ended; like the cancelled, their results are kept apart
}

// An EditPart is the jobs that an edit treats alike.
type EditPart struct {
	Heading Badge // such as "2 jobs run anew"
	Jobs    []string
}

// Parts describes the edit, leaving out what happens to no job.
func (e Edit) Parts() []EditPart {
	var parts []EditPart
	add := func(badge Badge, treatment string, jobs []string) {
		if len(jobs) > 0 {
			parts = append(parts, EditPart{badge.With(display.Plural(len(jobs), "job") + " " + treatment), jobs})
		}
	}
	add(StateBadge(model.Succeeded), "kept", e.Kept)
	add(Badge{Glyph: "+", Tone: Active}, "kept, and given more to do", e.Extended)
	add(StateBadge(model.Running), "run anew", e.Anew)
	add(StateBadge(model.Cancelled), "cancelled", e.Cancelled)
	add(StateBadge(model.Skipped), "set aside", e.Dropped)
	return parts
}
