package stats

import (
	"math"
	"testing"

	"sweeptui/model"
)

func TestReadingsPoolAsRatiosOfSums(t *testing.T) {
	trial := func(seconds float64, figures map[model.Metric]float64) *model.Trial {
		out := &model.Trial{Seconds: seconds}
		for m, v := range figures {
			out.Metrics.Set(m, v)
		}
		return out
	}
	pooled, _ := PoolSummaries([]*model.Trial{
		trial(10, map[model.Metric]float64{model.OutputTPS: 100, model.JoulesPerOutputToken: 4, model.WaitingMean: 8, model.WaitingMax: 9, model.Preemptions: 4}),
		trial(30, map[model.Metric]float64{model.OutputTPS: 300, model.JoulesPerOutputToken: 1, model.WaitingMean: 0, model.WaitingMax: 2, model.Preemptions: 0}),
		trial(50, map[model.Metric]float64{model.OutputTPS: 300}), // the server's metrics page gave no readings
	})
	for m, want := range map[model.Metric]float64{model.JoulesPerOutputToken: 13000.0 / 10000, model.WaitingMean: 2, model.WaitingMax: 9, model.Preemptions: 2} {
		if got, ok := pooled.Get(m); !ok || math.Abs(got-want) > 1e-9 {
			t.Errorf("%s is %v, want %v", m, got, want)
		}
	}
	if v, ok := pooled.Get(model.KVUsageMean); ok {
		t.Errorf("a reading that no trial has is %v", v)
	}
}
