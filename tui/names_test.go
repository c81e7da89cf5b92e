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
