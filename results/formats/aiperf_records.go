package formats

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
)

// aiperfRecords is AIPerf's profile_export.jsonl: one trial, with a request on each line.
var aiperfRecords = format{
	marks: []string{`"request_start_ns"`},
	isObject: func(o object) bool {
		return o.has("metrics") && o.get("metadata").Get("request_start_ns").Exists()
	},
	readObject: func(f *file, o object) error {
		if f.requests == nil {
			f.requests = &requestLog{}
		}
		f.requests.add(o)
		return nil
	},
}

// A requestLog gathers the measured requests. Its times are nanoseconds since 1970, which a float64 would round.
type requestLog struct {
	recording   model.Recording
	starts      []int64
	first, last int64
	unstreamed  bool
	metrics     object
}

func (l *requestLog) add(o object) {
	metadata := o.get("metadata")
	if phase := first(metadata, "phase_kind", "benchmark_phase"); phase.Exists() && !strings.Contains(strings.ToLower(phase.Str), "profiling") {
		return
	}
	l.metrics.split(o.get("metrics"))
	value := func(name string) gjson.Result { return l.metrics.get(name).Get("value") }
	time := func(of model.Latency) float64 {
		return positive(number(value(aiperfLatencies[of])) * milliseconds(l.metrics.get(aiperfLatencies[of])))
	}
	s := model.Sample{Input: count(value("input_sequence_length")).Value}
	if problem := o.get("error"); !blank(problem) {
		s.Error = cmp.Or(failure(first(problem, "message", "type", "code").String()), "failed")
	} else {
		s.TTFT, s.E2E, s.Output = time(model.TTFT), time(model.E2E), count(value("output_sequence_length")).Value
		l.unstreamed = l.unstreamed || s.OK() && s.TTFT == 0
		unit := milliseconds(l.metrics.get(aiperfLatencies[model.ITL]))
		eachNumber(value(aiperfLatencies[model.ITL]), func(gap float64) { l.recording.ITL.Add(positive(gap * unit)) })
	}
	start := metadata.Get("request_start_ns").Int()
	l.first, l.last = min(cmp.Or(l.first, start), start), max(l.last, metadata.Get("request_end_ns").Int())
	l.recording.Samples, l.starts = append(l.recording.Samples, s), append(l.starts, start)
}

func (l *requestLog) close() model.Recording {
	for i, start := range l.starts {
		l.recording.Samples[i].Start = 1 + float64(start-l.first)/1e6 // 0 would mean that it has none
	}
	inOrderOfArrival(l.recording.Samples)
	l.recording.Seconds = positive(float64(l.last-l.first) / 1e9)
	return l.recording
}

func (l *requestLog) finish(f *file) {
	r := newRecord(byAIPerf)
	r.logged = true
	r.trial = f.summarize(l.close(), span{0, -1}, func(data []byte) (model.Recording, error) {
		var again requestLog
		var o object
		for value, err := range values(data) {
			if err != nil {
				return model.Recording{}, err
			}
			if o.split(value); o.has("metrics") {
				again.add(o)
			}
		}
		return again.close(), nil
	})
	if t := &r.trial; l.unstreamed { // without a first token, samples would pass the whole wait off as decoding
		t.HasSamples, t.Recording, t.Sparkline.TTFT, t.Sparkline.TPOT = false, nil, nil, nil
		for _, s := range model.Stats {
			t.Metrics.Delete(model.TTFT.At(s))
			t.Metrics.Delete(model.TPOT.At(s))
		}
		t.Metrics.Delete(model.UserTPS)
	}
	f.add(r)
}
