package tui

import (
	"strconv"
	"strings"
	"testing"

	"sweeptui/model"
)

func TestAStepInAHistoryIsNotDrawnAsASlope(t *testing.T) {
	isolate(t)
	for i, ttft := range []float64{20, 20, 20, 30} {
		finishedRun(t, "run-"+strconv.Itoa(i), ttft, ttft)
	}
	d := drive(t, 160, 48).enter("space space space space H")
	d.shows("a step of")
	// Each rise has such a corner, and the column between two runs may take a level of its own.
	if rises := strings.Count(d.text(), "─╯ "); rises < 1 || rises > 2 {
		t.Errorf("the line rises %d times:\n%s", rises, d.text())
	}
}

func TestTheListOfRunsOpensTheHistoryOfASweep(t *testing.T) {
	const nightly = `
matrix: {tp: [1, 2]}
server: {command: "serve -tp ${{ tp }} --port ${{ port }}"}
load: {isl: 64, osl: 8, concurrency: 4}
`
	isolate(t)
	for i, ttft := range []float64{20, 20.1, 19.9, 20, 24, 24.1} {
		name := "nightly-" + string(rune('1'+i))
		s := parseSweep("nightly", nightly)
		s.Plan.Commit = "commit" + name[len(name)-1:] + hostile
		f := fixtureOf(t, name, s)
		f.measure(0, 30)
		f.measure(1, ttft)
		f.end(0, model.Outcome{State: model.Succeeded})
		f.end(1, model.Outcome{State: model.Succeeded})
		f.add(0, &model.Event{Kind: model.RunEnded, Revision: 1})
	}
	// It has measured nothing yet, which is no part of a history.
	fixtureOf(t, "nightly-7", parseSweep("nightly", nightly)).start(0)
	finishedRun(t, "other", 90, 90)
	for _, size := range [][2]int{{60, 16}, {80, 24}, {160, 48}} {
		d := drive(t, size[0], size[1]).enter("H")
		d.shows("it takes two finished runs")
		d.enter("jH").shows("6 runs", "1 regressed, 1 steady", "▾ regressed", "a step of +19%")
		d.hides("limit")
		d.enter("enter").shows("commit commit4", "commit5")
		d.enter("enter m output_tps enter").shows("History of output_tps", "-17%")
		d.enter("/steady enter").shows("No step or drift")
		d.enter("esc esc").shows("nightly-6", "other")
	}
}
