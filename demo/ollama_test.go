package demo

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// withOllama starts a real Ollama for a new user, and registers the tests' tiny generated model under each of the names, so
// nothing is downloaded. It returns the user and Ollama's address.
func withOllama(t *testing.T, names ...string) (*testenv.User, string) {
	t.Parallel()
	program := testenv.Need(t, "ollama")
	u := testenv.NewUser(t)
	host := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	ollama := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Env = append(u.Environ(), "OLLAMA_HOST="+host, "OLLAMA_NO_CLOUD=1")
		return cmd
	}
	testenv.Start(t, ollama("serve"))
	testenv.Eventually(t, "Ollama is up", func() bool { return testenv.Answers("http://" + host + "/api/version") })
	// More threads would spin, and starve the other tests.
	u.Write("Modelfile", "FROM "+testenv.Model(t)+"\nPARAMETER num_thread 1\n")
	for _, name := range names {
		if out, err := ollama("create", name, "-f", u.Path("Modelfile")).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	return u, host
}

func TestTheOllamaStarterRunsAsWritten(t *testing.T) {
	u, _ := withOllama(t, "tiny:random", "other")
	u.Expect(0, "init", "ollama", "--model", "tiny:random")
	u.Write("sweep.yaml", u.Read("sweep.yaml")+"confirm: false\n")
	u.Expect(0, "run", "sweep.yaml", "--dir", "run")
	expectRanked(t, u.Rank("run"), 4) // the starter has two jobs, each at two loads
	out := u.Expect(0, "rank", "run").Stdout
	if !strings.Contains(out, "256 in, 32 out, sent as text") {
		t.Errorf("the workload does not say that text was sent:\n%s", out)
	}
}

func TestOllamaSaysInItsOwnWordsThatItLacksTheModel(t *testing.T) {
	u, _ := withOllama(t, "tiny")
	u.Write("sweep.yaml", `
env: {OLLAMA_HOST: "127.0.0.1:${{ port }}", OLLAMA_NO_CLOUD: 1}
server: {command: ollama serve, hang-timeout: 6s}
load: {model: absent, isl: 128, osl: 4, concurrency: 1}
`)
	u.Expect(1, "run", "sweep.yaml", "--dir", "run") // exit code 1: a job failed
	if cause := u.Status("run").Jobs[0].Cause; !strings.Contains(cause, "model 'absent' not found") {
		t.Errorf("the cause is %q", cause)
	}
}

func TestBenchMeasuresOllama(t *testing.T) {
	u, host := withOllama(t, "tiny")
	out := u.Expect(0, "bench", "--url", host, "--isl", "128", "--osl", "4", "--concurrency", "1", "--requests", "2").Stdout
	if !strings.Contains(out, "sent as text: 2 completed") {
		t.Error(out)
	}
}

// With a context of 256, Ollama silently truncates the 800-token prompts and so looks faster. Rank 0 means excluded.
func TestAnOllamaThatCutsPromptsCannotWin(t *testing.T) {
	u, _ := withOllama(t, "tiny")
	u.Write("sweep.yaml", `
matrix: {context: [256, 2048]}
env: {OLLAMA_HOST: "127.0.0.1:${{ port }}", OLLAMA_NO_CLOUD: 1, OLLAMA_CONTEXT_LENGTH: "${{ context }}"}
server: {command: ollama serve}
load: {isl: 800, osl: 4, concurrency: 1, requests: 3, warmup: 1}
trials: 1
confirm: false
`)
	u.Run("run", "sweep.yaml", "--dir", "run")
	ranking := u.Rank("run")
	cut := ranking.Config("context256")
	if len(cut.Trials) != 1 || cut.Rank != 0 || ranking.Config("context2048").Rank != 1 {
		t.Errorf("%+v", ranking)
	}
}
