package job

import (
	"cmp"
	"fmt"
	"slices"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// A saver writes trials into the run.
type saver struct {
	recorder   *recorder // writes the journal
	server     *server
	recordings map[string]model.Recording // the samples of the current config's trials, by file; a cache for pooling
	// firstInvalid is the error of the first invalid trial. The job fails with it, once its other points are done.
	firstInvalid error
}

// save writes a trial's samples, and then the event that announces it with the config's pooled figures.
// t is what was to be measured, m the result, and recording its samples.
func (s *saver) save(t Trial, m *model.Measurement, recording model.Recording, series []model.ReadingSeries) error {
	attempt := s.recorder.attempt
	if err := checkRunExists(attempt.Run); err != nil {
		return err
	}
	config := model.ConfigKey(t.Point.Key, t.ProbedLoad, m.ReportedLoad)
	m.PointKey = t.Point.Key
	m.ProbedLoad = t.ProbedLoad
	s.noteWorkload(t, m)
	result := &m.Trial
	s.noteInvalid(t, result)
	result.Number = s.recorder.job.NextTrialNumber(config)
	result.Attempt = attempt.Number
	result.Fingerprint = t.fingerprint
	result.Invalid = s.recorder.sanitize(result.Invalid)
	result.FirstError = s.recorder.sanitize(result.FirstError)
	if s.server.job.Server != nil {
		result.ServerStart = fmt.Sprintf("%d.%d", attempt.Number, s.server.starts)
	}
	if err := s.saveSamples(config, result, recording); err != nil {
		return err
	}
	s.saveReadings(config, result, series)
	if err := s.pool(config, m, recording); err != nil {
		return err
	}
	// Goodput is not pooled, since the trials of a config may have been taken under different limits.
	m.Pooled.Delete(model.Goodput)
	if result.HasSamples && result.Invalid == "" {
		stats.CountGoodput(result, recording, t.Point.SLO)
	}
	if err := s.recorder.record(model.Event{Kind: model.Measured, Measurement: m}); err != nil {
		return err
	}
	return s.recorder.refresh()
}

// noteWorkload records what the built-in client really sent, where that is not what the plan says.
func (s *saver) noteWorkload(t Trial, m *model.Measurement) {
	if t.Point.ForUserClient || s.server.client == nil { // the built-in client did not send this trial
		return
	}
	if sent := s.server.client.Workload(t.Point.Load); sent != t.Point.Load.WorkloadSpec() {
		m.Workload = sent.String()
		m.WorkloadSpec = &sent
	}
}

// noteInvalid remembers the first invalid trial that should fail the job. Three kinds of invalid trial do not fail it: a trial
// that was stopped early and a load that a search is trying, which both just count as missing the limits, and a disturbed trial
// (suspended, or on a shared or overheated GPU), which is run again.
func (s *saver) noteInvalid(t Trial, result *model.Trial) {
	if result.Invalid == "" || result.Disturbed() || result.StoppedEarly || t.ProbedLoad != 0 || s.firstInvalid != nil {
		return
	}
	f := s.server.withLoggedCause(requestFailure("invalid trial", cmp.Or(result.FirstError, result.Invalid)))
	f.Phase = s.recorder.phase
	s.firstInvalid = f
}

func (s *saver) saveSamples(config string, result *model.Trial, recording model.Recording) error {
	result.HasSamples = len(recording.Samples) > 0
	if !result.HasSamples {
		return nil
	}
	for i := range recording.Samples {
		if sample := &recording.Samples[i]; sample.Error != "" {
			sample.Error = s.recorder.sanitize(sample.Error)
		}
	}
	file, err := s.recorder.attempt.SaveRecording(config, result.Number, recording)
	result.File = file
	return err
}

// saveReadings writes the trial's time series of readings. An error is only logged, since no figure depends on the file.
func (s *saver) saveReadings(config string, result *model.Trial, series []model.ReadingSeries) {
	if len(series) == 0 {
		return
	}
	file, err := s.recorder.attempt.SaveReadings(config, result.Number, series)
	if err != nil {
		s.recorder.logf("readings: %v", err)
		return
	}
	result.Readings.File = file
}

// pool sets m's pooled figures, which combine all of the config's valid trials that have this fingerprint, the new trial included.
// Pooled covers only their steady windows. Breakdown splits Pooled by class and turn.
func (s *saver) pool(config string, m *model.Measurement, recording model.Recording) error {
	trials := append(s.recorder.job.Measured(config), &m.Trial)
	trials = slices.DeleteFunc(trials, func(t *model.Trial) bool {
		return t.Invalid != "" || t.Fingerprint != m.Trial.Fingerprint
	})
	m.Pooled = &model.Metrics{}
	cached := s.recordings
	s.recordings = map[string]model.Recording{m.Trial.File: recording}
	switch {
	case len(trials) == 0:
	case len(trials) == 1:
		*m.Pooled = trials[0].Metrics
		m.PooledWholeTrials = trials[0].WholeMetrics
		m.Breakdown = trials[0].Breakdown
	case slices.ContainsFunc(trials, func(t *model.Trial) bool { return !t.HasSamples }):
		*m.Pooled, m.Approximate = stats.PoolSummaries(trials) // percentiles can then only be averaged
	default:
		recordings, err := s.recordingsOf(trials, cached)
		if err != nil {
			return err
		}
		*m.Pooled, m.PooledWholeTrials = stats.PoolSteady(recordings)
		m.Breakdown = stats.BreakDown(recordings)
		stats.PoolReadings(trials, m.Pooled, m.PooledWholeTrials)
	}
	return nil
}

// recordingsOf returns the trials' samples, and keeps them for the next trial. It reads only the files that are not cached.
func (s *saver) recordingsOf(trials []*model.Trial, cached map[string]model.Recording) ([]model.Recording, error) {
	var recordings []model.Recording
	for _, t := range trials {
		recording, ok := s.recordings[t.File]
		if !ok {
			recording, ok = cached[t.File]
		}
		if !ok {
			var err error
			recording, err = s.recorder.attempt.Run.Recording(t.File)
			if err != nil {
				return nil, err
			}
		}
		s.recordings[t.File] = recording
		recordings = append(recordings, recording)
	}
	return recordings, nil
}
