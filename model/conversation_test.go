package model

import (
	"strings"
	"testing"
)

// A Value is JSON text, and Fields splits it into a load's keys. "think" is a user's pause between turns.
func TestStatedDefaultsKeepALoadsKey(t *testing.T) {
	plain, _ := ParseLoad(Value(`{"isl":8,"osl":4,"rate":2}`).Fields())
	stated, err := ParseLoad(Value(`{"isl":{"mean":8},"osl":4,"rate":2,"turns":1,"think":"0s"}`).Fields())
	// The first release encoded the load like this. Keys are hashes of the encoding, so it must not change.
	const released = `{"api":"completions","isl":8,"osl":4,"range_ratio":1,"speed":1,"rate":2,"arrival":"poisson","requests":120}`
	if err != nil || ValueOf(plain) != released || Hash(stated) != Hash(plain) {
		t.Errorf("got %s and %s (%v)", string(ValueOf(plain)), string(ValueOf(stated)), err)
	}
}

func TestABadConversationOrMixSaysWhy(t *testing.T) {
	// Keys to add to a valid load, and a part of the error that they cause.
	for more, want := range map[string]string{
		`"turns":0`:                                         "turns must be a whole number",
		`"turns":"all"`:                                     "only with prompts or a trace",
		`"turns":2,"api":"completions"`:                     "api must be chat",
		`"think":5`:                                         "with a unit",
		`"think":{"mean":"1s","stddev":"1s"}`:               `unknown key "stddev"`,
		`"turns":{"mean":5,"sd":1,"max":3}`:                 "between min and max",
		`"session-header":"X: y\r\nZ"`:                      "the name of a header",
		`"session-header":"Content-Length"`:                 "needs for itself",
		`"mix":[]`:                                          "a list of classes",
		`"mix":[{"weight":1}]`:                              "class 1: needs a name",
		`"mix":[{"name":"a"},{"name":"a"}]`:                 "two classes named a",
		`"mix":[{"name":"a"},{"name":"b","concurrency":1}]`: `class 2: unknown key "concurrency"`,
		`"mix":[{"name":"a","prefix":8}]`:                   "class 1: prefix is part of each prompt",
	} {
		_, err := ParseLoad(Value(`{"isl":8,"osl":4,"rate":2,` + more + "}").Fields())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", more, err, want)
		}
	}
}

// A limit on a p99 wants 300 requests over a config's 3 trials, so 100 in each. The batch class sends 1 request for every 9 of
// the chat class, so a trial needs 1000.
func TestALimitOnASmallClassNeedsMoreRequests(t *testing.T) {
	const mix = `[{"name":"chat","weight":1,"turns":9},{"name":"batch","slo":["ttft.p99 <= 1s"]}]`
	stripped, limits, err := SplitMix(mix)
	if err != nil || len(limits) != 1 || limits[0].String() != "batch: ttft.p99 <= 1000ms" || strings.Contains(string(stripped), "slo") {
		t.Fatalf("got %s and %v (%v)", string(stripped), limits, err)
	}
	l, _ := ParseLoad(Value(`{"isl":8,"osl":4,"rate":2}`).Fields().With("mix", stripped))
	if got := l.RequestsPerTrial(limits, 3); got != 1000 {
		t.Errorf("a class with a tenth of the requests makes %d in all", got)
	}
}

// first_ttft is the TTFT of a conversation's first turn, and later_ttft that of its other turns.
func TestALimitOnTurnsNeedsTurns(t *testing.T) {
	const mix = `"mix":[{"name":"chat","turns":3},{"name":"batch"}]`
	for _, c := range []struct {
		load, limit string
		refused     bool
	}{
		{mix, "later_ttft.mean <= 1s", false},
		{mix, "chat: later_ttft.mean <= 1s", false},
		{mix, "batch: first_ttft.mean <= 1s", false},
		{mix, "batch: later_ttft.mean <= 1s", true},
		{`"think":"1s"`, "later_ttft.mean <= 1s", true},
		{`"turns":1`, "first_ttft.mean <= 1s", true},
		{`"turns":1`, "ttft.mean <= 1s", false},
	} {
		l, loadErr := ParseLoad(Value(`{"isl":9,"osl":9,"concurrency":1,` + c.load + "}").Fields())
		limit, limitErr := ParseLimit(c.limit)
		if loadErr != nil || limitErr != nil {
			t.Fatal(loadErr, limitErr)
		}
		if err := l.CheckLimits([]Limit{limit}); (err != nil) != c.refused {
			t.Errorf("%s under %s: got %v", c.load, c.limit, err)
		}
	}
}
