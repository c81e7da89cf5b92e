package formats

import (
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"sweeptui/model/lazy"
	"sweeptui/model/redact"
)

// aliases map the tools' names of a setting to the one that a sweep file has.
var aliases = keysOf(map[string]string{
	"concurrency": "concurrency max_concurrency conc users streams",
	"rate":        "request_rate qps rps",
	"requests":    "num_prompts request_count num_requests max_number max_requests",
	"isl":         "input_len input_length random_input_len sonnet_input_len prompt_tokens",
	"osl":         "output_len output_length random_output_len sonnet_output_len sharegpt_output_len output_tokens",
	"range_ratio": "random_range_ratio",
	"prefix":      "random_prefix_len prefix_len prefix_tokens",
	"dataset":     "dataset_name",
	"model":       "model_id",
	"backend":     "endpoint_type",
	"gpus":        "num_gpus gpu_count",
})

// A key classifies a field of a result file by its name alone.
type key struct {
	name  string // as a sweep file would have it
	role  role
	minor bool // see setting.minor

	ignored   bool // a date, an output path or credentials: never kept
	date      bool // it says when a trial ran
	runNumber bool // it numbers runs, unless its value is a word
	secret    bool // it is kept only if its value is a switch or a small number
	measured  bool // it names a result, not a choice
	version   bool // its value is a version, in which 0.10 is not 0.1
	perStart  bool // among a server's flags, it changes from one start to the next
}

var (
	ignoredName = lazy.Regexp(`(^|[._])(date|datetime|timestamp|uuid|pid|authorization|headers?|credentials?|api_keys|passwd|(start|end|finish)(ed)?_?time(_unix)?)$|` +
		`ed_at$|^(time|ts|index|unnamed.*|)$|(result|output|log)_?(file|filename|dir|path)$`)
	runNumberName  = lazy.Regexp(`(^|\.)(run|trial|rep|repeat|repetition|iter|iteration|round|attempt)(_?(no|num|number|index|idx|id))?$|(job|benchmark)_?id$`)
	versionName    = lazy.Regexp(`(^|[._])(version|ver|release)$|^(vllm|sglang|sgl|trt|trtllm|tgi|lmdeploy|dynamo|ollama|cuda|rocm|torch|triton|flashinfer|python|driver)$`)
	runNumberValue = lazy.Regexp(`(?i)^(run|trial)?[\da-f:._ -]*$`)
	measuredName   = lazy.Regexp(`(^|\.)(mean|median|std|avg|p[\d.]+|peak|actual|measured)(_|$)|(^|\.)(metrics|stats|results?)\.|^total_.*(tokens|put)|` +
		`(^|\.)(min|max)_(ttft|tpot|itl|e2e)|(^|\.)(wall|elapsed)_|` +
		`^spec_decode_(accept|num_draft|draft|per_)|^probe_(completed|failed|.*_ms)|(concurrent|successful|failed|completed)_requests|_per_s$|throughput|goodput|` +
		`^spec_(accept(ance|ed)_(rate|length|tokens)|drafts$|position_\d)|` +
		`^(cache_report|steady_state)\.|^diffusion_(committed|denoising|steps_per)|cached_tokens|hit_rate|` +
		`_(mean|median|p\d\d|max)_(pct|mb|w)$|tok(ens)?[_/]s\)?$|^accept(ance)?_(length|rate)|^(ttft|tpot|itl|e2el?)(_(mean|avg|median|p\d|\(?m?s\)?$)|$)|` +
		`^(rtfx|accept_length|errors|generated_texts|ttfts|itls|latencies|rps_change_events|input_lens|output_lens|\w+_times)$`)
)

// keyCache holds a *key for each name of a field. Files repeat the same few, and the patterns are slow.
var keyCache sync.Map

func keyOf(field string) *key {
	if k, ok := keyCache.Load(field); ok {
		return k.(*key)
	}
	k := newKey(field)
	keyCache.Store(strings.Clone(field), k)
	return k
}

func newKey(field string) *key {
	k := &key{name: strings.ReplaceAll(strings.TrimLeft(safeText(field), "-_"), "-", "_")}
	lower := strings.ToLower(k.name)
	if name, ok := aliases[lower]; ok {
		k.name = name
	} else {
		k.ignored = ignoredName().MatchString(lower)
		k.date = dateName().MatchString(lower)
		k.runNumber = runNumberName().MatchString(lower)
		k.secret = redact.MayBeSecret(lower)
		k.measured = measuredName().MatchString(lower)
		k.version = versionName().MatchString(lower)
		k.perStart = perStartName().MatchString(lower)
	}
	switch k.name {
	case "model":
		k.role = roleModel
	case "isl", "osl", "dataset", "dataset_path", "range_ratio", "prefix", "api":
		k.role = roleWorkload
	case "concurrency", "rate", "requests", "duration":
		k.role = roleLoad
	case "burstiness", "arrival", "seed", "num_warmups", "ramp_up_strategy", "ramp_up_start_rps", "ramp_up_end_rps":
		k.role = roleLoad
		k.minor = true
	case "backend", "tokenizer_id", "best_of", "use_beam_search", "image", "recipe_fingerprint", "infmax_model_prefix", "is_multinode":
		k.minor = true
	}
	return k
}

// admits reports whether a field with this key and value may be kept as a setting.
func (k *key) admits(v gjson.Result) bool {
	switch {
	case !v.Exists() || k.ignored:
		return false
	case k.runNumber && runNumberValue().MatchString(v.String()):
		return false
	case k.secret && redact.IsSecret(k.name, v.String()):
		return false
	}
	return true
}

// wordSet makes a set of the words in a text.
func wordSet(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}
