package inferencex

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/formats"
	"sweeptui/runner/job"
	"sweeptui/runner/policy"
)

// A client measures all of a job's concurrencies that are due with one call of the job's launcher, the InferenceX script that
// starts a server and benchmarks it. The call goes through a child process, which runs [Launch].
type client struct{ needs job.Needs }

// NewClient returns the client of a job that comes from InferenceX's matrix, and nil for any other job.
func NewClient(planned *model.Job, attempt int) job.Client {
	launcher := planned.Launcher
	if launcher == (model.Launcher{}) {
		return nil
	}
	needs := job.Needs{StopTimeout: launcher.StopTimeout, Remote: true}
	if attempt == 1 {
		needs.InputDir = launcher.Snapshot // a first attempt runs on the checkout as it was when the run began
	}
	return client{needs}
}

func (c client) Needs() job.Needs { return c.needs }

// Next returns a trial for every load point (a concurrency) that still needs one, so that one call of the launcher measures them all.
func (client) Next(in policy.Input) []policy.NextTrial {
	in.Interrupted = nil // a point has one result, so a launcher that was cut short leaves none half done
	var due []policy.NextTrial
	for _, point := range in.LoadPoints {
		onePoint := in
		onePoint.LoadPoints = []model.LoadPoint{point}
		if step, ok := policy.Trial(onePoint); ok {
			due = append(due, step)
		}
	}
	return due
}

// WarmUp leaves warming up to the launcher, which also starts the server.
func (client) WarmUp(context.Context, *job.Round) error { return nil }

func (client) Measure(ctx context.Context, round *job.Round) error {
	out, err := round.NewOutDir()
	if err != nil {
		return err
	}
	r := &resultReader{round: round, out: out, missing: slices.Clone(round.Trials), taken: map[string]bool{}}
	r.showProgress()
	values := model.Params{{Name: "concurrency", Value: model.ValueOf(r.missingConcurrencies())}}
	err = round.RunClient(ctx, values, out, &job.Collector{Find: r.find, Take: r.take})
	if err := cmp.Or(err, r.unreadable); err != nil {
		return err
	}
	if len(r.missing) > 0 {
		return job.Fail(job.CauseNoResult, fmt.Sprintf("the client exited 0 and left no result for concurrency %v", r.missingConcurrencies()))
	}
	return nil
}

// A resultReader saves, as trials, the results that [Launch] publishes: a directory for each concurrency, which appears atomically.
type resultReader struct {
	round      *job.Round
	out        string          // where the results appear
	missing    []job.Trial     // those of the round that have no result yet
	taken      map[string]bool // the directories that have been read
	unreadable error           // the first result that could not be read; it fails the job only after the other points are measured
}

func (r *resultReader) missingConcurrencies() []int {
	var concurrencies []int
	for _, t := range r.missing {
		concurrencies = append(concurrencies, t.Point.Load.Concurrency)
	}
	return concurrencies
}

// showProgress reports the first point without a result as the one being measured.
func (r *resultReader) showProgress() {
	if len(r.missing) > 0 {
		r.round.Begin(r.missing[0])
	}
}

func (r *resultReader) find() []string {
	entries, _ := os.ReadDir(r.out) // what cannot be listed is reported as missing
	var dirs []string
	for _, entry := range entries {
		dir := filepath.Join(r.out, entry.Name())
		if !r.taken[dir] && !strings.HasPrefix(entry.Name(), ".") {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (r *resultReader) take(dirs []string) error {
	for _, dir := range dirs {
		r.taken[dir] = true
		if err := r.save(dir); err != nil {
			return err
		}
		r.showProgress()
	}
	return nil
}

func (r *resultReader) save(dir string) error {
	if err := r.round.MaskFiles(dir); err != nil {
		return err
	}
	configs, err := formats.ReadFile(dir)
	if err == nil && (len(configs) != 1 || len(configs[0].Trials) != 1) {
		err = fmt.Errorf("the files in %s do not describe one trial", dir)
	}
	if err != nil {
		r.unreadable = cmp.Or[error](r.unreadable, job.Fail(job.CauseUnreadable, err.Error()))
		return nil
	}
	c := configs[0]
	m := &model.Measurement{Trial: c.Trials[0], GPUs: c.GPUs}
	trial := r.round.Trials[0] // for its fingerprint, which all of the job's points share
	points := r.round.LoadPoints()
	i := slices.IndexFunc(points, func(p model.LoadPoint) bool { return p.Load.Concurrency == c.Concurrency })
	if i >= 0 {
		trial.Point = points[i]
	} else {
		// Some launchers also measure concurrencies that were not asked for. Each becomes a config of its own.
		m.ReportedLoad = model.Params{{Name: "concurrency", Value: model.ValueOf(c.Concurrency)}}
		trial.Point = model.LoadPoint{Key: model.Hash(m.ReportedLoad)}
	}
	r.missing = slices.DeleteFunc(r.missing, func(t job.Trial) bool { return t.Point.Key == trial.Point.Key })
	return r.round.SaveFromFile(trial, m)
}
