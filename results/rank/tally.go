package rank

import (
	"cmp"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// A tally sums what the rules ask about a config's trials, so that each trial is read once.
// All but the first two fields are over the valid ones.
type tally struct {
	valid   int
	invalid *model.Trial // the last such

	completed, failed int
	output, asked     int // tokens, where both are known
	sampled, growing  int
	seconds           float64
	clientBound       string
	firstError        string
}

func newRow(c *model.Config) Row {
	r := Row{Config: c}
	t := &r.tally
	firstLoad := ""
	for i := range c.Trials {
		trial := &c.Trials[i]
		if trial.Invalid != "" {
			t.invalid = trial
			continue
		}
		t.valid++
		t.completed += trial.Completed.Value
		t.failed += trial.Failed.Value
		t.seconds += trial.Seconds
		t.clientBound, t.firstError = cmp.Or(t.clientBound, trial.ClientBound), cmp.Or(t.firstError, trial.FirstError)
		if trial.AskedTokens > 0 && trial.OutputTokens > 0 {
			t.output, t.asked = t.output+trial.OutputTokens, t.asked+trial.AskedTokens
		}
		if trial.Grows.Known {
			t.sampled++
		}
		if trial.Grows.Value {
			t.growing++
		}
		switch load := trial.ServerStart; {
		case load == "":
		case firstLoad == "":
			firstLoad, r.ServerLoads = load, OneLoad
		case load != firstLoad:
			r.ServerLoads = SeveralLoads
		}
	}
	r.Served = r.Pooled(model.RPS)
	if c.Rate > 0 {
		r.Offered = model.Known(c.Rate)
	}
	return r
}

// Pooled returns a figure of the config, if it has a valid trial to stand on.
func (r *Row) Pooled(m model.Metric) model.Optional[float64] {
	if v, ok := stats.Figure(&r.Config.Pooled, m); ok && r.tally.valid > 0 {
		return model.Known(v)
	}
	return model.Optional[float64]{}
}

// typical is a latency's mean, else its median, else 0.
func (r *Row) typical(l model.Latency) float64 {
	return r.Pooled(l.At(model.Mean)).Or(r.Pooled(l.At(model.P50)).Value)
}

// throughput is in output tokens, or else in what a file that lacks those has.
func (r *Row) throughput() float64 {
	return cmp.Or(r.Pooled(model.OutputTPS).Value, r.Pooled(model.TotalTPS).Value, r.Pooled(model.TotalTPSPerGPU).Value)
}

// delivered is the share of the tokens asked for that came back, or 0 if that is unknown.
func (t *tally) delivered() float64 {
	if t.asked == 0 {
		return 0
	}
	return min(float64(t.output)/float64(t.asked), 1)
}

func (t *tally) sheds() bool { return float64(t.failed) > errorShare*float64(t.completed+t.failed) }

// Metrics returns the pooled figures that the config's valid trials stand behind.
func (r *Row) Metrics() (ms model.Metrics) {
	for _, m := range model.AllMetrics {
		if v := r.Pooled(m); v.Known {
			ms.Set(m, v.Value)
		}
	}
	return ms
}
