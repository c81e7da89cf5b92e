package formats

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"sweeptui/model"
)

var vllm = &tool{name: "vLLM"}

// vllmFormat is the JSON of `vllm bench serve`, and of the clients copied from it, such as InferenceX's. "Serve" in the
// names below means this layout, which SGLang's client shares. A record is one trial as a file states it.
var vllmFormat = format{
	keywords: []string{"total_input_tokens", "mean_ttft_ms", "throughput", `"tokenizer_id"`, `"burstiness"`, `"model_id"`},
	isObject: func(o object) bool {
		return o.has("completed") && o.has("mean_ttft_ms", "throughput", "total_input_tokens") || o.has("model_id") && o.has("mean_ttft_ms")
	},
	readObject: addServe,
	combine:    fillInterruptedRuns, // the last file of an interrupted `vllm bench sweep` lacks some settings
}

// latencyKeys maps keys such as p99_ttft_ms to their metrics, given their suffix and the tool's names for E2E.
func latencyKeys(suffix string, e2e ...string) map[string]model.Metric {
	metrics := map[string]model.Metric{}
	for _, l := range model.Latencies {
		names := []string{l.String()}
		if l == model.E2E {
			names = e2e
		}
		for _, name := range names {
			metrics["median_"+name+suffix] = l.At(model.P50)
			for _, s := range model.Stats {
				metrics[s.String()+"_"+name+suffix] = l.At(s)
			}
		}
	}
	return metrics
}

// serveFigures maps the JSON keys of measurements in vLLM's and SGLang's files to our metrics.
var serveFigures = func() map[string]model.Metric {
	metrics := latencyKeys("_ms", "e2el", "e2e_latency", "e2e")
	metrics["output_throughput"] = model.OutputTPS
	metrics["total_token_throughput"] = model.TotalTPS
	metrics["total_throughput"] = model.TotalTPS
	metrics["request_throughput"] = model.RPS
	metrics["request_goodput"] = model.Goodput
	metrics["request_goodput:"] = model.Goodput // older versions have the colon in the key
	return metrics
}()

// addServe adds the record for a result object of vLLM's or SGLang's client.
func addServe(f *file, o object) error {
	r, err := serveRecord(f, o)
	if err != nil {
		return err
	}
	r.deriveThroughput()
	f.addRecord(r)
	return nil
}

func serveRecord(f *file, o object) (*record, error) {
	if isSGLang(o) {
		return sglangRecord(f, o)
	}
	return vllmRecord(f, o)
}

// countFailures derives the failures from the number of requests sent, for a file that does not state them.
func (r *record) countFailures(sent float64) {
	if t := &r.trial; sent > 0 && t.Completed.Known {
		t.Failed = toCount(max(sent-float64(t.Completed.Value), 0))
	}
}

// setRequestsFromCounts sets "requests" to completed plus failed, unless the file states it, so that trials of different
// sizes are not pooled as repeats.
func (r *record) setRequestsFromCounts() {
	if t := &r.trial; t.Completed.Known {
		r.keepSetting(setting{name: "requests", value: numberValue(float64(t.Completed.Value + t.Failed.Value)), about: aboutLoad, onlyToTellApart: true})
	}
}

func vllmRecord(f *file, o object) (*record, error) {
	r, err := readServe(vllm, f, o)
	if err != nil {
		return nil, err
	}
	if isBlank(o.get("failed")) {
		r.countFailures(r.settingNumber("requests"))
	}
	if r.settingValue("range_ratio") != "" {
		// vLLM changed the meaning of the range ratio at about the time that it dropped best_of, so that key dates the file.
		// Lengths used to vary only below the stated length, and now vary around it.
		if o.has("best_of") {
			r.lengthVariation = describeRangeBelow(r.settingNumber("range_ratio"))
		} else {
			r.lengthVariation = describeRangeAround(r.settingNumber("range_ratio"))
		}
	}
	return r, nil
}

// readServe reads the keys that vLLM and SGLang share. Any key that is not measured is a setting.
func readServe(writer *tool, f *file, o object) (*record, error) {
	r := newRecord(writer)
	for i := range o.fields {
		name, v := o.fields[i].name, o.fields[i].value
		if strings.HasPrefix(name, "std_") && v.Type == gjson.Number {
			continue // standard deviations are not used, and skipping them early saves time
		}
		n := number(v)
		if measured := r.readServeNumber(name, n); !measured {
			r.readServeSetting(name, v)
			continue
		}
		isText := math.IsNaN(n) && valueOf(v) != "" && !strings.EqualFold(v.Str, "n/a")
		if n < 0 || isText {
			return nil, fmt.Errorf("%s must be a number from 0 up, not %.40s", name, safeText(v.Raw))
		}
	}
	for _, name := range []string{"rate", "concurrency"} {
		if v := r.settingValue(name); v.IsString() && !strings.EqualFold(v.String(), "none") {
			return nil, fmt.Errorf("the %s must be a number, not %.40s", name, string(v))
		}
	}
	if status := strings.ToLower(o.get("status").Str); failedStatus[status] { // added by a user's script
		r.trial.Invalid = "its status is " + status
	}
	r.unstreamed = number(o.get("mean_itl_ms")) == 0 // no reply had a second chunk
	if strings.Contains(string(r.settingValue("backend")), "chat") {
		r.setChat()
	}
	if ttfts := o.get("ttfts"); ttfts.IsArray() {
		if arrayLength(ttfts) > maxRequestsInTrial {
			return nil, errTooManyRequests
		}
		r.deriveThroughput() // first, so that the file's totals take precedence over those of its samples
		r.attachSamples(f, o, serveSamples)
	}
	return r, nil
}

