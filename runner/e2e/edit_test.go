package e2e

import (
	"net/http"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
)

// These tests edit the sweep of an existing run, named "r", and give it to `sweeptui apply`. Exit code 1 means that a job
// failed, 2 that the command was refused, and 3 that no config met its limits. Most servers add a line to the file "starts".

// applyAndWait applies an edited sweep, requires the run to end with the given exit code, and returns what apply printed.
func applyAndWait(u *testenv.User, code int, sweep string) string {
	writeSweep(u, sweep)
	said := u.Expect(0, "apply", "r", "r.yaml").Stdout
	u.Expect(code, "wait", "r")
	return said
}

func TestAnEditRunsOnlyWhatIsMissing(t *testing.T) {
	u := newUser(t)
	sweep := "matrix: {mns: [8, 16]}\nmax-parallel: 2\nserver:\n  command: echo >> starts; " + quickServer + " --max-num-seqs ${{ mns }}\n" +
		"load: {isl: 16, osl: 4, concurrency: [1], requests: 4}\ntrials: 2\n"
	// counts returns the numbers of server starts and of trials so far.
	counts := func() [2]int { return [2]int{lineCount(u, "starts"), len(glob(u, "runs/r/jobs/*/*/trials/*.json"))} }
	runSweep(u, 0, sweep)

	// The run has 2 jobs of 2 trials each. An edit starts a job's server again only if the job lacks trials.
	contains(t, applyAndWait(u, 3, sweep+"rank: ttft.p90\nslo: [e2e.mean <= 0.000001ms]\nresources: {timeout: 1h}\n"), "2 jobs kept: ")
	equal(t, "starts and trials after new limits", counts(), [2]int{2, 4})
	equal(t, "the metric", u.Rank("r").By, "ttft.p90")

	sweep = strings.Replace(sweep, "[1]", "[1, 2]", 1)
	contains(t, applyAndWait(u, 0, sweep), "2 jobs kept, and given more to do")
	equal(t, "starts and trials after a new load point", counts(), [2]int{4, 8})

	sweep = strings.Replace(sweep, "trials: 2", "trials: 3", 1)
	applyAndWait(u, 0, sweep)
	equal(t, "starts and trials after a higher count", counts(), [2]int{6, 12})

	contains(t, applyAndWait(u, 0, strings.Replace(sweep, "[8, 16]", "[16, 32]", 1)), "1 job kept: mns16", "1 job run anew: mns32", "1 job set aside: mns8")
	equal(t, "starts and trials after a new row", counts(), [2]int{7, 18})

	applyAndWait(u, 0, sweep)
	equal(t, "starts and trials after the old row is back", counts(), [2]int{7, 18})
}

func TestAChangedCommandReusesNoTrials(t *testing.T) {
	u := newUser(t)
	sweep := smallLoad + "trials: 2\nserver:\n  command: " + quickServer
	runSweep(u, 0, sweep+"\n")
	applyAndWait(u, 0, sweep+" --tp 2\n")
	ranking := u.Rank("r")
	equal(t, "the count of configs", len(ranking.Configs), 2)
	equal(t, "the new config's trials", len(ranking.Config("r").Trials), 2)
	old := ranking.Configs[1]
	equal(t, "the old config's trials", len(old.Trials), 2)
	equal(t, "its verdict", old.Verdict, "excluded")
	equal(t, "the count of sample files", len(glob(u, "runs/r/jobs/*/*/trials/*.json")), 4)
}

