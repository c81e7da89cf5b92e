package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
)

// maxTraceBytes is how much of a trace is read: up to two million requests, far more than a trial replays.
const maxTraceBytes = 64 << 20

// A Trace is a recorded series of requests. It is shared by every load that names its file, so what
// a load says about it (speed, time-unit, block-size) is applied only when its requests are laid out.
type Trace struct {
	Entries []TraceEntry // by time, from 0
	Timed   bool         // false if it has only lengths

	truncated bool       // the file was read only up to maxTraceBytes
	clock     clock      // the unit of the times
	blocks    blockSizes // how many tokens one hash id stands for
}

// A TraceEntry is one request, as a line of a trace records it.
type TraceEntry struct {
	At            float64 // in the unit of the file
	Input, Output int
	Blocks        []int64 // hash ids, each of which names one block of the prompt's tokens; equal ids get equal text
}

// ReadTrace reads JSON lines, a JSON list or CSV. It leaves out the requests
// that had no input or no output, which is how the public BurstGPT trace records a failure.
func ReadTrace(path string) (*Trace, error) {
	text, cut, err := readText(path, maxTraceBytes)
	if err != nil {
		return nil, err
	}
	return parseTrace(text, cut)
}

func parseTrace(text []byte, cut bool) (*Trace, error) {
	t := &Trace{truncated: cut}
	read := t.readCSV
	if startsLikeJSON(text) {
		read = t.readJSON
	}
	columns, err := read(text)
	if err != nil {
		return nil, err
	}
	t.Entries = slices.DeleteFunc(t.Entries, func(r TraceEntry) bool { return r.Input == 0 || r.Output == 0 })
	if len(t.Entries) == 0 {
		return nil, errors.New("has no request with both input and output tokens")
	}
	slices.SortStableFunc(t.Entries, func(a, b TraceEntry) int { return cmp.Compare(a.At, b.At) })
	t.clock.infer(t.Entries, columns)
	t.blocks.infer(shapesOf(t.Entries), columns.format.blockTokens) // from the lengths and hash ids, or the trace's known format
	start := t.Entries[0].At
	for i := range t.Entries {
		t.Entries[i].At -= start
	}
	return t, nil
}

// WithoutTimes returns the trace's requests as lengths only.
func (t *Trace) WithoutTimes() *Trace { return &Trace{Entries: t.Entries, blocks: t.blocks} }

// CheckLoad returns an error if the trace cannot be sent as the load asks.
func (t *Trace) CheckLoad(l model.Load) error {
	switch {
	case l.Thinks(): // the load's key think sets pauses between a conversation's turns
		return errors.New("is sent as single requests, which have no pauses; remove think")
	case t.Timed && l.Rate > 0:
		return errors.New("has arrival times of its own; remove rate, and change its pace with speed")
	case !t.Timed && l.Rate == 0 && l.Concurrency == 0:
		return errors.New("has lengths but no arrival times; add concurrency or rate")
	case !t.Timed && l.Speed != 1:
		return errors.New("has no arrival times for speed to change; remove speed")
	case t.truncated && t.isTooShortFor(l):
		return fmt.Errorf("is read only to its first %d MB, which hold %d requests; set requests or duration within them", maxTraceBytes>>20, len(t.Entries))
	case l.Requests > len(t.Entries):
		return fmt.Errorf("has %s, fewer than the %d asked for", display.Plural(len(t.Entries), "request"), l.Requests)
	}
	return cmp.Or(t.clock.check(t.Entries, l), t.blocks.check(l))
}

// isTooShortFor reports whether the load would go on past the requests that were read.
func (t *Trace) isTooShortFor(l model.Load) bool {
	if l.Requests > 0 {
		return l.Requests > len(t.Entries)
	}
	return l.Duration == 0 || t.Timed && l.Duration > t.sendTime(t.Entries[len(t.Entries)-1], l)
}

// sendTime is when a request is to be sent, counted from the trial's start.
func (t *Trace) sendTime(r TraceEntry, l model.Load) time.Duration {
	return seconds(r.At * t.clock.unitFor(l).Seconds() / l.Speed)
}

// entriesFor returns the requests of a timed trace that a trial sends.
func (t *Trace) entriesFor(l model.Load) []TraceEntry {
	entries := t.Entries[:cmp.Or(l.Requests, len(t.Entries))]
	if l.Duration > 0 {
		entries = entries[:sort.Search(len(entries), func(i int) bool { return t.sendTime(entries[i], l) >= l.Duration })]
	}
	return entries
}

func (t *Trace) replay(l model.Load) Schedule {
	entries := t.entriesFor(l)
	requests := func(yield func(Request) bool) {
		for i, entry := range entries {
			r := Request{Index: i, Due: t.sendTime(entry, l), Input: entry.Input, Output: entry.Output, Blocks: entry.Blocks, BlockTokens: t.blocks.sizeFor(l)}
			if !yield(r) {
				return
			}
		}
	}
	return Schedule{Requests: requests, Count: len(entries), OpenLoop: true, Length: t.sendTime(entries[len(entries)-1], l)}
}

// Describe tells the user how the trace was parsed, so that a wrong unit shows before anything runs. The load must have passed CheckLoad.
func (t *Trace) Describe(l model.Load) string {
	text := display.Plural(len(t.Entries), "request") + " without times"
	if t.Timed {
		text = t.describePace(l)
	}
	if t.blocks.present {
		text += fmt.Sprintf("; a hash id stands for %d tokens", t.blocks.sizeFor(l))
	}
	return text
}

func (t *Trace) describePace(l model.Load) string {
	entries := t.entriesFor(l)
	requests := display.Plural(len(entries), "request")
	span := t.sendTime(entries[len(entries)-1], l)
	if span == 0 {
		return requests + " at once"
	}
	text := fmt.Sprintf("%s over %s, %s", requests, spanText(span), model.RPS.Format(float64(len(entries)-1)/span.Seconds()))
	if l.Speed != 1 {
		text += fmt.Sprintf(" at speed %g", l.Speed)
	}
	if !t.clock.hasDates { // the unit may be a guess
		text += fmt.Sprintf("; its times are read as %s", t.clock.unitFor(l))
	}
	return text
}

func spanText(span time.Duration) string {
	switch {
	case span < time.Second:
		return span.Round(time.Microsecond).String()
	case span < time.Minute:
		return span.Round(10 * time.Millisecond).String()
	}
	return span.Round(time.Second).String()
}
