package tui

import (
	"testing"

	"sweeptui/model"
)

func TestTheTuningScreen(t *testing.T) {
	useTempDirs(t)
	openViewer(t, 160, 48, finishedRun(t, "plain", 20, 30).run.Dir).assertHides("Tuning")

	f := newFixture(t, "tuned", "tune: {budget: 9}\nmatrix: {mns: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}\n"+
		"server: {command: 'serve ${{ mns }} --port ${{ port }}'}\nload: {isl: 64, osl: 8, concurrency: 4}")
	openViewer(t, 80, 24, f.run.Dir).pressKeys("7").assertShows("no row ranks", "0 of 12 rows")

	// A RetryRequested event with a Chosen… reason records that tuning has chosen to run that job.
	for job, ttft := range []float64{30, 20} {
		f.addEvents(job, &model.Event{Kind: model.RetryRequested, Reason: model.ChosenToExplore})
		f.measureJob(job, ttft)
		f.endJob(job, model.Outcome{State: model.Succeeded})
	}
	f.startJob(2)
	f.endJob(2, model.Outcome{State: model.Failed, Cause: "out of GPU memory"})
	status := &model.TuningStatus{Next: f.plan.Jobs[7].ID, Reason: model.ChosenToBeatBest, WithoutGain: 1, Patience: 20}
	f.addEvents(0, &model.Event{Kind: model.Tuned, Revision: 1, Tuning: status})
	for _, size := range [][2]int{{80, 24}, {160, 48}} {
		d := openViewer(t, size[0], size[1], f.run.Dir)
		d.assertShows("tried 3 of 12", "not tried")
		d.pressKeys("7").assertShows("best mns2", "best of the 3 rows tried, of 12", "next mns8: most to gain", "e2e.mean against starts",
			"out of GPU memory", "unlike the rows so far")
	}
}