func TestAnEditInMidSweepDisturbsOnlyTheChangedJobs(t *testing.T) {
	u := newUser(t)
	// The job "typo" fails at once on its misspelt flag. The other two wait for the file "go", and so are live during the edit.
	sweep := `
matrix:
  include: [{name: good, flag: --tp=1}, {name: typo, flag: --tpp=2}, {name: unwanted, flag: --tp=3}]
max-parallel: 3
server:
  command: |
    echo ${{ name }} >> starts
    until [ -e go -o ${{ name }} = typo ]; do sleep 0.05; done
    ` + quickServer + " ${{ flag }}\ntrials: 1\n" + smallLoad
	startSweep(u, sweep)
	awaitState(u, "typo", "failed")
	testenv.Eventually(t, "all have started", func() bool { return lineCount(u, "starts") == 3 })

	u.Write("r.yaml", sweep+"trails: 4\n")
	contains(t, u.Expect(2, "apply", "r", "r.yaml").Stderr, "trails")
	writeSweep(u, strings.NewReplacer("tpp", "tp", ", {name: unwanted, flag: --tp=3}", "", "trials: 1", "trials: 2").Replace(sweep))
	contains(t, u.Expect(0, "apply", "r", "r.yaml").Stdout, "run anew: typo", "cancelled: unwanted", "more to do: good")
	awaitState(u, "typo", "succeeded")
	u.Write("go", "")
	u.Expect(0, "wait", "r")
	status := u.Status("r")
	equal(t, "the count of jobs", len(status.Jobs), 2)
	equal(t, "the unchanged job's attempts and trials", [2]int{status.Job("good").Attempts, status.Job("good").TrialsDone}, [2]int{1, 2})
	equal(t, "the count of server starts", lineCount(u, "starts"), 4) // the first three, and the mended typo
}

func TestAnEditThatCuresAFailureOutsideTheCommandRunsTheJobAgain(t *testing.T) {
	u := newUser(t)
	m := newMockServer(t, nil, func(w http.ResponseWriter, r *http.Request, req request) {
		if req.Model != "mock" || req.MaxTokens > 50 {
			http.Error(w, "no", http.StatusBadRequest)
			return
		}
		answerInFull(w, r, req)
	})
	sweep := "server: {url: " + m.URL + ", ready: /typo, start-timeout: 1s}\ntrials: 1\nload: {isl: 16, osl: [4, 99], concurrency: 1, model: typo}\n"
	runSweep(u, 1, sweep)
	contains(t, applyAndWait(u, 1, sweep+"rank: ttft.mean\n"), "1 job kept: r")
	// The sweep has three mistakes: the ready path, the model's name, and an osl that the server refuses. Each edit mends one and
	// adds an attempt, and the run succeeds after the last.
	for i, fix := range [][2]string{{", ready: /typo, start-timeout: 1s", ""}, {"typo", "mock"}, {"[4, 99]", "[4]"}} {
		sweep = strings.Replace(sweep, fix[0], fix[1], 1)
		exitCode := []int{1, 1, 0}[i]
		applyAndWait(u, exitCode, sweep)
		equal(t, "the count of attempts", u.Status("r").Job("r").Attempts, i+2)
	}
	equal(t, "the count of valid trials", u.Status("r").Job("r").TrialsDone, 1)
}

func TestMoreTrialsThanThePromptsAllowAreRefusedBeforeAServerLoads(t *testing.T) {
	u := newUser(t)
	// No prompt is sent twice, so four are enough for only two trials of two requests.
	u.Write("prompts.jsonl", "\"one\"\n\"two\"\n\"three\"\n\"four\"\n")
	runSweep(u, 0, "server:\n  command: echo >> starts; "+quickServer+"\ntrials: 2\nload: {prompts: prompts.jsonl, osl: 4, concurrency: 1, requests: 2}\n")
	contains(t, u.Expect(2, "retry", "r", "--trials", "3").Stderr, "prompts.jsonl")
	u.Expect(0, "wait", "r")
	equal(t, "the count of server starts", lineCount(u, "starts"), 1)
}

func TestASyntaxErrorNamesItsOwnLine(t *testing.T) {
	u := newUser(t)
	u.Write("r.yaml", "matrix: {tp: [1]}\nresources: {gpus: ${{ tp }}}\n")
	contains(t, u.Expect(2, "run", "r.yaml").Stderr, "r.yaml:2:", "put an expression in quotes")
}

func TestJobNamesDropAccentsButCommandsKeepThem(t *testing.T) {
	u := newUser(t)
	u.Write("r.yaml", "matrix: {team: [équipe, büro]}\nserver:\n  command: serve ${{ team }} ${{ port }}\n"+smallLoad)
	contains(t, u.Expect(0, "plan", "r.yaml").Stdout, "equipe  single-node", "buro  single-node", "serve 'équipe'")
}
