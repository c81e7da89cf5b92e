package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/tui/source"
	"sweeptui/tui/source/rundir"
)

// remote is a run that behaves like one behind an API: it has logs only for jobs that have ended,
// refuses some commands, cannot be edited, and may not answer.
type remote struct {
	source.RunSource
	outage   error
	fetched  []string
	requests []source.Request
}

func (r *remote) Read(ctx context.Context) (source.Contents, error) {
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

func (r *remote) Logs(ctx context.Context, job *model.JobTrack) ([]source.Log, error) {
	r.fetched = append(r.fetched, job.Name)
	if !job.State().Final() {
		return nil, errors.New("the log comes when the job ends")
	}
	return r.RunSource.Logs(ctx, job)
}

func (r *remote) Do(_ context.Context, request source.Request) ([]*model.JobTrack, error) {
	r.requests = append(r.requests, request)
	return request.Jobs, nil
}

func TestAnotherSourceIsAskedOnDemandAndSaysWhatItCannotDo(t *testing.T) {
	isolate(t)
	local := rundir.New(clusterRun(t).run.Dir)
	local.Unsupervised = true
	run := &remote{RunSource: local}
	d := driveScreen(t, 160, 48, newSession(t.Context(), run))
	d.shows("loading 模型")
	if got := strings.Join(run.fetched, " "); got != "done" {
		t.Errorf("the logs of %q were fetched, and only the first job is selected", got)
	}

	d.enter("jj").shows("the log comes when the job ends")
	d.enter("c").shows("only the whole run can be cancelled")
	d.enter("C y").shows("stopped 4 jobs")
	d.enter("R")
	var requests []string
	for _, request := range run.requests {
		requests = append(requests, fmt.Sprint(request.Command, report.JobNames(request.Jobs)))
	}
	if got, want := strings.Join(requests, ", "), "cancel the run[running loading waiting never], retry failed jobs[oom1 oom2]"; got != want {
		t.Errorf("the source was asked to %s", got)
	}

	run.outage = errors.New("502 Bad Gateway")
	d.poll()
	d.shows("cannot read the run: 502 Bad Gateway", "trial 1 41%")
	if !d.session().poller.Waiting() {
		t.Error("it does not try again")
	}
	run.outage = nil
	d.poll()
	d.hides("502")
}
