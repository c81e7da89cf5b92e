package sweep

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"sweeptui/model"
)

// fullSweep is a realistic sweep file, with 12 jobs.
const fullSweep = `name: qwen30-fixed-pd
matrix:
  tp: [1, 2, 4]
  mns: [8, 16, 32, 64]
resources:
  gpus: ${{ tp }}
  nodes: 1
  timeout: 2h
env:
  VLLM_LOGGING_LEVEL: INFO
  HF_TOKEN: hf_0123456789abcdef
setup: source ~/venvs/vllm/bin/activate
server:
  command: vllm serve Qwen/Qwen3-30B-A3B -tp ${{ tp }} --max-num-seqs ${{ mns }} --port ${{ port }}
load:
  isl: 4096
  osl: 256
  rate: ${{ 1.125 * tp }}
  arrival: uniform
  requests: 257
trials: 3
rank: e2e.mean
slo: [ttft.p90 <= 2s]
slurm:
  partition: gpu
`

func TestAWholeSweep(t *testing.T) {
	plan := mustParse(t, fullSweep).Plan
	job := plan.Jobs[5] // tp 2, mns 16
	wantEqual(t, "jobs", len(plan.Jobs), 12)
	wantEqual(t, "name", plan.Name+" "+job.Name+" "+job.Group, "qwen30-fixed-pd tp2_mns16 single-node")
	wantEqual(t, "executor", plan.Executor+" "+plan.Slurm.Partition, "slurm gpu")
	wantEqual(t, "command", job.Command(), "vllm serve Qwen/Qwen3-30B-A3B -tp 2 --max-num-seqs 16 --port ${{ port }}")
	wantEqual(t, "setup", job.Setup.String(), "source ~/venvs/vllm/bin/activate")
	wantEqual(t, "resources", job.Resources, model.Resources{GPUs: 2, Nodes: 1, Timeout: 2 * time.Hour})
	l := job.LoadPoints[0].Load
	wantEqual(t, "load", [4]float64{float64(l.ISL), float64(l.OSL), l.Rate, float64(l.Requests)}, [4]float64{4096, 256, 2.25, 257})
	wantEqual(t, "arrival", l.Arrival, model.Uniform)
	wantEqual(t, "limit", job.LoadPoints[0].SLO[0].String(), "ttft.p90 <= 2000ms")
	wantEqual(t, "the load group of another tp", plan.Jobs[0].LoadPoints[0].LoadGroup, job.LoadPoints[0].LoadGroup)
}

func TestAFileAsPeopleSaveItGivesTheSamePlan(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fullSweep)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"BOM": "\ufeff" + fullSweep, "UTF-16": wide, "CRLF": strings.ReplaceAll(fullSweep, "\n", "\r\n"),
		"blank lines": strings.ReplaceAll(fullSweep, "\n", "  \n\n"), "document marks": "---\n" + fullSweep + "---\n",
		"quoted numbers": strings.NewReplacer("nodes: 1", `nodes: "1"`, "trials: 3", "trials: '3'").Replace(fullSweep),
		"letter case":    strings.NewReplacer("matrix:", "Matrix:", "isl:", "ISL:", "uniform", "Uniform", "2h", "2H", "e2e.mean", "E2E.Mean").Replace(fullSweep),
	} {
		if !reflect.DeepEqual(mustParse(t, text).Plan, mustParse(t, fullSweep).Plan) {
			t.Errorf("%s changes the plan", name)
		}
	}
}

// anyServer and anyLoad are minimal valid parts of a sweep file. mustParse calls the file study.yaml, which names the plan.
func TestDefaults(t *testing.T) {
	plan := mustParse(t, anyServer+anyLoad).Plan
	job := plan.Jobs[0]
	plan.Jobs = nil
	want := &model.Plan{
		Name: "study", Trials: model.TrialCount{Min: 3, Max: 3}, Rank: model.E2E.At(model.Mean), Margin: 0.05, Confirm: true,
		Executor: "local", Local: model.Local{Variable: "CUDA_VISIBLE_DEVICES"}, Retries: 2,
	}
	if !reflect.DeepEqual(plan, want) {
		t.Errorf("got  %+v\nwant %+v", plan, want)
	}
	wantEqual(t, "resources", job.Resources, model.Resources{Nodes: 1})
	wantEqual(t, "start-timeout", job.Server.StartTimeout, time.Hour)
	wantEqual(t, "restart", job.Server.Restart, false)
	wantStrings(t, mapToStrings(job.Server.Ready, model.Template.String), "/health")
}

