package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sweeptui/runner/testenv"
)

// With tune, a run tries only the promising rows of its matrix, up to a budget of server starts, and the others stay "pruned": not run.
// Each run here is named "r". The number given to runSweep, applyAndWait and Expect is the exit code.

// tuningSweep has 108 rows. Its client computes the figures from the row's a, b and c, so that nothing depends on timing, and
// first runs the shell code in $BEFORE. The best row that meets the limit is a4_b3_c1, and those with a = 6 run out of memory.
// $RANDOM keeps two results from being taken for copies of one.
const tuningSweep = `
matrix: {a: [1, 2, 3, 4, 5, 6], b: [1, 2, 3, 4, 5, 6], c: [1, 2, 3]}
trials: 1
rank: output_tps
slo: [e2e.mean <= 45ms]
load: {concurrency: 2}
client:
  command: |
    echo a${{ a }}_b${{ b }}_c${{ c }} >> starts
    eval "${BEFORE:-}"
    if [ ${{ a }} = 6 ]; then echo 'CUDA out of memory' >&2; exit 1; fi
    echo '{"backend": "vllm", "date": "'$RANDOM'", "duration": 1.'$RANDOM', "completed": 10, "max_concurrency": 2, "total_input_tokens": 100, "total_output_tokens": 100,
      "output_throughput": ${{ 300 * a - 40 * (b - 3) * (b - 3) - 70 * c + 500 }}, "mean_ttft_ms": 1, "mean_e2el_ms": ${{ 10 * a }}}' > ${{ out }}/result.json
`

// bestConfigName returns the winner, which is the only config with a lead_is_real field.
func bestConfigName(u *testenv.User) string {
	for _, c := range rankWithConfirmation(u).Configs {
		if c.LeadIsReal != nil {
			return c.Name
		}
	}
	return ""
}

// startedRows lists a row's name for each time that its client ran.
func startedRows(u *testenv.User) []string { return strings.Fields(u.Read("starts")) }

func TestTuningFindsTheBestAndCarriesOnAfterAnEdit(t *testing.T) {
	u := newUser(t)
	u.Write("r.yaml", tuningSweep+"tune: {budget: 6}\nresources: {gpus: 1, timeout: 1h}\nlocal: {devices: [0]}\n")
	// 8 GPU-hours: an hour for each of 6 rows, and for 2 further starts to confirm the winner.
	contains(t, u.Expect(0, "plan", "r.yaml").Stdout, "at most 6 of 108 rows", "At worst 8")

	result := runSweep(u, 0, tuningSweep+"tune: {budget: 6}\n")
	contains(t, strings.Join(strings.Fields(result.Stdout), " "), "best of the 6 rows tried, of 108")
	equal(t, "pruned rows", u.Status("r").Count("pruned"), 108-6)
	directories, _ := os.ReadDir(u.Path("runs/r/jobs"))
	equal(t, "directories of jobs", len(directories), 6)

	applyAndWait(u, 0, tuningSweep+"tune: {budget: 6}\nmargin: 3%\n")
	u.Expect(0, "retry", "r", "--trials", "1")
	u.Expect(0, "wait", "r")
	equal(t, "pruned rows after an edit and a retry that add no work", u.Status("r").Count("pruned"), 108-6)

	u.Write("starts", "")
	applyAndWait(u, 0, tuningSweep+"tune: {budget: 20}\n")
	equal(t, "starts under a higher budget", len(startedRows(u)), 20-6)
	equal(t, "the best", bestConfigName(u), "a4_b3_c1")

	applyAndWait(u, 0, strings.Replace(tuningSweep, "45ms", "35ms", 1)+"tune: {budget: 28}\n")
	equal(t, "the best under a tighter limit", bestConfigName(u), "a3_b3_c1")
	rows := startedRows(u)
	equal(t, "rows that started only once", len(slices.Compact(slices.Sorted(slices.Values(rows)))), 28-6)

	equal(t, "a poor row", u.Status("r").Job("a1_b6_c2").State, "pruned")
	u.Expect(0, "retry", "r", "a1_b6_c2")
	u.Expect(0, "wait", "r")
	equal(t, "starts for its retry", fmt.Sprint(startedRows(u)[len(rows):]), "[a1_b6_c2]")
}

