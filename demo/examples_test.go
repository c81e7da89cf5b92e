package demo

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// shrinkSweep edits a sweep file so that it runs in a moment, and so that its limits hold on a busy machine. On such a
// machine a short reply may arrive all at once and have no TPOT, so the limit on TPOT is replaced. So is the limit on a
// percentile, which so few requests cannot meet.
var shrinkSweep = strings.NewReplacer(
	"isl: 1024", "isl: 16",
	"osl: 128", "osl: 4",
	"concurrency: [32, 128]", "concurrency: [1, 2]",
	"trials: 3\n", "",
	"tpot.mean <= 50ms", "e2e.mean <= 50s",
	"ttft.p90 <= 2s", "ttft.mean <= 50s",
	">= 2000", ">= 0.1",
	"[16, 256], step: 4", "[1, 2]",
	"rate: [1, 4]", "rate: [20, 40]",
	"duration: 1m", "duration: 200ms",
	"/usr/local/Ascend/ascend-toolkit/", "./",
	"\nmatrix:", "\nconfirm: false\nmatrix:", // no remeasuring of near ties, which would make the number of starts depend on timing
)

// withStandIns gives a user eight GPUs, and scripts from testdata/bin in place of vllm, docker and the like. Each script
// that starts a server logs a line such as "vllm tp=1 seqs=32" (its tensor parallelism and batch size) to the file "starts".
// The line also has any environment variable that an example sets, such as p2p=1 for NCCL_P2P_DISABLE.
func withStandIns(t *testing.T, u *testenv.User) *testenv.User {
	u.Setenv("PATH", filepath.Join(testenv.Root(t), "demo", "testdata", "bin")+":"+u.Getenv("PATH"))
	u.Setenv("STARTS", u.Path("starts"))
	u.Setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7")
	for _, name := range []string{"VIRTUAL_ENV", "NCCL_P2P_DISABLE"} {
		u.Unsetenv(name)
	}
	return u
}

func readExample(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("examples", name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// runSmall runs a shrunken sweep to its end, checks that the stand-ins logged these starts in any order, and returns the
// ranking.
func runSmall(t *testing.T, u *testenv.User, sweep string, starts ...string) testenv.Ranking {
	t.Helper()
	u.Write("sweep.yaml", shrinkSweep.Replace(sweep)+"trials: 1\nsimulated: true\n")
	u.Expect(0, "run", "sweep.yaml", "--dir", "run")
	got := slices.Sorted(strings.FieldsFuncSeq(u.Read("starts"), func(r rune) bool { return r == '\n' }))
	slices.Sort(starts)
	// A busy machine can look like a server that drifts, and a search then gets a second attempt to check its answer.
	if slices.ContainsFunc(u.Status("run").Jobs, func(job testenv.JobStatus) bool { return job.Attempts > 1 }) {
		got = slices.Compact(got)
		starts = slices.Compact(starts)
	}
	if !slices.Equal(got, starts) {
		t.Errorf("started %q, want %q", got, starts)
	}
	return u.Rank("run")
}

// expectRanked checks how many configs have a rank. Most sweeps here have 4 servers at 2 loads, and so 8.
func expectRanked(t *testing.T, r testenv.Ranking, want int) {
	t.Helper()
	if ranked := slices.DeleteFunc(slices.Clone(r.Configs), func(c testenv.Config) bool { return c.Rank == 0 }); len(ranked) != want {
		t.Errorf("%d configs are ranked, want %d: %+v", len(ranked), want, r)
	}
}

func TestTheStartersForGPUsRun(t *testing.T) {
	for engine, program := range map[string]string{"vllm": "vllm", "sglang": "python3", "trtllm": "trtllm-serve"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			u := withStandIns(t, testenv.NewUser(t))
			u.Expect(0, "init", engine)
			expectRanked(t, runSmall(t, u, u.Read("sweep.yaml"),
				program+" tp=1 seqs=32", program+" tp=1 seqs=128", program+" tp=2 seqs=32", program+" tp=2 seqs=128"), 8)
		})
	}
}

