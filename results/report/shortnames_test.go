package report

import (
	"testing"

	"sweeptui/model"
)

func TestAShortNameKeepsEveryValue(t *testing.T) {
	for _, c := range []struct{ name, params, want string }{
		{"tensor-parallel-size2_max_num_seqs64_fp8", `{"tensor-parallel-size":2,"max_num_seqs":64,"kv-cache-dtype":"fp8"}`, "tp2_mns64_fp8"},
		{"chunked-prefill-true_no-speculative-tokens_concurrency8", `{"chunked-prefill":true,"speculative-tokens":null,"concurrency":8}`, "cp-true_no-st_conc8"},
		{"max-num-seqs8_max-num-splits4", `{"max-num-seqs":8,"max-num-splits":4}`, "mns8_max-num-splits4"}, // both would abbreviate to mns
		{"meta-llama3_tp4", `{"model":"meta-llama3","tp":4}`, "meta-llama3_tp4"},
		{"nightly-max-num-seqs8", `{"max-num-seqs":8}`, "nightly-max-num-seqs8"},
		{"attention-flash", `{"attention":"attention-flash"}`, "attention-flash"},
	} {
		if got := ShortName(c.name, model.Value(c.params).Fields()); got != c.want {
			t.Errorf("%s is shortened to %s, want %s", c.name, got, c.want)
		}
	}
}
