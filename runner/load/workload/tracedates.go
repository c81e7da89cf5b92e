package workload

import (
	"fmt"
	"time"
)

var (
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "1/2/2006", "2/1/2006", "2.1.2006", "1-2-2006", "2-1-2006", "1/2/06", "2/1/06", "2.1.06",
		"2 Jan 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "2 January 2006", "January 2, 2006",
	}
	// Each also takes decimals after the seconds.
	clockLayouts = []string{" 15:04:05", "T15:04:05", " 15:04:05Z07:00", "T15:04:05Z07:00", " 15:04:05Z07", " 15:04:05 -0700", "T15:04:05-0700", " 15:04:05 UTC", " 3:04:05 PM"}
)

// setDates parses the date of each of the trace's recorded requests, and sets the request's time in seconds from the first.
// On error, bad is the index of the date at fault.
// Only differences matter, so a date such as 01/02/2024 is ambiguous only if its interpretations space the requests differently.
func (t *Trace) setDates(dates []string) (bad int, err error) {
	var best []float64 // the times from the layout that has parsed the most dates so far
	for _, layout := range dateLayouts {
		times := parseDates(dates, layout)
		if len(times) > len(best) {
			best = times
			continue
		}
		if len(times) < len(dates) {
			continue
		}
		for i := range times {
			if times[i] != best[i] {
				return i, fmt.Errorf("%.40q may have its day or its month first; write dates as 2023-11-16", dates[i])
			}
		}
	}
	if len(best) < len(dates) {
		bad = len(best)
		return bad, fmt.Errorf("%.40q is not a date and a time with seconds, spelled like those above it; write 2023-11-16 18:17:03.98", dates[bad])
	}
	for i, at := range best {
		t.Entries[i].At = at
	}
	return 0, nil
}

// parseDates returns seconds from the first date. It stops at the first one that does not fit the layout.
func parseDates(dates []string, dateLayout string) (times []float64) {
	var first time.Time
	layout := dateLayout + clockLayouts[0]
	for i, date := range dates {
		moment, err := time.Parse(layout, date) // most dates are spelled like the one before
		for next := 0; err != nil && next < len(clockLayouts); next++ {
			layout = dateLayout + clockLayouts[next]
			moment, err = time.Parse(layout, date)
		}
		if err != nil {
			break
		}
		if i == 0 {
			first = moment
		}
		times = append(times, moment.Sub(first).Seconds())
	}
	return times
}
