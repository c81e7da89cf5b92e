package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests are of the files that sweeptui reads and writes: exports, run directories and sweeps.

// copyResultSweep has no server, and a client that only hands in the file result.json.
const copyResultSweep = "client: {command: 'cp result.json ${{ out }}'}\ntrials: 1\n"

// shell runs a script as the user, with the program's path as $0.
func shell(t *testing.T, u *testenv.User, script string) (string, error) {
	cmd := exec.Command("bash", "-c", script, testenv.Binary(t))
	cmd.Dir = u.Dir
	cmd.Env = u.Environ()
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestAnExportToAFullDiskLeavesTheOldFileIntact(t *testing.T) {
	u := newUser(t)
	u.Write("result.json", vllmResultJSON)
	u.Write("out/page.html", "the old page")
	// ulimit -f 1 limits files to 1 KiB, which stands in for a full disk.
	out, err := shell(t, u, `ulimit -f 1; "$0" export result.json --format html -o out/page.html`)
	if err == nil {
		t.Fatal("a page of over 1 KiB was written")
	}
	contains(t, out, "out/page.html was not written")
	equal(t, "the file", u.Read("out/page.html"), "the old page")
	entries, _ := os.ReadDir(u.Path("out"))
	equal(t, "the count of files", len(entries), 1)
}

// The job waits for the file "go", which comes only after the program that started the run has been overwritten.
// The run must still succeed, and its own copy of the program must be intact.
func TestCopyingOverTheInstalledProgramLeavesRunsAlone(t *testing.T) {
	u := newUser(t)
	u.Write("result.json", vllmResultJSON)
	u.Write("r.yaml", strings.Replace(copyResultSweep, "cp", "until [ -e go ]; do sleep 0.05; done; cp", 1))
	if out, err := shell(t, u, `cp "$0" installed && ./installed run r.yaml --detach && cp /bin/false installed && touch go`); err != nil {
		t.Fatal(out, err)
	}
	u.Expect(0, "wait", "r")
	if out, err := shell(t, u, `cmp "$0" runs/r/bin/sweeptui`); err != nil {
		t.Error(out)
	}
}

// The runs of nightly.yaml are named nightly, nightly-2 and nightly-3. nightly-20 is another sweep. Each run's TPOT is its
// number.
func TestASweepsNameMeansItsNewestRun(t *testing.T) {
	u := newUser(t)
	u.Write("nightly.yaml", copyResultSweep)
	u.Write("nightly-20.yaml", copyResultSweep)
	for n, file := range []string{"nightly.yaml", "nightly.yaml", "nightly.yaml", "nightly-20.yaml"} {
		u.Write("result.json", strings.Replace(vllmResultJSON, "9.5", fmt.Sprint(n+1), 1)) // 9.5 is the file's TPOT
		u.Expect(0, "run", file)
	}
	for path, want := range map[string]float64{"nightly": 3, "runs/nightly": 1, "nightly-2": 2, "nightly-20": 4} {
		equal(t, "the TPOT of "+path, u.Rank(path).Configs[0].Metrics["tpot.mean"], want)
	}
	for _, command := range []string{"status nightly", "export nightly --format csv", "wait nightly"} {
		contains(t, u.Expect(0, strings.Fields(command)...).Stderr, "runs/nightly-3, the newest run of nightly")
	}
	contains(t, u.Expect(0, "ls").Stdout, "runs/nightly ")
	equal(t, "a comparison with the newest", u.Expect(0, "compare", "nightly", "nightly-3").Stdout, u.Expect(0, "compare", "runs/nightly", "nightly-3").Stdout)
}

func TestADamagedJournalLineIsReported(t *testing.T) {
	u := newUser(t)
	u.Write("result.json", vllmResultJSON)
	runSweep(u, 0, copyResultSweep)
	testenv.Eventually(t, "the supervisor has gone", func() bool { return len(u.Processes()) == 0 })
	// Append half an event to the job's journal, and remove the cached state (index.gob) so that the journal is read again.
	if out, err := shell(t, u, `rm -f runs/r/index.gob; for f in runs/r/jobs/*/1/journal.jsonl; do echo '{"kind":"trial","me' >> $f; done`); err != nil {
		t.Fatal(out, err)
	}
	journals, _ := filepath.Glob(u.Path("runs/r/jobs/*/1/journal.jsonl"))
	text, _ := os.ReadFile(journals[0])
	for _, command := range []string{"status", "rank"} {
		result := u.Run(command, "r")
		contains(t, result.Stdout+result.Stderr, fmt.Sprintf("journal.jsonl:%d", strings.Count(string(text), "\n")))
	}
}

func TestAnExpressionThatGrowsExponentiallyIsRefused(t *testing.T) {
	u := newUser(t)
	const bomb = "reduce(1..60, [#acc, #acc], [1])" // a nested list of 2^60 values
	u.Write("r.yaml", "client:\n  command: 'echo ${{ "+bomb+" }}'\n")
	u.Write("result.json", vllmResultJSON)
	contains(t, u.Expect(2, "plan", "r.yaml").Stderr, "r.yaml:2", "a million values")
	contains(t, u.Expect(2, "rank", "result.json", "--where", "string("+bomb+") == ''").Stderr, "a million values")
}

func TestControlCharactersReachNoOutput(t *testing.T) {
	u := newUser(t)
	u.Write("result.json", vllmResultJSON)
	// The values hold the escape that clears a terminal, its one-character form (U+009B), and a right-to-left override.
	runSweep(u, 0, `matrix: {arm: ["a\e[2Jb", "c\u009bd\u202ee"]}`+"\nconfirm: false\n"+strings.Replace(copyResultSweep, "cp", "echo ${{ arm }}; cp", 1))
	commands := []string{"plan r.yaml", "plan r.yaml --json", "status r", "status r --json", "rank r", "rank r --json", "compare r r --json", "logs r *"}
	for _, format := range []string{"audit", "csv", "markdown", "html"} {
		commands = append(commands, "export r --format "+format)
	}
	for _, command := range commands {
		out := u.Expect(0, strings.Fields(command)...).Stdout
		if at := strings.IndexAny(out, "\x1b\u009b\u202e"); at >= 0 {
			t.Errorf("%s prints %q", command, out[max(at-40, 0):at+3])
		}
	}
}

// Random prompts give two runs slightly different mean lengths, and so different workload labels. compare must still pair
// them.
func TestAnExportMatchesLengthsThatDifferByChance(t *testing.T) {
	u := newUser(t)
	const result = `{"backend": "vllm", "duration": 10, "completed": 100, "total_input_tokens": %d, "total_output_tokens": %d, "output_throughput": 1930, "mean_ttft_ms": 41}`
	u.Write("old/r.json", fmt.Sprintf(result, 22_301, 19_301))
	u.Write("new/r.json", fmt.Sprintf(result, 22_701, 20_301))
	if before, after := u.Rank("old").Configs[0].Workload, u.Rank("new").Configs[0].Workload; before == after {
		t.Fatal("both sides have the label", before)
	}
	for format, file := range map[string]string{"audit": "baseline.json", "csv": "baseline.csv"} {
		u.Expect(0, "export", "old", "--format", format, "-o", file)
		u.Expect(0, "compare", file, "new", "--by", "output_tps", "--fail-on-regression") // it exits 2 if nothing matches
	}
}
