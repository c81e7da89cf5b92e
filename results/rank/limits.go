package rank

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// judgeLimits records how far a row (a config in a ranking) is from each limit, as a Headroom,
// and excludes the row if it misses any.
func (r *Row) judgeLimits(limits []model.Limit) {
	var missed []string
	r.Limits = slices.Grow(r.Limits, len(limits))
	for _, limit := range limits {
		if r.Config.PrefillOnly && measuresDecodeSpeed(limit.Metric) {
			continue
		}
		h := Headroom{Limit: limit, Value: r.FigureFor(limit)}
		if h.Value.Known {
			h.Share = model.Known(limit.Headroom(h.Value.Value))
			h.Met = limit.Met(h.Value.Value)
		} else if worst, ok := r.worstPossible(limit.Metric); ok && limit.Class == "" {
			h.Met = limit.Met(worst)
		}
		if !h.Met {
			missed = append(missed, h.whyMissed())
		} else if doubt := r.whyUnproven(limit); doubt != "" {
			missed = append(missed, doubt)
			h.Met = false
			h.Unproven = doubt
		}
		r.Limits = append(r.Limits, h)
	}
	if len(missed) > 0 {
		r.exclude(FlagSLO, strings.Join(missed, ", and "))
	}
}

// FigureFor returns the figure that a limit applies to: the figure of the limit's class if it names one, or else the config's.
func (r *Row) FigureFor(limit model.Limit) model.Optional[float64] {
	if v, ok := stats.Figure(limit.MetricsToCheck(&r.Config.Pooled, r.Config.Breakdown), limit.Metric); ok && r.totals.validTrials > 0 {
		return model.Known(v)
	}
	return model.Optional[float64]{}
}

// worstPossible bounds the TPOT, or its inverse user_tps, of replies that the built-in client got in one piece and so could not time:
// their tokens cannot have taken longer than the whole request.
func (r *Row) worstPossible(m model.Metric) (float64, bool) {
	latency, stat, isLatency := m.Latency()
	if m == model.UserTPS {
		stat = model.Mean
	} else if !isLatency || latency != model.TPOT {
		return 0, false
	}
	e2e := r.Pooled(model.E2E.At(stat))
	_, tokens := r.totals.tokens.MeanLengths()
	if !r.totals.builtInClient || !e2e.Known || tokens < 2 {
		return 0, false
	}
	tpot := e2e.Value / float64(tokens-1)
	if m == model.UserTPS {
		return 1000 / tpot, true
	}
	return tpot, true
}

// whyUnproven says why a limit does not count as met although the figure is within it. It returns "" if the limit does count as met.
func (r *Row) whyUnproven(limit model.Limit) string {
	t := &r.totals // sums over the config's trials
	replies := t
	if limit.Class != "" {
		class := r.Config.Breakdown.Class(limit.Class)
		replies = &totals{output: class.OutputTokens, asked: class.AskedTokens}
	}
	// In a conversation, short replies also shorten the later prompts, which improves every figure.
	repliesFeedPrompts := r.Config.Breakdown.HasTurns() && !r.Config.Trace
	shortRepliesHelp := improvesWithShortReplies(limit.Metric) || repliesFeedPrompts
	if shortRepliesHelp && replies.repliesAreShort() && !r.lengthIsOnlyACap() {
		return fmt.Sprintf("%s is not met on replies of %s of the length asked for", limit, Percent(replies.deliveredShare()))
	}
	if NeedsFullLoad(limit) {
		if why := r.whyBelowFullLoad(); why != "" {
			return fmt.Sprintf("%s is not yet met: %s", limit, why)
		}
	}
	awaitsTrials := r.Config.Search != nil && t.validTrials < AnswerTrials // the search will measure this load again
	// A percentile needs enough requests.
	measured := limit.RequestsCovered(r.totals.measured, r.Config.Breakdown)
	if needed := limit.RequestsNeeded(); measured < needed && !t.measuredIsUnknown && !awaitsTrials {
		return fmt.Sprintf("%s is not yet met: it needs %d requests, and has %d", limit, needed, measured)
	}
	return ""
}

// FirstUnproven returns the first limit that is not met although its figure is within it, if there is one.
func (r *Row) FirstUnproven() (Headroom, bool) {
	for _, h := range r.Limits {
		if h.Unproven != "" {
			return h, true
		}
	}
	return Headroom{}, false
}

// whyBelowFullLoad describes the first valid trial that ended before the server felt the whole load, as when some users never
// sent a request. It returns "" if there is none.
func (r *Row) whyBelowFullLoad() string {
	c := r.Config
	for i := range c.Trials {
		t := &c.Trials[i]
		if why := stats.WhyBelowFullLoad(t, c.Rate, c.Concurrency, c.Trace); why != "" && t.Invalid == "" {
			return why
		}
	}
	return ""
}

// NeedsFullLoad reports whether a trial that ends below its full load leaves a limit unproven.
func NeedsFullLoad(limit model.Limit) bool { return BoundsLoad(limit) || limit.Metric == model.Goodput }

// improvesWithShortReplies reports whether m improves in step as replies get shorter.
func improvesWithShortReplies(m model.Metric) bool {
	latency, _, isLatency := m.Latency()
	return isLatency && latency == model.E2E || m == model.RPS || m == model.Goodput
}

// lengthIsOnlyACap reports whether the load lets replies end by themselves, by turning ignore_eos off.
func (r *Row) lengthIsOnlyACap() bool {
	ignoreEOS, stated := r.Config.Params.Get("extra").Fields().Lookup("ignore_eos")
	return stated && ignoreEOS != "true"
}

func (h Headroom) whyMissed() string {
	if !h.Value.Known {
		return "it has no figure to hold against " + h.Limit.String()
	}
	return h.Figure() + " misses " + h.Limit.String()
}

// Figure formats the value, with more digits if rounding might hide that it misses the limit.
func (h Headroom) Figure() string {
	limit, v := h.Limit, h.Value.Value
	// The most that rounding to three digits, or to two decimals, can change v.
	usualRounding := 0.005*math.Abs(v) + 0.005
	if limit.Met(v) || math.Abs(v-limit.BoundWithTolerance()) > usualRounding {
		return limit.Metric.Format(v)
	}
	_, unit, _ := strings.Cut(limit.Metric.Format(1), " ")
	var digits string
	for decimals := 1; decimals <= 15; decimals++ {
		digits = strconv.FormatFloat(v, 'f', decimals, 64)
		if rounded, _ := strconv.ParseFloat(digits, 64); !limit.Met(rounded) {
			break
		}
	}
	return strings.TrimSpace(digits + " " + unit)
}