func TestTheLlamaStarterRunsAsWritten(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "llama-server")
	u := testenv.NewUser(t)
	for _, name := range []string{"LLAMA_ARG_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"} {
		u.Setenv(name, "1") // threads that spin would starve the other tests
	}
	const model = "my modèle's $HOME #1: a.gguf"
	if err := os.Symlink(testenv.Model(t), u.Path(model)); err != nil {
		t.Fatal(err)
	}
	u.Expect(0, "init", "llamacpp", "--model", model)
	u.Expect(0, "run", "sweep.yaml", "--dir", "run")
	expectRanked(t, u.Rank("run"), 4)
}

func TestInitOverwritesNothing(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	r := u.Expect(2, "init", "vlm")
	if !strings.Contains(r.Stderr, `did you mean "vllm"?`) || u.Read("sweep.yaml") != "" {
		t.Errorf("for an unknown engine: %s", r.Stderr)
	}
	r = u.Expect(0, "init", "llamacpp")
	if !strings.Contains(r.Stderr, "in place of model.gguf") || !strings.Contains(r.Stderr, "sweeptui run sweep.yaml") {
		t.Errorf("init does not say what comes next: %s", r.Stderr)
	}
	first, _, _ := strings.Cut(u.Read("sweep.yaml"), "\n")
	if u.Read(strings.TrimPrefix(first, "# yaml-language-server: $schema=")) != u.Expect(0, "schema").Stdout {
		t.Errorf("%q does not point to the schema", first)
	}
	u.Write("sweep.yaml", "mine")
	u.Write("sweep.schema.json", "mine")
	u.Expect(2, "init", "vllm")
	if err := os.Rename(u.Path("sweep.yaml"), u.Path("old.yaml")); err != nil {
		t.Fatal(err)
	}
	u.Expect(0, "init", "vllm")
	if u.Read("old.yaml") != "mine" || u.Read("sweep.schema.json") != "mine" {
		t.Error("a file was overwritten")
	}
}

func TestTheDockerExample(t *testing.T) {
	t.Parallel()
	u := withStandIns(t, testenv.NewUser(t))
	u.Setenv("NCCL_P2P_DISABLE", "inherited")
	expectRanked(t, runSmall(t, u, readExample(t, "docker"), "vllm tp=2 seqs=256", "vllm tp=2 seqs=256 p2p=1", "vllm tp=4 seqs=256", "vllm tp=4 seqs=256 p2p=1"), 8)
	if left, _ := filepath.Glob(u.Path("container-*")); left != nil {
		t.Errorf("containers are left: %v", left)
	}
}

func TestTheSlurmExample(t *testing.T) {
	t.Parallel()
	u := withStandIns(t, testenv.Slurm(t, testenv.ClusterOptions{}).NewUser(t))
	u.Setenv("REAL_SRUN", testenv.Need(t, "srun"))
	expectRanked(t, runSmall(t, u, readExample(t, "slurm-pyxis"), "vllm tp=2 seqs=32", "vllm tp=2 seqs=128", "vllm tp=4 seqs=32", "vllm tp=4 seqs=128"), 8)
}

func TestTheTwoEnginesExample(t *testing.T) {
	t.Parallel()
	u := withStandIns(t, testenv.NewUser(t))
	for _, engine := range []string{"vllm", "sglang"} {
		u.Write(filepath.Join(u.Home, "venvs", engine, "bin", "activate"), "export VIRTUAL_ENV="+engine)
	}
	expectRanked(t, runSmall(t, u, readExample(t, "two-engines"),
		"vllm tp=1 seqs=256 venv=vllm", "vllm tp=2 seqs=256 venv=vllm", "python3 tp=1 seqs=256 venv=sglang", "python3 tp=2 seqs=256 venv=sglang"), 8)
}

