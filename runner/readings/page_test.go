package readings

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/runner/testenv"
	_ "sweeptui/runner/testenv/seeded"
)

// readFixture returns the text of a file under shared/data. The .prom files there are pages saved from real servers.
func readFixture(t testing.TB, path ...string) string {
	data, err := os.ReadFile(testenv.Shared(t, append([]string{"data"}, path...)...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// wantParsed parses a Prometheus page and checks the value of every quantity: each kind of figure that we read, such as the
// requests running. A quantity that want omits must be missing.
func wantParsed(t *testing.T, page string, want map[quantity]float64) {
	t.Helper()
	got := parsePage([]byte(page))
	for q := range numQuantities {
		if v, listed := want[q]; listed != known(got[q]) || listed && v != got[q] {
			t.Errorf("%s is %v, want %v (wanted at all: %t)", savedNames[q], got[q], v, listed)
		}
	}
}

func TestRealPages(t *testing.T) {
	wantParsed(t, readFixture(t, "readings", "llamacpp-b9222-busy.prom"), map[quantity]float64{running: 2, waiting: 2})
	wantParsed(t, readFixture(t, "readings", "llamacpp-b9222-after.prom"), map[quantity]float64{running: 0, waiting: 0})
	wantParsed(t, readFixture(t, "readings", "dcgm-gb200.prom"), nil)

	idle := readFixture(t, "readings", "sglang-tp4-excerpt.prom")
	wantParsed(t, idle, map[quantity]float64{running: 0, waiting: 0, kvUsage: 0, preemptions: 0})
	// The same page with 7 requests running, split over two priorities. Each of four ranks reports all 7.
	var busy strings.Builder
	byPriority := strings.NewReplacer(`"",tp_rank="0"} 0.0`, `"",tp_rank="0"} 7`, `"0",tp_rank="0"} 0.0`, `"0",tp_rank="0"} 3`, `"10",tp_rank="0"} 0.0`, `"10",tp_rank="0"} 4`)
	for line := range strings.Lines(idle) {
		if !strings.HasPrefix(line, "sglang:num_running_reqs") {
			busy.WriteString(line)
			continue
		}
		for rank := range 4 {
			ranks := strings.NewReplacer(`tp_rank="0"`, fmt.Sprintf(`tp_rank="%d"`, rank), `ep_rank="0"`, fmt.Sprintf(`ep_rank="%d"`, rank))
			busy.WriteString(ranks.Replace(byPriority.Replace(line)))
		}
	}
	wantParsed(t, busy.String(), map[quantity]float64{running: 7, waiting: 0, kvUsage: 0, preemptions: 0})
}

func TestTheNamesThatWeReadAreTheEnginesOwn(t *testing.T) {
	listed := readFixture(t, "readings", "vllm-v0.26.0-families.txt") + readFixture(t, "readings", "sglang-v0.5.17-families.txt")
	for _, f := range families { // the Prometheus metrics that we read
		// The list comes from a vLLM that ran without speculative decoding, and that no longer has the gpu_ names.
		checked := strings.HasPrefix(f.name, "sglang:") || strings.HasPrefix(f.name, "vllm:") && !strings.Contains(f.name, ":spec_") && !strings.Contains(f.name, ":gpu_")
		if checked && !strings.Contains(listed, "\n"+f.name+" ") {
			t.Errorf("no engine has %s", f.name)
		}
	}
}

// vLLM's engines and SGLang's data-parallel ranks add up, but tensor-parallel ranks repeat one value. kvUsage is the highest.
// specTokens is the accepted tokens plus one for each draft step. waiting includes SGLang's transfer queue, and cacheQueries is
// its prompt tokens, or TensorRT-LLM's reused and missed blocks.
func TestRanksAreSummedOnlyWhereTheyHaveBatchesOfTheirOwn(t *testing.T) {
	wantParsed(t, `vllm:num_requests_running{engine="0",model_name="a } b"} 3.0
vllm:num_requests_running{engine="1",model_name="a } b"} 4.0 1700000000
vllm:num_requests_waiting{engine="0"} 5
vllm:num_requests_waiting_by_reason{engine="0",reason="capacity"} 5
vllm:kv_cache_usage_perc{engine="0"} 0.25
vllm:kv_cache_usage_perc{engine="1"} 0.5
vllm:prefix_cache_hits_total{engine="0"} 1e+03
vllm:gpu_prefix_cache_hits_total{engine="0"} 1e+03
vllm:prefix_cache_hits_created{engine="0"} 1.7e+09
vllm:spec_decode_num_drafts_total{engine="0"} 10
vllm:spec_decode_num_accepted_tokens_total{engine="0"} 15
`, map[quantity]float64{running: 7, waiting: 5, kvUsage: 0.5, cacheHits: 1000, specSteps: 10, specTokens: 25})
	wantParsed(t, `sglang_num_queue_reqs{dp_rank="0",tp_rank="0"} 2
sglang_num_queue_reqs{dp_rank="0",tp_rank="1"} 2
sglang_num_queue_reqs{dp_rank="1",tp_rank="2"} 3
sglang_num_decode_transfer_queue_reqs{dp_rank="1",tp_rank="2"} 1
sglang_prompt_tokens_total{priority="0"} 10
sglang_prompt_tokens_total{priority="10"} 20
`, map[quantity]float64{waiting: 6, cacheQueries: 30, cacheHits: 0})
	wantParsed(t, "trtllm_kv_cache_reused_blocks_total 3\r\ntrtllm_kv_cache_missed_blocks_total 9\r\ndynamo_frontend_queued_requests 4\r\n",
		map[quantity]float64{cacheHits: 3, cacheQueries: 12})
}

func TestABadLineDoesNotSpoilTheOthers(t *testing.T) {
	for _, bad := range []string{"NaN", "+Inf", "-1", "many", "", `{a="1" 3`} {
		wantParsed(t, "vllm:num_requests_running "+bad+"\nvllm:kv_cache_usage_perc 42\nvllm:num_requests_waiting 1\n", map[quantity]float64{waiting: 1})
	}
	rapid.Check(t, func(t *rapid.T) {
		junk := rapid.StringOf(rapid.RuneFrom([]rune("{}\"\\=, \t\n#0.e-a"))).Draw(t, "junk")
		if got := parsePage([]byte("vllm:num_requests_running" + junk + "\nvllm:num_requests_waiting 1\n")); got[waiting] != 1 || got[running] < 0 {
			t.Fatal(got)
		}
	})
}

// UsualPages gets the server's URL, its readiness URLs and its own host's names. Only n2 is another host, and so a worker.
func TestWorkersAreFoundOnceEach(t *testing.T) {
	pages := UsualPages("http://127.0.0.1:80", []string{"/health", "http://n1:80/health", "http://n2:81/health", "http://n2:81/v1/models"}, []string{"127.0.0.1", "n1"})
	if len(pages) != 2 || pages[1][0] != "http://n2:81/metrics" {
		t.Error(pages)
	}
}

func TestTensorRTLLMHasZeroCacheHitsUntilItExportsTheCounter(t *testing.T) {
	wantParsed(t, `trtllm_num_requests_running{engine_type="pytorch",model_name="m"} 8.0
trtllm_kv_cache_missed_blocks_total{engine_type="pytorch",model_name="m"} 9.0
trtllm_spec_decode_acceptance_length{engine_type="pytorch",model_name="m"} 2.5
`, map[quantity]float64{running: 8, cacheHits: 0, cacheQueries: 9, specLength: 2.5})
}