func TestSettings(t *testing.T) {
	plan := mustParse(t, anyServer+anyLoad+`trials: {min: 2, max: 7}
margin: 2.5%
rank: ttft.p99
max-parallel: 3
fail-fast: 4
canary: true
retries: 0
executor: local
slurm: {partition: p, account: a, qos: q, args: [--constraint=h100, --comment=two words], binary: /arm/sweeptui}
local: {devices: [0, "2,3"], variable: ROCR_VISIBLE_DEVICES}
resources: {gpus: 8, nodes: 2, cpus: 32, memory: 200 GB}
inputs: [a.json, b/]
`).Plan
	job := plan.Jobs[0]
	plan.Jobs = nil
	want := &model.Plan{
		Name: "study", Trials: model.TrialCount{Min: 2, Max: 7}, Rank: model.TTFT.At(model.P99), Margin: 0.025, Confirm: true,
		Executor: "local", MaxParallel: 3, FailFast: 4, Canary: true,
		Slurm: model.Slurm{Partition: "p", Account: "a", QOS: "q", Args: []string{"--constraint=h100", "--comment=two words"}, Binary: "/arm/sweeptui"},
		Local: model.Local{Devices: []string{"0", "2", "3"}, Variable: "ROCR_VISIBLE_DEVICES"},
	}
	if !reflect.DeepEqual(plan, want) {
		t.Errorf("got  %+v\nwant %+v", plan, want)
	}
	wantEqual(t, "resources", job.Resources, model.Resources{GPUs: 8, Nodes: 2, CPUs: 32, Memory: "200G"})
	wantEqual(t, "divisor", job.GPUs, 16) // per-GPU figures are divided by 8 GPUs x 2 nodes
	wantEqual(t, "group", job.Group, "multi-node")
	wantStrings(t, job.Inputs, "a.json", "b/")
	wantEqual(t, "fail-fast: true", mustParse(t, anyServer+anyLoad+"fail-fast: true").Plan.FailFast, 1)
}

func TestExpressions(t *testing.T) {
	// Arguments of a server's command as written, and as planned for the matrix's first row. That row lacks the key "other".
	for _, c := range [][2]string{
		{`$VAR ${HOME} '{"a": {"b": 1}}'`, `$VAR ${HOME} '{"a": {"b": 1}}'`},
		{`'{"n": {"k": ${{ tp }}}}'`, `'{"n": {"k": 2}}'`},
		{`${{ cache ? '--on' : '--off' }}`, `--off`},
		{`${{ other ? '--on' : '--off' }} ${{ !other }} ${{ other || tp > 1 }}`, `--off true true`},
		{`${{ other ?? 7 }} ${{ other == null }} [${{ other }}]`, `7 true []`},
		{`${{ shape.pp }} ${{ shape.pp * tp }} ${{ shape.max-len }} ${{ shape['max-len'] * 2 }}`, `3 6 5 10`},
		{`${{ max-seqs * 2 }} ${{ max-seqs - 1 }} ${{ tp-1 }} ${{ matrix.max-seqs }}`, `16 7 1 8`},
		{`${{ 0.1 * 3 }} ${{ tp / 4 }} ${{ 1000000 * 1.5 * tp }} ${{ max(tp, 5) }}`, `0.3 0.5 3000000 5`},
		{`${{ 'a matrix.tp }}' }}`, `'a matrix.tp }}'`},
		{`${{ tp > 1 ? ['--tp', tp] : null }} ${{ {a: tp} }}`, `--tp 2 '{"a":2}'`},
		{`$DIR${{ tp }}`, `${DIR}2`},
	} {
		job := jobsOf(t, `matrix: {tp: [2], cache: [false], max-seqs: [8], shape: [{pp: 3, max-len: 5}], include: [{tp: 9, cache: true, max-seqs: 1, shape: {pp: 1, max-len: 1}, other: true}]}
setup: echo ${{ [tp, cache, max-seqs, shape, other] }}
`+serverWithArgs(c[0]))[0]
		wantEqual(t, c[0], serverArgs(job), c[1])
	}
}