var failedStatus = wordSet("fail failed failure error oom timeout crashed cancelled aborted")

// readServeNumber stores n if name is the key of a measurement or a count, and reports whether it is.
func (r *record) readServeNumber(name string, n float64) bool {
	if m, ok := serveFigures[name]; ok {
		r.setFigure(m, n)
		return true
	}
	t := &r.trial
	switch name {
	case "duration":
		t.Seconds = positiveOrZero(n)
	case "completed":
		t.Completed = toCount(n)
	case "failed":
		t.Failed = toCount(n)
	case "total_input_tokens":
		t.InputTokens = toCount(n).Value
	case "total_output_tokens":
		t.OutputTokens = toCount(n).Value
	case "run_number":
		r.runNumber = toCount(n)
	default:
		return false
	}
	return true
}

func (r *record) readServeSetting(name string, v gjson.Result) {
	switch {
	case name == "date" && len(v.Str) == len("20060102-150405") && v.Str[8] == '-':
		r.date = strings.Clone(v.Str)
		r.trial.Ended, _ = time.Parse("20060102-150405", v.Str) // it has no zone, and is taken as UTC
	case name == "model" && r.findSetting("model") != nil: // from --metadata, beside model_id
		if valueOf(v) != r.settingValue("model") {
			r.keepSetting(setting{name: "served_model", value: valueOf(v), onlyToTellApart: true})
		}
	case r.tool == sglang && isSGLangKey(name, v):
		// sglangRecord deals with it.
	case r.runNumber.Known && !classifyKey(name).measured: // `vllm bench sweep` appends its overrides after run_number
		flatten(name, v, r.addSetting)
	default:
		r.addUnlessMeasured(name, v)
	}
}

// serveSamples reads the per-request arrays, which are in seconds. It returns no samples if an array that it needs is
// missing or incomplete.
func serveSamples(o object) model.Recording {
	recording := model.Recording{Seconds: positiveOrZero(number(o.get("duration")))}
	requests := arrayLength(o.get("ttfts"))
	if requests <= 0 || requests > maxRequestsInTrial || arrayLength(o.get("itls")) != requests || arrayLength(o.get("output_lens")) != requests {
		return recording
	}
	samples := make([]model.Sample, requests)
	each := func(name string, read func(s *model.Sample, v gjson.Result)) {
		if array := o.get(name); arrayLength(array) == requests {
			array.ForEach(func(index, v gjson.Result) bool {
				read(&samples[int(index.Num)], v)
				return true
			})
		}
	}
	each("start_times", func(s *model.Sample, v gjson.Result) { s.Start = msPerSecond * positiveOrZero(number(v)) })
	each("input_lens", func(s *model.Sample, v gjson.Result) { s.Input = count(v).Value })
	each("output_lens", func(s *model.Sample, v gjson.Result) { s.Output = count(v).Value })
	each("errors", func(s *model.Sample, v gjson.Result) {
		if v.Str != "" {
			s.Error = errorCause(v.Str)
			s.Output = 0
		}
	})
	each("ttfts", func(s *model.Sample, v gjson.Result) {
		if s.OK() {
			s.TTFT = msPerSecond * positiveOrZero(number(v))
			s.E2E = s.TTFT
		}
	})
	each("itls", func(s *model.Sample, gaps gjson.Result) {
		if s.OK() {
			eachNumber(gaps, func(gap float64) {
				s.E2E += msPerSecond * positiveOrZero(gap)
				recording.ITL.Add(msPerSecond * positiveOrZero(gap))
			})
		}
	})
	sortByStart(samples)
	recording.Samples = samples
	return recording
}

// arrayLength returns -1 if v is not an array. It stops counting just past maxRequestsInTrial.
func arrayLength(v gjson.Result) int {
	if !v.IsArray() {
		return -1
	}
	n := 0
	v.ForEach(func(_, _ gjson.Result) bool {
		n++
		return n <= maxRequestsInTrial
	})
	return n
}
