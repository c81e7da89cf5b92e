package formats

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
	"sweeptui/results/table"
)

// aiperfCSVFormat is the CSV of GenAI-Perf and AIPerf. One file holds a table of statistics, a table of single values, and
// perhaps tables of GPU telemetry.
var aiperfCSVFormat = format{
	keywords: []string{"request latency", "time to first token"},
	isHeader: func(cells []string) bool {
		return cells[0] == "metric" && slices.Contains(cells, "avg") && !slices.Contains(cells, "gpu")
	},
	severalTables: true,
	readTable:     readAIPerfCSV,
}

// aiperfRowKeys maps a CSV row's name to the metric's key in AIPerf's JSON export, where the two differ. The literal
// lists each key with its row name, and keysByAlias inverts it.
var aiperfRowKeys = keysByAlias(map[string]string{
	"total_isl":              "total_input_sequence_length",
	"total_osl":              "total_output_sequence_length",
	"input_sequence_length":  "num_input_token",
	"output_sequence_length": "num_output_token",
})

// readAIPerfCSV converts the rows into the object that AIPerf's JSON export would hold, and reads that object.
func readAIPerfCSV(f *file, t *table.Table) error {
	var export object
	header := t.Header
	for _, row := range t.Rows[:min(len(t.Rows), maxFields)] {
		if slices.ContainsFunc(row.Cells, func(cell string) bool { return strings.EqualFold(cell, "metric") }) {
			header = row.Cells
			continue
		}
		isGPUTelemetry := !strings.EqualFold(header[0], "metric") || len(header) > 1 && strings.EqualFold(header[1], "gpu")
		if isGPUTelemetry {
			continue
		}
		metric, err := aiperfRow(t, header, row)
		if err != nil {
			return err
		}
		export.fields = append(export.fields, metric)
	}
	if !export.has("request_latency", "time_to_first_token") {
		return nil // some other table of metrics
	}
	r := newRecord(aiperf) // a record is one trial as a file states it
	r.figuresRounded = true
	if err := r.readAIPerfFigures(export); err != nil {
		return err
	}
	if !export.has("benchmark_duration") { // GenAI-Perf, which does not count failures
		r.trial.Failed = model.Optional[int]{}
	}
	// Lengths come from the stated means, because older GenAI-Perf files lack the count of requests.
	mean := func(name string) float64 { return positiveOrZero(number(export.get(name).Get("avg"))) }
	r.measuredLengths = lengths{input: mean("input_sequence_length"), output: mean("output_sequence_length"), requests: 1}
	f.addRecord(r)
	return nil
}

// aiperfRow turns "Request Latency (ms),1110.00,..." into request_latency: {"unit": "ms", "avg": 1110, ...}.
func aiperfRow(t *table.Table, header []string, row table.Row) (field, error) {
	var unit string
	label := row.Text(0)
	if open := strings.LastIndexByte(label, '('); open >= 0 { // the last, since "Request Latency (error-adjusted) (ms)" is another metric
		label, unit = label[:open], label[open+1:]
	}
	name := snakeCase(label)
	if key, ok := aiperfRowKeys[name]; ok {
		name = key
	}
	metric := model.Params{{Name: "unit", Value: model.ValueOf(strings.TrimSuffix(unit, ")"))}}
	for i := 1; i < min(len(header), len(row.Cells)); i++ {
		n, err := t.Number(row, i)
		if errors.Is(err, table.ErrEmpty) || errors.Is(err, table.ErrNotNumber) { // N/A
			continue
		}
		if err != nil {
			return field{}, err
		}
		stat := strings.ToLower(header[i])
		if stat == "value" {
			stat = "avg"
		}
		metric = append(metric, model.Param{Name: stat, Value: model.ValueOf(n)})
	}
	text, err := json.Marshal(metric)
	return field{name, gjson.ParseBytes(text)}, err
}
