package report

import (
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
)

// A Winner is the best config of one ranking table, presented as the config to deploy, with the reasons why.
type Winner struct {
	Table   *Table
	Heading string  // names the config, or says that there is none
	Facts   []Field // its figures, why it wins, its cost and its settings
	Recipe  string  // a shell script that starts its server
}

// Winners describes the best config of each table. If several winners have the same Recipe, only the first carries it. A workload
// without any winner comes last, so that a report opens with something to deploy.
func (r *Ranking) Winners() []Winner {
	won := map[string]bool{}
	for _, t := range r.Tables {
		won[t.Workload] = won[t.Workload] || t.Best() != nil
	}
	var winners, last []Winner
	givenFor := map[string]string{} // from a recipe to the name of the first winner that has it
	for _, t := range r.Tables {
		w := t.Winner()
		if name, given := givenFor[w.Recipe]; given {
			w.Facts = append(w.Facts, Field{"Command", "as for " + name + ", above"})
			w.Recipe = ""
		} else if w.Recipe != "" {
			givenFor[w.Recipe] = t.Best().Config.Name
		}
		if won[t.Workload] {
			winners = append(winners, w)
		} else {
			last = append(last, w)
		}
	}
	return append(winners, last...)
}

// Winner describes the table's best config.
func (t *Table) Winner() Winner {
	best := t.Best()
	if best == nil {
		return Winner{Table: t, Heading: "No config to deploy: all are excluded"}
	}
	w := Winner{Table: t, Heading: "Config to deploy: " + best.Config.Name, Recipe: Recipe(best.Config)}
	add := func(label, text string) {
		if text != "" {
			w.Facts = append(w.Facts, Field{label, text})
		}
	}
	add("Result", t.resultText(best))
	add("Why it wins", t.whyText(best))
	add("Diagnosis", Diagnosis(best).Text)
	add("Limits", limitsMet(best))
	add("Beware", best.Reasons())
	add("Cost", CostText(best))
	add("Settings", ParamsText(best.Config.Params))
	return w
}

// mostResultMetrics is how many metrics resultText lists after the metric that is ranked by.
const mostResultMetrics = 3

func (t *Table) resultText(row *rank.Row) string {
	parts := []string{strings.TrimSpace(t.By.String() + " " + Figure(row, t.By) + " " + PlusMinus(row))}
	for _, m := range t.Metrics[t.LimitedMetrics:] { // the metrics with a limit come first, and limitsMet lists those
		if figure := Figure(row, m); figure != "" && len(parts) <= mostResultMetrics {
			parts = append(parts, m.String()+" "+figure)
		}
	}
	return strings.Join(parts, ", ")
}

// whyText explains why the best row (config) wins: how it differs from the runner-up, and why a row with a better figure is excluded
// from the ranking, as for errors or overload.
func (t *Table) whyText(best *rank.Row) string {
	sentences := []string{best.Sentence()}
	if len(t.Rows) > 1 && t.Rows[1].Rank > 0 {
		second := t.Rows[1].Config
		if settings := differences(best.Config, second); settings != "" {
			sentences = append(sentences, fmt.Sprintf("Unlike %s, it has %s.", second.Name, settings))
		}
		sentences = append(sentences, rivalDiagnosis(best, t.Rows[1])...)
	}
	// compareFigures is negative if the first figure is the better. The loads that a search tried are not rivals.
	seemsBetter := func(row *rank.Row) bool {
		return FirstProblem(row) != "" && row.Search == nil && row.Value.Known && compareFigures(t.By, row.Value.Value, best.Value.Value) < 0
	}
	if i := slices.IndexFunc(t.Rows, seemsBetter); i >= 0 {
		rival := t.Rows[i]
		sentences = append(sentences, fmt.Sprintf("%s shows %s, but is excluded: %s.", rival.Config.Name, Figure(rival, t.By), rival.Reasons()))
		sentences = append(sentences, rivalDiagnosis(best, rival)...)
	}
	return strings.Join(sentences, " ")
}

func limitsMet(row *rank.Row) string {
	var parts []string
	for _, headroom := range row.Limits {
		if headroom.Met && !headroom.Value.Known {
			// The replies came in one piece, so TPOT could not be timed, but their end-to-end latency bounds it.
			parts = append(parts, headroom.Limit.String()+" is met, going by E2E")
		} else if headroom.Met {
			parts = append(parts, fmt.Sprintf("%s is met at %s, with %s to spare",
				headroom.Limit, LimitFigure(row, headroom), rank.Percent(headroom.Share.Value)))
		}
	}
	return strings.Join(parts, "; ")
}

// CostText says what a million tokens cost: in money if there is a price, else in GPU-hours. It is empty if the GPUs are not known.
func CostText(row *rank.Row) string {
	c := row.Config
	var parts []string
	for _, kind := range []struct {
		tokens       string
		cost, perGPU model.Metric
	}{
		{"output tokens", model.CostPerMOutput, model.OutputTPSPerGPU},
		{"tokens in and out", model.CostPerMTotal, model.TotalTPSPerGPU},
	} {
		if cost := Figure(row, kind.cost); cost != "" {
			parts = append(parts, cost+" per million "+kind.tokens)
		} else if perGPU := row.Pooled(kind.perGPU); perGPU.Value > 0 {
			parts = append(parts, model.Figure(model.GPUHoursPerMillion(perGPU.Value))+" GPU-hours per million "+kind.tokens)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	text := strings.Join(parts, ", or ")
	if c.GPUs > 0 {
		text += ", on " + display.Plural(c.GPUs, "GPU")
	}
	if c.Price > 0 {
		text += " at " + AllDigits(c.Price) + " per GPU-hour"
	}
	return text
}
