package sweep

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// numbers returns the YAML list [1, 2, ..., n].
func numbers(n int) string {
	var list strings.Builder
	for i := range n {
		fmt.Fprintf(&list, "%d,", i+1)
	}
	return "[" + list.String() + "]"
}

// A badFile is a sweep file, with the line and a part of the message of its error.
type badFile struct {
	text  string
	line  int
	cause string
}

// serverAndLoad completes a sweep file with a valid server (one line) and load. Nothing in these files is run, so commands such
// as "s", "c" and "e" are placeholders for a server, a client and an eval.
const serverAndLoad = "\n" + anyServer + anyLoad

// commonMistakes are tried both on the parser and on the real binary.
var commonMistakes = []badFile{
	{"name: x\ntrails: 3" + serverAndLoad, 2, `unknown key "trails" in the sweep; did you mean "trials"?`},
	{"resources:\n  gpus: two" + serverAndLoad, 2, "resources.gpus must be a whole number"},
	{"matrix: {mns: [1]}\nserver:\n  command: >-\n    s ${{ port }}\n    ${{ msn }}\n" + anyLoad, 5, `unknown name "msn"`},
	{"matrix:\n  tp: []" + serverAndLoad, 2, "the matrix is empty"},
	{"matrix:\n  a: " + numbers(1000) + "\n  b: " + numbers(101) + serverAndLoad, 3, "more than 100000 jobs"},
	{"matrix:\n  tp: [1, 2]" + serverAndLoad, 2, `nothing uses the matrix key "tp"`},
}

func TestABadFileStartsNothing(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	for _, c := range commonMistakes {
		u.Write("bad.yaml", c.text+"setup: touch started\n")
		for _, command := range []string{"plan", "run"} {
			r := u.Expect(2, command, "bad.yaml") // 2 is the exit code for bad input
			if r.Stdout != "" || !strings.Contains(r.Stderr, fmt.Sprintf("bad.yaml:%d:", c.line)) || !strings.Contains(r.Stderr, c.cause) {
				t.Errorf("%s printed %q and %q, want %q on line %d", command, r.Stdout, r.Stderr, c.cause, c.line)
			}
		}
	}
	left, _ := filepath.Glob(filepath.Join(u.Dir, "*"))
	state, _ := os.ReadDir(u.Home)
	if len(left) != 1 || len(state) > 0 || len(u.Processes()) > 0 {
		t.Errorf("left %v, %v and %v", left, state, u.Processes())
	}
}

