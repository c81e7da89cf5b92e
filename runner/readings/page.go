package readings

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model/lazy"
)

// A use says how the value of a Prometheus metric family contributes to a quantity.
type use int

const (
	whole use = iota // it is the quantity; if an engine also exports an older name, the higher value counts
	part             // it is added to the quantity
	count            // the quantity is the number of its series
)

// families are the Prometheus metrics that we read. Each is also accepted with an underscore for its colon, as gateways write it.
var families = []family{
	{"vllm:num_requests_running", running, whole},
	{"vllm:num_requests_waiting", waiting, whole},
	{"vllm:kv_cache_usage_perc", kvUsage, whole},
	{"vllm:gpu_cache_usage_perc", kvUsage, whole},
	{"vllm:num_preemptions_total", preemptions, whole},
	{"vllm:prefix_cache_hits_total", cacheHits, whole},
	{"vllm:gpu_prefix_cache_hits_total", cacheHits, whole},
	{"vllm:prefix_cache_queries_total", cacheQueries, whole},
	{"vllm:gpu_prefix_cache_queries_total", cacheQueries, whole},
	{"vllm:spec_decode_num_drafts_total", specSteps, whole},
	{"vllm:spec_decode_num_drafts_total", specTokens, part}, // each step gives one token beyond those accepted
	{"vllm:spec_decode_num_accepted_tokens_total", specTokens, part},

	{"sglang:num_running_reqs", running, whole},
	{"sglang:num_queue_reqs", waiting, whole},
	{"sglang:num_prefill_bootstrap_queue_reqs", waiting, part},
	{"sglang:num_decode_prealloc_queue_reqs", waiting, part},
	{"sglang:num_decode_transfer_queue_reqs", waiting, part},
	{"sglang:token_usage", kvUsage, whole},
	{"sglang:num_retracted_requests_total", preemptions, whole},
	{"sglang:cached_tokens_total", cacheHits, whole},
	{"sglang:prompt_tokens_total", cacheQueries, whole},
	{"sglang:spec_accept_length", specLength, whole},

	{"trtllm:num_requests_running", running, whole},
	{"trtllm:num_requests_waiting", waiting, whole},
	{"trtllm:kv_cache_utilization", kvUsage, whole},
	{"trtllm:kv_cache_reused_blocks_total", cacheHits, whole},
	{"trtllm:kv_cache_reused_blocks_total", cacheQueries, part},
	{"trtllm:kv_cache_missed_blocks_total", cacheQueries, part},
	{"trtllm:spec_decode_acceptance_length", specLength, whole},

	// Dynamo's workers pass their engine's names through. Its front end's queue also holds requests in prefill, so it is not read.
	{"dynamo_component_gpu_cache_usage_percent", kvUsage, whole},
	{"dynamo_component_kvstats_gpu_cache_usage_percent", kvUsage, whole},
	{"dynamo_frontend_cached_tokens_sum", frontCacheHits, whole},
	{"dynamo_frontend_input_sequence_tokens_sum", frontCacheQueries, whole},

	{"llamacpp:requests_processing", running, whole},
	{"llamacpp:requests_deferred", waiting, whole},

	{"simulated:gpu_watts", gpuCount, count},
	{"simulated:gpu_watts", watts, whole},
	{"simulated:gpu_utilization", gpuUtil, whole},
	{"simulated:gpu_hot", gpusHot, whole},
	{"simulated:gpu_shared", gpusShared, whole},
}

// A family maps a Prometheus metric to the quantity that it gives.
type family struct {
	name     string
	quantity quantity
	use      use
}

// lateCounters lists counters that engines export only after their first increment.
// If a page has the metric in the key, the quantity in the value is 0 when it is absent, not unknown.
var lateCounters = map[string]quantity{
	"sglang:realtime_tokens_total": preemptions,
	"sglang:prompt_tokens_total":   cacheHits,

	"trtllm:kv_cache_missed_blocks_total": cacheHits,
}

// spellings maps each name on a page to the one in the tables above.
var spellings = func() map[string]string {
	names := map[string]string{}
	add := func(name string) {
		names[name] = name
		names[strings.ReplaceAll(name, ":", "_")] = name
	}
	for _, f := range families {
		add(f.name)
	}
	for name := range lateCounters {
		add(name)
	}
	return names
}()

// takesMax reports whether a quantity is taken from the highest of several ranks or workers, and not from their sum.
func (q quantity) takesMax() bool { return q == kvUsage || q == specLength || q == gpuUtil }

var (
	label = lazy.Regexp(`(\w+)="(?:[^"\\]|\\.)*"`)
	// rankLabels tell apart the ranks that work on one batch, each of which may report all of it.
	rankLabels = []string{"tp_rank", "pp_rank", "moe_ep_rank", "attn_cp_rank", "cp_rank", "pid"}
)

// maxSeries bounds the series that are read from one page.
const maxSeries = 10_000

// parsePage reads the families that we know from Prometheus's text format. It passes over any line that it cannot read.
func parsePage(page []byte) values {
	found := map[string]map[string]float64{} // by family, then by labels
	read := 0
	for line := range bytes.Lines(page) {
		end := bytes.IndexAny(line, "{ \t")
		if end < 0 {
			continue
		}
		name, wanted := spellings[string(line[:end])]
		if !wanted {
			continue
		}
		read++
		if read > maxSeries {
			return noValues()
		}
		labels, value, ok := splitSeries(string(line[end:]))
		if !ok {
			continue
		}
		if found[name] == nil {
			found[name] = map[string]float64{}
		}
		key := seriesKey(name, labels)
		found[name][key] = max(found[name][key], value)
	}
	return reduce(found)
}

// splitSeries reads what follows a name: labels, a value and perhaps a timestamp.
func splitSeries(rest string) (labels string, value float64, ok bool) {
	end := strings.LastIndexByte(rest, '}') + 1
	fields := strings.Fields(rest[end:])
	if len(fields) == 0 || end == 0 && strings.Contains(rest, "{") {
		return "", 0, false
	}
	value, err := strconv.ParseFloat(fields[0], 64)
	return rest[:end], value, err == nil && value >= 0 && value <= math.MaxInt64
}

// seriesKey is the same for series that repeat one another. SGLang's gauges have a row for each priority beside the total.
func seriesKey(name, labels string) string {
	isGauge := !strings.HasSuffix(name, "_total")
	var key strings.Builder
	for _, match := range label().FindAllStringSubmatch(labels, -1) {
		repeats := slices.Contains(rankLabels, match[1]) || isGauge && match[1] == "priority"
		if !repeats {
			key.WriteString(match[0])
		}
	}
	return key.String()
}

// reduce combines a page's series, given by family and then by labels, into one value for each quantity.
func reduce(found map[string]map[string]float64) values {
	v, parts := noValues(), noValues()
	for _, f := range families {
		all := found[f.name]
		if all == nil {
			continue
		}
		var sum, highest float64
		for _, value := range all {
			sum += value
			highest = max(highest, value)
		}
		switch {
		case f.use == part:
			parts.add(f.quantity, sum)
		case f.use == count:
			v.raise(f.quantity, float64(len(all)))
		case f.quantity.takesMax():
			v.raise(f.quantity, highest)
		default:
			v.raise(f.quantity, sum)
		}
	}
	for q := range quantities {
		v.add(q, parts[q])
	}
	for name, q := range lateCounters {
		if found[name] != nil {
			v.raise(q, 0)
		}
	}
	if v[kvUsage] > 1 || v[kvUsage] < 0 {
		v[kvUsage] = missing
	}
	return v
}

func (v *values) empty() bool { return !slices.ContainsFunc(v[:], known) }
