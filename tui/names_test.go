package tui

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"sweeptui/model"
	"sweeptui/runner/testenv"
)

// These tests check that rows with long names can be told apart. Digits choose tabs (1 Jobs, 2 Ranking, 3 Surface, 4 Frontier,
// 5 Summary, 6 Explain). In the list of runs, space marks a run, d compares two, and H opens the history.
// Settings are abbreviated to their initials: mns is max-num-seqs, and cp chunked-prefill. "╭ " starts a pane's title.

// The run's config names have up to 58 characters and differ in the middle, so cutting them would make them look alike.
func TestEveryListShowsFiveSettingsAsColumns(t *testing.T) {
	useTempDirs(t)
	dir := fiveSettingsRun(t, "grid").run.Dir
	d := openViewer(t, 80, 24, dir)
	d.assertShows("tp kv mns cp backend", "1 auto 64 true flashinfer done", "1 auto 64 false triton done")
	d.pressKeys("5").assertShows("1 auto 64 true flashinfer succeeded", "1 auto 64 false triton succeeded")
	d.pressKeys("4 G").assertShows("backend user_tps")
	// s sets limits, whose metrics add columns.
	d.pressKeys("2 s ttft.p90<9s,tpot.mean<9s enter").assertShows("# tp kv mns cp backend e2e.mean verdict ttft.p90 tpot.mean")

	d = openViewer(t, 160, 48, dir)
	d.assertShows("1 auto 64 true flashinfer done")
	d.pressKeys("4").assertShows("backend user_tps")

	fiveSettingsRun(t, "grid-2")
	d = openViewer(t, 80, 24)
	d.pressKeys("H").assertShows("History", "tp kv mns cp backend runs")
	d.pressKeys("esc space space d").assertShows("Compare", "tp kv mns cp backend")
}

// longNamesRun fakes a finished, simulated run whose configs have names of up to 85 characters.
func longNamesRun(t *testing.T, name string) *fixture { return longNamesRunAt(t, name, "4") }

