package tui

import (
	"math/rand/v2"
	"testing"

	"sweeptui/model"
)

// fiveSettingsRun fakes a finished run over five settings. Only tp and kv affect its latency.
func fiveSettingsRun(t *testing.T, name string) *fixture {
	f := newFixture(t, name, `
name: grid
matrix: {tp: [1, 2, 4], kv: [auto, fp8], max-num-seqs: [64, 256], chunked-prefill: [true, false], backend: [flashinfer, triton]}
server: {command: "serve ${{ tp }} ${{ kv }} ${{ max-num-seqs }} ${{ chunked-prefill }} ${{ backend }} --port ${{ port }}"}
load: {isl: 64, osl: 8, concurrency: 4}
`)
	random := rand.New(rand.NewPCG(1, 1))
	for i, job := range f.plan.Jobs {
		tp, _ := job.Params.Get("tp").Number()
		ttft := 200 / tp * (1 + 0.005*random.NormFloat64())
		if job.Params.Get("kv").String() == "fp8" {
			ttft *= 0.8
		}
		f.measureJob(i, ttft)
		f.endJob(i, model.Outcome{State: model.Succeeded})
	}
	f.addEvents(0, &model.Event{Kind: model.RunEnded, Revision: 1})
	return f
}

// Key 6 opens the Explain tab, which shows how much each setting matters. There j moves down, m picks the metric, d picks two
// configs, tab swaps them, G goes to the end, and w filters by an expression.
func TestExplainOrdersSettingsAndSetsTwoConfigsSideBySide(t *testing.T) {
	useTempDirs(t)
	dir := fiveSettingsRun(t, "grid").run.Dir
	for _, size := range [][2]int{{80, 24}, {160, 48}} {
		d := openViewer(t, size[0], size[1], dir)
		d.assertShows("5 Summary 6 Explain")
		// A line has a setting, the gap between its worst and best value, whether that matters, and the best value.
		// The gaps follow from fiveSettingsRun: nearly 4x for tp, and 1/0.8 for kv.
		d.pressKeys("6").assertShows("▶ tp 3.9x ● matters 4", "kv 25% ● matters fp8", "○ noise", "★ best")
		d.pressKeys("j").assertShows("kv moves e2e.mean by 25%")
		d.pressKeys("m ttft.p90 enter").assertShows("What moves ttft.p90", "▶ kv")
		d.pressKeys("d enter tp1 enter").assertShows("Side by side", "tp 4 1 differs", "ttft.p90")
		d.pressKeys("tab").assertShows("tp 1 4 differs")
		d.pressKeys("G").assertShows("Best")
		d.pressKeys("w tp==4 enter").assertShows("What moves", "kv 25%")
		d.assertHides("Side by side")
	}
}

func TestExplainWarnsWhereTheBestValuesDoNotMakeTheBestConfig(t *testing.T) {
	var configs []model.Config
	// The latencies are by kv and then tp. auto is better on average, but the best config has fp8.
	latencies := map[string][]float64{"auto": {600, 550, 500}, "fp8": {3000, 1000, 300}}
	for kv, byTP := range latencies {
		for i, tp := range []string{"one", "two", "four"} {
			for j, cache := range []string{"a", "b", "c"} {
				configs = append(configs, summaryConfig(byTP[i]+float64(j), "tp", tp, "kv", kv, "cache", cache))
			}
		}
	}
	openConfigs(t, 160, 48, configs...).pressKeys("6").assertShows("kv auto is best only on average")
}

func TestASettingThatMakesAJobFailIsNotCalledHarmless(t *testing.T) {
	useTempDirs(t)
	f := newFixture(t, "oom", "matrix: {tp: [1, 2], mns: [8, 16, 512]}\n"+
		"server: {command: 'serve ${{ tp }} ${{ mns }} --port ${{ port }}'}\nload: {isl: 64, osl: 8, concurrency: 4}")
	for i, job := range f.plan.Jobs {
		if job.Name == "tp1_mns512" {
			f.startJob(i)
			f.endJob(i, model.Outcome{State: model.Failed, Cause: "out of GPU memory"})
			continue
		}
		tp, _ := job.Params.Get("tp").Number()
		f.measureJob(i, 200/tp)
		f.endJob(i, model.Outcome{State: model.Succeeded})
	}
	openViewer(t, 80, 24, f.run.Dir).pressKeys("6 j").assertShows("mns makes no difference beyond noise. But with mns 512, tp1_mns512 is left")
}
