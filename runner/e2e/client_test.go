package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests are of sweeps whose client.command runs the user's own load generator, which writes result files into
// ${{ out }}. Each run is named "r". The number passed to runSweep, applyAndWait and Expect is the exit code to expect: 3 means
// that no config met its limits. quickServer is the command of a fast simulated server.

// resultScript stands in for `vllm bench serve`: it only writes a result file. Its arguments are the file, the concurrency and
// the TPOT. Its throughput is 100 times the concurrency. The duration is random, so that no two files look like the same trial.
const resultScript = `#!/bin/bash
cat > "$1" <<END
{"date": "20260101-000000", "backend": "vllm", "model_id": "m", "num_prompts": 10, "request_rate": "inf", "max_concurrency": $2,
 "duration": 5.$RANDOM, "completed": 10, "total_input_tokens": 1000, "total_output_tokens": 100, "request_throughput": 2,
 "output_throughput": $((100 * $2)), "mean_ttft_ms": 50, "mean_tpot_ms": $3, "mean_e2el_ms": 900, "note": "$HF_TOKEN"}
END
`

func TestAUsersOwnClientRanksLikeAnyOther(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	u.Setenv("HF_TOKEN", "hf_notForTheRun")
	runSweep(u, 0, `
matrix: {tpot: [20, 10]}
server:
  command: `+quickServer+` --seed ${{ tpot }}
client:
  command: echo ${{ url }} ${{ dataset }} >> calls; ./result ${{ out }}/r.json ${{ concurrency }} ${{ tpot }}.${{ trial }}
load: {concurrency: 4, dataset: my data}
trials: 2
rank: tpot.mean
`)
	ranking := u.Rank("r")
	equal(t, "the winner", ranking.Configs[0].Name, "tpot10")
	equal(t, "its pooled TPOT", fmt.Sprintf("%.3f", ranking.Configs[0].Metrics["tpot.mean"]), "10.150") // the mean of 10.1 and 10.2
	equal(t, "the other's verdict", ranking.Config("tpot20").Verdict, "behind")
	equal(t, "the count of client runs", strings.Count(u.Read("calls"), " my data\n"), 4) // two jobs of two trials
	contains(t, u.Read(glob(u, "runs/r/jobs/*/1/out/1/r.json")[0]), `"note": "***"`)
}

// The client's first run writes a result and fails. Its second succeeds without writing one.
func TestAClientThatWritesNothingIsNotCreditedWithAnEarlierResult(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	runSweep(u, 1, `
trials: 1
client:
  command: |
    if mkdir once; then ./result ${{ out }}/r.json 4 10; echo "RuntimeError: first"; exit 1; fi
    echo second
`)
	equal(t, "the first cause", u.Status("r").Job("r").Cause, "RuntimeError: first")
	u.Expect(0, "retry", "r")
	u.Expect(1, "wait", "r")
	equal(t, "the second cause", u.Status("r").Job("r").Cause, "no result")
	contains(t, u.Expect(0, "logs", "r", "r").Stdout, "first", "second")
}

// Until the file "go" exists, the client hangs with its third result half written.
func TestAClientsFilesRankAsTheyLandAndSurviveACancel(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	startSweep(u, `
trials: 1
rank: output_tps
client:
  command: |
    ./result ${{ out }}/a.json 4 10; ./result ${{ out }}/b.json 8 12
    [ -e go ] || { echo '{"model_id": "m", "compl' > ${{ out }}/c.json; sleep 600; }
    ./result ${{ out }}/c.json 16 14
`)
	ranked := func() (names []string) {
		for _, c := range u.Rank("r").Configs {
			if c.Rank > 0 {
				names = append(names, c.Name)
			}
		}
		return names
	}
	want := []string{"r_concurrency8", "r_concurrency4"}
	testenv.Eventually(t, "two points rank", func() bool { return slices.Equal(ranked(), want) })
	u.Expect(0, "cancel", "r")
	equal(t, "what ranks after the cancel", fmt.Sprint(ranked()), fmt.Sprint(want))
	u.Write("go", "")
	u.Expect(0, "retry", "r")
	u.Expect(0, "wait", "r")
	equal(t, "what ranks after the retry", fmt.Sprint(ranked()), "[r_concurrency16 r_concurrency8 r_concurrency4]")
}

