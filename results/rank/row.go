package rank

import (
	"sweeptui/model"
	"sweeptui/results/stats"
)

// A Headroom is a config's distance from one limit.
type Headroom struct {
	Limit model.Limit             `json:"limit"`
	Value model.Optional[float64] `json:"value"`
	Share model.Optional[float64] `json:"headroom"` // the distance as a share of the limit; negative if the limit is missed
	Met   bool                    `json:"met"`
	// Unproven says why the limit is not met although the figure is within it.
	Unproven string `json:"unproven,omitempty"`
}

// A Row is a config's place in a ranking.
type Row struct {
	Config  *model.Config // a copy, if goodput was computed for it
	Group   *Group
	Rank    int // from 1; 0 if excluded
	Verdict Verdict
	Flags   []Flag // faults that exclude it, and warnings

	Value     model.Optional[float64]        // the ranked metric, over all valid trials
	Spread    stats.TrialSpread              // how the ranked metric varies between trials
	Interval  model.Optional[stats.Interval] // around Value
	Shortfall model.Optional[stats.Interval] // how much worse than the best, in the metric's unit

	Starts     int  // the server starts that its figures come from; trials with an unknown start count as one
	LeadIsReal bool // it is the best, and neither trial noise nor a lucky server start explains its lead

	Limits          []Headroom
	Frontier        bool                    // it is on the Pareto front of tokens/s per user against throughput
	Offered, Served model.Optional[float64] // requests/s
	Search          *SearchState            // the search that measured this load; nil if none did

	totals     totals // sums over its trials, for the rules that exclude a config
	keyFigures keyFigures
	hasLimits  bool            // it has limits and a trial, valid or not
	estimate   *stats.Estimate // of the ranked metric; nil if Value is unknown
}

// keyFigures caches the figures by which rows are compared with each other. In a large ranking, fetching them again is slow.
type keyFigures struct {
	ttft, throughput float64
	mostlyWaits      bool // a closed loop whose TTFT is over half of E2E
}

// readTrials fills in the fields that depend only on the config and on by, the ranked metric.
func (r *Row) readTrials(by model.Metric) {
	c := r.Config
	for i := range c.Trials {
		r.totals.add(&c.Trials[i])
	}
	r.Served = r.Pooled(model.RPS)
	if c.Rate > 0 && !c.Breakdown.HasTurns() { // a rate of conversations is not one of requests
		r.Offered = model.Known(c.Rate)
	}
	r.keyFigures = keyFigures{ttft: r.meanOrMedian(model.TTFT), throughput: r.throughput(), mostlyWaits: r.mostlyWaits()}
	r.Value = r.Pooled(by)
	if r.Value.Known {
		r.estimate = new(stats.NewEstimate(c, by))
		r.Spread = r.estimate.Spread
		r.Starts = r.estimate.Starts()
	}
	if r.Spread.N < r.totals.validTrials { // some valid trials lack the metric, so the estimate may have missed a server start
		r.Starts = stats.Starts(c)
	}
}

// StartsAreKnown reports whether the trials say which server start they ran on. Other tools' files do not.
func (r *Row) StartsAreKnown() bool { return r.Starts > 0 && r.Config.Trials[0].ServerStart != "" }
