package job

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/results/formats"
	"sweeptui/runner/policy"
)

// measureBatches runs a client that measures many points in one go, until none is due.
func (w *worker) measureBatches(ctx context.Context) error {
	if len(w.duePoints(nil)) == 0 {
		return nil
	}
	if err := w.startServer(ctx, w.track.Points[0].Load); err != nil {
		return err
	}
	for {
		if err := w.goOn(); err != nil {
			return err
		}
		due := w.duePoints(w.fingerprintOf)
		if len(due) == 0 && w.invalid != nil {
			return w.invalid
		} else if len(due) == 0 {
			return nil
		}
		if err := w.runBatch(due); err != nil {
			return err
		}
	}
}

func (w *worker) duePoints(fingerprint func(*model.Point) string) []model.Point {
	in := policy.For(w.state, w.track, w.attempt.Number, fingerprint)
	in.Cut = nil // a point has one result, so a batch that was cut short leaves none half done
	return slices.DeleteFunc(slices.Clone(in.Points), func(p model.Point) bool {
		in.Points = []model.Point{p}
		_, due := policy.Trial(in)
		return !due
	})
}

// A batch is one run of the client.
type batch struct {
	*worker
	out         string
	fingerprint string
	missing     []model.Point
	taken       map[string]bool // directories
}

func (w *worker) runBatch(due []model.Point) error {
	b := &batch{worker: w, fingerprint: w.fingerprintOf(&due[0]), missing: due, taken: map[string]bool{}}
	b.announce()
	c, out, err := w.runInto("client", w.job.Client, model.Params{{Name: "concurrency", Value: model.ValueOf(b.loads())}}, w.attempt.Number)
	if b.out = out; err != nil {
		return err
	}
	exitErr, err := c.waitGathering(w.server.life, 250*time.Millisecond, b.gather)
	if err != nil {
		return err
	}
	if err := cmp.Or(exitErr, b.gather()); err != nil || len(b.missing) == 0 {
		return err
	}
	f := failed(causeNoResult)
	f.Text = fmt.Sprintf("the client exited 0 and left no result for concurrency %v", b.loads())
	return cmp.Or(w.invalid, f)
}

func (b *batch) loads() (concurrencies []int) {
	for _, p := range b.missing {
		concurrencies = append(concurrencies, p.Load.Concurrency)
	}
	return concurrencies
}

// announce takes the client to be at the first point that is missing.
func (b *batch) announce() {
	if len(b.missing) > 0 {
		key := b.missing[0].Key
		b.enter(model.Progress{Phase: model.PhaseTrial, Config: key, Point: key, Trial: 1})
	}
}

func (b *batch) gather() error {
	entries, err := os.ReadDir(b.out)
	for _, entry := range entries {
		if name := entry.Name(); !b.taken[name] && !strings.HasPrefix(name, ".") {
			b.taken[name] = true
			err = cmp.Or(err, b.take(filepath.Join(b.out, name)))
		}
	}
	return err
}

func (b *batch) take(dir string) error {
	if err := b.maskFiles(dir); err != nil {
		return err
	}
	configs, err := formats.ReadFile(dir)
	if err == nil && (len(configs) != 1 || len(configs[0].Trials) != 1) {
		err = fmt.Errorf("the files in %s do not describe one trial", dir)
	}
	if err != nil { // the other points are still worth their GPUs
		unreadable := failed(causeUnreadable)
		unreadable.Text = err.Error()
		b.note("%v", err)
		b.invalid = cmp.Or(b.invalid, unreadable)
		return nil
	}
	c := &configs[0]
	t, m := trial{fingerprint: b.fingerprint}, &model.Measurement{Trial: c.Trials[0], GPUs: c.GPUs}
	at := func(p model.Point) bool { return p.Load.Concurrency == c.Concurrency }
	if i := slices.IndexFunc(b.track.Points, at); i >= 0 {
		t.point, b.missing = b.track.Points[i], slices.DeleteFunc(b.missing, at)
	} else {
		m.Variant = model.Params{{Name: "concurrency", Value: model.ValueOf(c.Concurrency)}}
		t.point.Key = model.Hash(m.Variant)
	}
	defer b.announce()
	return b.saveForeign(t, m)
}
