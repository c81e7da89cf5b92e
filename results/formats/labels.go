package formats

import (
	"strings"
	"unicode"

	"sweeptui/model"
)

func isLetterOrDigit(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

// appendSnakeCase appends "mean_ttft_ms" for "Mean TTFT (ms)". It keeps only ASCII letters, digits and points.
func appendSnakeCase(out []byte, label string) []byte {
	gap := false
	for i := range len(label) {
		c := label[i]
		if c >= 'A' && c <= 'Z' {
			c += 'a' - 'A'
		}
		if (c < 'a' || c > 'z') && !isDigit(c) && c != '.' {
			gap = len(out) > 0
			continue
		}
		if gap {
			out = append(out, '_')
		}
		out = append(out, c)
		gap = false
	}
	return out
}

func snakeCase(label string) string { return string(appendSnakeCase(nil, label)) }

// keysByAlias inverts a map from each key to its space-separated aliases, giving a map from each alias to its key.
func keysByAlias(otherNames map[string]string) map[string]string {
	keys := map[string]string{}
	for key, names := range otherNames {
		for name := range strings.FieldsSeq(names) {
			keys[name] = key
		}
	}
	return keys
}

// consoleKeys maps the labels that vLLM's and SGLang's clients print, in snake case, to the keys of the JSON that they save.
var consoleKeys = func() map[string]string {
	keys := keysByAlias(map[string]string{
		"backend":                         "backend",
		"request_rate":                    "traffic_request_rate request_rate_configured_rps",
		"max_concurrency":                 "maximum_request_concurrency max_request_concurrency",
		"burstiness":                      "burstiness_factor",
		"completed":                       "successful_requests",
		"failed":                          "failed_requests",
		"duration":                        "benchmark_duration_s",
		"total_input_tokens":              "total_input_tokens",
		"total_output_tokens":             "total_generated_tokens",
		"total_output_tokens_retokenized": "total_generated_tokens_retokenized",
		"request_throughput":              "request_throughput_req_s",
		"request_goodput":                 "request_goodput_req_s",
		"output_throughput":               "output_token_throughput_tok_s",
		"total_token_throughput":          "total_token_throughput_tok_s total_throughput_tok_s",
	})
	// serveFigures maps those clients' JSON keys to our metrics. A latency's label in snake case is already its key.
	for key, m := range serveFigures {
		if m.IsLatency() {
			keys[key] = key
		}
	}
	return keys
}()

// consoleKey returns the JSON key for a printed label, or "" if the label is unknown.
func consoleKey(label string) string {
	var buffer [2 * maxLabelBytes]byte // on the stack, to save an allocation
	return consoleKeys[string(appendSnakeCase(buffer[:0], label))]
}

// A tableColumn says which JSON key a CSV column stands for, and the factor that converts its cells to that key's unit.
type tableColumn struct {
	key    string
	factor float64
}

// tableColumns maps the CSV headers that people give to vLLM's and SGLang's metrics, in snake case, to those clients' JSON
// keys. A header that does not say the unit or the kind of token, such as "ttft" or "tok/s", is not among them.
var tableColumns = func() map[string]tableColumn {
	columns := map[string]tableColumn{}
	shortened := keysByAlias(map[string]string{
		"duration":               "duration_s benchmark_duration test_time",
		"max_concurrency":        "clients client_count num_clients concurrent_users",
		"request_throughput":     rateNames("req requests throughput_req request_throughput_req") + " request_throughput_rps throughput_rps req_tps",
		"output_throughput":      tokenRateNames("out output output_throughput output_token_throughput") + " output_token_throughput",
		"total_token_throughput": tokenRateNames("total total_throughput total_token_throughput"),
	})
	for _, names := range []map[string]string{consoleKeys, shortened} {
		for name, key := range names {
			columns[name] = tableColumn{key, 1}
		}
	}
	for key, m := range serveFigures {
		columns[key] = tableColumn{key, 1}
		if !m.IsLatency() {
			continue
		}
		// A key such as mean_ttft_ms may also be written ttft_mean_ms, avg_ttft_ms or mean_ttft_s.
		stat, latency, _ := strings.Cut(strings.TrimSuffix(key, "_ms"), "_")
		stats := []string{stat}
		if stat == model.Mean.String() {
			stats = append(stats, "avg")
		}
		for _, stat := range stats {
			for _, name := range []string{stat + "_" + latency, latency + "_" + stat} {
				columns[name+"_ms"] = tableColumn{key, msPerMillisecond}
				columns[name+"_s"] = tableColumn{key, msPerSecond}
			}
		}
	}
	return columns
}()

// rateNames returns each space-separated word with each spelling of "per second" appended: req_s, req_per_sec and so on.
func rateNames(words string) string {
	var names []string
	for word := range strings.FieldsSeq(words) {
		for _, perSecond := range []string{"_s", "_sec", "_per_s", "_per_sec", "_per_second"} {
			names = append(names, word+perSecond)
		}
	}
	return strings.Join(names, " ")
}

// tokenRateNames does the same for "tokens per second".
func tokenRateNames(words string) string {
	var names []string
	for word := range strings.FieldsSeq(words) {
		names = append(names, word+"_tps", rateNames(word+"_tok "+word+"_toks "+word+"_tokens"))
	}
	return strings.Join(names, " ")
}
