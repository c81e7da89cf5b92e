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
// A superseded trial is kept but no longer counts, for example because it has another fingerprint.
const (
	configLine     = "config"
	trialLine      = "trial"
	supersededLine = "superseded"
)

const paramPrefix = "params."

// A line is one row of the CSV file.
type line struct {
	configMetadata
	kind, name string
	trial      model.Trial     // on a config's line, only its Metrics are used
	by         string          // the metric that the file is ranked by
	margin     float64         // how near the best a config must be to count as close
	coverage   *model.Coverage // how many matrix rows a tuned sweep tried
	rows       int             // how many lines the whole file has, so that a reader notices if some are gone

	row rank.Row // the config's entry in the ranking; set when a config's line is written
}

func (l *line) verdict() string { return string(l.row.Verdict) }
func (l *line) flags() string   { return strings.Join(l.row.FlagNames(), " ") }
func (l *line) reasons() string { return escapeCell(l.row.Reasons()) }

// WriteCSV exports results as a table that [ReadCSV] can read back, in the order of their ranking.
func WriteCSV(w io.Writer, results *model.Results, o rank.Options) error {
	ranking, all, err := rankConfigs(results, o)
	if err != nil {
		return err
	}
	var params []string
	lineCount := 0
	for _, e := range all {
		lineCount += 1 + len(e.row.Config.Trials) + len(e.row.Config.Superseded)
		for _, p := range e.Params {
			if !slices.Contains(params, p.Name) {
				params = append(params, p.Name)
			}
		}
	}
	layout := columns(params, metricsWithColumns(all))
	var current line // each cell points to a field of current, and formats what that holds at the time
	cells := make([]cell, len(layout))
	texts := make([]string, len(layout))
	for i, col := range layout {
		cells[i] = col.cell(&current)
		texts[i] = escapeCell(col.name)
	}
	out := csv.NewWriter(bufio.NewWriterSize(w, 64<<10))
	_ = out.Write(texts) // out.Error reports a failure
	for _, e := range all {
		for current = range e.lines(ranking) {
			current.rows = lineCount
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
func (e rankedConfig) lines(ranking *rank.Ranking) iter.Seq[line] {
	return func(yield func(line) bool) {
		c := e.row.Config
		pooled := line{
			configMetadata: e.configMetadata, kind: configLine, name: c.Name, trial: model.Trial{Metrics: e.row.Metrics()},
			by: ranking.By.String(), margin: ranking.Margin, row: *e.row,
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
