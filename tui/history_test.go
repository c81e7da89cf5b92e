package tui

import (
	"strconv"
	"strings"
	"testing"

	"sweeptui/model"
)

// A history shows a figure over several runs, and a step is a sudden, lasting change in it. finishedRun fakes a run of two
// jobs with the given TTFTs.
func TestAStepInAHistoryIsNotDrawnAsASlope(t *testing.T) {
	useTempDirs(t)
	for i, ttft := range []float64{20, 20, 20, 30} {
		finishedRun(t, "run-"+strconv.Itoa(i), ttft, ttft)
	}
	// In the list of runs, space marks a run and H opens the history of the marked runs.
	d := openViewer(t, 160, 48).pressKeys("space space space space H")
	d.assertShows("a step of")
	// The chart draws one ─╯ wherever the line rises. A step may rise twice, since one column can average the runs on both sides.
	if rises := strings.Count(d.text(), "─╯ "); rises < 1 || rises > 2 {
		t.Errorf("the line rises %d times:\n%s", rises, d.text())
	}
}

// Over six nightly runs, the first job is steady, and the second job's TTFT rises by a fifth in the fifth run. That raises its
// E2E latency by 19%, and lowers its throughput by 17%.
func TestTheListOfRunsOpensTheHistoryOfASweep(t *testing.T) {
	const nightly = `
matrix: {tp: [1, 2]}
server: {command: "serve -tp ${{ tp }} --port ${{ port }}"}
load: {isl: 64, osl: 8, concurrency: 4}
`
	useTempDirs(t)
	for i, ttft := range []float64{20, 20.1, 19.9, 20, 24, 24.1} {
		name := "nightly-" + string(rune('1'+i))
		s := parseSweep("nightly", nightly)
		s.Plan.Commit = "commit" + name[len(name)-1:] + hostileText // control codes, which must not reach the terminal
		f := fixtureOf(t, name, s)
		f.measureJob(0, 30)
		f.measureJob(1, ttft)
		f.endJob(0, model.Outcome{State: model.Succeeded})
		f.endJob(1, model.Outcome{State: model.Succeeded})
		f.addEvents(0, &model.Event{Kind: model.RunEnded, Revision: 1})
	}
	// This run has not finished, so the history must leave it out.
	fixtureOf(t, "nightly-7", parseSweep("nightly", nightly)).startJob(0)
	finishedRun(t, "other", 90, 90)
	for _, size := range [][2]int{{60, 16}, {80, 24}, {160, 48}} {
		// The cursor starts on "other", the only run of its sweep. j moves down, m chooses a metric, and / filters.
		d := openViewer(t, size[0], size[1]).pressKeys("H")
		d.assertShows("it takes two finished runs")
		d.pressKeys("jH").assertShows("6 runs", "1 regressed, 1 steady", "▾ regressed", "a step of +19%")
		d.assertHides("limit")
		d.pressKeys("enter").assertShows("commit commit4", "commit5")
		d.pressKeys("enter m output_tps enter").assertShows("History of output_tps", "-17%")
		d.pressKeys("/steady enter").assertShows("No step or drift")
		d.pressKeys("esc esc").assertShows("nightly-6", "other")
	}
}
