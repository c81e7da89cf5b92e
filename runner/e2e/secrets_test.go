package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// sweeptui masks the secrets that it recognizes, as ***, in all that a run saves or prints. Each run here is named "r".
// runSweep takes the exit code to expect. quickServer is a simulated server's command, and smallLoad is a brief load section.

// filesOfRun returns the text of the run's files by name, apart from its binary. With onlyPublic, it returns only the files
// that another user can read.
func filesOfRun(t *testing.T, u *testenv.User, onlyPublic bool) map[string]string {
	t.Helper()
	testenv.Eventually(t, "the supervisor has gone", func() bool { return len(u.Processes()) == 0 })
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(u.Path("runs/r")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		skip := name == "bin" || onlyPublic && info.Mode()&0o044 == 0
		if skip && entry.IsDir() {
			return fs.SkipDir
		}
		if !skip && !entry.IsDir() {
			files[name] = u.Read(filepath.Join("runs/r", name))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// vllmResultJSON is a result file of `vllm bench serve`. Its API key, 123456, also occurs in the digits of its figures.
const vllmResultJSON = `{"backend": "vllm", "duration": 10.1234567, "completed": 8, "total_input_tokens": 123456, "total_output_tokens": 800, ` +
	`"output_throughput": 79.123456, "mean_ttft_ms": 41.1234561, "mean_tpot_ms": 9.5, "api_key": "123456"}`

func TestMaskingLeavesAClientsFiguresAlone(t *testing.T) {
	u := newUser(t)
	u.Setenv("OPENAI_API_KEY", "123456")
	u.Write("result.json", vllmResultJSON)
	runSweep(u, 0, "client: {command: 'cp result.json ${{ out }}'}\ntrials: 1\n")
	saved, _ := filepath.Glob(u.Path("runs/r/jobs/*/1/out/1/result.json"))
	equal(t, "the count of saved results", len(saved), 1)
	data, _ := os.ReadFile(saved[0])
	equal(t, "the saved result", string(data), strings.Replace(vllmResultJSON, `"123456"`, `"***"`, 1))
	for _, path := range []string{"r", saved[0]} {
		equal(t, "the TTFT of "+path, u.Rank(path).Configs[0].Metrics["ttft.mean"], 41.1234561)
	}
}

// The server's command prints eight secrets, Leak1 to Leak8. show also appends them to the file seen, outside the run, to prove
// that the command got the real values. last prints only the value that follows its --key.
func TestSecretsOfEveryFormStayOutOfTheRunAndItsExports(t *testing.T) {
	u := newUser(t)
	u.Setenv("GITHUB_PAT", "Leak1fromTheShell")
	u.Write("key", "Leak2fromAFile\n")
	runSweep(u, 0, `
env: {HF_TOKEN_READ: Leak3inTheSweep}
server:
  command: |
    show() { echo "$@" $GITHUB_PAT $HF_TOKEN_READ | tee -a seen; }
    show https://Leak4inAnAddress@localhost/repo --api-key Leak5first Leak6second
    show '{"hf_token": "Leak7inJSON"}' -H 'Authorization: Basic Leak8basic=='
    last() { show "$2"; }; last --key "$(cat key)"
    `+quickServer+"\ntrials: 1\n"+smallLoad)
	for n := 1; n <= 8; n++ {
		contains(t, u.Read("seen"), fmt.Sprint("Leak", n))
	}
	shown := filesOfRun(t, u, false)
	for _, format := range []string{"audit", "csv", "markdown", "html"} {
		shown[format] = u.Expect(0, "export", "r", "--format", format).Stdout
	}
	shown["plan"] = u.Expect(0, "plan", "r.yaml", "--json").Stdout
	for name, text := range shown {
		if at := strings.Index(text, "Leak"); at >= 0 {
			t.Errorf("%s has %.20s", name, text[at:])
		}
	}
}

func TestNoSecretIsInACommandLine(t *testing.T) {
	for name, sweep := range map[string]string{
		"exported by setup":      "setup: export HF_TOKEN=Leak1known UNRECOGNIZED=Leak2\nserver:\n  command: ",
		"assigned in a pipeline": "server:\n  command: export HF_TOKEN=Leak1known; ",
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			// The shell forks for the pipeline, and ps shows a forked shell with its parent's arguments.
			startSweep(u, sweep+"printenv HF_TOKEN > seen; sleep 600 | cat; echo ${{ port }}\n"+smallLoad)
			equal(t, "what the command saw", awaitFile(t, u, "seen"), "Leak1known")
			testenv.Eventually(t, "the pipeline runs", func() bool { return len(processesWithArg(u, "600")) > 0 })
			for _, process := range u.Processes() {
				if line := strings.Join(process.Args, " "); strings.Contains(line, "Leak") {
					t.Errorf("ps shows: %s", line)
				}
			}
			u.Expect(0, "cancel", "r")
		})
	}
}

// The alias expands to a stray fi, a syntax error that shows only once setup is running.
func TestASyntaxErrorInSetupStopsTheCommand(t *testing.T) {
	u := newUser(t)
	runSweep(u, 1, "setup: |\n  shopt -s expand_aliases; alias broken='fi'\n  broken\nserver:\n  command: echo ${{ port }} > started\n"+smallLoad)
	equal(t, "what the server wrote", u.Read("started"), "")
}

// An edit that changes only a secret does not rerun a job. A flag whose name ends in "token" looks like a secret, but this one is not.
func TestAnEditOfASettingThatEndsInTokenRunsAnew(t *testing.T) {
	u := newUser(t)
	sweep := "server:\n  command: echo --max-prefill-token 131072 >> starts; " + quickServer + "\ntrials: 1\n" + smallLoad
	runSweep(u, 0, sweep)
	u.Write("r.yaml", strings.Replace(sweep, "131072", "262144", 1))
	u.Expect(0, "apply", "r", "r.yaml")
	u.Expect(0, "wait", "r")
	equal(t, "the starts", u.Read("starts"), "--max-prefill-token 131072\n--max-prefill-token 262144\n")
}

func TestAJobIsNotRerunWhenAnEditMakesOneOfItsValuesASecret(t *testing.T) {
	u := newUser(t)
	// The edit adds only a stop command, which by itself reruns no job. That command uses LOGIN's value as a password,
	// so the value now counts as a secret.
	const server = "env: {LOGIN: Zq8x1Lm4Vb7n}\nserver:\n  command: " + quickServer + "\n"
	runSweep(u, 0, server+"trials: 1\n"+smallLoad)
	u.Write("r.yaml", server+"  stop: true --password Zq8x1Lm4Vb7n\ntrials: 1\n"+smallLoad)
	for range 2 {
		contains(t, u.Expect(0, "apply", "r", "r.yaml").Stdout, "1 job kept")
		u.Expect(0, "wait", "r")
	}
	equal(t, "the count of trials run", len(glob(u, "runs/r/jobs/*/*/trials/*")), 1)
}

// Each attempt's client prints 42unrecognized to two files: its log, and out/note. The shell computes the 42, so that the saved
// command does not hold that text too.
func TestLogsArePrivateUntilSharedButResultsAreNot(t *testing.T) {
	u := newUser(t)
	u.Write("result.json", vllmResultJSON)
	runSweep(u, 0, "client: {command: 'echo $((6*7))unrecognized | tee ${{ out }}/note; cp result.json ${{ out }}'}\ntrials: 1\n")
	if info, err := os.Stat(u.Path("runs/r/run.json")); err != nil || info.Mode()&0o044 == 0 {
		testenv.Skip(t, "the umask lets no colleague read any file")
	}
	// leaks counts how often other users can read the client's output, which stands for a secret that was not recognized.
	leaks := func() (n int) {
		for _, text := range filesOfRun(t, u, true) {
			n += strings.Count(text, "42unrecognized")
		}
		return n
	}
	equal(t, "the count of leaks", leaks(), 0)
	for name, text := range filesOfRun(t, u, true) {
		if strings.HasSuffix(name, ".log") {
			t.Errorf("%s is public", name)
		}
		u.Write(filepath.Join("as-a-colleague-sees-it/r", name), text)
	}
	ranked := func(path string) string {
		text, _ := json.Marshal(u.Rank(path))
		return string(text)
	}
	equal(t, "a colleague's ranking", ranked("as-a-colleague-sees-it/r"), ranked("r"))

	u.Expect(0, "share", "r")
	equal(t, "the count of shared files", leaks(), 2)
	u.Expect(0, "retry", "r", "--trials", "2")
	u.Expect(0, "wait", "r")
	equal(t, "that count after another attempt", leaks(), 4)
	u.Expect(0, "share", "r", "--undo")
	equal(t, "that count when it is undone", leaks(), 0)
}
