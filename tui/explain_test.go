package tui

import (
	"math/rand/v2"
	"testing"

	"sweeptui/model"
)

// fiveSettingsRun has a grid in which tp and kv move the latency, and the other settings do not.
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
		f.measure(i, ttft)
		f.end(i, model.Outcome{State: model.Succeeded})
	}
	f.add(0, &model.Event{Kind: model.RunEnded, Revision: 1})
	return f
}

func TestExplainOrdersSettingsAndSetsTwoConfigsSideBySide(t *testing.T) {
	isolate(t)
	dir := fiveSettingsRun(t, "grid").run.Dir
	for _, size := range [][2]int{{80, 24}, {160, 48}} {
		d := drive(t, size[0], size[1], dir)
		d.shows("5 Summary 6 Explain")
		d.enter("6").shows("▶ tp 3.9x ● matters 4", "kv 25% ● matters fp8", "○ noise", "★ best")
		d.enter("j").shows("kv moves e2e.mean by 25%")
		d.enter("m ttft.p90 enter").shows("What moves ttft.p90", "▶ kv")
		d.enter("d enter tp1 enter").shows("Side by side", "tp 4 1 differs", "ttft.p90")
		d.enter("tab").shows("tp 1 4 differs")
		d.enter("G").shows("Best")
		d.enter("w tp==4 enter").shows("What moves", "kv 25%")
		d.hides("Side by side")
	}
}

func TestExplainWarnsWhereTheBestValuesDoNotMakeTheBestConfig(t *testing.T) {
	var configs []model.Config
	latencies := map[string][]float64{"auto": {600, 550, 500}, "fp8": {3000, 1000, 300}}
	for kv, byTP := range latencies {
		for i, tp := range []string{"one", "two", "four"} {
			for j, cache := range []string{"a", "b", "c"} {
				configs = append(configs, summaryConfig(byTP[i]+float64(j), "tp", tp, "kv", kv, "cache", cache))
			}
		}
	}
	driveConfigs(t, 160, 48, configs...).enter("6").shows("kv auto is best only on average")
}

func TestASettingThatMakesAJobFailIsNotCalledHarmless(t *testing.T) {
	isolate(t)
	f := newFixture(t, "oom", "matrix: {tp: [1, 2], mns: [8, 16, 512]}\n"+
		"server: {command: 'serve ${{ tp }} ${{ mns }} --port ${{ port }}'}\nload: {isl: 64, osl: 8, concurrency: 4}")
	for i, job := range f.plan.Jobs {
		if job.Name == "tp1_mns512" {
			f.start(i)
			f.end(i, model.Outcome{State: model.Failed, Cause: "out of GPU memory"})
			continue
		}
		tp, _ := job.Params.Get("tp").Number()
		f.measure(i, 200/tp)
		f.end(i, model.Outcome{State: model.Succeeded})
	}
	drive(t, 80, 24, f.run.Dir).enter("6 j").shows("mns makes no difference beyond noise. But with mns 512, tp1_mns512 is left")
}
