package diagnosis

import (
	"testing"

	"sweeptui/model"
)

func TestNothingIsSaidWithoutEvidence(t *testing.T) {
	type figures = map[model.Metric]float64
	for name, c := range map[string]struct {
		figures figures // the readings of the config's one trial
		trial   model.Trial
		want    model.Bottleneck // empty for no diagnosis
	}{
		"no readings":                    {},
		"busy GPUs alone":                {figures: figures{model.GPUUtil: 1}},
		"a queue without a cause":        {figures: figures{model.WaitingMean: 9, model.RunningMean: 8}},
		"falling behind, GPUs not read":  {figures: figures{model.WaitingMean: 0}, trial: model.Trial{QueueKeptGrowing: model.Known(true)}},
		"busy GPUs and no queue":         {figures: figures{model.GPUUtil: 1, model.WaitingMean: 0}, want: model.NoBottleneck},
		"a full cache that holds all":    {figures: figures{model.KVUsageMax: 0.99, model.WaitingMean: 0}, want: model.NoBottleneck},
		"one preemption in a thousand":   {figures: figures{model.Preemptions: 1, model.WaitingMean: 0}, want: model.NoBottleneck},
		"a few waiting for a huge batch": {figures{model.WaitingMean: 3, model.RunningMean: 500}, model.Trial{Readings: &model.Readings{WaitedForBatch: 1}}, model.NoBottleneck},
		"many preemptions":               {figures: figures{model.Preemptions: 50}, want: model.KVCacheFull},
		"a queue before busy GPUs":       {figures: figures{model.WaitingMean: 9, model.GPUUtil: 0.99}, want: model.ComputeBound},
		"GPUs at their power limit":      {figures{model.GPUUtil: 0.99}, model.Trial{Readings: &model.Readings{PowerCapped: 0.9}}, model.ComputeBound},
	} {
		for m, v := range c.figures {
			c.trial.Metrics.Set(m, v)
		}
		c.trial.Completed = model.Known(1000)
		d, ok := Of(&model.Config{Rate: 1, Trials: []model.Trial{c.trial}, Pooled: c.trial.Metrics})
		if d.Bottleneck != c.want || ok != (c.want != "") || ok && d.Evidence == "" {
			t.Errorf("%s: got %q (%s), want %q", name, d.Bottleneck, d, c.want)
		}
	}
}
