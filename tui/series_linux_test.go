package tui

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"sweeptui/results/export"
	"sweeptui/runner/testenv"
)

// watchOpens returns a function that reports whether any process has opened one of the files since it was last called.
// The kernel queues the inotify event before open(2) returns, so the function never has to wait.
func watchOpens(t *testing.T, files []string) func() bool {
	watcher := must(unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC))
	t.Cleanup(func() { _ = unix.Close(watcher) })
	for _, file := range files {
		must(unix.InotifyAddWatch(watcher, file, unix.IN_OPEN))
	}
	return func() bool {
		_, err := unix.Read(watcher, make([]byte, 1<<16))
		if err != nil && !errors.Is(err, unix.EAGAIN) {
			t.Fatal(err)
		}
		return err == nil
	}
}

// A series is a file of the server and GPU readings taken over time. Ranking must need only their summaries in the journal.
func TestRankingOpensNoSeriesOfReadings(t *testing.T) {
	t.Parallel()
	u := testenv.NewUser(t)
	u.Write("sweep.yaml", twoJobs+"trials: 2\n") // its jobs are named mns2 and mns8, after max-num-seqs
	u.Expect(0, "run", "sweep.yaml", "--dir", "runs/r", "--no-tui")
	series := must(filepath.Glob(u.Path("runs/r/jobs/*/*/readings/*.json")))
	if len(series) == 0 {
		t.Fatal("the run saved no series")
	}
	opened := watchOpens(t, series)

	commands := []string{"rank r", "rank r --json", "rank r --all --by watts_per_gpu", "explain r", "explain r --configs mns2,mns8", "compare r r"}
	for _, format := range export.Formats {
		if format.Name != export.InferenceX.Name { // that format needs a count of GPUs
			commands = append(commands, "export r --format "+format.Name)
		}
	}
	for _, command := range commands {
		u.Expect(0, strings.Fields(command)...)
		if opened() {
			t.Errorf("`sweeptui %s` opened a series", command)
		}
	}
	d := openViewer(t, 160, 48, u.Path("runs/r")) // in a terminal of 160 by 48
	// On the Ranking tab, open and close the second config's detail, and then rank by another metric.
	d.pressKeys("2 j enter esc m ttft.p90 enter").assertShows("by ttft.p90")
	// Visit the Surface, Frontier and Explain tabs, and on the last compare two configs.
	d.pressKeys("3 4 6 d enter enter").assertShows("Side by side")
	if opened() {
		t.Error("a screen opened a series")
	}

	must(os.ReadFile(series[0]))
	if !opened() {
		t.Error("the watch misses an open, so the checks above prove nothing")
	}
}
