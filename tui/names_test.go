package tui

import (
	"strconv"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/runner/testenv"
)

// The fixture's names are of up to 58 characters, and differ in their middles.
func TestEveryListShowsFiveSettingsAsColumns(t *testing.T) {
	isolate(t)
	dir := fiveSettingsRun(t, "grid").run.Dir
	d := drive(t, 80, 24, dir)
	d.shows("tp kv mns cp backend", "1 auto 64 true flashinfer done", "1 auto 64 false triton done")
	d.enter("5").shows("1 auto 64 true flashinfer succeeded", "1 auto 64 false triton succeeded")
	d.enter("4 G").shows("backend user_tps")
	d.enter("2 s ttft.p90<9s,tpot.mean<9s enter").shows("# tp kv mns cp backend e2e.mean verdict ttft.p90 tpot.mean")

	d = drive(t, 160, 48, dir)
	d.shows("1 auto 64 true flashinfer done")
	d.enter("4").shows("backend user_tps")

	fiveSettingsRun(t, "grid-2")
	d = drive(t, 80, 24)
	d.enter("H").shows("History", "tp kv mns cp backend runs")
	d.enter("esc space space d").shows("Compare", "tp kv mns cp backend")
}

// longNamesRun is a finished, simulated run whose configs have names of up to 85 characters.
func longNamesRun(t *testing.T, name string) *fixture {
	f := newFixture(t, name, `
simulated: true
matrix:
  tensor-parallel-size: [1, 2]
  max-num-seqs: [64, 256]
  max-num-batched-tokens: [2048, 16384]
  kv-cache-dtype: [auto, fp8_e4m3]
  attention-backend: [FLASH_ATTN, FLASHINFER]
server:
  command: >-
    serve ${{ tensor-parallel-size }} ${{ max-num-seqs }} ${{ max-num-batched-tokens }} ${{ kv-cache-dtype }} ${{ attention-backend }}
    --port ${{ port }}
load: {isl: 64, osl: 8, concurrency: 4}
`)
	for i := range f.plan.Jobs {
		f.measure(i, float64(20+10*i))
		f.end(i, model.Outcome{State: model.Succeeded})
	}
	f.add(0, &model.Event{Kind: model.RunEnded, Revision: 1})
	return f
}

func TestLongNamesAreAbbreviatedBeforeTheyAreCut(t *testing.T) {
	const best, second = "tp1_mns64_mnbt2048_auto_FLASH_ATTN", "tp1_mns64_mnbt2048_auto_FLASHINFER"
	isolate(t)
	d := drive(t, 80, 24, longNamesRun(t, "qwen3-30b-nightly-2").run.Dir)
	d.shows("qwen3-30b-nightly-2 1 Jobs 2 Ranking", "simulated", "tp mns mnbt dtype backend state e2e e2e.mean", "╭ "+best)
	d.enter("enter").shows("╭ " + best)
	d.enter("esc 2").shows("╭ "+best, second)
	d.enter("enter G").shows("tensor-parallel-size1_max-num-seqs64_max-num-batched-tokens2048")
	d.enter("esc 3").shows("╭ "+best, second)
	d.enter("6 d").shows("▶"+best, second)
	d.enter("enter tensor-parallel-size2 enter").shows("tensor-parallel-size 1 2 differs")
	d.enter("? G").shows("mns is max-num-seqs")
	drive(t, 80, 24).shows(best + " e2e.mean")
}

func TestRankAbbreviatesTheTitlesOfLongSettings(t *testing.T) {
	isolate(t)
	dir := longNamesRun(t, "long").run.Dir
	u := testenv.NewUser(t)
	u.Setenv("COLUMNS", "80")
	out := strings.Join(strings.Fields(u.Expect(0, "rank", dir, "--top", "2").Stdout), " ")
	for _, want := range []string{"# TP MNS MNBT KCD AB E2E.MEAN", "2 1 64 2048 auto FLASHINFER 370 ms", "kcd is kv-cache-dtype"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in %s", want, out)
		}
	}
}

func TestUnrelatedSweepsAreToldApartInAComparison(t *testing.T) {
	isolate(t)
	longNamesRun(t, "long")
	fiveSettingsRun(t, "grid")
	d := drive(t, 80, 24).enter("space space d")
	d.shows("tp1_mns64_mnbt2048_auto_FLASH_ATTN 250 ms - only old", "tp1_mns64_mnbt2048_auto_FLASHINFER 370 ms - only old")
	d.enter("G").shows("tp4_fp8_mns256_cp-false_triton", "tp4_fp8_mns256_cp-true_triton")

	finishedRun(t, "short", 20, 30)
	d = drive(t, 160, 48).enter("space j space d")
	d.shows("tensor-parallel-size1_max-num-seqs64_max-num-batched-tokens2048_auto_FLASH_ATTN 250 ms", "tp2 370 ms")
	d.hides("unset")
}

func TestAComparisonSaysThatItsNewRunIsUnfinished(t *testing.T) {
	isolate(t)
	finishedRun(t, "old", 20, 30)
	newFixture(t, "new", "matrix: {tp: [1, 2]}\nserver: {command: 'serve -tp ${{ tp }} --port ${{ port }}'}\nload: {isl: 64, osl: 8, concurrency: 4}").start(0)
	d := drive(t, 80, 24).enter("space space d")
	d.shows("2 broken", "the new run is unfinished")
	d.enter("tab").hides("unfinished")
}

func TestLongValuesAreCutOnlyWhileTheyDiffer(t *testing.T) {
	var configs []model.Config
	for i, size := range []string{"8B", "70B"} {
		for j, tag := range []string{"v0.10.1", "v0.11.0"} {
			configs = append(configs, summaryConfig(float64(1000+200*i+100*j),
				"model", "meta-llama/Meta-Llama-3.1-"+size+"-Instruct", "image", "registry.example/vllm/vllm-openai:"+tag))
		}
	}
	d := driveConfigs(t, 80, 24, configs...)
	seen := map[string]bool{}
	for line := range strings.Lines(d.text()) {
		if fields := strings.Fields(strings.Trim(line, "│▶ ")); len(fields) > 3 && fields[0] == strconv.Itoa(len(seen)+1) {
			seen[fields[1]+" "+fields[2]] = true
		}
	}
	if len(seen) != len(configs) {
		t.Errorf("only %d rows differ:\n%s", len(seen), d.text())
	}
}

func TestInferenceXsRowsAreToldApartWithinEachWorkload(t *testing.T) {
	d := drive(t, 80, 24, testenv.Shared(t, "data", "public", "inferencex", "list-2025", "agg_dsr1_1k8k.json"))
	d.shows("4 h200 8 1 false sglang 64 250 tok/s", "5 h200 8 8 false trt 64 241 tok/s")
}

func TestAFailedJobIsMarkedOnTheSurface(t *testing.T) {
	isolate(t)
	drive(t, 160, 48, clusterRun(t).run.Dir).enter("3").shows("✗ failed")
}
