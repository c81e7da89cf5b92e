package job

import (
	"cmp"
	"context"
	"math"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/runner/load"
	"sweeptui/runner/policy"
)

// maxFingerprints bounds how often one attempt starts a load point over, which would otherwise go on for ever.
const maxFingerprints = 3

// A trial is a measurement that is about to be taken.
type trial struct {
	point       model.Point // at its probe
	probe       float64
	config      string
	fingerprint string
	progress    model.Progress
}

// measure runs trials until none is due. A server with nothing to do is not started.
func (w *worker) measure(ctx context.Context) error {
	seen := map[string]map[string]bool{} // fingerprints, by point
	for fresh := false; ; {
		if err := w.goOn(); err != nil {
			return err
		}
		t, due, err := w.nextTrial()
		switch {
		case err != nil:
			return err
		case !due && w.invalid != nil:
			return w.invalid
		case !due:
			return nil
		case w.server == nil || !fresh && w.job.Server != nil && w.job.Server.Restart:
			if w.server != nil {
				w.cleanUp()
			}
			// Its fingerprint may change what is due, so the question is asked again.
			err, fresh = w.startServer(ctx, t.point.Load), true
		default:
			if seen[t.point.Key] == nil {
				seen[t.point.Key] = map[string]bool{}
			}
			if seen[t.point.Key][t.fingerprint] = true; len(seen[t.point.Key]) > maxFingerprints {
				f := failed("what it runs on keeps changing")
				f.Text = "its scripts, its inputs or the server's version differ from trial to trial, so they can never pool; keep files that it writes out of inputs"
				return f
			}
			err, fresh = w.runTrial(ctx, t), false
		}
		if err != nil {
			return err
		}
	}
}

func (w *worker) nextTrial() (t trial, due bool, err error) {
	var on func(*model.Point) string
	if w.server != nil {
		on = w.fingerprintOf
	}
	in := policy.For(w.state, w.track, w.attempt.Number, on)
	step, due := policy.Trial(in)
	if !due {
		return t, false, nil
	}
	t = trial{probe: step.Probe, config: model.ConfigKey(step.Point.Key, step.Probe, nil)}
	t.progress = model.Progress{Config: t.config, Point: step.Point.Key, Probe: step.Probe, Trial: 1}
	for _, c := range in.Configs {
		// A user's client may have reported several configs for the point.
		if c.Point == step.Point.Key && (c.Search == nil || c.Key == t.config) {
			t.progress.Trial = max(t.progress.Trial, len(c.Valid())+1)
		}
	}
	if w.server != nil {
		t.fingerprint = w.fingerprintOf(step.Point)
	}
	t.point, err = step.Point.At(step.Probe)
	return t, true, err
}

func (t trial) in(phase model.Phase) model.Progress {
	t.progress.Phase = phase
	return t.progress
}

func (w *worker) runTrial(ctx context.Context, t trial) error {
	s := w.server
	if s.life.Err() != nil {
		return w.death(ctx)
	}
	if spec := w.job.Server; spec != nil && len(spec.Reset) > 0 {
		path, err := spec.Reset.Render(w.values, w.secrets)
		if err == nil {
			err = s.client.Reset(s.life, path)
		}
		if s.life.Err() != nil {
			return w.death(ctx)
		} else if err != nil {
			return requestFailure("the cache was not reset", err.Error())
		}
		s.warm = ""
	}
	if t.point.FreeForm {
		return w.runClient(ctx, t)
	}
	recording, err := w.send(t)
	result := stats.Summarize(recording)
	if err != nil {
		result = model.Trial{Invalid: "the warm-up failed", FirstError: err.Error()}
	}
	flawed := result.Invalid != "" || result.Failed.Value > 0
	if flawed {
		w.awaitDeath()
	}
	var end error
	switch {
	case flawed && s.life.Err() != nil:
		if end = w.death(ctx); ctx.Err() != nil {
			return end
		}
		result.Invalid, result.FirstError = "the server died under it", end.Error()
	case err != nil && w.phase == model.PhaseTrial:
		return err
	default:
		w.judge(t, &result)
	}
	return cmp.Or(w.save(t, &model.Measurement{Trial: result}, recording), end)
}

// judge remembers the first invalid trial. An invalid probe is only a miss.
func (w *worker) judge(t trial, result *model.Trial) {
	if result.Invalid != "" && t.probe == 0 && w.invalid == nil {
		w.invalid = w.server.explained(requestFailure("invalid trial", cmp.Or(result.FirstError, result.Invalid)))
		w.invalid.Phase = w.phase
	}
}

// send warms the server up, if it has not been for this load, and measures it with the built-in client.
func (w *worker) send(t trial) (model.Recording, error) {
	s := w.server
	if s.warm != t.config {
		w.enter(t.in(model.PhaseWarmup))
		if err := s.client.Warmup(s.life, t.point.Load); err != nil {
			return model.Recording{}, err
		}
		s.warm = t.config
	}
	progress := t.in(model.PhaseTrial)
	w.enter(progress)
	return s.client.Trial(s.life, t.point.Load, w.track.NextNumber(t.config), func(p load.Progress) {
		progress.Done, progress.Sparkline = p.Done, stats.Sparkline(p.Samples, int(math.Ceil(p.Done*model.SparklinePoints)))
		w.report(progress)
	})
}
