package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
)

// A clock holds the unit of a request trace's arrival times, and how the unit was inferred.
type clock struct {
	unit       model.TimeUnit // empty if the file does not tell
	hasDates   bool           // the times were dates, and are now seconds
	assumed    bool           // the unit comes only from a public format that has the same column names
	fractional bool           // some time has decimals
}

// infer takes the unit from the time column's name, else from the size of Unix times, else from the public format
// whose column names the trace has. The trace's entries are sorted, and still have the file's own times.
func (c *clock) infer(rows []TraceEntry, columns columns) {
	if c.hasDates {
		c.unit = model.InSeconds
		return
	}
	c.unit = cmp.Or(columns.namedUnit, unixTimeUnit(rows[0].At, rows[len(rows)-1].At))
	if c.unit == "" {
		c.unit = columns.format.unit
		c.assumed = true
		c.fractional = slices.ContainsFunc(rows, func(r TraceEntry) bool { return r.At != math.Trunc(r.At) })
	}
}

// unixTimeUnit returns the unit in which two times lie between 2015 and 2040 and within a year of each other, if there is one.
func unixTimeUnit(first, last float64) model.TimeUnit {
	const year = 365 * 86400
	for _, unit := range model.TimeUnits {
		from := first * unit.Seconds()
		to := last * unit.Seconds()
		if from > 45*year && to < 70*year && to-from < year {
			return unit
		}
	}
	return ""
}

func (c clock) unitFor(l model.Load) model.TimeUnit {
	return cmp.Or(l.TimeUnit, c.unit, model.InSeconds)
}

const setTimeUnit = "set time-unit to s, ms, us or ns"

// check fails if the unit is unknown or implausible, since a wrong unit would change the rate a thousandfold.
// Here the entries' times count from the first request.
func (c clock) check(rows []TraceEntry, l model.Load) error {
	last := rows[len(rows)-1].At
	switch {
	case c.hasDates && l.TimeUnit != "":
		return errors.New("has dates, which need no unit; remove time-unit")
	case l.TimeUnit != "" || last == 0:
		return nil
	case c.unit == "":
		return fmt.Errorf("does not say the unit of its times, which span %g over %s; %s", last, display.Plural(len(rows), "request"), setTimeUnit)
	}
	span := last * c.unit.Seconds()
	// The user may have set the replay speed to make up for the unit, so either pace may be the plausible one.
	if c.assumed && c.isImplausiblePace(len(rows), span) && c.isImplausiblePace(len(rows), span/l.Speed) {
		return fmt.Errorf("has the names of a trace whose times are in %s, but its %d requests would then span %s; %s",
			c.unit, len(rows), spanText(seconds(span)), setTimeUnit)
	}
	return nil
}

// If an assumed unit gives a pace beyond these bounds, the unit is probably wrong.
const (
	maxLikelyRate           = 2000            // requests per second
	maxLikelyFractionalRate = 500             // a stricter bound for milliseconds with decimals, since such times are usually seconds
	maxLikelyGap            = 5 * time.Minute // between requests, on average
	fewRequests             = 100             // up to this many may be one burst, so any high rate is plausible
)

// isImplausiblePace reports whether so many requests in span seconds suggest that the unit is wrong.
func (c clock) isImplausiblePace(requests int, span float64) bool {
	rate := float64(requests-1) / span
	switch {
	case 1/rate > maxLikelyGap.Seconds():
		return true
	case c.fractional && c.unit == model.InMilliseconds:
		return rate > maxLikelyFractionalRate
	}
	return requests > fewRequests && rate > maxLikelyRate
}
