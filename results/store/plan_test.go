package store_test

import (
	"path/filepath"
	"testing"

	"sweeptui/model"
	"sweeptui/model/sweep"
	"sweeptui/results/store"
)

func TestJobsWithTheSameLoadsShareThem(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	s, err := sweep.Parse("s.yaml", []byte(`
matrix: {tp: [1, 2], mns: [8, 16]}
server: {command: "serve ${{ port }} ${{ tp }} ${{ mns }}"}
load: {isl: 16, osl: 4, concurrency: ["${{ mns }}", 64]}
eval: {command: "true"}
`))
	must(t, err)
	run, err := store.Create(filepath.Join(t.TempDir(), "r"), s.Plan, s.Source, "/bin/sh", nil)
	must(t, err)
	// The first pass ends by saving the index, the run's cache, so the second pass reads the plan from there.
	for _, from := range []string{"the plan's file", "the index"} {
		past, reader, err := run.History()
		must(t, err)
		jobs := past.Plans[0].Jobs
		if model.Hash(jobs) != model.Hash(s.Plan.Jobs) {
			t.Errorf("%s gives other jobs than were saved", from)
		}
		lists := map[*model.LoadPoint]bool{} // the distinct slices of points, by the address of their first element
		for _, job := range jobs {
			if job.Eval == nil {
				lists[&job.LoadPoints[0]] = true
			}
		}
		if len(lists) != 2 {
			t.Errorf("%s gives %d lists of load points, want one for each mns", from, len(lists))
		}
		must(t, reader.SaveIndex(past))
	}
}
