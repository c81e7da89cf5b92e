package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/tui/source"
	"sweeptui/tui/source/rundir"
)

// remoteRun wraps a local run so that it behaves like a run behind an API: it has logs only for jobs that have ended,
// refuses some commands, cannot be edited, and may not answer.
type remoteRun struct {
	source.RunSource
	outage   error    // if set, Read fails with it
	fetched  []string // the names of the jobs whose logs were asked for
	requests []source.Request
}

func (r *remoteRun) Read(ctx context.Context) (source.Contents, error) {
	if r.outage != nil {
		return source.Contents{}, r.outage
	}
	contents, err := r.RunSource.Read(ctx)
	if err != nil {
		return contents, err
	}
	run := *contents.Run
	run.Refusals = map[source.Command]string{source.CancelJobs: "only the whole run can be cancelled"}
	contents.Run = &run
	return contents, nil
}

func (r *remoteRun) Logs(ctx context.Context, job *model.JobWithAttempts) ([]source.Log, error) {
	r.fetched = append(r.fetched, job.Name)
	if !job.State().Final() {
		return nil, errors.New("the log comes when the job ends")
	}
	return r.RunSource.Logs(ctx, job)
}

func (r *remoteRun) Do(_ context.Context, request source.Request) ([]*model.JobWithAttempts, error) {
	r.requests = append(r.requests, request)
	return request.Jobs, nil
}

func TestARemoteRunFetchesLogsOnDemandAndShowsRefusalsAndOutages(t *testing.T) {
	useTempDirs(t)
	// clusterRun fakes a live run whose jobs are named for their states: done, slow, running, loading, waiting, never, oom1, oom2
	// and so on. The first job's log says "loading 模型", and the third job is 41% into its first trial.
	local := rundir.New(clusterRun(t).run.Dir)
	local.Unsupervised = true // start no supervisor for it
	run := &remoteRun{RunSource: local}
	d := openScreen(t, 160, 48, newSourceScreen(t.Context(), run))
	d.assertShows("loading 模型")
	if got := strings.Join(run.fetched, " "); got != "done" {
		t.Errorf("the logs of %q were fetched, and only the first job is selected", got)
	}

	// j moves down, c cancels the job, C cancels the run, y confirms, and R retries the failed jobs.
	d.pressKeys("jj").assertShows("the log comes when the job ends")
	d.pressKeys("c").assertShows("only the whole run can be cancelled")
	d.pressKeys("C y").assertShows("stopped 4 jobs")
	d.pressKeys("R")
	var requests []string
	for _, request := range run.requests {
		requests = append(requests, fmt.Sprint(request.Command, report.JobNames(request.Jobs)))
	}
	const want = "cancel the run[running loading waiting never], retry failed jobs[oom1 oom2]"
	if got := strings.Join(requests, ", "); got != want {
		t.Errorf("the source was asked to %s", got)
	}

	run.outage = errors.New("502 Bad Gateway")
	d.poll()
	d.assertShows("cannot read the run: 502 Bad Gateway", "trial 1 41%")
	if !d.sourceScreen().poller.Waiting() {
		t.Error("it does not try again")
	}
	run.outage = nil
	d.poll()
	d.assertHides("502")
}

func TestARunThatIsDeletedUnderTheViewerIsNoLongerShownAsLive(t *testing.T) {
	useTempDirs(t)
	dir := clusterRun(t).run.Dir
	d := openViewer(t, 160, 48, dir)
	d.assertShows("the run goes on")
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	d.poll()
	d.assertShows("the run has been deleted or moved, which stops its jobs")
	d.assertHides("the run goes on")
	d.pressKeys("C").assertHides("yes, cancel")
}
