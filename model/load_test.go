package model

import (
	"errors"
	"testing"
)

func TestALoadsDefaultCounts(t *testing.T) {
	// A load, and the measured and warm-up requests that it gets by default.
	for values, want := range map[Value][2]int{
		`{"isl":8,"osl":4,"concurrency":6}`:             {60, 6},
		`{"isl":8,"osl":4,"rate":2.25,"concurrency":6}`: {135, 4},
		`{"isl":8,"osl":4,"rate":1,"duration":"1m"}`:    {0, 4},
		`{"trace":"t.csv","warmup":0}`:                  {0, 0},
	} {
		l, err := ParseLoad(values.Fields())
		if got := [2]int{l.Requests, l.WarmupRequests()}; err != nil || got != want || l.API != Completions || l.Arrival != Poisson {
			t.Errorf("%s gives %+v (%v), want %v requests and warm-ups", values, l, err, want)
		}
	}
}

func TestARateOfConversationsOutlastsItsRampUpByDefault(t *testing.T) {
	for values, seconds := range map[Value]int{
		`{"isl":8,"osl":50,"turns":10,"rate":1,"think":"5s"}`:                      60,
		`{"isl":8,"osl":500,"turns":10,"rate":1}`:                                  300,
		`{"isl":8,"osl":50,"turns":10,"rate":1,"think":{"mean":"20s","sd":"15s"}}`: 150,
		`{"isl":8,"osl":50,"turns":10,"rate":1,"think":"5h"}`:                      3600,
	} {
		if l, err := ParseLoad(values.Fields()); err != nil || l.Requests != 10*seconds {
			t.Errorf("%s gives %d requests (%v), want those of %d s", values, l.Requests, err, seconds)
		}
	}
}

func TestABadLoadNamesItsKey(t *testing.T) {
	good := Value(`{"isl":8,"osl":4,"rate":2}`).Fields()
	// Each setting makes the good load invalid. An empty value removes the key.
	for _, p := range []Param{
		{"isl", ""}, {"osl", ""}, {"isl", "0"}, {"isl", "1.5"}, {"osl", "1e9"}, {"rate", "-1"}, {"rate", `"inf"`}, {"rate", `"nan"`}, {"api", `"rest"`}, {"range-ratio", "2"},
		{"prefix", "8"}, {"speed", "2"}, {"trace", `"t.csv"`}, {"prompts", `"p.jsonl"`}, {"duration", "30"}, {"duration", `"9999h"`}, {"extra", "[1]"}, {"model", "[]"},
	} {
		_, err := ParseLoad(good.With(p.Name, p.Value))
		if fault, ok := errors.AsType[*KeyError](err); !ok || fault.Key != p.Name {
			t.Errorf("%s: %s gives %v", p.Name, string(p.Value), err)
		}
	}
}
