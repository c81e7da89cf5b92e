package readings

import (
	"context"
	"os/exec"
	"slices"
	"time"

	"sweeptui/model"
)

// Options say which Prometheus pages and GPUs a Sampler reads.
type Options struct {
	Pages []Page
	Fetch func(ctx context.Context, pathOrURL string) ([]byte, error)

	GPUs      *GPUs         // nil if the job has none to read
	Simulated bool          // the server is simulated, so its pages stand in for a GPU driver if none reports
	Offload   model.Offload // the layers that the server left on the CPU, if any

	Start func(*exec.Cmd) error            // starts a child process
	Note  func(format string, args ...any) // tells the job's log why a reading is missing
}

// A Sampler takes the readings of one start of a server. A round is one call of the load client, which measures one or more trials.
type Sampler struct {
	options Options
	log     *snapshotLog // all that has been read, with times in seconds on its own clock
	poller  *poller      // scrapes the pages
	agents  *agents      // the child processes that read the GPUs, one on each node

	roundStart   float64 // when the current round began
	lastTrialEnd float64 // when the last trial that was given readings ended
}

// NewSampler starts the agents. Nothing here stops them: the job does, along with its other child processes.
func NewSampler(o Options) *Sampler {
	log := newSnapshotLog()
	s := &Sampler{options: o, log: log, poller: newPoller(o, log), agents: &agents{options: o, log: log}}
	s.agents.start()
	return s
}

// Begin discards old readings and takes the first ones of a round of trials.
func (s *Sampler) Begin(ctx context.Context) {
	s.agents.await(ctx)
	s.log.dropOld()
	s.poller.scrapeNow(ctx)
	s.roundStart = s.log.now()
	s.lastTrialEnd = s.roundStart
}

// Run polls the pages until ctx ends.
func (s *Sampler) Run(ctx context.Context) { s.poller.run(ctx) }

// series returns the time series so far: one for each worker (a server process with a page) and one for each node's GPUs.
// A simulated server has no real GPUs, so the workers whose pages have GPU figures stand in for nodes.
func (s *Sampler) series() jobSeries {
	all := s.log.series()
	all.lacksNodes = s.options.GPUs != nil && len(all.nodes) < s.options.GPUs.Nodes
	if len(all.nodes) == 0 && s.options.Simulated {
		all.lacksNodes = false
		all.nodes = slices.DeleteFunc(slices.Clone(all.workers), func(w series) bool { return !known(w.gpus()) })
	}
	return all
}

// LinesByArrival returns sparklines of the readings of a trial so far. Each point covers an equal share of its requests.
func (s *Sampler) LinesByArrival(began time.Time, samples []model.Sample, points int) *model.ReadingLines {
	return s.series().sparklines(arrivalSpans(samples, points, s.log.timeOf(began)))
}

// LinesByTime returns sparklines of the readings of the round so far. Each point covers an equal time.
func (s *Sampler) LinesByTime() *model.ReadingLines {
	return s.series().sparklines(evenSpans(span{s.roundStart, s.log.now()}, model.SparklinePoints))
}

// Describe adds readings to a trial that has just ended, and returns the time series to save.
// It makes the trial invalid if its GPUs were shared or too hot.
//
// If the recording has no start time, the trial is assumed to have ended when the server was last busy.
// isAlone must be false if several trials have ended since the last call. Their readings cannot be told apart, so they get no metrics.
func (s *Sampler) Describe(ctx context.Context, t *model.Trial, r model.Recording, isAlone bool) []model.ReadingSeries {
	s.poller.scrapeNow(ctx)
	all := s.series()
	if s.options.Offload == (model.Offload{}) && len(all.workers)+len(all.nodes) == 0 {
		return nil
	}
	t.Readings = &model.Readings{Offload: s.options.Offload}
	round := span{s.lastTrialEnd, s.log.now()} // the part of the round since the previous trial
	trialSpan, located := s.locate(all, t, r, round)
	if !located || !isAlone {
		all.markDisturbed(t, round)
		return all.toSave(round)
	}
	all.markDisturbed(t, trialSpan)
	all.summarize(t, trialSpan, round)
	s.lastTrialEnd = round.to
	spans := arrivalSpans(r.Samples, model.SparklinePoints, trialSpan.from)
	if len(spans) == 0 {
		spans = evenSpans(trialSpan, model.SparklinePoints)
	}
	t.Sparkline.Readings = all.sparklines(spans)
	return all.toSave(trialSpan)
}

// locate finds when a trial ran within a round.
func (s *Sampler) locate(all jobSeries, t *model.Trial, r model.Recording, round span) (trialSpan span, ok bool) {
	if !r.Began.IsZero() {
		began := s.log.timeOf(r.Began)
		return span{began, began + t.Seconds}, true
	}
	// A trial that states more time than the round had was not measured here. One interval between scrapes is allowed as slack.
	ended, ok := all.lastBusy(round)
	if !ok || t.Seconds <= 0 || t.Seconds > round.seconds()+pageInterval.Seconds() {
		return span{}, false
	}
	began := max(ended-t.Seconds, round.from)
	return span{began, began + t.Seconds}, true
}