func TestANewLimitResumesOnlyTheSearchesOfTheLeadingRows(t *testing.T) {
	const searched = `
matrix: {a: [1, 2, 3, 4, 5, 6]}
tune: {budget: 4}
rank: output_tps
slo: [e2e.mean <= 45ms]
load: {concurrency: {search: [1, 16]}}
client:
  command: |
    echo a${{ a }} >> starts
    echo '{"backend": "vllm", "date": "'$RANDOM'", "duration": 1.'$RANDOM', "completed": 10, "max_concurrency": ${{ concurrency }}, "total_input_tokens": 100,
      "total_output_tokens": 100, "output_throughput": ${{ 100 * a * concurrency }}, "mean_ttft_ms": 1, "mean_e2el_ms": ${{ 10 * concurrency }}}' > ${{ out }}/result.json
`
	u := newUser(t)
	runSweep(u, 0, searched)
	tried := slices.Compact(slices.Sorted(slices.Values(startedRows(u))))
	u.Write("starts", "")
	applyAndWait(u, 0, strings.Replace(searched, "45ms", "125ms", 1))
	// Only the three leading rows resume, which are those with the highest a. The new limit allows a concurrency of 12.
	equal(t, "the rows that went on", fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(startedRows(u))))), fmt.Sprint(tried[1:]))
	equal(t, "the best", rankWithConfirmation(u).Configs[0].Name, tried[3]+"_concurrency12")
}

func TestTuningSurvivesItsSupervisorAndACancel(t *testing.T) {
	u := newUser(t)
	// The file "starts" has a line for each row so far. The third row waits for the file "go", and the fifth hangs.
	u.Setenv("BEFORE", "[ $(wc -l < starts) -ne 3 ] || until [ -e go ]; do sleep 0.05; done; [ $(wc -l < starts) -ne 5 ] || sleep 600")
	startSweep(u, tuningSweep+"tune: {budget: 7}\n")
	testenv.Eventually(t, "the third row starts", func() bool { return len(startedRows(u)) == 3 })
	contains(t, u.Expect(0, "status", "r").Stdout, "tried 3 of 108 rows", "Next is ")
	if err := syscall.Kill(u.Status("r").Supervisor.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	u.Write("go", "")
	u.Await("r", "the fifth row starts", func(testenv.Status) bool { return len(startedRows(u)) == 5 })

	u.Expect(0, "cancel", "r")
	status := u.Status("r")
	equal(t, "the run", status.State, "cancelled")
	equal(t, "pruned rows", status.Count("pruned"), 108-5)

	u.Expect(0, "retry", "r")
	u.Expect(0, "wait", "r")
	equal(t, "pruned rows in the end", u.Status("r").Count("pruned"), 108-7)
}

func TestTuningChoosesOnlyAsManyRowsAsThereAreFreeGPUs(t *testing.T) {
	u := newUser(t)
	u.Setenv("BEFORE", "until [ -e go ]; do sleep 0.05; done")
	// The three GPUs are named by a variable of this test's own, so that parallel tests do not wait for them.
	startSweep(u, tuningSweep+"tune: {budget: 5}\nresources: {gpus: 1}\nlocal: {devices: [0, 1, 2], variable: "+privateDeviceVariable(u)+"}\n")
	testenv.Eventually(t, "three rows start", func() bool { return len(startedRows(u)) == 3 })
	contains(t, u.Expect(0, "status", "r").Stdout, "tried 3 of 108 rows")
	u.Write("go", "")
	u.Run("wait", "r")
	equal(t, "starts", len(startedRows(u)), 5)
}

func TestATunedRunFailsIfNoRowRuns(t *testing.T) {
	u := newUser(t)
	u.Setenv("BEFORE", "exit 1")
	runSweep(u, 1, tuningSweep+"tune: {budget: 2}\n")
}

// An eval is an accuracy check, which the rows with c = 1 fail. Confirming starts the winner's server a second time.
func TestTuningEvaluatesAndConfirmsOnlyItsLeaders(t *testing.T) {
	u := newUser(t)
	runSweep(u, 0, strings.Replace(tuningSweep, "[1, 2, 3, 4, 5, 6], b: [1, 2, 3, 4, 5, 6]", "[4], b: [1, 3]", 1)+`
tune: true
confirm: true
server: {command: "`+quickServer+` --seed ${{ 10 * b + c }}"}
eval:
  min-score: 0.5
  command: |
    echo '{"lm_eval_version": "0.4", "results": {"gsm8k": {"exact_match,strict-match": ${{ c == 1 ? 0.1 : 0.9 }}}}}' > ${{ out }}/results_1.json
`)
	equal(t, "the best that passes its eval", bestConfigName(u), "a4_b3_c2")
	equal(t, "its starts", rankWithConfirmation(u).Configs[0].Starts, 2)
}

func TestTurningTuningOffRunsTheRest(t *testing.T) {
	u := newUser(t)
	small := strings.Replace(tuningSweep, "[1, 2, 3, 4, 5, 6], b: [1, 2, 3, 4, 5, 6]", "[4], b: [3]", 1)
	runSweep(u, 0, small+"tune: {budget: 1}\n")
	applyAndWait(u, 0, small)
	equal(t, "jobs that succeeded", u.Status("r").Count("succeeded"), 3)
}
