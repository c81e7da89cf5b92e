package tui

import (
	"testing"

	"sweeptui/model"
)

func TestTheTuningScreen(t *testing.T) {
	isolate(t)
	drive(t, 160, 48, finishedRun(t, "plain", 20, 30).run.Dir).hides("Tuning")

	f := newFixture(t, "tuned", "tune: {budget: 9}\nmatrix: {mns: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}\n"+
		"server: {command: 'serve ${{ mns }} --port ${{ port }}'}\nload: {isl: 64, osl: 8, concurrency: 4}")
	drive(t, 80, 24, f.run.Dir).enter("7").shows("no row ranks", "0 of 12 rows")

	for job, ttft := range []float64{30, 20} {
		f.add(job, &model.Event{Kind: model.RetryRequested, Reason: model.ChosenToExplore})
		f.measure(job, ttft)
		f.end(job, model.Outcome{State: model.Succeeded})
	}
	f.start(2)
	f.end(2, model.Outcome{State: model.Failed, Cause: "out of GPU memory"})
	status := &model.TuningStatus{Next: f.plan.Jobs[7].ID, Reason: model.ChosenToBeatBest, WithoutGain: 1, Patience: 20}
	f.add(0, &model.Event{Kind: model.Tuned, Revision: 1, Tuning: status})
	for _, size := range [][2]int{{80, 24}, {160, 48}} {
		d := drive(t, size[0], size[1], f.run.Dir)
		d.shows("tried 3 of 12", "not tried")
		d.enter("7").shows("best mns2", "best of the 3 rows tried, of 12", "next mns8: most to gain", "e2e.mean against starts",
			"out of GPU memory", "unlike the rows so far")
	}
}
