package model

import "testing"

func TestConfigIDIgnoresNamesOrderAndMeasuredLengths(t *testing.T) {
	config := func(name, params string) *Config {
		return &Config{Name: name, Source: name, Workload: "chat", Concurrency: 8, Params: Value(params).Fields()}
	}
	a := config("a", `{"tp":4,"kv":"fp8"}`)
	if b := config("b", `{"kv":"fp8","spec":null,"tp":"4","measured_isl":510}`); a.ID() != b.ID() {
		t.Error("one config has two identities")
	}
	heavier := config("a", `{"tp":4,"kv":"fp8"}`)
	heavier.Concurrency = 16
	for _, other := range []*Config{heavier, config("a", `{"tp":4}`), config("a", `{"kv":"fp8 tp=4"}`)} {
		if a.ID() == other.ID() || a.IDIgnoringSearchLoad() == other.IDIgnoringSearchLoad() {
			t.Errorf("%v at %d has the identity of %v", other.Params, other.Concurrency, a.Params)
		}
	}
	// IDIgnoringSearchLoad identifies a whole search, so two probes of one search share it.
	a.Search = &Search{Axis: "concurrency"}
	heavier.Search = &Search{Axis: "concurrency"}
	if a.IDIgnoringSearchLoad() != heavier.IDIgnoringSearchLoad() || a.ID() == heavier.ID() {
		t.Error("probes of one search share an AnswerID, and no ID")
	}
}

func TestWorkloadLabels(t *testing.T) {
	measured := MeasuredLengths{MeanLength{510, true}, MeanLength{128, false}}
	for want, w := range map[string]Workload{
		"chat, 8 in, 4 out":                              Load{API: Chat, ISL: 8, OSL: 4, RangeRatio: 1}.WorkloadSpec(),
		"chat, 8 in, 4 out, range-ratio 0.8, prefix 2":   Load{API: Chat, ISL: 8, OSL: 4, RangeRatio: 0.8, Prefix: 2}.WorkloadSpec(),
		"completions, prompts p.jsonl, 4 out":            Load{API: Completions, Prompts: "./p.jsonl", OSL: 4, RangeRatio: 1}.WorkloadSpec(),
		"completions, trace t.csv":                       Load{API: Completions, Trace: "t.csv", RangeRatio: 1}.WorkloadSpec(),
		"org/model, sharegpt, measured ~510 in, 128 out": {Model: "org/model", Source: "sharegpt", Measured: measured},
	} {
		if w.String() != want {
			t.Errorf("got %q, want %q", w, want)
		}
	}
}
