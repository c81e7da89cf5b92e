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
	combine: combineAIPerf,
}

// A requestLog collects the requests of AIPerf's profiling phase. Its times are Unix nanoseconds, kept as int64 because a
// float64 would round them.
type requestLog struct {
	recording           model.Recording
	starts              []int64
	firstStart, lastEnd int64
	unstreamed          bool   // some reply came whole, without a time for its first token
	metrics             object // of the line being read
}

func (l *requestLog) add(o object) {
	metadata := o.get("metadata")
	phase := first(metadata, "phase_kind", "benchmark_phase")
	if phase.Exists() && !strings.Contains(strings.ToLower(phase.Str), "profiling") {
		return
	}
	l.metrics.split(o.get("metrics"))
	s := model.Sample{Input: count(l.value("input_sequence_length")).Value}
	if problem := o.get("error"); isBlank(problem) {
		l.readReply(&s)
	} else {
		s.Error = cmp.Or(errorCause(first(problem, "message", "type", "code").String()), "failed")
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
		return positive(number(l.value(name)) * unitOf(l.metrics.get(name)))
	}
	s.TTFT = latency(model.TTFT)
	s.E2E = latency(model.E2E)
	s.Output = count(l.value("output_sequence_length")).Value
	if s.OK() && s.TTFT == 0 {
		l.unstreamed = true
	}
	gaps := l.metrics.get(aiperfLatencies[model.ITL])
	unit := unitOf(gaps)
	eachNumber(gaps.Get("value"), func(gap float64) { l.recording.ITL.Add(positive(gap * unit)) })
}

func (l *requestLog) finish() model.Recording {
	for i, start := range l.starts {
		l.recording.Samples[i].Start = 1 + float64(start-l.firstStart)/1e6 // 0 would mean that it has no start
	}
	sortByStart(l.recording.Samples)
	l.recording.Seconds = positive(float64(l.lastEnd-l.firstStart) / 1e9)
	return l.recording
}

func parseRequestLog(data []byte) (model.Recording, error) {
	var log requestLog
	var o object
	for value, err := range values(data) {
		if err != nil {
			return model.Recording{}, err
		}
		o.split(value)
		if o.has("metrics") {
			log.add(o)
		}
	}
	return log.finish(), nil
}

// addTrial gives the file the trial that its requests make up.
func (l *requestLog) addTrial(f *file) {
	r := newRecord(aiperf)
	r.fromRequests = true
	r.trial = f.summarize(l.finish(), wholeText, parseRequestLog)
	if l.unstreamed { // without a first token, samples would pass the whole wait off as decoding
		t := &r.trial
		t.HasSamples = false
		t.Recording = nil
		t.Sparkline = model.Sparkline{E2E: t.Sparkline.E2E}
		t.Metrics.Delete(model.UserTPS)
		r.deleteLatency(model.TTFT)
		r.deleteLatency(model.TPOT)
	}
	f.add(r)
}
