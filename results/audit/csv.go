package audit

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/table"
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
	facts      // all that is saved of the config besides its metrics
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
			facts: e.facts, kind: configLine, name: c.Name, trial: model.Trial{Metrics: e.row.Metrics()},
			by: ranking.By.String(), margin: ranking.Margin, row: *e.row,
		}
		if !yield(pooled) {
			return
		}
		trialFacts := facts{Params: c.Params, Simulated: c.Simulated, Workload: c.Workload, LoadGroup: c.LoadGroup}
		for _, t := range c.Trials {
			if !yield(line{facts: trialFacts, kind: trialLine, name: c.Name, trial: t}) {
				return
			}
		}
		for _, t := range c.Superseded {
			if !yield(line{facts: trialFacts, kind: supersededLine, name: c.Name, trial: t}) {
				return
			}
		}
	}
}

// IsHeader reports whether cells, in lower case, head a file of [WriteCSV]. The column "row" has the kind of each line.
func IsHeader(cells []string) bool {
	return slices.Contains(cells, "name") && slices.Contains(cells, "row") && slices.Contains(cells, "load_group")
}

// ReadCSV reads a file of [WriteCSV], with its rows and columns in any order.
func ReadCSV(t *table.Table) (*model.Results, error) {
	lines, err := readLines(t)
	if err != nil {
		return nil, err
	}
	var all []*savedConfig
	var by model.Metric
	var margin float64
	var coverage *model.Coverage
	byName := map[string]*savedConfig{}
	for i, l := range lines {
		if l.kind != configLine {
			continue
		}
		if byName[l.name] != nil {
			return nil, fmt.Errorf("line %d: config %q is listed twice; to combine exports, keep them as separate files", t.Rows[i].Line, l.name)
		}
		by, err = model.ParseMetric(l.by)
		if err != nil {
			return nil, t.Errorf(t.Rows[i], t.Column("ranked_by"), "%w", err)
		}
		margin = l.margin
		coverage = l.coverage
		byName[l.name] = &savedConfig{facts: l.facts, name: l.name, pooled: l.trial.Metrics}
		all = append(all, byName[l.name])
	}
	for i, l := range lines {
		s := byName[l.name]
		switch {
		case l.kind == configLine:
		case l.kind != trialLine && l.kind != supersededLine:
			return nil, t.Errorf(t.Rows[i], t.Column("row"), "%q is not config, trial or superseded", l.kind)
		case s == nil:
			return nil, fmt.Errorf("line %d: this trial of %q has no config row", t.Rows[i].Line, l.name)
		case l.kind == trialLine:
			s.trials = append(s.trials, l.trial)
		default:
			s.superseded = append(s.superseded, l.trial)
		}
	}
	for _, l := range lines {
		if len(lines) < l.rows {
			return nil, fmt.Errorf("the file has %d of its %d rows, so it was cut short or filtered; export it again, with --where to leave configs out", len(lines), l.rows)
		}
	}
	return restore(all, by, margin, coverage)
}

func readLines(t *table.Table) ([]line, error) {
	var params []string
	for _, name := range t.Header {
		if strings.HasPrefix(strings.ToLower(name), paramPrefix) {
			params = append(params, name[len(paramPrefix):])
		}
	}
	lines := make([]line, len(t.Rows))
	for _, col := range columns(params, model.AllMetrics) {
		at := slices.Index(t.Header, col.name) // params may differ only in case
		if at < 0 {
			at = t.Column(col.name)
		}
		if col.cell(&line{}).read == nil { // a column that is only for people, such as the verdict
			continue
		}
		if at < 0 && isOptionalColumn(col.name) {
			continue
		}
		// A missing column is an error: without "invalid", for example, a config with failed trials could win.
		if at < 0 {
			return nil, fmt.Errorf("the column %q is missing; export the results again", col.name)
		}
		for i, row := range t.Rows {
			if row.Text(at) == "" {
				continue
			}
			if err := col.cell(&lines[i]).read(input{t, row, at}); err != nil {
				return nil, err
			}
		}
	}
	for i := range lines {
		lines[i].kind = strings.ToLower(lines[i].kind)
	}
	return lines, nil
}
