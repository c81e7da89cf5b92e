package formats

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
	"sweeptui/results/table"
)

// serveTableFormat is a CSV with a trial in each row, whose columns are the JSON keys or the printed labels of `vllm bench
// serve` or SGLang's client. It is the summary.csv of `vllm bench sweep`, or a table that someone made of their results.
var serveTableFormat = format{
	keywords:  []string{"ttft", "tpot", "throughput", "e2e"},
	isHeader:  isServeHeader,
	readTable: readServeTable,
}

// isServeHeader reports whether a header names two of those clients' metrics (serveFigures), or one and "completed".
func isServeHeader(cells []string) bool {
	figures := 0
	for _, cell := range cells {
		if _, ok := serveFigures[tableColumns[snakeCase(cell)].key]; ok {
			figures++
		}
	}
	return figures >= 2 || figures == 1 && slices.Contains(cells, "completed")
}

// serveColumn maps a header to its column. An unknown header is a setting, and is only put in lower case with underscores.
// A column has the JSON key that it stands for, and the factor that converts its cells to that key's unit.
func serveColumn(header string) tableColumn {
	if column, ok := tableColumns[snakeCase(header)]; ok {
		return column
	}
	return tableColumn{key: strings.ReplaceAll(strings.ToLower(header), " ", "_"), factor: 1}
}

// failedCellWords are what scripts and people put in the cells of a run that failed.
var failedCellWords = wordSet("- -- — na none err error fail failed oom timeout crash crashed")

// totalWords label a row that sums or averages the others. Such a row is not a trial, and a sum would win the ranking.
var totalWords = wordSet("total totals sum average avg mean median")

// readServeTable adds a record, which is a trial with its settings, to f for each row.
func readServeTable(f *file, t *table.Table) error {
	if isMarkdownRule(t.Rows[0]) {
		return errUnknown // such a table sums up results that are kept elsewhere
	}
	if isOwnExport(t) {
		return errors.New("this export of sweeptui's has lost its name or load_group column; put that back, or export it again")
	}
	return eachRow(t, serveColumn, func(o object) error {
		// Skip a row of totals. Its label is in the first column, or in the one that numbers the repeats.
		for i, cell := range o.fields {
			if (i == 0 || classifyKey(cell.name).runNumber) && totalWords[strings.ToLower(cell.value.Str)] && f.hasResults() {
				return nil
			}
		}
		for i := range o.fields {
			cell := &o.fields[i]
			_, isMeasured := tableColumns[cell.name]
			switch {
			case failedCellWords[strings.ToLower(cell.value.Str)] && (isMeasured || cell.name == "completed" || cell.name == "duration"):
				cell.value = jsonNull
			case cell.name == "request_rate" && cell.value.Raw == "0": // how scripts write that there is no limit
				cell.value = jsonNull
			case cell.name == "concurrency" && !o.has("max_concurrency") && cell.value.Num == math.Trunc(cell.value.Num):
				cell.name = "max_concurrency" // a whole number is the cap; SGLang's "concurrency" is a measured mean
			}
		}
		r, err := serveRecord(f, o)
		if err != nil {
			return err
		}
		if !r.trial.Completed.Known {
			r.deriveCompletedFromRate()
		}
		r.figuresRounded = !r.runNumber.Known // only the summary of `vllm bench sweep`, which numbers its runs, has every digit
		f.addRecord(r)
		return nil
	})
}

// isMarkdownRule reports whether a row is the line of dashes under a header in markdown.
func isMarkdownRule(row table.Row) bool { return strings.Trim(strings.Join(row.Cells, ""), "-:") == "" }

// isOwnExport recognizes sweeptui's CSV by its kinds of row. Read as a client's table, each trial would rank beside its own config.
func isOwnExport(t *table.Table) bool {
	kind := t.Column("row")
	return slices.ContainsFunc(t.Rows, func(row table.Row) bool { return row.Text(kind) == "config" })
}

// deriveCompletedFromRate finds how many requests completed in a table that states only how many were sent, so that failures still show.
func (r *record) deriveCompletedFromRate() {
	t := &r.trial
	rate := r.figure(model.RPS)
	sent := r.settingNumber("requests")
	if rate == 0 || sent == 0 || t.Seconds == 0 {
		return
	}
	completed := rate * t.Seconds
	// The rate may have been rounded to two decimals, and the duration to whole seconds.
	if slack := 0.005*t.Seconds + 0.5*rate; completed+slack >= sent {
		completed = sent
	}
	t.Completed = toCount(completed)
	r.countFailures(sent)
}

// eachRow visits the rows of a table as if they were JSON objects. It adds the line number to an error.
func eachRow(t *table.Table, columnOf func(header string) tableColumn, visit func(object) error) error {
	columns := make([]tableColumn, min(len(t.Header), maxFields))
	for i := range columns {
		columns[i] = columnOf(t.Header[i])
	}
	var o object
	for _, row := range t.Rows {
		o.fields = o.fields[:0]
		for i, column := range columns {
			value, err := cellValue(t, row, i, column)
			if err != nil {
				return err
			}
			perRequest := strings.HasPrefix(value.Str, "[") && classifyKey(column.key).measured // an array, as Python prints it
			if !perRequest {
				o.fields = append(o.fields, field{column.key, value})
			}
		}
		if err := visit(o); err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
	}
	return nil
}

// cellValue reads a cell as a number, a string or null. The error is for a number that is ambiguous.
func cellValue(t *table.Table, row table.Row, i int, column tableColumn) (gjson.Result, error) {
	n, err := t.Number(row, i)
	switch {
	case errors.Is(err, table.ErrEmpty):
		return jsonNull, nil
	case errors.Is(err, table.ErrNotNumber) || classifyKey(column.key).keepsSpelling():
		cell := row.Text(i)
		return gjson.Result{Type: gjson.String, Str: cell, Raw: strconv.Quote(cell)}, nil
	}
	return jsonNumber(n * column.factor), err
}
