package tui

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sweeptui/runner/testenv"
	"sweeptui/tui/termtest"
)

// These tests drive the real binary in a terminal emulator. The keys 1 to 5 open the tabs Jobs, Ranking, Surface, Frontier and Summary.
// c cancels a job and C the run, r retries, e edits the sweep, t adds trials, m chooses the metric and x exports.
// y answers yes to a question, and otherwise copies a config's command.

// twoJobs is a sweep of two simulated servers, mns2 and mns8 (for --max-num-seqs). They read extra flags from the files flags2
// and flags8.
// The command hides those names behind `echo`, because sweeptui hashes the files that a command names, and stops counting
// earlier trials once one changes.
const twoJobs = `
matrix: {mns: [2, 8]}
confirm: false
server:
  command: ${{ sweeptui }} simulate --port ${{ port }} --load-time 10ms --speed 10 --max-num-seqs ${{ mns }} $(cat "$(echo flags)"${{ mns }} 2>/dev/null)
load: {isl: 32, osl: 8, concurrency: 4, requests: 16, warmup: 0}
max-parallel: 2
`

const onSlurm = "slurm: {partition: gpu}\n"

// hangInTheSecondTrial is flags that make a server hang, so that its job keeps running for as long as a test needs.
// A trial has 16 requests, so the 24th is in the second.
const hangInTheSecondTrial = "--fault hang --fault-after 24"

