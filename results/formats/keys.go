package formats

import (
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/model/redact"
)

// aliases maps other tools' names for a setting to the name that a sweep file uses. Each entry lists ours, then theirs.
var aliases = keysByAlias(map[string]string{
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

// A keyMeaning is what can be told about a field of a result file from its key (its name) alone. It decides whether the field becomes a
// setting: something that was chosen before the trial, as opposed to measured in it.
type keyMeaning struct {
	name            string // as a sweep file would have it
	about           subject
	onlyToTellApart bool

	ignored   bool // a date, an output path or credentials: never kept
	date      bool // the field says when the trial ran
	runNumber bool // the field counts repeats of one config, as in run=2, unless its value is a word
	secret    bool // the field may hold a secret, and is kept only if its value is a switch or a small number
	measured  bool // the field is a measurement, not a setting
	version   bool // the value is a version, in which 0.10 is not 0.1
	commit    bool // the value is a hash, in which 1234e56 is no number
	perStart  bool // a server flag that changes with each start, such as the port
}

var (
	// Each ...Name pattern matches the lower-case keys that get the keyMeaning field of that name.
	ignoredName = lazy.Regexp(`(^|[._])(date|datetime|timestamp|uuid|pid|authorization|headers?|credentials?|api_keys|passwd|(start|end|finish)(ed)?_?time(_unix)?)$|` +
		`ed_at$|^(time|ts|index|unnamed.*|)$|(result|output|log)_?(file|filename|dir|path)$`)
	runNumberName = lazy.Regexp(`(^|\.)(run|trial|rep|repeat|repetition|iter|iteration|round|attempt)(_?(no|num|number|index|idx|id))?$|(job|benchmark)_?id$`)
	versionName   = lazy.Regexp(`(^|[._])(version|ver|release)$|^(vllm|sglang|sgl|trt|trtllm|tgi|lmdeploy|dynamo|ollama|cuda|rocm|torch|triton|flashinfer|python|driver)$`)
	// runNumberValue matches a value that only numbers a repeat: digits, a hex id or a time.
	runNumberValue = lazy.Regexp(`(?i)^(run|trial)?[\da-f:._ -]*$`)
	measuredName   = lazy.Regexp(`(^|\.)(mean|median|std|avg|p[\d.]+|peak|actual|measured)(_|$)|(^|\.)(metrics|stats|results?)\.|^total_.*(tokens|put)|` +
		`(^|\.)(min|max)_(ttft|tpot|itl|e2e)|(^|\.)(wall|elapsed)_|` +
		`^spec_decode_(accept|num_draft|draft|per_)|^probe_(completed|failed|.*_ms)|(concurrent|successful|failed|completed)_requests|_per_s$|throughput|goodput|` +
		`^spec_(accept(ance|ed)_(rate|length|tokens)|drafts$|position_\d)|` +
		`^(cache_report|steady_state)\.|^diffusion_(committed|denoising|steps_per)|cached_tokens|hit_rate|` +
		`_(mean|median|p\d\d|max)_(pct|mb|w)$|tok(ens)?[_/]s\)?$|^accept(ance)?_(length|rate)|^(ttft|tpot|itl|e2el?)(_(mean|avg|median|p\d|\(?m?s\)?$)|$)|` +
		`^(rtfx|accept_length|errors|generated_texts|ttfts|itls|latencies|rps_change_events|input_lens|output_lens|\w+_times)$`)
)

// keyCache holds a *keyMeaning for each field name seen. Files repeat the same few names, and the patterns are slow.
var keyCache sync.Map

func classifyKey(field string) *keyMeaning {
	if k, ok := keyCache.Load(field); ok {
		return k.(*keyMeaning)
	}
	k := newKeyMeaning(field)
	keyCache.Store(strings.Clone(field), k)
	return k
}

// keepsSpelling reports whether a value is text, however much it looks like a number.
func (k *keyMeaning) keepsSpelling() bool { return k.version || k.commit }

func newKeyMeaning(field string) *keyMeaning {
	k := &keyMeaning{name: strings.ReplaceAll(strings.TrimLeft(safeText(field), "-_"), "-", "_")}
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
		k.commit = model.NamesCommit(lower)
		k.perStart = perStartName().MatchString(lower)
	}
	switch k.name {
	case "model":
		k.about = aboutModel
	case "isl", "osl", "dataset", "dataset_path", "range_ratio", "prefix", "api":
		k.about = aboutWorkload
	case "concurrency", "rate", "requests", "duration":
		k.about = aboutLoad
	case "burstiness", "arrival", "seed", "num_warmups", "ramp_up_strategy", "ramp_up_start_rps", "ramp_up_end_rps":
		k.about = aboutLoad
		k.onlyToTellApart = true
	case "backend", "tokenizer_id", "best_of", "use_beam_search", "image", "recipe_fingerprint", "infmax_model_prefix", "is_multinode":
		k.onlyToTellApart = true
	}
	return k
}

// canBeSetting reports whether a field with this key and value may be kept as a setting.
func (k *keyMeaning) canBeSetting(v gjson.Result) bool {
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
