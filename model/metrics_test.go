package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"
)

// Metrics that only the tests define, to show that adding a metric takes one line.
var (
	testCost      = define("test_cost", Unitless, LowerIsBetter, "a cost")
	testUsage     = define("test_usage.max", Share, NoDirection, "a reading")
	testFirstTurn = defineLatency("test_first", "time to the first token of a conversation")
)

// A Metrics value stores the first commonMetrics entries of the table of metrics in an array, and the rest in a compact encoding.
// init lengthens the table, so that tests often reach the second kind.
func init() {
	for i := range 60 {
		define(fmt.Sprint("test_reading", i), Watts, NoDirection, "a reading")
	}
}

// Latencies and percentiles are numbered as the table lists them, and goodput is the last of the commonMetrics.
func TestTheTableAgreesWithItsConstants(t *testing.T) {
	if got := fmt.Sprint(Latencies, E2E.At(P99), Metric(commonMetrics-1)); got != "[ttft tpot itl e2e] e2e.p99 goodput" {
		t.Error(got)
	}
}

func TestANewMetricIsOneEntry(t *testing.T) {
	if !testCost.LowerWins() || testCost.IsLatency() || testUsage.LowerWins() || testUsage.Direction() != NoDirection {
		t.Error("a cost is no latency, and a reading has no direction")
	}
	if l, stat, ok := testFirstTurn.At(P90).Latency(); l != testFirstTurn || stat != P90 || !ok {
		t.Error("the new latency splits into", l, stat, ok)
	}
	for text, want := range map[string]string{
		"test_usage.max <= 90%": "test_usage.max <= 0.9",
		"TEST_COST < 2 ~10%":    "test_cost < 2 ~0.2", // ~ gives a tolerance
		"test_first.p90 <= 1s":  "test_first.p90 <= 1000ms",
	} {
		if limit, err := ParseLimit(text); err != nil || limit.String() != want {
			t.Errorf("%s reads as %s, %v", text, limit, err)
		}
	}
	if _, err := ParseLimit("test_cost < 2ms"); err == nil {
		t.Error("a cost was given in milliseconds")
	}
	if got := testUsage.Format(0.875) + ", " + testCost.Format(1.5); got != "87.5%, 1.50" {
		t.Error(got)
	}
}

func TestMetricsActAsAMapThatIsCopiedByValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ms Metrics
		want := map[Metric]float64{}
		for range rapid.IntRange(0, 60).Draw(t, "steps") {
			copied := ms
			before := maps.Clone(want)
			m := rapid.SampledFrom(AllMetrics).Draw(t, "metric")
			if rapid.IntRange(0, 3).Draw(t, "action") == 0 {
				ms.Delete(m)
				delete(want, m)
			} else {
				want[m] = rapid.Float64Range(-1e9, 1e9).Draw(t, "value")
				ms.Set(m, want[m])
			}
			if !maps.Equal(maps.Collect(copied.All()), before) {
				t.Fatal("a copy changed with its original")
			}
		}
		for _, m := range AllMetrics {
			wanted, has := want[m]
			if v, ok := ms.Get(m); v != wanted || ok != has {
				t.Fatalf("%s is %v, %v; want %v, %v", m, v, ok, wanted, has)
			}
		}
		var fromJSON, fromGob Metrics
		packed, _ := ms.GobEncode()
		if json.Unmarshal(ms.AppendJSON(nil), &fromJSON) != nil || fromGob.GobDecode(packed) != nil || fromJSON != ms || fromGob != ms {
			t.Fatalf("%v does not survive saving", want)
		}
	})
}

func TestUnknownMetricsArePassedOver(t *testing.T) {
	var ms Metrics
	err := json.Unmarshal([]byte(`{"rps": 2, "future": 1, "later": {"a": []}, "goodput": null}`), &ms)
	if got := string(ms.AppendJSON(nil)); err != nil || got != `{"rps":2}` {
		t.Error(got, err)
	}
}
