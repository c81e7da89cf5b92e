package formats

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// A tool is a program that writes results. Trials of different tools never pool.
type tool uint8

const (
	byVLLM tool = iota
	bySGLang
	byInferenceX
	byAIPerf
	byGuideLLM
)

// A record is one trial as one file tells it.
type record struct {
	trial model.Trial
	description

	date     string              // as vLLM writes it
	run      model.Optional[int] // its number in a vLLM sweep
	measured lengths
	logged   bool // it is made of AIPerf's lines, not of its summary
}

// A description says what a trial measured.
type description struct {
	tool     tool
	file     *file
	settings []setting
	place    string // its path without dates and run numbers
	spread   string // how lengths vary around isl and osl, in words; empty if they do not, or if the file is silent
	certain  bool   // the settings say in full how requests were made
	trace    bool
	gpus     int

	workload     string
	workloadSpec *model.Workload
}

// lengths are the mean tokens of a trial's requests.
type lengths struct {
	input, output float64
	requests      int
}

func newRecord(t tool) *record {
	return &record{description: description{tool: t, settings: make([]setting, 0, 12)}}
}

// add judges a record, completes it from the file's path, and keeps it.
func (f *file) add(r *record) {
	r.file, r.trial.File = f, f.path
	r.judge()
	if t := &r.trial; t.InputTokens > 0 && t.Completed.Value > 0 {
		n := float64(t.Completed.Value)
		r.measured = lengths{float64(t.InputTokens) / n, float64(t.OutputTokens) / n, t.Completed.Value}
	}
	r.readPath(f.rel)
	f.records = append(f.records, r)
}

// figure keeps a stated figure. A latency of zero is what tools write when they measured nothing.
func (r *record) figure(m model.Metric, v float64) {
	if v > 0 || v == 0 && !m.LowerWins() {
		r.trial.Metrics.Set(m, v)
	}
}

// latency keeps the statistics of a latency, given the key of each and the milliseconds in their unit.
func (r *record) latency(l model.Latency, stats gjson.Result, keys [len(model.Stats)]string, unit float64) {
	for i, key := range keys {
		r.figure(l.At(model.Stats[i]), number(stats.Get(key))*unit)
	}
}

func (r *record) judge() {
	t := &r.trial
	output, stated := t.Metrics.Get(model.OutputTPS)
	switch {
	case t.Completed == model.Known(0):
		t.Invalid = "no request completed"
	case stated && output == 0:
		t.Invalid = stats.Invalid(0, 0)
	case t.Metrics.IsZero():
		t.Invalid = "the file states no figure"
	case t.Completed.Known:
		t.Invalid = cmp.Or(stats.Invalid(t.Completed.Value, t.Failed.Value), t.Invalid)
		fallthrough
	default:
		return
	}
	for _, m := range model.AllMetrics {
		if m.LowerWins() {
			t.Metrics.Delete(m)
		}
	}
}

// fill sets the figures that ms lacks.
func fill(ms, from *model.Metrics) {
	for m, v := range from.All() {
		if _, ok := ms.Get(m); !ok {
			ms.Set(m, v)
		}
	}
}

// attach adds what a trial's samples show, where they cover every request that the file counts.
// The figures that the file states stay as they are.
func (r *record) attach(sampled model.Trial) {
	t := &r.trial
	t.FirstError = cmp.Or(t.FirstError, sampled.FirstError)
	n := sampled.Completed.Value
	// Some clients count a reply without a token as completed.
	if !sampled.HasSamples || n == 0 || t.Completed.Value < n || t.Completed.Value > n+sampled.Failed.Value {
		return
	}
	t.HasSamples, t.Recording, t.Sparkline, t.Grows = true, sampled.Recording, sampled.Sparkline, sampled.Grows
	t.InputTokens, t.OutputTokens = cmp.Or(t.InputTokens, sampled.InputTokens), cmp.Or(t.OutputTokens, sampled.OutputTokens)
	if !t.Failed.Known {
		t.Failed = model.Known(n + sampled.Failed.Value - t.Completed.Value)
	}
	fill(&t.Metrics, &sampled.Metrics)
}

// summarize reduces the samples in a part of the file, and lets go of them: parse reads them again when they are wanted.
func (f *file) summarize(recording model.Recording, part span, parse func(data []byte) (model.Recording, error)) model.Trial {
	t := stats.Summarize(recording)
	n, seconds, file := len(recording.Samples), recording.Seconds, &file{source: f.source, encoded: f.encoded}
	// Pooling wants them next, so as many as fit in the allowance wait for that one use.
	var waiting atomic.Pointer[model.Recording]
	if f.root.allowance.Add(-int64(100*n+32*len(recording.ITL.Counts))) >= 0 {
		waiting.Store(&recording)
	}
	t.Recording = func() (model.Recording, error) {
		if kept := waiting.Swap(nil); kept != nil {
			return *kept, nil
		}
		data, err := file.reread(part)
		if err != nil {
			return model.Recording{}, err
		}
		again, err := parse(data)
		if err != nil || len(again.Samples) != n || again.Seconds != seconds {
			return model.Recording{}, fmt.Errorf("%s has changed since it was opened", file.path)
		}
		return again, nil
	}
	return t
}

// attachFrom attaches the samples that parse finds in one JSON object.
func (r *record) attachFrom(f *file, o object, parse func(object) model.Recording) {
	r.attach(f.summarize(parse(o), span{o.Index, len(o.Raw)}, func(data []byte) (model.Recording, error) {
		var o object
		for value, err := range values(data) {
			if err != nil {
				return model.Recording{}, err
			}
			o.split(value)
		}
		return parse(o), nil
	}))
}

// failure shortens a request's error to its cause, which a Python traceback has last.
func failure(message string) string {
	message = strings.TrimSpace(message)
	if strings.HasPrefix(message, "Traceback") {
		message = message[strings.LastIndexByte(message, '\n')+1:]
	}
	return fmt.Sprintf("%.200s", text(message))
}

// askedTokens is known where each request asked for osl tokens. Files rarely say so, but then the prompts are all isl long too.
func (r *record) askedTokens() int {
	isl, osl, t := r.number("isl"), r.number("osl"), &r.trial
	if t.AskedTokens > 0 || r.spread != "" || isl == 0 || math.Abs(r.measured.input-isl) > 2+isl/100 || r.measured.output > osl*1.02 {
		return t.AskedTokens
	}
	return whole(osl * float64(t.Completed.Value)).Value
}
