package tui

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/testenv"
	_ "sweeptui/runner/testenv/seeded"
)

func TestEveryStateOfAJobReadsAsText(t *testing.T) {
	isolate(t)
	d := drive(t, 160, 48, clusterRun(t).run.Dir)
	d.shows("simulated", "single-node ● 5/9", "eval ✓ 1/1", "✓ done ▸ done 4/4", "● running ▸ trial 1 41% 0/4 ▁", "◐ loading ▸ starting",
		"Resources · expected May 6 07:08", "! never ▸ cannot start", "! 1 job can never start: PartitionTimeLimit", "✗ 2 jobs: out of GPU memory while starting",
		"⊘ stopped ▸ cancelled", "score 0.85, under 0.9", "ttft 81.5 ms … 7000 ms, log", "limit 900 ms", "the long name 模型", "loading 模型")
	d.enter("l").shows("concurrency4", "concurrency16")
	d.enter("h /waiting enter").shows("job 4714 · n[1-2]", "The log appears when the job starts.")
	d.enter("esc /memory enter").shows("torch.OutOfMemoryError", "server log, line 212")
	d.hides("stopped")
}

func TestRowsAreStaleWhileTheSchedulerIsSilentAndKeysStillWork(t *testing.T) {
	isolate(t)
	f := clusterRun(t)
	f.add(0, &model.Event{Kind: model.Health, Why: "squeue: no answer"})
	d := drive(t, 80, 24, f.run.Dir)
	d.shows("squeue: no answer", "? running ▸ trial 1 41% stale", "✓ done ▸ done 4/4")
	d.enter("jjc").shows("Cancel running?")
	f.add(0, &model.Event{Kind: model.Health})
	d.enter("n").poll()
	d.hides("stale")
}

func TestRankingGivesReasonsAndFollowsTheQuery(t *testing.T) {
	isolate(t)
	d := drive(t, 160, 48, clusterRun(t).run.Dir)
	d.enter("2").shows("1 done_concurrency16", "★ best", "1603 ms misses ttft.mean <= 900ms", "its eval scored 0.85", "64% headroom", "oom1_concurrency4 – ✗ its job failed: out of GPU memory", "one server start", "serve --case 'done'", "ttft of 256 requests")
	d.enter("s ttft.mean<100 enter").shows("1 done_concurrency4")
	d.enter("w case==\"slow\" enter").hides("done_concurrency")
	d.enter("w x enter").shows("Cannot filter")
	d.enter("esc a m ttft.p99 enter").shows("by ttft.p99", "1 slow_concurrency4", "! slo, eval", "excluded configs rank too")
	for _, screen := range []string{"1", "2", "3", "4", "5"} {
		d.enter(screen).shows("simulated")
	}
}

func TestAFinishedRunIsNotPolledAndItsFilesAreHashed(t *testing.T) {
	isolate(t)
	run := finishedRun(t, "saved", 20, 30).run
	d := drive(t, 160, 48, run.Dir).enter("5")
	file := filepath.Join(run.Dir, d.snapshot().Results.Configs[0].Trials[0].File)
	d.shows("2 of 2 100%", "4 result files", fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(file)))))
	if d.session().poller.Waiting() {
		t.Error("a timer is set")
	}
}

func TestACopiedRunSaysWhyItCannotBeSteered(t *testing.T) {
	isolate(t)
	copied := filepath.Join(t.TempDir(), "copy")
	if err := os.CopyFS(copied, os.DirFS(clusterRun(t).run.Dir)); err != nil {
		t.Fatal(err)
	}
	d := drive(t, 120, 40, copied).enter("jj")
	for _, key := range []string{"c", "C", "r", "R", "e", "2t"} {
		d.enter(key)
		if d.dialog != nil || !strings.Contains(d.notice, "read-only") {
			t.Errorf("after %s:\n%s", key, d.text())
		}
	}
	d.enter("1?").shows("(off: read-only")
}

