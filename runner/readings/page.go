package readings

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model/lazy"
)

// A role says how the value of a Prometheus metric family contributes to a quantity, which is one of the
// engine-neutral figures that we track: running requests, KV-cache usage, cache hits and so on.
type role int

const (
	isQuantity     role = iota // it is the quantity; if an engine also exports an older name, the higher value counts
	addsToQuantity             // it is added to the quantity
	countsSeries               // the quantity is the number of its series
)

// families are the Prometheus metrics that we read. Each is also accepted with an underscore for its colon, as gateways write it.
// Quantities named spec... are of speculative decoding, and those named front... are counted by the front end of NVIDIA Dynamo.
// The "simulated:" metrics come from the demo's server.
var families = []family{
	{"vllm:num_requests_running", running, isQuantity},
	{"vllm:num_requests_waiting", waiting, isQuantity},
	{"vllm:kv_cache_usage_perc", kvUsage, isQuantity},
	{"vllm:gpu_cache_usage_perc", kvUsage, isQuantity},
	{"vllm:num_preemptions_total", preemptions, isQuantity},
	{"vllm:prefix_cache_hits_total", cacheHits, isQuantity},
	{"vllm:gpu_prefix_cache_hits_total", cacheHits, isQuantity},
	{"vllm:prefix_cache_queries_total", cacheQueries, isQuantity},
	{"vllm:gpu_prefix_cache_queries_total", cacheQueries, isQuantity},
	{"vllm:spec_decode_num_drafts_total", specSteps, isQuantity},
	{"vllm:spec_decode_num_drafts_total", specTokens, addsToQuantity}, // each step gives one token beyond those accepted
	{"vllm:spec_decode_num_accepted_tokens_total", specTokens, addsToQuantity},

	{"sglang:num_running_reqs", running, isQuantity},
	{"sglang:num_queue_reqs", waiting, isQuantity},
	{"sglang:num_prefill_bootstrap_queue_reqs", waiting, addsToQuantity},
	{"sglang:num_decode_prealloc_queue_reqs", waiting, addsToQuantity},
	{"sglang:num_decode_transfer_queue_reqs", waiting, addsToQuantity},
	{"sglang:token_usage", kvUsage, isQuantity},
	{"sglang:num_retracted_requests_total", preemptions, isQuantity},
	{"sglang:cached_tokens_total", cacheHits, isQuantity},
	{"sglang:prompt_tokens_total", cacheQueries, isQuantity},
	{"sglang:spec_accept_length", specLength, isQuantity},

	{"trtllm:num_requests_running", running, isQuantity},
	{"trtllm:num_requests_waiting", waiting, isQuantity},
	{"trtllm:kv_cache_utilization", kvUsage, isQuantity},
	{"trtllm:kv_cache_reused_blocks_total", cacheHits, isQuantity},
	{"trtllm:kv_cache_reused_blocks_total", cacheQueries, addsToQuantity},
	{"trtllm:kv_cache_missed_blocks_total", cacheQueries, addsToQuantity},
	{"trtllm:spec_decode_acceptance_length", specLength, isQuantity},

	// Dynamo's workers pass their engine's names through. Its front end's queue also holds requests in prefill, so it is not read.
	{"dynamo_component_gpu_cache_usage_percent", kvUsage, isQuantity},
	{"dynamo_component_kvstats_gpu_cache_usage_percent", kvUsage, isQuantity},
	{"dynamo_frontend_cached_tokens_sum", frontCacheHits, isQuantity},
	{"dynamo_frontend_input_sequence_tokens_sum", frontCacheQueries, isQuantity},

	{"llamacpp:requests_processing", running, isQuantity},
	{"llamacpp:requests_deferred", waiting, isQuantity},

	{"simulated:gpu_watts", gpuCount, countsSeries},
	{"simulated:gpu_watts", watts, isQuantity},
	{"simulated:gpu_utilization", gpuUtil, isQuantity},
	{"simulated:gpu_hot", gpusHot, isQuantity},
	{"simulated:gpu_shared", gpusShared, isQuantity},
}

// A family maps a Prometheus metric to the quantity that it gives.
type family struct {
	name     string
	quantity quantity
	role     role
}

// lateCounters covers counters that engines export only after their first increment.
// Each key is a metric which shows that the engine would export such a counter. If a page has it, the quantity defaults to 0
// instead of unknown.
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
	// rankLabels tell apart ranks that work on the same batch. Each such rank may report the whole batch, so they must not be summed.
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

// seriesKey returns a series' labels without those that only duplicate a value, so that duplicates get the same key.
// These are the rank labels and, for gauges, SGLang's "priority", whose rows stand beside a row with the total.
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
	v, addends := noValues(), noValues() // each holds a number for every quantity, which is NaN (missing) at first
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
		case f.role == addsToQuantity:
			addends.add(f.quantity, sum)
		case f.role == countsSeries:
			v.keepMax(f.quantity, float64(len(all)))
		case f.quantity.takesMax():
			v.keepMax(f.quantity, highest)
		default:
			v.keepMax(f.quantity, sum)
		}
	}
	for q := range numQuantities {
		v.add(q, addends[q])
	}
	for name, q := range lateCounters {
		if found[name] != nil {
			v.keepMax(q, 0)
		}
	}
	if v[kvUsage] > 1 || v[kvUsage] < 0 {
		v[kvUsage] = missing
	}
	return v
}

func (v *values) empty() bool { return !slices.ContainsFunc(v[:], known) }
