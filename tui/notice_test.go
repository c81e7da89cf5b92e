package tui

import (
	"testing"
	"time"

	"sweeptui/tui/source/rundir"
	"sweeptui/tui/ui"
)

// After a task such as a cancel, the screen polls faster for a while, and then clears the task's notice from the footer.
// It must not clear a notice that says why a key was refused.
func TestOnlyATasksNoticeIsClearedWhenFastPollingEnds(t *testing.T) {
	useTempDirs(t)
	local := rundir.New(clusterRun(t).run.Dir)
	local.Unsupervised = true // start no supervisor for it
	d := openScreen(t, 160, 48, newSourceScreen(t.Context(), &remoteRun{RunSource: local}))
	endFastPolling := func() {
		screen := d.sourceScreen()
		screen.fastPollUntil = time.Now().Add(-time.Second)
		d.post(ui.Reply{To: screen, Msg: readEnded{snapshot: screen.snapshot}})
		d.settle()
	}
	// c cancels one job, which a remoteRun refuses. C cancels the whole run, and y confirms.
	d.pressKeys("c")
	endFastPolling()
	d.assertShows("only the whole run can be cancelled")

	d.pressKeys("C y")
	endFastPolling()
	d.assertHides("stopped 4 jobs")
}
