package report

import (
	"sweeptui/model"
	"sweeptui/model/display"
)

// An Edit is what applying a changed sweep to a run would do. Each list names jobs.
type Edit struct {
	Kept      []string // unchanged, with nothing more to run
	Extended  []string // their results are kept, and the loads or trials that the edit adds are run
	Anew      []string // changed or new, and so run from the beginning
	Cancelled []string // no longer in the sweep, and stopped
	Dropped   []string // no longer in the sweep, and already ended; as with Cancelled, their results stay but do not rank
}

// An EditPart is the jobs that an edit treats alike.
type EditPart struct {
	Heading Badge // such as "2 jobs run anew"
	Jobs    []string
}

// Parts groups the jobs by what happens to them. Empty groups are left out.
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