func TestValuesThatOnlyAnAttemptKnowsAreFilledInLater(t *testing.T) {
	job := jobsOf(t, `matrix: {n: [3]}
server:
  command: ${{ sweeptui }} ${{ port + n }} ${{ [url, devices, job, head] }} ${{ hosts }} ${{ hosts[1] }}
load: {streams: [1, 2]}
client: {command: 'bench ${{ streams * n }} ${{ trial }} ${{ out }}'}
`)[0]
	values := append(job.LoadPoints[1].Values, model.Value(
		`{"sweeptui": "/a b/s", "port": 9000, "url": "http://h:9000", "devices": "0,1", "job": "j", "head": "n1", "hosts": ["n1", "n2"], "trial": 4, "out": "/o"}`).Fields()...)
	wantStrings(t, mapToStrings([]model.Template{job.Server.Commands[0].Text, job.Client}, func(text model.Template) string {
		rendered, err := text.Render(values, nil)
		if err != nil {
			t.Error(err)
		}
		return rendered
	}), "'/a b/s' 9003 http://h:9000 0,1 j n1 n1 n2 n2", "bench 6 4 /o")
}

// Each job's env is written as a list of NAME=value, with -NAME for a variable that is unset.
func TestNullInEnvUnsets(t *testing.T) {
	found := jobsOf(t, "matrix: {v: [null, '', 0]}\nenv: {A: '${{ v }}', B: null, C: 'x${{ v }} $y', D: 1.50}\n"+anyServer+anyLoad)
	wantStrings(t, mapToStrings(found, func(j model.Job) string {
		return strings.Join(mapToStrings(j.Env, func(v model.EnvVar) string {
			if v.Unset {
				return "-" + v.Name
			}
			return v.Name + "=" + v.Value.String()
		}), ",")
	}), "-A,-B,C=x $y,D=1.50", "A=,-B,C=x $y,D=1.50", "A=0,-B,C=x0 $y,D=1.50")
}

func TestServerKeys(t *testing.T) {
	found := jobsOf(t, `matrix: {workers: [1, 2]}
resources: {gpus: 8}
server:
  command:
    prefill: p ${{ port + 1 }}
    decode1: "${{ workers > 1 ? ['d', 'two'] : null }}"
    router: r ${{ port }}
  ready: ['http://127.0.0.1:${{ port + 1 }}/health', /live]
  start-timeout: 90s
  reset: /flush_cache
  restart: each-trial
  stop: docker rm -f ${{ job }}
  gpus: ${{ 2 * workers }}
`+anyLoad)
	name := func(c model.Command) string { return c.Name }
	s := found[1].Server
	wantStrings(t, mapToStrings(found[0].Server.Commands, name), "prefill", "router")
	wantStrings(t, mapToStrings(s.Commands, name), "prefill", "decode1", "router")
	wantStrings(t, mapToStrings(append(s.Ready, s.Reset, found[1].Stop), model.Template.String), "http://127.0.0.1:${{ port + 1 }}/health", "/live", "/flush_cache", "docker rm -f ${{ job }}")
	wantEqual(t, "start-timeout", s.StartTimeout, 90*time.Second)
	wantEqual(t, "restart", s.Restart, true)
	wantEqual(t, "divisor", found[1].GPUs, 4) // per-GPU figures are divided by server.gpus, not resources.gpus
	wantEqual(t, "checks with ready: false", len(jobsOf(t, "server: {command: 's ${{ port }}', ready: false}\n"+anyLoad)[0].Server.Ready), 0)
	wantEqual(t, "url", jobsOf(t, "matrix: {url: ['http://a', 'http://b']}\nserver: {url: '${{ url }}'}\n"+anyLoad)[1].Server.URL.String(), "http://b")
	wantEqual(t, "jobs told their port through env", len(jobsOf(t, "env: {PORT: '${{ port }}'}\nserver: {command: s}\n"+anyLoad)), 1)
}

