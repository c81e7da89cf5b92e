package stats

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"sweeptui/model"
)

// BreakDown splits the figures of some trials by class, by turn and by length of context. It uses the steady
// windows if every trial has one. It returns nil if the requests have neither classes nor turns.
func BreakDown(recordings []model.Recording) *model.Breakdown {
	hasClassesOrTurns := func(r model.Recording) bool {
		return slices.ContainsFunc(r.Samples, func(s model.Sample) bool { return s.Class != "" || s.Turn > 0 })
	}
	if !slices.ContainsFunc(recordings, hasClassesOrTurns) {
		return nil
	}
	var steady, whole []window
	for _, r := range recordings {
		whole = append(whole, wholeWindow(r))
		if w, ok := steadyWindow(r); ok {
			steady = append(steady, w)
		}
	}
	if len(steady) < len(whole) {
		return breakDownWindows(whole, recordings)
	}
	b := breakDownWindows(steady, recordings)
	b.Whole = breakDownWindows(whole, recordings)
	return b
}

func breakDownWindows(windows []window, recordings []model.Recording) *model.Breakdown {
	b := &model.Breakdown{
		Turns:    binTurns(windows, turnBin, turnBinName),
		Contexts: binTurns(windows, contextBin, contextBinName),
	}
	counts := map[string]*model.RequestGroup{}
	for _, r := range recordings {
		for i := range r.Samples {
			countInClass(counts, &r.Samples[i])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		class := *counts[name]
		own := make([]window, len(windows))
		for i, w := range windows {
			own[i] = w.ofClass(name, recordings[i])
			class.Requests += own[i].completed()
		}
		class.Metrics = poolWindows(own)
		b.Classes = append(b.Classes, class)
	}
	return b
}

// countInClass adds a request to the totals of its class.
func countInClass(counts map[string]*model.RequestGroup, s *model.Sample) {
	if s.Class == "" {
		return
	}
	if counts[s.Class] == nil {
		counts[s.Class] = &model.RequestGroup{Name: s.Class}
	}
	if s.OK() {
		counts[s.Class].Completed++
		counts[s.Class].OutputTokens += s.Output
		counts[s.Class].AskedTokens += s.Asked // the output tokens that were asked for
	} else {
		counts[s.Class].Failed++
	}
}

// ofClass narrows a window to the requests of one class, and scales the window's work (its totals of requests and tokens) down
// to that class's share.
func (w window) ofClass(name string, r model.Recording) window {
	all := completedWork(w.samples, 0)
	w.samples = slices.DeleteFunc(slices.Clone(w.samples), func(s model.Sample) bool { return s.Class != name })
	own := completedWork(w.samples, 0)
	w.work.requests *= own.requests / max(all.requests, 1)
	w.work.input *= own.input / max(all.input, 1)
	w.work.output *= own.output / max(all.output, 1)
	w.itl = r.ClassITL[name]
	return w
}

// binTurns sorts the turns of conversations into bins, and gives each bin's TTFT and cache hit rates.
// It skips a user's first request if that is a later turn, since the server cannot have cached its history.
func binTurns(windows []window, binOf func(*model.Sample) int, nameOf func(bin int) string) (bins []model.RequestGroup) {
	samples := map[int][]model.Sample{}
	for _, w := range windows {
		for i := range w.samples {
			if s := &w.samples[i]; s.OK() && s.Turn > 0 && !s.JoinsMidway() {
				samples[binOf(s)] = append(samples[binOf(s)], *s)
			}
		}
	}
	_, serverReportsCache := cachedShare(windows)
	for _, bin := range slices.Sorted(maps.Keys(samples)) {
		group := model.RequestGroup{Name: nameOf(bin), Requests: len(samples[bin])}
		ttfts := appendLatencies(nil, samples[bin], model.TTFT)
		slices.Sort(ttfts)
		for _, stat := range []model.Stat{model.Mean, model.P50, model.P90} {
			group.Metrics.Set(model.TTFT.At(stat), statistic(ttfts, stat))
		}
		own := []window{{samples: samples[bin]}}
		if share, _ := cachedShare(own); serverReportsCache {
			group.Metrics.Set(model.CacheHitRate, share)
		}
		group.Metrics.Set(model.IdealHitRate, idealHitRate(own))
		bins = append(bins, group)
	}
	return bins
}

// singleTurns is how many of the first turns get a bin each. After those, each bin is twice as wide as the last.
const singleTurns = 4

// turnBin identifies a sample's bin by the last turn that the bin holds.
func turnBin(s *model.Sample) int {
	if s.Turn <= singleTurns {
		return s.Turn
	}
	return 1 << bits.Len(uint(s.Turn-1))
}

func turnBinName(last int) string {
	if last <= singleTurns {
		return fmt.Sprint(last)
	}
	return fmt.Sprintf("%d-%d", last/2+1, last)
}

// contextBin identifies a sample's bin by the longest prompt that the bin holds, in units of 1,024 tokens. Bins double in width.
func contextBin(s *model.Sample) int { return 1 << bits.Len(uint(max(s.Input-1, 0)/1024)) }

func contextBinName(top int) string { return fmt.Sprintf("%d-%dk", top/2, top) }

// idealHitRate is the share of conversations' prompt tokens that the server had already received in earlier requests.
// It is NaN if there are no conversations.
func idealHitRate(windows []window) float64 {
	var seen, input float64
	for _, w := range windows {
		for i := range w.samples {
			if s := &w.samples[i]; s.OK() && s.Turn > 0 {
				seen += float64(s.Seen)
				input += float64(s.Input)
			}
		}
	}
	return seen / input
}