func TestTheHostedExample(t *testing.T) {
	t.Parallel()
	const key = "sk-0123456789"
	u := testenv.NewUser(t)
	port := fmt.Sprint(testenv.FreePort(t))
	u.Start("simulate", "--port", port, "--load-time", "0s", "--speed", "10")
	server := &url.URL{Scheme: "http", Host: "127.0.0.1:" + port}
	testenv.Eventually(t, "the server is up", func() bool { return testenv.Answers(server.String() + "/health") })
	proxy := httputil.NewSingleHostReverseProxy(server)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key || !strings.HasPrefix(r.URL.Path, "/v1/") {
			http.Error(w, "forbidden", http.StatusForbidden)
			return
		}
		_ = http.NewResponseController(w).EnableFullDuplex() // or the reply can cut off the request's body
		proxy.ServeHTTP(w, r)
	}))
	defer gateway.Close()
	u.Setenv("OPENAI_API_KEY", key)
	sweep := regexp.MustCompile(`url: .*`).ReplaceAllString(readExample(t, "hosted"), "url: "+gateway.URL)
	r := runSmall(t, u, sweep)
	if trials := r.Config("hosted_rate40").Trials; len(r.Configs) != 2 || len(trials) != 1 || !trials[0].Valid {
		t.Errorf("%+v", r)
	}
}

func TestTheOwnClientExample(t *testing.T) {
	t.Parallel()
	u := withStandIns(t, testenv.NewUser(t))
	// Each of the two KV cache types, auto and fp8, starts a server for its trials and another for its eval.
	// The stand-in for lm_eval gives fp8 too low a score, so only the two loads of auto rank.
	r := runSmall(t, u, readExample(t, "own-client"), slices.Repeat([]string{"vllm tp=1 seqs=256"}, 4)...)
	expectRanked(t, r, 2)
	if r.Config("auto_concurrency2").Rank != 1 || !slices.Contains(r.Config("fp8_concurrency2").Flags, "eval") {
		t.Errorf("%+v", r)
	}
}

func TestTheAscendExample(t *testing.T) {
	t.Parallel()
	u := withStandIns(t, testenv.NewUser(t))
	u.Setenv("ASCEND_RT_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7")
	u.Write("set_env.sh", "export HCCL_OP_EXPANSION_MODE=from-setup")
	// hccl and queue are the example's axes. Each sets an environment variable of Huawei's Ascend accelerators.
	const server = "python3 tp=4 seqs=256 "
	// With a loose limit on TTFT, delays on a busy machine are not taken for a growing queue.
	r := runSmall(t, u, strings.Replace(readExample(t, "ascend"), "slo:\n", "slo:\n  - ttft.mean <= 50s\n", 1),
		server+"queue=0", server+"queue=1", server+"hccl=AIV queue=0", server+"hccl=AIV queue=1")
	expectRanked(t, r, 4)
	if r.Config("no-hccl_queue0_concurrency2").Rank == 0 {
		t.Errorf("the search did not find the highest load: %+v", r)
	}
}

func TestTheSweepsInTheDocsPlan(t *testing.T) {
	t.Parallel()
	yamlBlock := regexp.MustCompile("(?s)```ya?ml\n(.*?)```")
	wholeSweep := regexp.MustCompile(`(?ms)^server:.*^load:|^load:.*^server:|^client:`)
	pages, _ := filepath.Glob("../docs/*.md")
	top, _ := filepath.Glob("../*.md")
	u := testenv.NewUser(t)
	planned := 0
	u.Setenv("PATH", u.Dir) // so that `plan` finds no Slurm to ask
	for _, page := range append(pages, top...) {
		for _, match := range yamlBlock.FindAllStringSubmatch(u.Read(filepath.Join(testenv.Root(t), "demo", page)), -1) {
			if wholeSweep.MatchString(match[1]) {
				planned++
				u.Write("sweep.yaml", match[1])
				r := u.Run("plan", "sweep.yaml")
				if r.Code != 0 {
					t.Errorf("%s: %s", page, r.Stderr)
				}
			}
		}
	}
	if planned == 0 {
		t.Error("the docs have no whole sweep")
	}
}