// Only the fp8 rows have check set. They differ only in their load, so they have one key and share one eval.
func TestEvalsGoWithTheirRows(t *testing.T) {
	found := jobsOf(t, `matrix: {kv: [auto, fp8], c: [1, 2], include: [{kv: fp8, check: true}]}
server: {command: 's ${{ port }} ${{ kv }}'}
load: {isl: 8, osl: 4, concurrency: '${{ c }}'}
eval: {command: 'lm_eval ${{ url }} ${{ out }}', min-score: '0.8', where: check}
`)
	wantStrings(t, mapToStrings(found, jobName), "auto_c1", "auto_c2", "fp8_c1", "fp8_c2", "fp8_c1_eval")
	eval := found[len(found)-1]
	wantEqual(t, "group", eval.Group, "eval")
	wantEqual(t, "min-score", eval.Eval.MinScore, model.Known(0.8))
	wantEqual(t, "the job that it judges", eval.Eval.For, found[3].Key)
}

func TestAClientNeedsNeitherServerNorLoad(t *testing.T) {
	job := jobsOf(t, "client: {command: 'bench ${{ out }}'}")[0]
	if job.Server != nil || len(job.LoadPoints) != 1 || !job.LoadPoints[0].ForUserClient {
		t.Errorf("%+v", job)
	}
}

func TestWhatChangesAKey(t *testing.T) {
	base := jobsOf(t, fullSweep)[0]
	for _, c := range []struct {
		from, to   string // an edit of the sweep file
		job, point bool   // whether the edit changes the job's key, and the point's
	}{
		{"bin/activate", "bin/other", true, false},
		{"vllm serve", "vllm serve --enforce-eager", true, false},
		{"INFO", "DEBUG", true, false},
		{"INFO", "null", true, false},
		{"nodes: 1", "nodes: 2", true, false},
		{"nodes: 1", "memory: 8G", true, false},
		{"port }}", "port + 1 }}", true, false},
		{"server:", "server:\n  restart: each-trial", true, false},
		{"4096", "2048", false, true},
		{"257", "256", false, true},
		{"uniform", "poisson", false, true},
		{"  osl:", "  seed: 1\n  osl:", false, true},
		{"2h", "3h", false, false},
		{"server:", "server:\n  start-timeout: 5m", false, false},
		{"  osl:", "  timeout: 5m\n  osl:", false, false},
		{"  osl:", "  api: completions\n  osl:", false, false},
		{"trials: 3", "trials: 9", false, false},
		{"<= 2s", "<= 3s", false, false},
		{"e2e.mean", "rps", false, false},
		{"hf_0123", "hf_9999", false, false},
		{"qwen30-fixed-pd", "other # a comment", false, false},
		{"[1, 2, 4]", "[1, 8]", false, false},
		{"mns", "seqs", false, false},
		{"${{ port }}", "${{port}}", false, false},
		{"  VLLM_LOGGING_LEVEL: INFO\n  HF_TOKEN: hf_0123456789abcdef", "  HF_TOKEN: hf_0123456789abcdef\n  VLLM_LOGGING_LEVEL: INFO", false, false},
	} {
		if !strings.Contains(fullSweep, c.from) {
			t.Fatalf("the sweep has no %q", c.from)
		}
		edited := jobsOf(t, strings.ReplaceAll(fullSweep, c.from, c.to))[0]
		changed := [2]bool{edited.Key != base.Key, edited.LoadPoints[0].Key != base.LoadPoints[0].Key}
		wantEqual(t, c.to+": a new job and a new point", changed, [2]bool{c.job, c.point})
	}
}