func TestBadFilesGetTheirLineAndCause(t *testing.T) {
	// load returns a sweep whose load ends with text, on line 5.
	load := func(text string) string { return anyServer + "load:\n  isl: 8\n  osl: 4\n  " + text }
	for _, c := range append([]badFile{
		{"# nothing", 0, "the file is empty"},
		{"- a", 1, "must be a mapping"},
		{"name: a\n---\nname: b", 3, "one YAML document"},
		{"server:\n\tcommand: x", 2, "not tabs"},
		{"server:\n  command: s ${{ a ? 'b' : 'c' }}", 2, "in a block (>-)"},
		{"resources:\n\tgpus: ${{ tp }}", 2, "not tabs"},
		{"```yaml\nname: x\n```", 1, "markdown"},
		{"name: x\ntrials:\u00a03\nrank: rps", 2, "no-break space"},
		{"trials: 1\ntrials: 2", 2, "given twice"},
		{"trials: 1\nTrials: 2", 2, "given twice"},
		{"resources:\n  gpus: {{ tp }}", 2, "write it as ${{"},
		{anyLoad, 1, "server needs a command"},
		{anyServer, 1, "load is missing"},
		{"server: vllm serve\n" + anyLoad, 1, "must be a mapping"},
		{"server: {command: [vllm, serve]}\n" + anyLoad, 1, "must be text, not a list"},
		{"server: {command: serve --port 8000}\n" + anyLoad, 1, "never told its port"},
		{"server: {command: 's ${{ port }}', url: 'http://a'}\n" + anyLoad, 1, "both"},
		{"server: {url: 'localhost:8000'}\n" + anyLoad, 1, "http://"},
		{"server: {url: 'http://a', restart: each-trial}\n" + anyLoad, 1, "can be restarted"},
		{"server: {url: 'http://a', ready: health}\n" + anyLoad, 1, "server.ready"},
		{"server: {command: {../x: 's ${{ port }}'}}\n" + anyLoad, 1, "cannot name a server command"},
		{serverWithArgs(`"unclosed`), 2, "not valid bash"},
		{serverWithArgs("${{ port"), 3, "no }}"},
		{serverWithArgs("${{ 1 + }}"), 3, "in ${{ 1 + }}"},
		{serverWithArgs("${{ 1 / 0 }}"), 3, "finite"},
		{serverWithArgs("${{ out }}"), 3, `unknown name "out"`},
		{serverWithArgs(`\${{ 'a b' }}`), 2, "backslash"},
		{"matrix: {s: [{tp: 1}]}\n" + serverWithArgs("${{ s.pt }}"), 4, `has the key "pt"`},
		{"matrix: {}" + serverAndLoad, 1, "the matrix is empty"},
		{"matrix: {a: [1], exclude: [{a: 1}]}" + serverAndLoad, 1, "the matrix is empty"},
		{"matrix: {a: [1], exclude: [{b: 1}]}" + serverAndLoad, 1, "not an axis"},
		{"matrix: {a: [1, 1]}" + serverAndLoad, 1, "twice"},
		{"matrix: {port: [1]}" + serverAndLoad, 1, "sets ${{ port }} itself"},
		{"matrix: {a: ['${{ port }}']}" + serverAndLoad, 1, "plain text"},
		{"env: {A B: 1}" + serverAndLoad, 1, "cannot name a variable"},
		{"env: {CUDA_VISIBLE_DEVICES: 0}\nresources: {gpus: 1}" + serverAndLoad, 1, "local.devices"},
		{"resources: {timeout: 30}" + serverAndLoad, 1, "with a unit"},
		{"resources: {memory: 200}" + serverAndLoad, 1, "with a unit"},
		{"trials: 0" + serverAndLoad, 1, "trials must be"},
		{"trials: {min: 5, max: 3}" + serverAndLoad, 1, "trials.max"},
		{"margin: 5" + serverAndLoad, 1, "such as 5%"},
		{"canary: maybe" + serverAndLoad, 1, "true or false"},
		{"executor: k8s" + serverAndLoad, 1, "local or slurm"},
		{"local: {devices: [0, 0]}" + serverAndLoad, 1, "each id once"},
		{"rank: tpot.avg" + serverAndLoad, 1, "unknown metric"},
		{"rank: output_tps_per_gpu" + serverAndLoad, 1, "count of GPUs"},
		{"slo: output_tps_per_gpu >= 5" + serverAndLoad, 1, "count of GPUs"},
		{"rank: goodput" + serverAndLoad, 1, "latency limit"},
		{"slo: [tpot.mean = 50]" + serverAndLoad, 1, "not of the form"},
		{"eval: {min-score: 1}" + serverAndLoad, 1, "eval needs a command"},
		{"eval: {command: e, where: 1 + 1}" + serverAndLoad, 1, "true or false"},
		{load("concurency: 1"), 5, `did you mean "concurrency"?`},
		{load("ISL: 9"), 5, "given twice"},
		{load("seed: 1"), 3, "concurrency or rate or trace"},
		{load("rate: 1,5"), 5, "load.rate must be a number"},
		{load("concurrency: []"), 5, "no values"},
		{load("concurrency: [2, 2]"), 3, "same load twice"},
		{load("concurrency: ${{ requests }}\n  requests: ${{ concurrency }}"), 5, "computed from itself"},
		{load("concurrency: {search: [1, 9]}"), 5, "needs a latency limit"},
		{load("concurrency: {search: [9, 1]}\nslo: ttft.p90 < 1s"), 5, "the lowest and the highest"},
		{load("concurrency: {search: [1, 9], step: 0.5}\nslo: ttft.p90 < 1s"), 5, "whole for concurrency"},
		{load("concurrency: {search: [1, 9]}\n  rate: {search: [1, 9]}\nslo: ttft.p90 < 1s"), 6, "only one"},
		{"client: {command: 'c ${{ out }}'}\nload: {out: x}", 2, "sets ${{ out }} itself"},
	}, commonMistakes...) {
		wantRefused(t, c.text, c.line, c.cause)
	}
}

func TestAnAxisThatNeverReachesTheServerIsRefused(t *testing.T) {
	const axis = "matrix: {tp: [1, 2]}\n"
	for _, c := range []badFile{
		{axis + serverWithArgs("# --tp ${{ tp }}"), 1, "nothing uses"},
		{axis + serverWithArgs("--tp $tp"), 1, "nothing uses"},
		{axis + serverWithArgs("${{ tp > 0 ? 'a' : 'b' }}"), 1, "resolve to the same"},
		{axis + "resources: {timeout: '${{ tp }}h'}" + serverAndLoad, 1, "resolve to the same"},
		{axis + "server:\n  command: |\n    s ${{ port }}\n    --tp ${{ tp }}\n" + anyLoad, 3, "begins with --tp"},
		{axis + "server:\n  command: >-\n    s ${{ port }}\n      --tp ${{ tp }}\n" + anyLoad, 3, "begins with --tp"},
		{"client: {command: c}\nload:\n  streams: [1, 2]", 3, "nothing uses load.streams"},
	} {
		wantRefused(t, c.text, c.line, c.cause)
	}
}