// An eval is an accuracy check, such as GSM8K, that runs as a job of its own.
func TestAConfigThatMissesItsEvalCannotWin(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	runSweep(u, 0, `
matrix:
  include: [{name: fp4, tpot: 5, score: 0.4}, {name: fp8, tpot: 10, score: 0.9}, {name: bf16, tpot: 20, score: 0}]
max-parallel: 5
server:
  command: `+quickServer+` --seed ${{ tpot }}
client:
  command: ./result ${{ out }}/r.json 4 ${{ tpot }}
eval:
  command: |
    echo '{"lm_eval_version": "0.4", "results": {"gsm8k": {"exact_match,strict-match": ${{ score }}}}}' > ${{ out }}/results_1.json
  min-score: 0.8
  where: name != 'bf16'
trials: 1
rank: tpot.mean
`)
	status, ranking := u.Status("r"), u.Rank("r")
	equal(t, "the count of jobs", len(status.Jobs), 5) // three rows, and the evals of two
	equal(t, "the eval's group", status.Job("fp4_eval").Group, "eval")
	equal(t, "the winner", ranking.Configs[0].Name, "fp8")
	equal(t, "the fastest config's flags", fmt.Sprint(ranking.Config("fp4").Flags), "[eval]")
	equal(t, "the rank of the config without an eval", ranking.Config("bf16").Rank, 2)
}

// The search's answer is the highest concurrency that meets the limits. A probe is one concurrency that it tries. The client
// fails at the third probe until the file "go" exists. TPOT is 10 + concurrency / 4, so 164 gives 51 ms: the limit plus its 2% tolerance.
func TestASearchUsesOneServerStartAndARetryKeepsItsProbes(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	sweep := `
server:
  command: echo >> starts; ` + quickServer + `
client:
  command: |
    [ -e go -o $(cat probes | wc -l) -lt 2 ] || exit 1
    echo ${{ concurrency }} >> probes; ./result ${{ out }}/r.json ${{ concurrency }} $((10 + ${{ concurrency }} / 4))
load:
  concurrency: {search: [4, 512], step: 4}
slo: [tpot.mean <= 50ms ~2%, output_tps >= 1000]
`
	runSweep(u, 1, sweep)
	first, _, _ := strings.Cut(u.Read("probes"), "\n")
	u.Write("go", "")
	u.Expect(0, "retry", "r")
	contains(t, u.Expect(0, "wait", "r").Stdout, "164")
	equal(t, "the count of server starts", lineCount(u, "starts"), 2)
	equal(t, "how often the first probe ran", strings.Count("\n"+u.Read("probes"), "\n"+first+"\n"), 1)
	ranking := u.Rank("r")
	equal(t, "the answer", ranking.Configs[0].Name, "r_concurrency164")
	for _, c := range ranking.Configs[1:] {
		if c.Rank != 0 || !slices.Contains(c.Flags, "probe") {
			t.Errorf("the probe %s has rank %d and flags %v", c.Name, c.Rank, c.Flags)
		}
	}

	// No load reaches this throughput, which the saved probes already show. Then the answer's three trials are raised to five.
	probes := lineCount(u, "probes")
	applyAndWait(u, 3, strings.Replace(sweep, "1000]", "99999]", 1))
	equal(t, "the count of probes after a new floor", lineCount(u, "probes"), probes)
	u.Expect(0, "retry", "r", "--trials", "5")
	u.Expect(3, "wait", "r")
	equal(t, "the count of probes after more trials of the answer", lineCount(u, "probes"), probes+2)
}

