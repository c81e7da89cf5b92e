package audit

import (
	"bufio"
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// Kinds of line in the CSV. A config's line has its metrics over all valid trials, and is followed by a line for each trial.
// A superseded trial is kept but no longer counts, for example because it ran on other hardware or another server version.
const (
	configLine     = "config"
	trialLine      = "trial"
	supersededLine = "superseded"
)

// paramPrefix starts the name of each param's column.
const paramPrefix = "params."

// A line is one row of the CSV file, for a config or a trial.
type line struct {
	configMetadata
	kind      string          // configLine, trialLine or supersededLine
	name      string          // the config's
	trial     model.Trial     // on a config's line, only its Metrics are used
	rankedBy  string          // a metric
	margin    float64         // how near the best a config must be to count as close
	coverage  *model.Coverage // how many matrix rows a tuned sweep tried
	lineCount int             // how many lines the whole file has, so that a reader notices if some are gone

	ranked rank.Row // the config's entry in the ranking; set when a config's line is written
}

func (l *line) verdict() string { return string(l.ranked.Verdict) }
func (l *line) flags() string   { return strings.Join(l.ranked.FlagNames(), " ") }
func (l *line) reasons() string { return escapeCell(l.ranked.Reasons()) }

// WriteCSV exports results as a table that [ReadCSV] can read back, in the order of their ranking.
func WriteCSV(w io.Writer, results *model.Results, o rank.Options) error {
	ranking, configs, err := rankConfigs(results, o)
	if err != nil {
		return err
	}
	var paramNames []string
	lineCount := 0
	for _, config := range configs {
		lineCount += 1 + len(config.row.Config.Trials) + len(config.row.Config.Superseded)
		for _, p := range config.Params {
			if !slices.Contains(paramNames, p.Name) {
				paramNames = append(paramNames, p.Name)
			}
		}
	}
	fileColumns := columns(paramNames, metricsWithColumns(configs))
	// A cell formats one field of a line. The cells are made once, and point into current, into which each line is copied in turn.
	var current line
	cells := make([]cell, len(fileColumns))
	texts := make([]string, len(fileColumns))
	for i, col := range fileColumns {
		cells[i] = col.cell(&current)
		texts[i] = escapeCell(col.name) // the header
	}
	out := csv.NewWriter(bufio.NewWriterSize(w, 64<<10))
	_ = out.Write(texts) // out.Error reports a failure
	for _, config := range configs {
		for next := range config.lines(ranking) {
			current = next
			current.lineCount = lineCount
			current.coverage = results.Coverage
			for i := range cells {
				texts[i] = cells[i].write()
			}
			_ = out.Write(texts)
		}
	}
	out.Flush()
	return out.Error()
}

// lines yields the config's line and then one for each trial. Trial lines repeat the fields that a reader would filter or
// group by.
func (config rankedConfig) lines(ranking *rank.Ranking) iter.Seq[line] {
	return func(yield func(line) bool) {
		c := config.row.Config
		pooled := line{
			configMetadata: config.configMetadata, kind: configLine, name: c.Name, trial: model.Trial{Metrics: config.row.Metrics()},
			rankedBy: ranking.By.String(), margin: ranking.Margin, ranked: *config.row,
		}
		if !yield(pooled) {
			return
		}
		trialMetadata := configMetadata{Params: c.Params, Simulated: c.Simulated, Workload: c.Workload, LoadGroup: c.LoadGroup}
		for _, t := range c.Trials {
			if !yield(line{configMetadata: trialMetadata, kind: trialLine, name: c.Name, trial: t}) {
				return
			}
		}
		for _, t := range c.Superseded {
			if !yield(line{configMetadata: trialMetadata, kind: supersededLine, name: c.Name, trial: t}) {
				return
			}
		}
	}
}
