package report

import (
	"slices"
	"testing"

	"sweeptui/model"
	"sweeptui/results/rank"
)

func TestAShortNameKeepsEveryValue(t *testing.T) {
	for _, c := range []struct{ name, params, want string }{
		{"tensor-parallel-size2_max_num_seqs64_fp8", `{"tensor-parallel-size":2,"max_num_seqs":64,"kv-cache-dtype":"fp8"}`, "tp2_mns64_fp8"},
		{"chunked-prefill-true_no-speculative-tokens_concurrency8", `{"chunked-prefill":true,"speculative-tokens":null,"concurrency":8}`, "cp-true_no-st_conc8"},
		{"max-num-seqs8_max-num-splits4", `{"max-num-seqs":8,"max-num-splits":4}`, "max-num-seqs8_max-num-splits4"}, // both would abbreviate to mns
		{"meta-llama3_tp4", `{"model":"meta-llama3","tp":4}`, "meta-llama3_tp4"},
		{"nightly-max-num-seqs8", `{"max-num-seqs":8}`, "nightly-max-num-seqs8"},
		{"attention-flash", `{"attention":"attention-flash"}`, "attention-flash"},
	} {
		if got := ShortName(c.name, model.Value(c.params).Fields()); got != c.want {
			t.Errorf("%s is shortened to %s, want %s", c.name, got, c.want)
		}
	}
}

func TestSettingsWhoseAbbreviationsCollideKeepTheirFullNames(t *testing.T) {
	const prefix = "tensor-parallel-size8_max-num-seqs64_"
	eager := &model.Config{Name: prefix + "enforce-eager-true", Params: model.Value(`{"tensor-parallel-size":8,"max-num-seqs":64,"enforce-eager":true}`).Fields()}
	eplb := &model.Config{Name: prefix + "enable-eplb-true", Params: model.Value(`{"tensor-parallel-size":8,"max-num-seqs":64,"enable-eplb":true}`).Fields()}
	short := newShortNames([]*model.Config{eager, eplb})
	got := []string{short.ShortenIfLong(eager.Name), short.Shorten(eplb.Name, eplb.Params), short.Setting("enable-eplb"), short.Note()}
	want := []string{"tp8_mns64_enforce-eager-true", "tp8_mns64_enable-eplb-true", "enable-eplb", "Where room is short, tp is tensor-parallel-size, mns is max-num-seqs."}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A setting that is computed from another, as requests is from tensor-parallel-size here, gets no column. With only two configs,
// every setting that differs looks computed from the first, so those that appear in the configs' names must keep their columns.
func TestEverySettingInTheNamesOfTwoConfigsGetsAColumn(t *testing.T) {
	labels := RowLabelsForConfigs([]*model.Config{
		{Name: "tensor-parallel-size1_gpu-memory-utilization0.9_auto", Params: model.Value(`{"tensor-parallel-size":1,"gpu-memory-utilization":0.9,"kv":"auto","requests":10}`).Fields()},
		{Name: "tensor-parallel-size2_gpu-memory-utilization0.85_fp8", Params: model.Value(`{"tensor-parallel-size":2,"gpu-memory-utilization":0.85,"kv":"fp8","requests":20}`).Fields()},
	})
	varying := labels.Settings.Varying
	if got := namesOfSettings(varying); !slices.Equal(got, []string{"tensor-parallel-size", "gpu-memory-utilization", "kv"}) {
		t.Fatalf("the columns are %q", got)
	}
	if order := varying[1].Order(&rank.Row{Config: &model.Config{Params: model.Value(`{"gpu-memory-utilization":0.9}`).Fields()}}); order != 1 {
		t.Errorf("0.9 has place %d among 0.85 and 0.9", order)
	}
}
