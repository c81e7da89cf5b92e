package e2e

import (
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"sweeptui/runner/testenv"
)

// The run is named "r". The script "result" writes a vLLM result of 400 output tokens/s, so only the price tells the configs
// apart.
func TestAnExportBeginsWithTheWinnersCommandAndCost(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	sweep := `
matrix: {backend: [huge, fast, slow]}
env: {BACKEND: "${{ backend }}"}
setup: source /dev/null
server:
  command: if [ $BACKEND = huge ]; then echo "CUDA out of memory"; exit 1; fi; ` + quickServer + `
  gpus: 2
client: {command: "./result ${{ out }}/r.json 4 10"}
load: {concurrency: 4}
price: "${{ backend == 'fast' ? 1.8 : 3.6 }}"
rank: cost_per_m_output
trials: 2
confirm: false
`
	runSweep(u, 1, sweep) // exit code 1, because the job "huge" fails
	costOfFast := func(args ...string) float64 {
		return math.Round(1000*u.Rank(args...).Config("fast").Metrics["cost_per_m_output"]) / 1000
	}
	// Two GPUs at 1.8 an hour each make 400 tokens/s, or 1.44 million in an hour, so a million costs 2.5.
	equal(t, "the cost", costOfFast("r"), 2.5)
	equal(t, "the cost at another price", costOfFast("r", "--price", "7.2"), 10)
	for _, format := range []string{"audit", "csv"} {
		u.Expect(0, "export", "r", "--format", format, "-o", "saved."+format)
		equal(t, "the cost read back from "+format, costOfFast("saved."+format), 2.5)
	}
	for _, path := range []string{"r", "saved.audit", "saved.csv"} {
		for _, format := range []string{"markdown", "html"} {
			out := u.Expect(0, "export", path, "--format", format).Stdout
			opening, _, _ := strings.Cut(out, "Verdict")
			contains(t, opening, "Config to deploy: fast", "export BACKEND=fast\nsource /dev/null\nif [", "--port 8000", "2.50 per million output tokens")
			contains(t, out, "out of GPU memory")
		}
	}
	contains(t, u.Expect(2, "rank", "r", "--price", "$2").Stderr, "without a currency")
	contains(t, u.Expect(2, "rank", "r", "--price", "-1").Stderr, "above 0")

	u.Write("r.yaml", strings.Replace(sweep, "1.8", "0.9", 1))
	equal(t, "what a new price runs", u.Expect(0, "apply", "r", "r.yaml").Stdout, "3 jobs kept: huge, fast, slow\n")
	equal(t, "the cost after the edit", costOfFast("r"), 1.25)
}

// writeSummaries saves result files as `vllm bench serve` would: two trials of each combination of tp, mns (max-num-seqs) and
// checkpoint, with the last combination missing. Only tp and the checkpoint change the TPOT.
func writeSummaries(u *testenv.User) {
	for i := range 22 {
		tp := 1 << (i / 8)
		mns := 8 << (i / 4 % 2)
		checkpoint := i / 2 % 2
		trial := i % 2
		tpot := 40 / float64(tp) * (1 + float64(checkpoint)/2) * (1 + float64(i%5)/1000) // the last factor is a little noise
		u.Write(fmt.Sprintf("saved/tp%d_mns%d_%s_run%d.json", tp, mns, []string{"fp4", "fp8"}[checkpoint], trial), fmt.Sprintf(
			`{"model_id": "org/a-rather-long-name-of-a-model-%d", "completed": 100, "duration": 10.%d, "max_concurrency": 8, "output_throughput": %g,
			"mean_ttft_ms": 50, "p90_ttft_ms": %d, "mean_tpot_ms": %g, "mean_e2el_ms": 900}`, checkpoint, i, 8000/tpot, 60+i, tpot))
	}
}

func TestReportsOnAnotherToolsFiles(t *testing.T) {
	u := newUser(t)
	writeSummaries(u)
	countWinners := func(args ...string) int {
		return len(slices.DeleteFunc(u.Rank(args...).Configs, func(c testenv.Config) bool { return c.Verdict != "best" }))
	}
	// Each checkpoint has its own model name and so its own winner, unless --same-model has them compared.
	equal(t, "the count of winners", countWinners("saved"), 2)
	equal(t, "the count of winners among checkpoints", countWinners("saved", "--same-model"), 1)
	top := u.Rank("saved", "--same-model", "--by", "output_tps", "--top", "3").Configs
	equal(t, "the count of top configs", len(top), 3)

	var explained struct {
		Effects []struct {
			Param   string
			Matters bool
			Values  []struct{ Figure float64 }
		}
	}
	u.JSON(&explained, "explain", "saved", "--by", "tpot.mean", "--json")
	first, last := explained.Effects[0], explained.Effects[len(explained.Effects)-1]
	// tp 1 has four times the TPOT of tp 4.
	equal(t, "the largest effect", fmt.Sprintf("%s %v %.1f", first.Param, first.Matters, first.Values[0].Figure/first.Values[2].Figure), "tp true 4.0")
	equal(t, "the smallest effect", fmt.Sprint(last.Param, " ", last.Matters), "mns false")
	contains(t, u.Expect(0, "explain", "saved", "--configs", top[0].Name+","+top[2].Name).Stdout, "differs", "tpot.mean")
	contains(t, u.Expect(2, "explain", "saved", "--configs", top[0].Name+",nope").Stderr, `no config is named "nope"`)
	contains(t, u.Expect(2, "rank", "saved", "--by", "cost_per_m_output").Stderr, "--price")

	var picture struct {
		Texts []string `xml:"g>text"`
	}
	svg := u.Expect(0, "export", "saved", "--format", "svg", "--same-model", "--x", "ttft.p90", "--y", "output_tps", "--by", "output_tps", "--top", "1").Stdout
	if err := xml.Unmarshal([]byte(svg), &picture); err != nil {
		t.Fatal(err)
	}
	contains(t, strings.Join(picture.Texts, "\n"), "ttft.p90 (ms)", "output_tps (tok/s)", top[0].Name)
	equal(t, "whether the second is labelled", slices.Contains(picture.Texts, top[1].Name), false)
	contains(t, u.Expect(2, "export", "saved", "--format", "svg", "--x", "itl.p99").Stderr, "no config has itl.p99")

	u.Setenv("COLUMNS", "80")
	for _, args := range [][]string{{"rank", "saved", "--slo", "tpot.mean <= 25ms", "--slo", "ttft.p90 <= 70ms"}, {"compare", "saved", "saved", "--by", "ttft.p90"}} {
		out := u.Expect(0, args...).Stdout
		// The files hold no samples, so the first config's p90 is only the mean of its trials' 60 and 61 ms.
		contains(t, out, "TTFT.P90", "≈60.5 ms", "≈ marks a percentile")
		for line := range strings.Lines(out) {
			if utf8.RuneCountInString(line) > 81 { // 80 columns and the newline
				t.Errorf("%s prints a line that does not fit: %s", args[0], line)
			}
		}
	}
}