func TestAContainerMustBeGivenItsAxesAndDevices(t *testing.T) {
	sweep := func(flags string) string {
		return "matrix: {v: [1, 2]}\nresources: {gpus: 1}\nenv: {MODE: '${{ v }}'}\nserver:\n  command: >-\n    docker run " + flags + " image ${{ port }}\n" + anyLoad
	}
	const gpus = `--gpus '"device=${{ devices }}"' `
	for _, flags := range []string{
		gpus + "-e MODE", gpus + "--env=MODE", gpus + `-e "MODE=$MODE"`, gpus + "-e MODE=${{ v }}",
		`--gpus "device=$CUDA_VISIBLE_DEVICES" -e MODE`, "--gpus all -e CUDA_VISIBLE_DEVICES -e MODE",
	} {
		mustParse(t, sweep(flags))
	}
	for _, flags := range []string{gpus, gpus + "-e MODE=1", gpus + "-e MODEL", gpus + "-e OLD_MODE"} {
		wantRefused(t, sweep(flags), 5, "add -e MODE")
	}
	for _, flags := range []string{"--gpus all -e MODE", "--gpus all -e MODE -e CUDA_VISIBLE_DEVICES=0"} {
		wantRefused(t, sweep(flags), 5, "would share GPUs")
	}
	wantRefused(t, "resources: {gpus: 1}\nclient: {command: 'podman run image ${{ out }}'}", 2, "would share GPUs")
}

// A note is a warning about a sweep that is valid, but probably does not measure what was meant. "" means no note.
func TestNotes(t *testing.T) {
	const cacheAxis = "matrix: {on: [true, false]}\nserver: {command: \"s ${{ port }} ${{ on ? '--enable-prefix-caching' : '--no-enable-prefix-caching' }}\"}\n"
	const speculative = "server: {command: 's ${{ port }} --speculative-algorithm EAGLE'}\n"
	for text, want := range map[string]string{
		fullSweep:             "",
		speculative + anyLoad: "speculative decoding",
		"server: {command: 'llama-server --port ${{ port }} -md small.gguf'}\n" + anyLoad:              "speculative decoding",
		"server: {command: 'vllm serve m --port ${{ port }}', reset: /reset_prefix_cache}\n" + anyLoad: "VLLM_SERVER_DEV_MODE",
		speculative + "load: {prompts: p.jsonl, osl: 4, concurrency: 1}":                               "",
		cacheAxis + anyLoad: "prefix cache",
		cacheAxis + "load: {isl: 8, prefix: 4, osl: 4, concurrency: 1}": "",
		"env: {PATH: '/opt/bin:$PATH'}" + serverAndLoad:                 "env.PATH",
		"env: {HF_TOKEN: '${HF_TOKEN}'}" + serverAndLoad:                "env.HF_TOKEN",
		// Three trials of 40 requests, less 4 each for ramp-up and for drain, measure 96.
		anyServer + "load: {isl: 8, osl: 4, concurrency: 4, requests: 40, slo: ttft.p99 <= 1s}":     "100 requests or more, and the trials of a config measure 96",
		"env: {HF_HOME: ~/cache}" + serverAndLoad:                                                   "env.HF_HOME",
		"env: {A: '${{ port }}', B: 'costs $5'}" + serverAndLoad:                                    "",
		"matrix: {tp: [1, 2]}\nresources: {gpus: '${{ tp }}'}" + serverAndLoad:                      "only resources reads tp",
		"matrix: {tp: [1, 2]}\nresources: {gpus: '${{ tp }}'}\n" + serverWithArgs("${{ devices }}"): "",
	} {
		if notes := mustParse(t, text).Notes; want == "" && len(notes) > 0 || want != "" && (len(notes) != 1 || !strings.Contains(notes[0], want)) {
			t.Errorf("notes %q, want %q, for:\n%s", notes, want, text)
		}
	}
	wantRefused(t, "matrix: {v: [1, 2]}\nenv:\n  MODE: ${{ v }}\nserver: {url: 'http://a'}\n"+anyLoad, 3, "up already")
}
