package formats

import (
	"cmp"

	"github.com/tidwall/gjson"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// A record is one trial as one file states it.
type record struct {
	trial model.Trial
	description

	date         string              // as vLLM writes it
	run          model.Optional[int] // its number in a vLLM sweep
	measured     lengths
	fromRequests bool // it was worked out from a file of single requests, which has no summary
}

// A description says what a trial measured.
type description struct {
	tool     *tool
	file     *file
	settings []setting
	place    string // its path without dates and run numbers
	spread   string // how lengths vary around isl and osl, in words; empty if they do not, or if the file is silent
	complete bool   // the settings say in full how requests were made
	trace    bool
	gpus     int
	workload *workload
}

// lengths are the mean tokens of a trial's requests.
type lengths struct {
	input, output float64
	requests      int
}

func newRecord(t *tool) *record {
	return &record{description: description{tool: t, settings: make([]setting, 0, 12)}}
}

// add checks a record, completes it from the file's path, and keeps it.
func (f *file) add(r *record) {
	t := &r.trial
	r.file = f
	t.File = f.path
	r.validate()
	if t.InputTokens > 0 && t.Completed.Value > 0 {
		n := float64(t.Completed.Value)
		r.measured = lengths{input: float64(t.InputTokens) / n, output: float64(t.OutputTokens) / n, requests: t.Completed.Value}
	}
	r.readPath(f.rel)
	f.records = append(f.records, r)
}

// setFigure keeps a stated figure. It drops a latency of zero, which is what tools write when they measured nothing.
func (r *record) setFigure(m model.Metric, v float64) {
	if v > 0 || v == 0 && !m.IsLatency() {
		r.trial.Metrics.Set(m, v)
	}
}

// figure returns 0 for a figure that is missing.
func (r *record) figure(m model.Metric) float64 {
	v, _ := r.trial.Metrics.Get(m)
	return v
}

// statKeys are a tool's keys for the statistics of a latency, in the order of [model.Stats].
type statKeys [len(model.Stats)]string

// Milliseconds in each unit of time.
const (
	millisecond = 1.0
	second      = 1000.0
)

// setLatency keeps the statistics of a latency that is stated in the given unit.
func (r *record) setLatency(l model.Latency, latency gjson.Result, keys statKeys, unit float64) {
	for i, key := range keys {
		r.setFigure(l.At(model.Stats[i]), number(latency.Get(key))*unit)
	}
}

func (r *record) deleteLatency(l model.Latency) {
	for _, s := range model.Stats {
		r.trial.Metrics.Delete(l.At(s))
	}
}

// validate marks a trial that cannot be ranked.
func (r *record) validate() {
	t := &r.trial
	if reason := r.nothingMeasured(); reason != "" {
		t.Invalid = reason
		for _, l := range model.Latencies {
			r.deleteLatency(l)
		}
	} else if t.Completed.Known {
		t.Invalid = cmp.Or(stats.Invalid(t.Completed.Value, t.Failed.Value), t.Invalid)
	}
}

// nothingMeasured says why the trial's latencies mean nothing, or returns "" if they do mean something.
func (r *record) nothingMeasured() string {
	t := &r.trial
	output, stated := t.Metrics.Get(model.OutputTPS)
	switch {
	case t.Completed == model.Known(0):
		return "no request completed"
	case stated && output == 0:
		return "no output tokens"
	case t.Metrics.IsZero():
		return "the file states no figure"
	}
	return ""
}

// fillMissing sets the figures that ms lacks.
func fillMissing(ms, from *model.Metrics) {
	for m, v := range from.All() {
		if _, ok := ms.Get(m); !ok {
			ms.Set(m, v)
		}
	}
}
