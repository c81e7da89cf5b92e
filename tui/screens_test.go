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

// These tests press keys on faked runs. Digits choose tabs (1 Jobs, 2 Ranking, 3 Surface, 4 Frontier, 5 Summary); m, s and w ask for
// a metric, limits and a filter expression; and / filters a list. With no path, the viewer opens the list of runs, in which space
// marks a run and d compares the two marked. j, k, h and l move the cursor or fold a job, c cancels, and a ranks excluded configs too.
//
// clusterRun fakes a live Slurm run with a job in each state, and the figures and errors that these tests expect. finishedRun fakes
// a finished run of two jobs, tp1 and tp2, with the given TTFTs.

func TestEveryStateOfAJobReadsAsText(t *testing.T) {
	useTempDirs(t)
	d := openViewer(t, 160, 48, clusterRun(t).run.Dir)
	d.assertShows("simulated", "single-node ● 5/9", "eval ✓ 1/1")
	// The run's jobs are named for their states: done, running, loading, never and stopped. A row reads "symbol name ▸ state".
	d.assertShows("✓ done ▸ done 4/4", "● running ▸ trial 1 41% 0/4 ▁", "◐ loading ▸ starting", "Resources · expected May 6 07:08")
	d.assertShows("! never ▸ cannot start", "! 1 job can never start: PartitionTimeLimit", "✗ 2 jobs: out of GPU memory while starting")
	d.assertShows("⊘ stopped ▸ cancelled", "score 0.85, under 0.9")
	// 模型 is all that may be shown of a text with control codes, which the run has in a name and a log.
	d.assertShows("ttft 81.5 ms … 7000 ms, log", "limit 900 ms", "the long name 模型", "loading 模型")
	d.pressKeys("l").assertShows("concurrency4", "concurrency16")
	d.pressKeys("h /waiting enter").assertShows("job 4714 · n[1-2]", "The log appears when the job starts.")
	d.pressKeys("esc /memory enter").assertShows("torch.OutOfMemoryError", "server log, line 212")
	d.assertHides("stopped")
}

// A Health event says why the scheduler cannot be polled. One without a reason says that it answers again.
func TestRowsAreStaleWhileTheSchedulerIsSilentAndKeysStillWork(t *testing.T) {
	useTempDirs(t)
	f := clusterRun(t)
	f.addEvents(0, &model.Event{Kind: model.Health, Why: "squeue: no answer"})
	d := openViewer(t, 80, 24, f.run.Dir)
	d.assertShows("squeue: no answer", "? running ▸ trial 1 41% stale", "✓ done ▸ done 4/4")
	d.pressKeys("jjc").assertShows("Cancel running?")
	f.addEvents(0, &model.Event{Kind: model.Health})
	d.pressKeys("n").poll()
	d.assertHides("stale")
}

func TestRankingGivesReasonsAndFollowsTheQuery(t *testing.T) {
	useTempDirs(t)
	d := openViewer(t, 160, 48, clusterRun(t).run.Dir)
	d.pressKeys("2").assertShows("1 done_concurrency16", "★ best", "1603 ms misses ttft.mean <= 900ms", "its eval scored 0.85",
		"64% headroom", "oom1_concurrency4 – ✗ its job failed: out of GPU memory", "one server start", "serve --case 'done'", "ttft of 256 requests")
	d.pressKeys("s ttft.mean<100 enter").assertShows("1 done_concurrency4")
	d.pressKeys("w case==\"slow\" enter").assertHides("done_concurrency")
	d.pressKeys("w x enter").assertShows("Cannot filter")
	d.pressKeys("esc a m ttft.p99 enter").assertShows("by ttft.p99", "1 slow_concurrency4", "! slo, eval", "excluded configs rank too")
	for _, screen := range []string{"1", "2", "3", "4", "5"} {
		d.pressKeys(screen).assertShows("simulated")
	}
}

func TestAFinishedRunIsNotPolledAndItsFilesAreHashed(t *testing.T) {
	useTempDirs(t)
	run := finishedRun(t, "saved", 20, 30).run
	d := openViewer(t, 160, 48, run.Dir).pressKeys("5")
	file := filepath.Join(run.Dir, d.snapshot().Results.Configs[0].Trials[0].File)
	d.assertShows("2 of 2 100%", "4 result files", fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(file)))))
	if d.sourceScreen().poller.Waiting() {
		t.Error("a timer is set")
	}
}

func TestACopiedRunSaysThatItIsReadOnly(t *testing.T) {
	useTempDirs(t)
	copied := filepath.Join(t.TempDir(), "copy")
	if err := os.CopyFS(copied, os.DirFS(clusterRun(t).run.Dir)); err != nil {
		t.Fatal(err)
	}
	d := openViewer(t, 120, 40, copied).pressKeys("jj")
	// These keys cancel, retry, edit the sweep and add trials.
	for _, key := range []string{"c", "C", "r", "R", "e", "2t"} {
		d.pressKeys(key)
		if d.dialog != nil || !strings.Contains(d.notice, "read-only") {
			t.Errorf("after %s:\n%s", key, d.text())
		}
	}
	d.pressKeys("1?").assertShows("(off: read-only")
}

