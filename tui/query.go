package tui

import (
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/action"
	"sweeptui/tui/ui"
)

type (
	// wherePrompt and limitsPrompt tag the prompts for a filter expression and for limits, so that their answers can be told apart.
	wherePrompt  struct{}
	limitsPrompt struct{}

	// toggleAll switches whether configs that are normally excluded, such as those that miss a limit, are ranked too.
	toggleAll struct{}
)

// queryKeys returns the keys that change the query: the options that say what is ranked and how, like the flags of `sweeptui rank`.
func queryKeys(query rank.Options) []ui.Key {
	where := ui.Prompt{Label: "where: ", Example: "tp == 4 && ttft.p90 < 2000", Text: query.Where, For: wherePrompt{}}
	limits := ui.Prompt{Label: "limits: ", Example: "ttft.p90 <= 2s, tpot.mean <= 50ms", Text: report.LimitsText(query.SLO), For: limitsPrompt{}}
	return []ui.Key{
		action.MetricKey(), // chooses the metric to rank by
		ui.NewKey("w", "rank only the configs where an expression holds", where),
		ui.NewKey("s", "judge by other limits; this changes no file", limits),
		ui.NewKey("a", "rank the excluded configs too, or stop doing so", toggleAll{}),
	}
}

// parseLimits parses a comma-separated list of limits. It splits at a comma only if a space or a letter follows, because
// any other comma may be a decimal comma, for which ParseLimit has a helpful error.
func parseLimits(text string) (limits []model.Limit, err error) {
	for part := range strings.SplitSeq(commaBeforeWord().ReplaceAllString(text, ", $1"), ", ") {
		if strings.TrimSpace(part) == "" {
			continue
		}
		limit, err := model.ParseLimit(part)
		if err != nil {
			return nil, err
		}
		limits = append(limits, limit)
	}
	return limits, nil
}

// commaBeforeWord matches a comma that separates two limits without a space after it.
var commaBeforeWord = lazy.Regexp(`,([A-Za-z])`)