// firstServer finds the processes of the first job's server.
func firstServer(u *testenv.User) (pids []int) {
	for _, p := range u.Processes() {
		if slices.Contains(p.Args, "simulate") && slices.Contains(p.Args, "2") {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func TestWatchCancelRetryLeaveReopenAndRankByAnotherMetric(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	// The test compares the first trial's figures before and after a retry. Later trials can change whether the steady window
	// is used, so the sweep measures whole trials instead.
	u.Write("sweep.yaml", strings.Replace(twoJobs, "warmup: 0", "warmup: 0, window: whole", 1))
	u.Write("flags2", hangInTheSecondTrial)
	term := termtest.Open(t, u.Command("run", "sweep.yaml", "--dir", "runs/r"), termtest.Options{})
	// mns2 has 1 of its 3 trials and part of a sparkline, and mns8 is done.
	term.WaitMatch(`mns2 +trial 2.* 1/3 +[▁-▇]+·+.*\n.*✓ mns8 +done +3/3 +[▁-▇]+ `)
	term.WaitFor("Simulated engine")
	first := u.Rank("r").Config("mns2").Trials[0]
	if len(firstServer(u)) == 0 {
		t.Fatal("the running job has no server")
	}

	term.Send("q")
	if term.Wait() != 0 || !strings.Contains(term.Text(), "sweeptui open r") || u.Status("r").State != "running" {
		t.Fatalf("leaving a live run shows:\n%s", term.Text())
	}

	term = termtest.Open(t, u.Command("open", "r"), termtest.Options{})
	term.WaitFor("trial 2")
	term.Send("c")
	term.WaitFor("Cancel mns2?")
	term.Send("y")
	term.WaitFor("stopped mns2", "⊘ mns2")
	if left := firstServer(u); len(left) > 0 {
		t.Errorf("processes %v outlived the cancel", left)
	}
	term.Send("2")
	term.WaitMatch(`\d +mns2 +[\d.]+ ms`)

	u.Write("flags2", "")
	term.Send("1", "r")
	term.WaitFor("6/6 trials", "✓ succeeded")
	trials := u.Rank("r").Config("mns2").Trials
	status := u.Status("r")
	if len(trials) != 3 || trials[0].Metrics["e2e.mean"] != first.Metrics["e2e.mean"] ||
		status.Job("mns2").Attempts != 2 || status.Job("mns8").Attempts != 1 {
		t.Errorf("after the retry: %+v, with trials %+v", status, trials)
	}
	term.WaitUntil("a bell and the title", func(string) bool { return term.Bells() > 0 && term.Title() == "r succeeded - sweeptui" })

	term.Send("2", "m", "tpot.p90", termtest.Enter)
	winner := u.Rank("r", "--by", "tpot.p90").Configs[0].Name
	term.WaitMatch(`by tpot.p90[\s\S]*▶ 1 +` + winner)
	term.Send("y")
	copied := regexp.MustCompile("\x1b\\]52;c;([^\a\x1b]+)[\a\x1b]") // OSC 52, which sets the clipboard to base64 text
	term.WaitUntil("the clipboard", func(string) bool { return copied.MatchString(term.Output()) })
	command := string(must(base64.StdEncoding.DecodeString(copied.FindStringSubmatch(term.Output())[1])))
	if !strings.Contains(command, "--port 8000 --load-time 10ms --speed 10 --max-num-seqs "+strings.TrimPrefix(winner, "mns")) {
		t.Errorf("copied %q", command)
	}

	u.Write("r-ranking.md", "my notes")
	term.Send("x", "markdown", termtest.Enter, termtest.Enter)
	term.WaitFor("r-ranking.md exists")
	term.Send("y")
	term.WaitFor("wrote r-ranking.md")
	if report := u.Read("r-ranking.md"); report != u.Expect(0, "export", "r", "--format", "markdown", "--by", "tpot.p90").Stdout {
		t.Errorf("the key and the command export differently:\n%s", report)
	}
	term.Send("q")
	if term.Wait() != 0 || strings.Contains(term.Text(), "goes on") {
		t.Errorf("leaving a finished run shows:\n%s", term.Text())
	}
}

func TestAMistypedFlagIsFixedWhileTheOtherJobKeepsRunning(t *testing.T) {
	t.Parallel()
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		fixAMistypedFlag(t, testenv.NewUser(t), twoJobs)
	})
	t.Run("slurm", func(t *testing.T) {
		t.Parallel()
		fixAMistypedFlag(t, testenv.Slurm(t, testenv.ClusterOptions{}).NewUser(t), twoJobs+onSlurm)
	})
}

// fixAMistypedFlag starts a run in which one job fails on --sede, corrects the sweep from the screen, and checks that the
// other job's server is not restarted.
func fixAMistypedFlag(t *testing.T, u *testenv.User, sweep string) {
	addTypo := strings.NewReplacer(
		"{mns: [2, 8]}", "{include: [{mns: 2, flag: --seed}, {mns: 8, flag: --sede}]}",
		"$(cat", "${{ flag }} 1 $(cat",
	)
	u.Write("sweep.yaml", addTypo.Replace(sweep))
	u.Write("flags2", hangInTheSecondTrial)
	// The editor is a script. Its first run fixes the flag but misspells max-parallel, and its second run repairs max-parallel.
	editor := u.Write("editor", "#!/bin/sh\ngrep -q max-at-once \"$2\" && fix=s/at-once/parallel/ || fix='s/parallel/at-once/;s/sede/seed/'\nsed \"$fix\" \"$2\" >edited && cat edited >\"$2\"\n")
	u.Setenv("VISUAL", editor+" --wait")
	term := termtest.Open(t, u.Command("run", "sweep.yaml", "--dir", "runs/r"), termtest.Options{})
	term.WaitFor("trial 2", "✗ 1 job")
	before := firstServer(u)

	term.Send("e")
	term.WaitFor("The edit cannot be applied", "max-at-once", "e edit again")
	term.Send("e")
	term.WaitFor("Apply the edit?", "1 job kept", "1 job run anew")
	term.Send("y")
	term.WaitMatch(`✓ mns8\S* +done +3/3[\s\S]*replaced by an edit`)
	term.WaitMatch(`mns2\S* +trial 2.* 1/3`)
	if after := firstServer(u); len(before) == 0 || !slices.Equal(before, after) {
		t.Errorf("the other job's server was %v and is %v", before, after)
	}
	term.Send("C", "y", "q") // leaving at once must not lose the request
	term.Wait()
	u.Expect(1, "wait", "r")
}

func TestSlurmsQueueIsVisibleAndItsSilenceMarksRowsStale(t *testing.T) {
	t.Parallel()
	cluster := testenv.Slurm(t, testenv.ClusterOptions{})
	u := cluster.NewUser(t)
	u.Write("sweep.yaml", twoJobs+"slurm: {partition: gpu, args: [--begin=now+1hour]}\n")
	term := termtest.Open(t, u.Command("run", "sweep.yaml", "--dir", "runs/r"), termtest.Options{Width: 160, Height: 30})
	term.WaitMatch(`mns2 .* job \d+ [\s\S]*mns8 +queued.*BeginTime`)
	cluster.StopController()
	term.Send("c", "y")
	term.WaitMatch(`\? mns8 +queued \w+ stale[\s\S]*stale for`)
	term.Send("2")
	term.WaitFor("by e2e.mean")
	cluster.Repair()
	term.Send("1")
	term.WaitFor("⊘ mns2", "○ mns8")
	if jobs := cluster.Jobs(); len(jobs) != 2 {
		t.Errorf("Slurm has %v", jobs)
	}
}

func TestAKeyAddsTrialsWhereTheVerdictIsUndecided(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	u.Write("sweep.yaml", twoJobs+"trials: 1\n")
	term := termtest.Open(t, u.Command("run", "sweep.yaml", "--dir", "runs/r"), termtest.Options{})
	term.WaitFor("2/2 trials", "✓ succeeded")
	term.Send("2", "t")
	term.WaitFor("Measure 2 configs again?")
	term.Send("y")
	term.WaitFor("4/4 trials", "✓ succeeded")
	if status := u.Status("r"); status.Job("mns2").Attempts != 2 || status.Job("mns8").Attempts != 2 {
		t.Errorf("each server should have started again: %+v", status)
	}
}

func TestASearchShowsItsProbesOnAPlainTerminalThatAnswersNothing(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	u.Setenv("TERM", "screen")
	u.Setenv("NO_COLOR", "1")
	u.Write("sweep.yaml", strings.Replace(twoJobs, "concurrency: 4", "concurrency: {search: [2, 4], step: 2}", 1)+"slo: [e2e.mean <= 20s]\n")
	term := termtest.Open(t, u.Command("run", "sweep.yaml", "--dir", "runs/r"), termtest.Options{Width: 80, Height: 24, IgnoreQueries: true})
	term.WaitMatch(`✓ succeeded[\s\S]*mns8.* done .*─✓ +≥ 4`)
	for key, text := range map[string]string{"1": "The highest load passes", "2": "★ best", "3": "█", "4": "on the front", "5": "SHA-256"} {
		term.Send(key)
		term.WaitFor(text)
	}
	if colour := regexp.MustCompile("\x1b\\[([0-9;]*;)?([349][0-8]|10[0-7])[;m]").FindString(term.Output()); colour != "" {
		t.Errorf("the colour code %q was sent", colour)
	}
}

func TestAHugeUnrulyLogOpensAtItsTailAndIsSearched(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	u.Write("sweep.yaml", twoJobs+"trials: 1\n")
	u.Expect(0, "run", "sweep.yaml", "--dir", "runs/r")
	logPath := must(filepath.Glob(u.Path("runs/r/jobs/mns2*/1/*server*")))[0]
	log := must(os.OpenFile(logPath, os.O_WRONLY, 0))
	tail := "\nNCCL WARN the needle\n" + strings.Repeat("filler\n", 2000) +
		"\x1b[2J\x1b[1;1H\x1b]2;taken\aover\n" + // clears the screen, and sets the window's title to "taken"
		strings.Repeat("\rshard 1", 9999) + "\rshard 10000\nthe end\n"
	if _, err := log.WriteAt([]byte(tail), 5<<30); err != nil || log.Close() != nil { // the file is sparse, so 5 GB take no disk
		t.Fatal(err)
	}
	term := termtest.Open(t, u.Command("open", "r"), termtest.Options{})
	term.WaitFor("the end")
	term.Send(termtest.Enter)
	term.WaitMatch(`^ r .*1 Jobs[\s\S]*\n│ over +│\n│ shard 10000 +│\n│ the end`)
	term.Send("/", "the NEEDLE", termtest.Enter)
	term.WaitFor("▶NCCL WARN the needle", "99% of 5.37 GB")
	term.Send("g")
	term.WaitFor("Simulated engine")
	term.Send("G")
	term.WaitFor("the end")
	if strings.Contains(term.Output(), "taken") {
		t.Error("the log's escape code reached the terminal")
	}
}

func TestAFileThatCannotBeReadEndsTheScreenWithItsCause(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	term := termtest.Open(t, u.Command("open", u.Write("cut.json", `{"completed": 1`)), termtest.Options{})
	if code := term.Wait(); code != 2 || !strings.Contains(term.Text(), "cut.json") {
		t.Errorf("exit code %d, showing:\n%s", code, term.Text())
	}
}
