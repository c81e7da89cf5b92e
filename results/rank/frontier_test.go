package rank

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/results/stats/statstest"
)

func TestTheFrontIsWhatNothingDominates(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var configs []model.Config
		figure := rapid.IntRange(1, 6) // few values, so that ties are common
		gpus := rapid.IntRange(0, 2).Draw(rt, "gpus")
		for i := range rapid.IntRange(1, 15).Draw(rt, "configs") {
			drawn := statstest.Figures{tpot: float64(figure.Draw(rt, "tpot")), model.OutputTPS: float64(figure.Draw(rt, "tps"))}
			c := configOf(fmt.Sprint(i), statstest.Trial(drawn))
			c.Source = fmt.Sprint(i % 2)
			c.Eval = &model.EvalResult{Failed: i%5 == 4} // a failed eval excludes the config
			c.Pooled.Derive(gpus)
			configs = append(configs, c)
		}
		r := ranked(t, Options{By: e2e}, configs...)
		rows := r.ByWorkload()[0]
		y := ThroughputMetric(rows)
		points := r.Front(rows, model.UserTPS, y)
		if (y == model.OutputTPSPerGPU) != (gpus > 0) || len(points) != len(configs) {
			rt.Fatalf("%d points of %s with %d GPUs", len(points), y, gpus)
		}
		for _, p := range points {
			beaten := slices.ContainsFunc(points, func(q Point) bool {
				return !q.Row.Config.Eval.Failed && q.X >= p.X && q.Y >= p.Y && (q.X > p.X || q.Y > p.Y)
			})
			if want := !beaten && !p.Row.Config.Eval.Failed; p.Front != want || p.Row.Frontier != want {
				rt.Fatalf("%+v: on the front should be %v", p, want)
			}
		}
		// A low TPOT is a high user_tps, so the front must be the same.
		for _, p := range r.Front(rows, tpot, y) {
			if p.Front != p.Row.Frontier {
				rt.Fatalf("%+v: by TPOT, on the front is %v", p, p.Front)
			}
		}
	})
}

func TestNoiseUnderOneOfferedRateMakesNoFrontier(t *testing.T) {
	// offered makes an open-loop config at this rate, in requests/s.
	offered := func(name string, rate float64, gpus int, tpotMs, throughput float64) model.Config {
		c := configOf(name, statstest.Trial(statstest.Figures{tpot: tpotMs, model.OutputTPS: throughput}))
		c.Rate = rate
		c.GPUs = gpus
		c.Pooled.Derive(gpus)
		c.SetPrice(2)
		return c
	}
	// All are offered 3 requests/s per GPU. Each slower server happens to show a little more throughput for each GPU.
	oneRate := []model.Config{offered("a", 3, 1, 10, 300), offered("b", 3, 1, 11, 303), offered("c", 6, 2, 12, 612)}
	// Each key lists the configs that should be on the Pareto front. "faster" is offered a higher rate and "lags" does not keep
	// up with its rate, so their throughput differs by more than noise.
	for want, configs := range map[string][]model.Config{
		"[a]":        oneRate,
		"[a faster]": append(slices.Clone(oneRate), offered("faster", 3.2, 1, 13, 320)),
		"[lags a]":   append(slices.Clone(oneRate), offered("lags", 3, 1, 8, 230)),
	} {
		r := ranked(t, Options{By: tpot}, configs...)
		rows := r.ByWorkload()[0]
		for _, y := range []model.Metric{model.OutputTPSPerGPU, model.CostPerMOutput} {
			var front []string
			for _, p := range r.Front(rows, model.UserTPS, y) {
				if p.Front {
					front = append(front, p.Row.Config.Name)
				}
			}
			if offeredAlike := r.ThroughputIsOffered(rows, y); fmt.Sprint(front) != want || offeredAlike != (want == "[a]") {
				t.Errorf("by %s the front is %v, want %s; all offered alike: %v", y, front, want, offeredAlike)
			}
		}
	}
}
