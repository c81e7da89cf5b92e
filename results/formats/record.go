package formats

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"sweeptui/model"
)

// A record is one trial as a benchmark tool's result file states it: what was measured, and a description of its settings.
type record struct {
	trial model.Trial
	description

	date            string              // vLLM's "date" key, unparsed
	runNumber       model.Optional[int] // the run number in a vLLM sweep
	measuredLengths lengths             // as measured, which may differ from the lengths that were asked for
	fromRequests    bool                // computed from a per-request log, not read from a summary
	repetition      int                 // the index among llama-bench's repetitions, so that equal ones are not taken for duplicates
	figuresRounded  bool                // the figures come from console output or a table, so may have only two decimals
	mixesPhases     bool                // the figures cover several of AIPerf's phases, and so several loads
	unstreamed      bool                // replies came whole, so TPOT is not a time between tokens
	unreliableTPOT  bool                // TPOT was dropped, as replies came in too few chunks; samples or another file must not restore it
}

// A description holds the settings of a trial's server, workload and load, and where they were read.
type description struct {
	tool            *tool // the program that wrote the file
	file            *file
	settingsPath    string // the path that settings are read from; the file's own, unless its format changes it
	settings        []setting
	normalizedPath  string // the path without dates and run numbers, so equal for repeats of one config
	lengthVariation string // how lengths vary around isl and osl, in words; empty if they do not, or if the file is silent
	workloadStated  bool   // the settings say in full how requests were made
	trace           bool   // requests were sent at the times of a recorded trace
	gpus            int
	workload        *workload
	statedTime      time.Time // when the trial ran, from a key such as date or end_time
}

// lengths are the mean tokens of a trial's requests.
type lengths struct {
	input, output float64
	requests      int
}

func newRecord(t *tool) *record {
	const usualSettings = 12
	return &record{description: description{tool: t, settings: make([]setting, 0, usualSettings)}}
}

// addRecord checks a record, adds the settings that the file's path gives (tp=4 for tp4.json), and appends it to f.
func (f *file) addRecord(r *record) {
	t := &r.trial
	r.file = f
	r.settingsPath = cmp.Or(r.settingsPath, f.relativePath)
	t.File = f.path
	r.validate()
	if t.InputTokens > 0 && t.Completed.Value > 0 {
		n := float64(t.Completed.Value)
		r.measuredLengths = lengths{input: float64(t.InputTokens) / n, output: float64(t.OutputTokens) / n, requests: t.Completed.Value}
	}
	r.readPath(r.settingsPath)
	f.records = append(f.records, r)
}

// setFigure stores a figure that the file states. It drops a latency of zero, which is what tools write when they measured nothing.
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

// Latencies are stored in milliseconds.
const (
	msPerMillisecond = 1.0
	msPerSecond      = 1000.0
)

// setLatency stores the statistics of a latency that is stated in a unit of unitMs milliseconds.
func (r *record) setLatency(l model.Latency, latency gjson.Result, keys statKeys, unitMs float64) {
	for i, key := range keys {
		r.setFigure(l.At(model.Stats[i]), number(latency.Get(key))*unitMs)
	}
}

// setMeanTokens sets the trial's token totals from the means per request. trial.Completed must be set first.
func (r *record) setMeanTokens(input, output float64) {
	t := &r.trial
	t.InputTokens = toCount(input * float64(t.Completed.Value)).Value
	t.OutputTokens = toCount(output * float64(t.Completed.Value)).Value
}

// deriveMeanTPOT computes the mean TPOT from the mean TTFT and E2E, for a tool that defines TPOT differently. The result
// weights each request by its tokens, so it equals sweeptui's TPOT if all replies have one length. Percentiles cannot be
// derived this way.
func (r *record) deriveMeanTPOT(meanOutputTokens float64) {
	ttft := r.figure(model.TTFT.At(model.Mean))
	if ttft > 0 && meanOutputTokens >= 2 {
		r.setFigure(model.TPOT.At(model.Mean), (r.figure(model.E2E.At(model.Mean))-ttft)/(meanOutputTokens-1))
	}
}

// deriveThroughput computes the throughputs that the file does not state, from its totals and its duration.
func (r *record) deriveThroughput() {
	t := &r.trial
	if t.Seconds == 0 || t.OutputTokens == 0 {
		return
	}
	derive := func(m model.Metric, total int) {
		if _, stated := t.Metrics.Get(m); !stated {
			t.Metrics.Set(m, float64(total)/t.Seconds)
		}
	}
	derive(model.OutputTPS, t.OutputTokens)
	if t.InputTokens > 0 {
		derive(model.TotalTPS, t.InputTokens+t.OutputTokens)
	}
	if t.Completed.Known {
		derive(model.RPS, t.Completed.Value)
	}
}

func (r *record) deleteLatency(l model.Latency) {
	for _, s := range model.Stats {
		r.trial.Metrics.Delete(l.At(s))
	}
}

// fillMissing copies the figures that into lacks.
func fillMissing(into, from *model.Metrics) {
	for m, v := range from.All() {
		if _, ok := into.Get(m); !ok {
			into.Set(m, v)
		}
	}
}