func TestTwoMarkedRunsAreCompared(t *testing.T) {
	isolate(t)
	drive(t, 100, 30).shows("There are no runs here yet")
	finishedRun(t, "monday", 200, 300)
	finishedRun(t, "tuesday", 200, 400)
	d := drive(t, 140, 30)
	d.shows("✓ tuesday succeeded", "✓ monday succeeded", "tp1 e2e.mean")
	d.enter("d").shows("mark two runs")
	d.enter("space space d").shows("old monday → new tuesday", "+33% ▾ regressed", "0% = unchanged")
	d.enter("tab").shows("-25% ▴ improved")
	d.enter("esc enter 4").shows("4 configs", "● monday", "■ tuesday")
}

func TestTheMouseChoosesTabsAndRows(t *testing.T) {
	isolate(t)
	d := drive(t, 100, 30, finishedRun(t, "saved", 20, 30).run.Dir)
	click := func(text string) {
		for y, line := range strings.Split(d.text(), "\n") {
			if before, _, found := strings.Cut(line, text); found {
				d.post(tea.MouseClickMsg{X: ansi.StringWidth(before), Y: y, Button: tea.MouseLeft})
				return
			}
		}
	}
	click("Ranking")
	click("behind")
	d.shows("Behind tp1 by")
	d.post(tea.MouseWheelMsg{Button: tea.MouseWheelUp})
	d.shows("Best, and the lead is real")
}

func TestARealSweepShowsItsOverloadedWinnerAndItsNoise(t *testing.T) {
	d := drive(t, 100, 40, testenv.Shared(t, "data", "latency-audit.json"))
	d.shows("1 tp1_mns32", "is within the noise", "excluded: overloaded", "latency-audit.json")
	d.enter("1").shows("these are saved results")
	d.enter("3").shows("★ 3204 ms", "overloaded")
}

var styleCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

func TestNoKeysOrSizeMakeAScreenOverflowOrLeakControlCodes(t *testing.T) {
	isolate(t)
	clusterRun(t)
	finishedRun(t, "saved", 20, 30)
	newFixture(t, "unstarted", "server: {command: 'serve --port ${{ port }}'}\nload: {isl: 8, osl: 8, concurrency: {search: [4, 64], step: 4}}\nslo: [tpot.mean < 50]")
	// Keys that would start something are left out.
	words := strings.Fields("1 2 3 4 5 j k g G h l enter esc tab space ? m a b H V c C n /o /zz")
	rapid.Check(t, func(r *rapid.T) {
		d := drive(t, 80, 24, rapid.SampledFrom([][]string{{"cluster"}, {"saved"}, {"unstarted"}, {"cluster", "saved"}}).Draw(r, "paths")...)
		for _, word := range rapid.SliceOfN(rapid.SampledFrom(words), 4, 10).Draw(r, "keys") {
			width, height := rapid.IntRange(minWidth-8, 200).Draw(r, "width"), rapid.IntRange(minHeight-4, 60).Draw(r, "height")
			d.post(tea.WindowSizeMsg{Width: width, Height: height})
			checkFit(r, d.enter(word))
			shown := d.View().Content
			d.redraw()
			if d.View().Content != shown {
				r.Fatalf("a second drawing differs from\n%s", shown)
			}
		}
	})
}

func TestRunsAndCompareFitEverySize(t *testing.T) {
	isolate(t)
	clusterRun(t)
	finishedRun(t, "saved", 20, 30)
	d := drive(t, 80, 24)
	for _, words := range []string{"space space", "d", "m"} {
		d.enter(words)
		for width := minWidth; width < 170; width += 7 {
			d.post(tea.WindowSizeMsg{Width: width, Height: minHeight + width%30})
			checkFit(t, d)
		}
	}
}

func checkFit(t rapid.TB, d *driver) {
	lines := strings.Split(styleCode.ReplaceAllString(d.View().Content, ""), "\n")
	for _, line := range lines {
		if len(lines) != d.window.H || ansi.StringWidth(line) > d.window.W || line != display.Printable(line) {
			t.Fatalf("%q is one of %d lines at %dx%d:\n%s", line, len(lines), d.window.W, d.window.H, d.text())
		}
	}
}

func TestATinyWindowSaysWhatIsNeeded(t *testing.T) {
	isolate(t)
	drive(t, 0, 0).text()
	drive(t, 50, 10).shows("The window is 50x10, and sweeptui needs 60x16.")
}