func TestTwoMarkedRunsAreCompared(t *testing.T) {
	useTempDirs(t)
	openViewer(t, 100, 30).assertShows("There are no runs here yet")
	finishedRun(t, "monday", 200, 300)
	finishedRun(t, "tuesday", 200, 400)
	d := openViewer(t, 140, 30)
	d.assertShows("✓ tuesday succeeded", "✓ monday succeeded", "tp1 e2e.mean")
	d.pressKeys("d").assertShows("mark two runs")
	d.pressKeys("space space d").assertShows("old monday → new tuesday", "+33% ▾ regressed", "0% = unchanged")
	d.pressKeys("tab").assertShows("-25% ▴ improved")
	d.pressKeys("esc enter 4").assertShows("4 configs", "● monday", "■ tuesday")
}

func TestTheMouseChoosesTabsAndRows(t *testing.T) {
	useTempDirs(t)
	d := openViewer(t, 100, 30, finishedRun(t, "saved", 20, 30).run.Dir)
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
	d.assertShows("Behind tp1 by")
	d.post(tea.MouseWheelMsg{Button: tea.MouseWheelUp})
	d.assertShows("Best, and the lead is real")
}

// latency-audit.json is a real sweep's results. mns in its configs' names is max-num-seqs.
func TestARealSweepShowsItsOverloadedWinnerAndItsNoise(t *testing.T) {
	d := openViewer(t, 100, 40, testenv.Shared(t, "data", "latency-audit.json"))
	d.assertShows("1 tp1_mns32", "is within the noise", "excluded: overloaded", "latency-audit.json")
	d.pressKeys("1").assertShows("these are saved results")
	d.pressKeys("3").assertShows("★ 3204 ms", "overloaded")
}

// styleCode matches the escape codes for colour and weight, the only ones that a screen may contain.
var styleCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

func TestNoKeysOrSizeMakeAScreenOverflowOrLeakControlCodes(t *testing.T) {
	useTempDirs(t)
	clusterRun(t)
	finishedRun(t, "saved", 20, 30)
	newFixture(t, "unstarted", "server: {command: 'serve --port ${{ port }}'}\nload: {isl: 8, osl: 8, concurrency: {search: [4, 64], step: 4}}\nslo: [tpot.mean < 50]")
	// Keys that would start a job, an editor or an export are left out.
	keys := strings.Fields("1 2 3 4 5 j k g G h l enter esc tab space ? m a b H V c C n /o /zz")
	rapid.Check(t, func(r *rapid.T) {
		paths := rapid.SampledFrom([][]string{{"cluster"}, {"saved"}, {"unstarted"}, {"cluster", "saved"}}).Draw(r, "paths")
		d := openViewer(t, 80, 24, paths...)
		for _, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 4, 10).Draw(r, "keys") {
			// Some sizes are below the least that the viewer supports.
			width := rapid.IntRange(minWidth-8, 200).Draw(r, "width")
			height := rapid.IntRange(minHeight-4, 60).Draw(r, "height")
			d.post(tea.WindowSizeMsg{Width: width, Height: height})
			checkFit(r, d.pressKeys(key))
			shown := d.View().Content
			d.redraw()
			if d.View().Content != shown {
				r.Fatalf("a second drawing differs from\n%s", shown)
			}
		}
	})
}

func TestRunsAndCompareFitEverySize(t *testing.T) {
	useTempDirs(t)
	clusterRun(t)
	finishedRun(t, "saved", 20, 30)
	d := openViewer(t, 80, 24)
	for _, keys := range []string{"space space", "d", "m"} {
		d.pressKeys(keys)
		for width := minWidth; width < 170; width += 7 {
			d.post(tea.WindowSizeMsg{Width: width, Height: minHeight + width%30})
			checkFit(t, d)
		}
	}
}

// checkFit fails unless the drawing has the window's height, is no wider than the window, and has no control codes but styles.
func checkFit(t rapid.TB, d *driver) {
	lines := strings.Split(styleCode.ReplaceAllString(d.View().Content, ""), "\n")
	for _, line := range lines {
		if len(lines) != d.window.H || ansi.StringWidth(line) > d.window.W || line != display.Printable(line) {
			t.Fatalf("%q is one of %d lines at %dx%d:\n%s", line, len(lines), d.window.W, d.window.H, d.text())
		}
	}
}

func TestATinyWindowSaysWhatIsNeeded(t *testing.T) {
	useTempDirs(t)
	openViewer(t, 0, 0).text()
	openViewer(t, 50, 10).assertShows("The window is 50x10, and sweeptui needs 60x16.")
}
