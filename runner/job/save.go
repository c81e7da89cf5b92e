package job

import (
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// save writes a trial's samples, and then the event that announces it with the config's pooled figures.
func (w *worker) save(t trial, m *model.Measurement, recording model.Recording) (err error) {
	config := model.ConfigKey(t.point.Key, t.probe, m.Variant)
	m.Point, m.Probe = t.point.Key, t.probe
	result := &m.Trial
	result.Number, result.Attempt, result.Fingerprint = w.track.NextNumber(config), w.attempt.Number, t.fingerprint
	result.Invalid, result.FirstError = w.clean(result.Invalid), w.clean(result.FirstError)
	if w.job.Server != nil {
		result.ServerStart = fmt.Sprintf("%d.%d", w.attempt.Number, w.lives)
	}
	if result.HasSamples = len(recording.Samples) > 0; result.HasSamples {
		for i := range recording.Samples {
			if sample := &recording.Samples[i]; sample.Error != "" {
				sample.Error = w.clean(sample.Error)
			}
		}
		if result.File, err = w.attempt.SaveRecording(config, result.Number, recording); err != nil {
			return err
		}
	}
	if err := w.pool(config, m, recording); err != nil {
		return err
	}
	// After pooling, since the trials of a config may have been taken under different limits.
	if m.Pooled.Delete(model.Goodput); result.HasSamples && result.Invalid == "" {
		stats.CountGoodput(result, recording, t.point.SLO)
	}
	if err := w.record(model.Event{Kind: model.Measured, Measurement: m}); err != nil {
		return err
	}
	return w.refresh()
}

// pool fills in the figures of the config's valid trials on this fingerprint, the new one included.
func (w *worker) pool(config string, m *model.Measurement, recording model.Recording) error {
	trials := slices.DeleteFunc(append(w.track.Measured(config), &m.Trial), func(t *model.Trial) bool {
		return t.Invalid != "" || t.Fingerprint != m.Trial.Fingerprint
	})
	known := w.recordings
	w.recordings = map[string]model.Recording{m.Trial.File: recording}
	switch {
	case len(trials) == 0:
	case len(trials) == 1:
		m.Pooled = trials[0].Metrics
	case slices.ContainsFunc(trials, func(t *model.Trial) bool { return !t.HasSamples }):
		m.Pooled, m.Approximate = stats.PoolSummaries(trials)
	default:
		recordings := make([]model.Recording, len(trials))
		for i, t := range trials {
			var ok bool
			if recordings[i], ok = known[t.File]; t == &m.Trial {
				recordings[i] = recording
			} else if !ok {
				var err error
				if recordings[i], err = w.attempt.Run.Recording(t.File); err != nil {
					return err
				}
			}
			w.recordings[t.File] = recordings[i]
		}
		m.Pooled = stats.Pool(recordings)
	}
	return nil
}
