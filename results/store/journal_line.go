package store

import (
	"io"
	"reflect"
	"time"

	"sweeptui/model"
)

// A journalLine is a line of a journal. It holds one event or, if Jobs is set, the same event for each of those jobs, which
// is called a shared line. That keeps cancelling thousands of jobs cheap.
type journalLine struct {
	*model.Event
	Jobs []string `json:"jobs,omitempty"`
}

// minJobsPerSharedLine is how many events that differ only in their job it takes to write them as one line. Fewer get a line
// each, which is easier to grep.
const minJobsPerSharedLine = 100

// encodeEvents stamps events with the time, and writes them. If share is set, it uses shared lines where it can.
func encodeEvents(w io.Writer, events []*model.Event, share bool) error {
	lines := encoder(w)
	for len(events) > 0 {
		alike := events[:countAlike(events)]
		events = events[len(alike):]
		if share && len(alike) >= minJobsPerSharedLine {
			if err := lines.Encode(sharedLine(alike)); err != nil {
				return err
			}
			continue
		}
		for _, e := range alike {
			e.Time = time.Now().UTC()
			if err := lines.Encode(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// countAlike returns how many of the first events could share a line, which is at least one. Only the events of a mass cancel
// may: the request, and ResourcesFreed.
func countAlike(events []*model.Event) int {
	first := *events[0]
	if first.Kind != model.CancelRequested && first.Kind != model.ResourcesFreed {
		return 1
	}
	for i, e := range events {
		first.Job = e.Job
		if !reflect.DeepEqual(&first, e) {
			return i
		}
	}
	return len(events)
}

func sharedLine(events []*model.Event) journalLine {
	now := time.Now().UTC()
	var jobs []string
	for _, e := range events {
		e.Time = now
		jobs = append(jobs, e.Job)
	}
	common := *events[0]
	common.Job = ""
	return journalLine{&common, jobs}
}

// appendTo adds the line's events to a list.
func (l journalLine) appendTo(events []*model.Event) []*model.Event {
	if len(l.Jobs) == 0 {
		return append(events, l.Event)
	}
	for _, job := range l.Jobs {
		e := *l.Event
		e.Job = job
		events = append(events, &e)
	}
	return events
}
