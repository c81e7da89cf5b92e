package formats

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/stats"
)

// A span is a part of a file's text. A negative length reaches to the end.
type span struct{ offset, length int }

var wholeText = span{offset: 0, length: -1}

// attachSamples adds the per-request samples that parse finds in one JSON object to r, a trial as its file states it.
// A Recording holds all the samples of one trial.
func (r *record) attachSamples(f *file, o object, parse func(object) model.Recording) {
	parseAgain := func(data []byte) (model.Recording, error) {
		value, err := firstValue(data)
		if err != nil {
			return model.Recording{}, err
		}
		var o object
		o.splitFields(value)
		return parse(o), nil
	}
	r.addSampleSummary(f.trialFromSamples(parse(o), span{o.Index, len(o.Raw)}, parseAgain))
}

// addSampleSummary completes a record from sampled, the same trial as computed from its
// samples. It does so only if the samples cover every request that the file counts. The values that the file states stay as
// they are.
func (r *record) addSampleSummary(sampled model.Trial) {
	t := &r.trial
	t.FirstError = cmp.Or(t.FirstError, sampled.FirstError)
	succeeded := sampled.Completed.Value
	all := succeeded + sampled.Failed.Value
	// Some clients count a reply without a token as completed, so the file's count can lie anywhere from succeeded to all.
	if !sampled.HasSamples || succeeded == 0 || t.Completed.Value < succeeded || t.Completed.Value > all {
		return
	}
	t.HasSamples = true
	t.Recording = sampled.Recording
	t.Sparkline = sampled.Sparkline
	t.QueueKeptGrowing = sampled.QueueKeptGrowing
	t.InputTokens = cmp.Or(t.InputTokens, sampled.InputTokens)
	t.OutputTokens = cmp.Or(t.OutputTokens, sampled.OutputTokens)
	if !t.Failed.Known {
		t.Failed = model.Known(all - t.Completed.Value)
	}
	fillMissing(&t.Metrics, &sampled.Metrics)
}

// trialFromSamples computes a trial from the samples in a part of the file. To save memory the trial does not hold the
// samples: it calls parse on that part again when they are wanted.
func (f *file) trialFromSamples(recording model.Recording, part span, parse func(data []byte) (model.Recording, error)) model.Trial {
	// Combining a config's trials reads the samples once more, so they are cached for that one use, within a memory
	// budget for each path that the user gave.
	var cached atomic.Pointer[model.Recording]
	const bytesPerSample, bytesPerBucket = 100, 32 // rough sizes in memory; ITL is a histogram
	bytes := bytesPerSample*len(recording.Samples) + bytesPerBucket*len(recording.ITL.Counts)
	budgetLeft := f.root.sampleCacheBudget.Add(-int64(bytes))
	if budgetLeft >= 0 {
		cached.Store(&recording)
	}
	samples := len(recording.Samples)
	seconds := recording.Seconds
	bareFile := &file{source: f.source, hasBOM: f.hasBOM} // f itself would keep all its records alive

	t := stats.Summarize(recording)
	t.Recording = func() (model.Recording, error) {
		if recording := cached.Swap(nil); recording != nil {
			return *recording, nil
		}
		data, err := bareFile.reread(part)
		if err != nil {
			return model.Recording{}, err
		}
		again, err := parse(data)
		if err != nil || len(again.Samples) != samples || again.Seconds != seconds {
			return model.Recording{}, fmt.Errorf("%s has changed since it was opened", bareFile.path)
		}
		return again, nil
	}
	return t
}

// reread returns a part of the file again.
func (f *file) reread(part span) ([]byte, error) {
	contents, err := f.open()
	if err != nil {
		return nil, err
	}
	defer contents.Close()
	// A file with a byte order mark is decoded whole, since the offsets refer to its decoded text.
	if onDisk, ok := contents.(io.ReaderAt); ok && !f.hasBOM && part.length >= 0 {
		return readAll(io.NewSectionReader(onDisk, int64(part.offset), int64(part.length)), int64(part.length))
	}
	data, err := readAll(contents, min(f.size(), maxFileBytes))
	if err == nil && f.hasBOM {
		data, err = display.Decode(data)
	}
	data = data[min(part.offset, len(data)):]
	if part.length >= 0 {
		data = data[:min(part.length, len(data))]
	}
	return data, err
}

// sortByStart sorts samples, and makes their starts relative to the earliest. A sample without a start gets that of the
// sample before it.
func sortByStart(samples []model.Sample) {
	var earliest, previous float64
	for i := range samples {
		start := cmp.Or(samples[i].Start, previous)
		if start > 0 && (earliest == 0 || start < earliest) {
			earliest = start
		}
		samples[i].Start = start
		previous = start
	}
	for i := range samples {
		samples[i].Start = max(samples[i].Start-earliest, 0)
	}
	slices.SortStableFunc(samples, func(a, b model.Sample) int { return cmp.Compare(a.Start, b.Start) })
}

// errorCause shortens a request's error to its cause, which a Python traceback has last.
func errorCause(message string) string {
	message = strings.TrimSpace(message)
	if strings.HasPrefix(message, "Traceback") {
		message = message[strings.LastIndexByte(message, '\n')+1:]
	}
	return fmt.Sprintf("%.200s", safeText(message))
}
