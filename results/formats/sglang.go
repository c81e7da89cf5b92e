package formats

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

var sglang = &tool{
	name: "SGLang",
	// The backend, the month and day, the requests, and the lengths or the data set.
	defaultName: regexp.MustCompile(`^(sglang|vllm|lmdeploy|trt)[a-z-]*_[01]\d[0-3]\d_\d+_(\d+_\d+|[a-z-]+)$`),
}

// sglangFormat is the JSONL of SGLang's bench_serving: a trial on each line.
var sglangFormat = format{keywords: []string{`"dataset_name"`}, isObject: isSGLang, readObject: readSGLang}

func isSGLang(o object) bool {
	return o.has("total_output_tokens_retokenized") || o.has("dataset_name") && o.has("mean_e2e_latency_ms", "median_e2e_latency_ms")
}

// sglangKeys are no ordinary settings. Its concurrency is a measured mean.
var sglangKeys = wordSet("concurrency server_info sharegpt_output_len random_input_len random_output_len random_range_ratio")

func isSGLangKey(name string, v gjson.Result) bool {
	return sglangKeys[name] || name == "request_rate" && v.Str == "trace"
}

func readSGLang(f *file, o object) error {
	r, err := readServe(sglang, f, o)
	if err != nil {
		return err
	}
	r.trace = o.get("request_rate").Str == "trace"
	r.readSGLangLengths(o)
	if t := &r.trial; t.Completed.Known { // the number that was sent is not saved
		r.keep(setting{name: "requests", value: numberValue(float64(t.Completed.Value + t.Failed.Value)), role: roleLoad, minor: true})
	}
	r.readServerInfo(o.get("server_info"))
	f.add(r)
	return nil
}

// readSGLangLengths takes the lengths that apply to the data set. The others are written too, with their defaults.
func (r *record) readSGLangLengths(o object) {
	dataset := r.value("dataset").String()
	switch {
	case strings.HasPrefix(dataset, "random") || dataset == "image":
		r.set("isl", o.get("random_input_len"))
		r.set("osl", o.get("random_output_len"))
		r.set("range_ratio", o.get("random_range_ratio"))
		if r.value("range_ratio") != "" {
			r.complete = true
			r.spread = rangeBelow(r.number("range_ratio"))
		}
	case dataset == "sharegpt":
		r.set("osl", o.get("sharegpt_output_len"))
	case dataset == "mooncake":
		r.trace = r.number("rate") == 0
	}
}

// perStartName matches what changes each time a server starts with the same flags.
var perStartName = regexp.MustCompile(`(^|[._])(port|ports|host|addr|seed)$|^(internal_states|status|max_total_num_tokens|max_req_input_len|` +
	`last_|avg_|startup|memory_usage|scheduler_pids|instance_id|tokenizer_path|served_model_name|model_path)`)

// readServerInfo takes the server's flags. A prefill-decode router reports those of each worker.
func (r *record) readServerInfo(info gjson.Result) {
	for _, side := range []string{"prefill", "decode"} {
		if workers := info.Get(side); workers.IsArray() {
			r.keep(setting{name: side + "_workers", value: valueOf(workers.Get("#"))})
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
		switch name.Str {
		case "model_path":
			r.set("model", v)
		case "tp_size", "dp_size", "pp_size", "ep_size":
			r.set(prefix+strings.TrimSuffix(name.Str, "_size"), v)
		default:
			if v.Type != gjson.False && !isBlank(v) && !keyOf(name.Str).perStart {
				r.setMinor(prefix+name.Str, v, roleServer)
			}
		}
		return true
	})
}