// longNamesRunAt is longNamesRun at some concurrency, given as YAML.
func longNamesRunAt(t *testing.T, name, concurrency string) *fixture {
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
load: {isl: 64, osl: 8, concurrency: `+concurrency+`}
`)
	for i := range f.plan.Jobs {
		f.measureJob(i, float64(20+10*i)) // a TTFT that grows with i, so the jobs rank in their order
		f.endJob(i, model.Outcome{State: model.Succeeded})
	}
	f.addEvents(0, &model.Event{Kind: model.RunEnded, Revision: 1})
	return f
}

func TestLongNamesAreAbbreviatedBeforeTheyAreCut(t *testing.T) {
	const best, second = "tp1_mns64_mnbt2048_auto_FLASH_ATTN", "tp1_mns64_mnbt2048_auto_FLASHINFER"
	useTempDirs(t)
	d := openViewer(t, 80, 24, longNamesRun(t, "qwen3-30b-nightly-2").run.Dir)
	d.assertShows("qwen3-30b-nightly-2 1 Jobs 2 Ranking", "simulated", "tp mns mnbt dtype backend state e2e e2e.mean", "╭ "+best)
	d.pressKeys("enter").assertShows("╭ " + best)
	d.pressKeys("esc 2").assertShows("╭ "+best, second)
	d.pressKeys("enter G").assertShows("tensor-parallel-size1_max-num-seqs64_max-num-batched-tokens2048")
	d.pressKeys("esc 3").assertShows("╭ "+best, second)
	// In Explain, d sets two configs side by side.
	d.pressKeys("6 d").assertShows("▶"+best, second)
	d.pressKeys("enter tensor-parallel-size2 enter").assertShows("tensor-parallel-size 1 2 differs")
	d.pressKeys("? G").assertShows("mns is max-num-seqs")
	openViewer(t, 80, 24).assertShows(best + " e2e.mean")
}

func TestSixSettingsLeaveRoomForTwoLimitsAndAFewRows(t *testing.T) {
	useTempDirs(t)
	d := openViewer(t, 80, 24, longNamesRunAt(t, "six", "[4, 12]").run.Dir)
	d.pressKeys("2 m output_tps enter s ttft.p90<200ms,tpot.mean<9s enter")
	d.assertShows("# tp mns mnbt dtype backend conc output_tps ttft.p90 tpot.mean", "1 ★ 1")
	d.pressKeys("G").assertShows("✗ misses ttft.p90")
	if rows := strings.Count(d.pressKeys("4").text(), " FLASH"); rows < 4 {
		t.Errorf("the frontier lists only %d rows:\n%s", rows, d.text())
	}
}

// printedAt80 runs a command with 80 columns, and checks that it prints each of the wanted texts, in which a space stands for any
// white space. No line may be too long, unless it is only a config's full name.
func printedAt80(t *testing.T, args []string, wanted ...string) {
	t.Helper()
	loneName := regexp.MustCompile(`^([AB]: )?\S+\n$`)
	u := testenv.NewUser(t)
	u.Setenv("COLUMNS", "80")
	out := u.Expect(0, args...).Stdout
	for line := range strings.Lines(out) {
		if utf8.RuneCountInString(strings.TrimSpace(line)) > 80 && !loneName.MatchString(line) {
			t.Errorf("%s prints a line that does not fit: %s", args[0], line)
		}
	}
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}

func TestPrintedTablesFitLongNames(t *testing.T) {
	useTempDirs(t)
	older := longNamesRun(t, "older").run.Dir
	dir := longNamesRun(t, "long").run.Dir
	const titles, meaning = "TP MNS MNBT DTYPE BACKEND", "mnbt is max-num-batched-tokens"
	printedAt80(t, []string{"rank", dir, "--slo", "ttft.p90 <= 9s", "--slo", "tpot.mean <= 9s"},
		"# "+titles+" E2E.MEAN TTFT.P90 TPOT.MEAN VERDICT", "2 1 64 2048 auto FLASHINFER 370 ms", meaning)
	printedAt80(t, []string{"compare", older, dir}, "1 64 2048 auto FLASHINFER 370 ms 370 ms", meaning)
	printedAt80(t, []string{"history", older, dir}, "TP MNS MNBT", "1 64 2048 auto FLASHINFER", meaning)
	printedAt80(t, []string{"status", dir}, "tp1_mns64_mnbt2048_auto_FLASHINFER single-node succeeded", meaning)
}

func TestARankingOfTwoConfigsPrintsEverySettingInWhichTheyDiffer(t *testing.T) {
	useTempDirs(t)
	dir := longNamesRun(t, "long").run.Dir
	const first = `tensor_parallel_size == 1 && max_num_seqs == 64 && max_num_batched_tokens == 2048 && ` +
		`kv_cache_dtype == "auto" && attention_backend == "FLASH_ATTN"`
	const last = `tensor_parallel_size == 2 && max_num_seqs == 256 && max_num_batched_tokens == 16384 && ` +
		`kv_cache_dtype == "fp8_e4m3" && attention_backend == "FLASHINFER"`
	printedAt80(t, []string{"rank", dir, "--where", first + " || " + last}, "1 1 64 2048 auto FLASH_ATTN", "2 2 256 16384 fp8_e4m3 FLASHINFER")
}

func TestCommandsTakeTheAbbreviatedNamesThatTheyPrint(t *testing.T) {
	useTempDirs(t)
	dir := longNamesRun(t, "long").run.Dir
	const best, second = "tp1_mns64_mnbt2048_auto_FLASH_ATTN", "tp1_mns64_mnbt2048_auto_FLASHINFER"
	printedAt80(t, []string{"logs", dir, second})
	printedAt80(t, []string{"explain", dir, "--configs", best + "," + second}, "attention-backend FLASH_ATTN FLASHINFER differs")
}

func TestUnrelatedSweepsAreToldApartInAComparison(t *testing.T) {
	useTempDirs(t)
	longNamesRun(t, "long")
	fiveSettingsRun(t, "grid")
	d := openViewer(t, 80, 24).pressKeys("space space d")
	d.assertShows("tp1_mns64_mnbt2048_auto_FLASH_ATTN 250 ms - only old", "tp1_mns64_mnbt2048_auto_FLASHINFER 370 ms - only old")
	d.pressKeys("G").assertShows("tp4_fp8_mns256_cp-false_triton", "tp4_fp8_mns256_cp-true_triton")

	finishedRun(t, "short", 20, 30)
	d = openViewer(t, 160, 48).pressKeys("space j space d")
	d.assertShows("tensor-parallel-size1_max-num-seqs64_max-num-batched-tokens2048_auto_FLASH_ATTN 250 ms", "tp2 370 ms")
	d.assertHides("unset")
}

func TestAComparisonSaysThatItsNewRunIsUnfinished(t *testing.T) {
	useTempDirs(t)
	finishedRun(t, "old", 20, 30)
	newFixture(t, "new", "matrix: {tp: [1, 2]}\nserver: {command: 'serve -tp ${{ tp }} --port ${{ port }}'}\nload: {isl: 64, osl: 8, concurrency: 4}").startJob(0)
	d := openViewer(t, 80, 24).pressKeys("space space d")
	// The new run's two configs have no figures yet. Tab swaps the old run and the new.
	d.assertShows("2 broken", "the new run is unfinished")
	d.pressKeys("tab").assertHides("unfinished")
}

func TestTruncatedValuesStillTellTheRowsApart(t *testing.T) {
	var configs []model.Config
	for i, size := range []string{"8B", "70B"} {
		for j, tag := range []string{"v0.10.1", "v0.11.0"} {
			configs = append(configs, summaryConfig(float64(1000+200*i+100*j),
				"model", "meta-llama/Meta-Llama-3.1-"+size+"-Instruct", "image", "registry.example/vllm/vllm-openai:"+tag))
		}
	}
	d := openConfigs(t, 80, 24, configs...)
	// Collect the two cells after the rank from rows 1, 2 and so on. A row that looks like an earlier one adds nothing.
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
	d := openViewer(t, 80, 24, testenv.Shared(t, "data", "public", "inferencex", "list-2025", "agg_dsr1_1k8k.json"))
	d.assertShows("4 h200 8 1 false sglang 64 250 tok/s", "5 h200 8 8 false trt 64 241 tok/s")
}

// The Surface tab is a grid of the configs by their settings.
func TestAFailedJobIsMarkedOnTheSurface(t *testing.T) {
	useTempDirs(t)
	openViewer(t, 160, 48, clusterRun(t).run.Dir).pressKeys("3").assertShows("✗ failed")
}