// With trials: {min, max}, a config gets further trials only while noise leaves its verdict unsure.
// swing is added to the TPOT of odd trials, so "noisy" alternates between 112 and 96 around the leader's 100.
func TestAdaptiveTrialsRepeatOnlyUnsureConfigs(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	runSweep(u, 0, `
matrix:
  include: [{name: leader, tpot: 100, swing: 0}, {name: noisy, tpot: 96, swing: 16}, {name: far, tpot: 300, swing: 0}]
client:
  command: ./result ${{ out }}/r.json 4 $(( ${{ tpot }} + ${{ swing }} * (${{ trial }} % 2) ))
trials: {min: 2, max: 6}
rank: tpot.mean
`)
	status := u.Status("r")
	equal(t, "the trials of the config that is far behind", status.Job("far").TrialsDone, 2)
	equal(t, "the trials of the unsure config", status.Job("noisy").TrialsDone, 6)

	u.Expect(0, "retry", "r", "--unsure", "--trials", "7")
	u.Expect(0, "wait", "r")
	status = u.Status("r")
	equal(t, "the trials after more were asked for",
		[3]int{status.Job("leader").TrialsDone, status.Job("noisy").TrialsDone, status.Job("far").TrialsDone}, [3]int{7, 7, 2})
}

// The first script fails at concurrency 2, and misses the limit at any other. With the second, TPOT is concurrency + 10, so the
// answer is 40.
func TestProbesFromBeforeAnEditOfTheScriptHaveNoSayInTheAnswer(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	u.Write("bench.sh", "[ $2 != 2 ] || exit 1; ./result $1/r.json $2 $((10 * $2 + 30))\n")
	runSweep(u, 1, `
client:
  command: bash bench.sh ${{ out }} ${{ concurrency }}
load:
  concurrency: {search: [2, 64], step: 2}
slo: [tpot.mean <= 50ms]
`)
	u.Write("bench.sh", "./result $1/r.json $2 $(($2 + 10))\n")
	u.Expect(0, "retry", "r")
	u.Expect(0, "wait", "r")
	equal(t, "the answer", u.Rank("r").Configs[0].Name, "r_concurrency40")
}

// The client leaves behind an "engine" that takes a second to stop. It fails if the last trial's engine is still alive, which is
// any state in /proc but zombie (Z) or dead (X).
func TestWhatAClientStartsIsGoneBeforeItsNextTrial(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	u.Write("engine", "#!/bin/bash\ntrap 'sleep 1; exit' TERM\necho $$ > pid\nwhile :; do sleep 0.1; done\n")
	runSweep(u, 0, `
trials: 2
client:
  command: |
    if [ -e pid ] && grep -qs '^State:.[^ZX]' /proc/$(cat pid)/status; then echo "Error: the last engine still runs"; exit 1; fi
    rm -f pid; ./engine > /dev/null 2>&1 &
    until [ -s pid ]; do sleep 0.02; done
    ./result ${{ out }}/r.json 4 10
`)
}

// Each trial writes three result files at one concurrency, in a different order. They must become three configs of two trials
// each. long.json has nine times the input tokens, and so another workload.
func TestAClientsDifferentResultsAtOneLoadStaySeparateConfigs(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	runSweep(u, 0, `
trials: 2
client:
  command: |
    long() { ./result long 4 90; sed 's/": 1000,/": 9000,/' long > ${{ out }}/long.json; }
    [ ${{ trial }} = 1 ] || long
    ./result ${{ out }}/plain.json 4 10
    ./result ${{ out }}/tuned.json 4 20
    [ ${{ trial }} = 2 ] || long
`)
	var got []string
	for _, c := range u.Rank("r", "--by", "tpot.mean").Configs {
		got = append(got, fmt.Sprintf("%.1f x %d", c.Metrics["tpot.mean"], len(c.Trials)))
	}
	slices.Sort(got)
	equal(t, "TPOT and trials", strings.Join(got, ", "), "10.0 x 2, 20.0 x 2, 90.0 x 2")
}

func TestASearchFailsIfTheClientWritesTwoKindsOfResult(t *testing.T) {
	u := newUser(t)
	u.Write("result", resultScript)
	runSweep(u, 1, `
client:
  command: ./result ${{ out }}/plain.json ${{ concurrency }} 10; ./result ${{ out }}/tuned.json ${{ concurrency }} 90
load:
  concurrency: {search: [1, 8]}
slo: [tpot.mean <= 50ms]
`)
	equal(t, "the cause", u.Status("r").Job("r").Cause, "a search needs one kind of result")
}
