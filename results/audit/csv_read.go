package audit

import (
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/table"
)

// IsHeader reports whether cells, in lower case, head a file of [WriteCSV]. The column "row" has the kind of each line.
func IsHeader(cells []string) bool {
	return slices.Contains(cells, "name") && slices.Contains(cells, "row") && slices.Contains(cells, "load_group")
}

// ReadCSV reads a file of [WriteCSV], with its rows and columns in any order.
func ReadCSV(t *table.Table) (*model.Results, error) {
	reader, err := newLineReader(t)
	if err != nil {
		return nil, err
	}
	configRows, trialRows := reader.splitRows()
	var all []*savedConfig
	var by model.Metric
	var margin float64
	var coverage *model.Coverage
	statedRows := 0
	byName := make(map[string]*savedConfig, len(configRows))
	for _, row := range configRows {
		l, err := reader.read(row)
		if err != nil {
			return nil, err
		}
		if byName[l.name] != nil {
			return nil, fmt.Errorf("line %d: config %q is listed twice; to combine exports, keep them as separate files", row.Line, l.name)
		}
		by, err = model.ParseMetric(l.rankedBy)
		if err != nil {
			return nil, t.Errorf(row, t.Column("ranked_by"), "%w", err)
		}
		margin = l.margin
		coverage = l.coverage
		statedRows = max(statedRows, l.lineCount)
		s := &savedConfig{configMetadata: l.configMetadata, name: l.name, pooled: l.trial.Metrics}
		s.Params = slices.Clone(l.Params)
		byName[l.name] = s
		all = append(all, s)
	}
	for _, row := range trialRows {
		l, err := reader.read(row)
		if err != nil {
			return nil, err
		}
		statedRows = max(statedRows, l.lineCount)
		s := byName[l.name]
		kind := strings.ToLower(l.kind)
		switch {
		case kind != trialLine && kind != supersededLine:
			return nil, t.Errorf(row, t.Column("row"), "%q is not config, trial or superseded", kind)
		case s == nil:
			return nil, fmt.Errorf("line %d: this trial of %q has no config row", row.Line, l.name)
		case kind == supersededLine:
			s.superseded = append(s.superseded, l.trial)
		default:
			if s.trials == nil {
				s.trials = make([]model.Trial, 0, len(trialRows)/len(configRows)) // most configs have equally many
			}
			s.trials = append(s.trials, l.trial)
		}
	}
	if len(t.Rows) < statedRows {
		return nil, fmt.Errorf("the file has %d of its %d rows, so it was cut short or filtered; export it again, with --where to leave configs out", len(t.Rows), statedRows)
	}
	return restore(all, by, margin, coverage)
}

// A lineReader reads the rows of a table, each into the same line.
type lineReader struct {
	table   *table.Table
	current line
	cells   []placedCell // each points to a field of current
}

// A placedCell is a cell with the index of its column in the table.
type placedCell struct {
	cell
	at int
}

func newLineReader(t *table.Table) (*lineReader, error) {
	var params []string
	for _, name := range t.Header {
		if strings.HasPrefix(strings.ToLower(name), paramPrefix) {
			params = append(params, name[len(paramPrefix):])
		}
	}
	r := &lineReader{table: t}
	for _, col := range columns(params, model.AllMetrics) {
		at := slices.Index(t.Header, col.name) // params may differ only in case
		if at < 0 {
			at = t.Column(col.name)
		}
		c := col.cell(&r.current)
		switch {
		case c.read == nil: // a column that is only for people, such as the verdict
		case at >= 0:
			r.cells = append(r.cells, placedCell{c, at})
		case !isOptionalColumn(col.name):
			// Without "invalid", for example, a config with failed trials could win.
			return nil, fmt.Errorf("the column %q is missing; export the results again", col.name)
		}
	}
	return r, nil
}

// splitRows returns the rows of configs, and all others.
func (r *lineReader) splitRows() (configs, others []table.Row) {
	kindColumn := r.table.Column("row")
	for _, row := range r.table.Rows {
		if kind := (input{r.table, row, kindColumn}).text(); strings.EqualFold(kind, configLine) {
			configs = append(configs, row)
		} else {
			others = append(others, row)
		}
	}
	return configs, others
}

// read returns a row's line. The next read overwrites it, and its list of params.
func (r *lineReader) read(row table.Row) (*line, error) {
	r.current = line{configMetadata: configMetadata{Params: r.current.Params[:0]}}
	for _, c := range r.cells {
		if row.Text(c.at) == "" {
			continue
		}
		if err := c.read(input{r.table, row, c.at}); err != nil {
			return nil, err
		}
	}
	return &r.current, nil
}
