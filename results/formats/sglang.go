package formats

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model/lazy"
)

var sglang = &tool{
	name: "SGLang",
	// SGLang names a file after the backend, the month and day, the number of requests, and the lengths or the data set.
	defaultName: lazy.Regexp(`^(sglang|vllm|lmdeploy|trt)[a-z-]*_[01]\d[0-3]\d_(\d+)_(\d+_\d+|[a-z-]+)$`),
}

// sglangFormat is the JSONL of SGLang's bench_serving: a trial on each line. addServe, which it shares with vLLM's format,
// calls sglangRecord for such a line.
var sglangFormat = format{keywords: []string{`"dataset_name"`}, isObject: isSGLang, readObject: addServe}

func isSGLang(o object) bool {
	return o.has("total_output_tokens_retokenized") || o.has("dataset_name") && o.has("mean_e2e_latency_ms", "median_e2e_latency_ms")
}

// sglangKeys are the keys that must not be kept as ordinary settings. SGLang's "concurrency", for one, is a measured mean.
var sglangKeys = wordSet("concurrency server_info sharegpt_output_len random_input_len random_output_len random_range_ratio")

func isSGLangKey(name string, v gjson.Result) bool {
	return sglangKeys[name] || name == "request_rate" && v.Str == "trace"
}

// sglangRecord reads one line into a record, which is a trial with its settings. It reads first the keys that SGLang shares with
// `vllm bench serve`, and then its own.
func sglangRecord(f *file, o object) (*record, error) {
	r, err := readServe(sglang, f, o)
	if err != nil {
		return nil, err
	}
	r.trace = o.get("request_rate").Str == "trace" // requests were sent at a trace's times
	r.readSGLangLengths(o)
	if !r.trial.Failed.Known {
		r.countFailures(r.sglangRequestsSent(f))
	}
	r.trial.Invalid = cmp.Or(r.trial.Invalid, whyTextIsMissing(o))
	r.setRequestsFromCounts()
	r.readServerInfo(o.get("server_info"))
	return r, nil
}

// sglangRequestsSent returns how many requests the client sent, or 0 if unknown. SGLang saves that number only in the
// default name of its file.
func (r *record) sglangRequestsSent(f *file) float64 {
	dataset := r.settingValue("dataset").String()
	if dataset != "" && dataset != "sharegpt" && !strings.HasPrefix(dataset, "random") {
		return 0 // other data sets decide the number themselves
	}
	if name := sglang.defaultName().FindStringSubmatch(stem(path.Base(f.path))); name != nil {
		return number(jsonString(name[2]))
	}
	return r.settingNumber("requests")
}

// whyTextIsMissing returns a reason to call the trial invalid if its replies had little or no text, and otherwise "". When a
// server sends no usage, SGLang's client credits each request with the tokens that it asked for, even if no text came back.
func whyTextIsMissing(o object) string {
	credited := number(o.get("total_output_tokens"))
	received := number(o.get("total_output_tokens_retokenized"))
	switch {
	case credited > 0 && received == 0:
		return "no text came back"
	case received > 0 && received < credited/2 && number(o.get("mean_itl_ms")) == 0:
		// Only for unstreamed replies. In a stream, reasoning or special tokens could explain the difference.
		return fmt.Sprintf("the text that came back has only %.0f of the %.0f tokens counted", received, credited)
	case number(o.get("median_ttft_ms")) == 0 && number(o.get("mean_ttft_ms")) > 0:
		return "most replies had no text"
	}
	return ""
}

// readSGLangLengths takes the length options of the data set in use. SGLang also writes those of other data sets, with their
// defaults.
func (r *record) readSGLangLengths(o object) {
	dataset := r.settingValue("dataset").String()
	switch {
	case strings.HasPrefix(dataset, "random") || dataset == "image" || dataset == "":
		r.addSetting("isl", o.get("random_input_len"))
		r.addSetting("osl", o.get("random_output_len"))
		r.addSetting("range_ratio", o.get("random_range_ratio"))
		if r.settingValue("range_ratio") != "" {
			r.workloadStated = true // the settings say in full how the requests were made
			r.lengthVariation = describeRangeBelow(r.settingNumber("range_ratio"))
		}
	case dataset == "sharegpt":
		r.addSetting("osl", o.get("sharegpt_output_len"))
	case dataset == "mooncake":
		r.trace = r.settingNumber("rate") == 0
	}
}

// perStartName matches the keys of server_info whose values may change each time a server starts with the same flags.
// classifyKey marks them perStart.
var perStartName = lazy.Regexp(`(^|[._])(port|ports|host|addr|seed)$|^(internal_states|status|max_total_num_tokens|max_req_input_len|` +
	`last_|avg_|startup|launch_command|memory_usage|scheduler_pids|instance_id|tokenizer_path|served_model_name|model_path)`)

// readServerInfo takes the server's flags. A prefill-decode router reports those of each worker.
func (r *record) readServerInfo(info gjson.Result) {
	for _, side := range []string{"prefill", "decode"} {
		if workers := info.Get(side); workers.IsArray() {
			r.keepSetting(setting{name: side + "_workers", value: valueOf(workers.Get("#"))})
			r.readServerFlags(side+"_", workers.Get("0"))
		}
	}
	if !info.Get("decode").IsArray() {
		r.readServerFlags("", info)
	}
}

func (r *record) readServerFlags(prefix string, flags gjson.Result) {
	if !flags.IsObject() {
		return
	}
	flags.ForEach(func(name, v gjson.Result) bool {
		r.readServerFlag(prefix, name.Str, v)
		return true
	})
}

func (r *record) readServerFlag(prefix, name string, v gjson.Result) {
	switch name {
	case "model_path", "model_tag", "model":
		r.addSetting("model", v)
	case "tp_size", "dp_size", "pp_size", "ep_size":
		r.addSetting(prefix+strings.TrimSuffix(name, "_size"), v)
	case "tp", "tensor_parallel_size":
		r.addSetting(prefix+"tp", v)
	default:
		if v.Type != gjson.False && !isBlank(v) && !classifyKey(name).perStart {
			r.addSettingsShownIfNeeded(prefix+name, v, aboutServer)
		}
	}
}
