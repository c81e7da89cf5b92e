package formats

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
)

// aiperfRecordsFormat is AIPerf's profile_export.jsonl: one trial, with a request on each line.
var aiperfRecordsFormat = format{
	keywords: []string{`"request_start_ns"`},
	isObject: func(o object) bool {
		return o.has("metrics") && o.get("metadata").Get("request_start_ns").Exists()
	},
	readObject: func(f *file, o object) error {
		if f.requests == nil {
			f.requests = &requestLog{}
		}
		if len(f.requests.starts) == maxRequestsInTrial {
			return errTooManyRequests
		}
		f.requests.add(o)
		return nil
	},
	combine: combineAIPerf, // leaves one trial where AIPerf's summary describes it too
}

// A requestLog collects the requests of AIPerf's profiling phase, which follows its warm-up. Its times are Unix nanoseconds,
// kept as int64 because a float64 would round them.
type requestLog struct {
	recording           model.Recording
	starts              []int64
	firstStart, lastEnd int64
	unstreamed          bool   // some reply was not streamed, so it has no TTFT
	metrics             object // the metrics of the line being read
}

func (l *requestLog) add(o object) {
	metadata := o.get("metadata")
	phase := firstPresent(metadata, "phase_kind", "benchmark_phase")
	if phase.Exists() && !strings.Contains(strings.ToLower(phase.Str), "profiling") {
		return
	}
	l.metrics.splitFields(o.get("metrics"))
	s := model.Sample{Input: count(l.value("input_sequence_length")).Value}
	if problem := o.get("error"); isBlank(problem) {
		l.readReply(&s)
	} else {
		s.Error = cmp.Or(errorCause(firstPresent(problem, "message", "type", "code").String()), "failed")
	}
	start := metadata.Get("request_start_ns").Int()
	l.firstStart = min(cmp.Or(l.firstStart, start), start)
	l.lastEnd = max(l.lastEnd, metadata.Get("request_end_ns").Int())
	l.starts = append(l.starts, start)
	l.recording.Samples = append(l.recording.Samples, s)
}

func (l *requestLog) value(name string) gjson.Result { return l.metrics.get(name).Get("value") }

func (l *requestLog) readReply(s *model.Sample) {
	latency := func(which model.Latency) float64 {
		name := aiperfLatencies[which]
		return positiveOrZero(number(l.value(name)) * msPerUnitOf(l.metrics.get(name)))
	}
	s.TTFT = latency(model.TTFT)
	s.E2E = latency(model.E2E)
	s.Output = count(l.value("output_sequence_length")).Value
	if s.OK() && s.TTFT == 0 {
		l.unstreamed = true
	}
	gaps := l.metrics.get(aiperfLatencies[model.ITL])
	unitMs := msPerUnitOf(gaps)
	eachNumber(gaps.Get("value"), func(gap float64) { l.recording.ITL.Add(positiveOrZero(gap * unitMs)) })
}

func (l *requestLog) finish() model.Recording {
	for i, start := range l.starts {
		l.recording.Samples[i].Start = 1 + float64(start-l.firstStart)/1e6 // from 1 ms, because 0 means an unknown start
	}
	sortByStart(l.recording.Samples)
	l.recording.Seconds = positiveOrZero(float64(l.lastEnd-l.firstStart) / 1e9)
	return l.recording
}

func parseRequestLog(data []byte) (model.Recording, error) {
	var log requestLog
	var o object
	for value, err := range jsonValues(data) {
		if err != nil {
			return model.Recording{}, err
		}
		o.splitFields(value)
		if o.has("metrics") {
			log.add(o)
		}
	}
	return log.finish(), nil
}

// addTrial adds one trial, computed from all the logged requests, to f, the file being read. The trial does not hold its samples:
// parseRequestLog reads them from the whole file again when they are wanted.
func (l *requestLog) addTrial(f *file) {
	r := newRecord(aiperf)
	r.fromRequests = true
	r.trial = f.trialFromSamples(l.finish(), wholeText, parseRequestLog)
	if l.unstreamed { // without a TTFT, the samples would count a request's whole latency as decode time
		t := &r.trial
		t.HasSamples = false
		t.Recording = nil
		t.Sparkline = model.Sparkline{E2E: t.Sparkline.E2E}
		t.Metrics.Delete(model.UserTPS)
		r.deleteLatency(model.TTFT)
		r.deleteLatency(model.TPOT)
	}
	f.addRecord(r)
}
