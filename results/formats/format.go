package formats

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"sweeptui/model/lazy"
	"sweeptui/results/table"
)

// ErrNotResult marks a file or folder that holds no result, as opposed to a result that is broken.
var ErrNotResult = errors.New("no benchmark result")

const knownFormats = "sweeptui reads its own runs and exports, and the results of vLLM and SGLang (saved, printed or as CSV), " +
	"InferenceX, AIPerf, GenAI-Perf, GuideLLM, inference-perf, genai-bench, llmperf and llama-bench"

// formats are tried in order.
var formats = []format{
	auditFormat,
	benchFormat,
	sglangFormat,
	vllmFormat,
	serveTableFormat,
	consoleFormat,
	inferenceXFormat,
	aiperfSummaryFormat,
	aiperfRecordsFormat,
	aiperfCSVFormat,
	guideLLMFormat,
	inferencePerfFormat,
	genAIBenchFormat,
	llmPerfFormat,
	llamaBenchFormat,
}

// A format reads one tool's JSON, its CSV or what it prints, and sets only the functions for the forms that it has. It adds
// a record for each trial to the file ([file.addRecord]), or whole configs if the file holds those ([file.keepExported]). The
// memory of an object or a line is reused for the next one, so a format must copy whatever it keeps.
type format struct {
	// keywords are in lower case. A JSON or CSV file of this format has one of them within its first headBytes.
	keywords []string

	isObject   func(o object) bool
	readObject func(f *file, o object) error

	isHeader  func(cells []string) bool
	readTable func(f *file, t *table.Table) error
	// severalTables is set if more tables follow the first. Their headers and rows then reach readTable as further rows.
	severalTables bool

	// marker is a phrase that printed results have, wherever in a text they stand.
	marker   string
	readText func(f *file, lines iter.Seq[string]) error

	// combine is for a tool that spreads a trial over several files. It sees the records of all files once they are read.
	combine func(records []*record) []*record
}

// A tool is a program that writes results. Trials of different tools never belong to one config.
type tool struct {
	name string
	// defaultName matches the file names that the tool chooses itself. No settings are read from such a name.
	defaultName lazy.Pattern
	// statesAllServerSettings is set if the tool's files do, so that none are read from their paths.
	statesAllServerSettings bool
}

// table reads a file as this format's table. The error is [table.ErrNoHeader] if the file is no such table.
func (f *format) table(data []byte) (*table.Table, error) {
	switch {
	case f.isHeader == nil:
		return nil, table.ErrNoHeader
	case f.severalTables:
		return table.ReadSeveral(data, f.isHeader)
	}
	return table.Read(data, f.isHeader)
}

// formatOf returns the format of a JSON object, or nil.
func formatOf(o object) *format {
	for i := range formats {
		if formats[i].isObject != nil && formats[i].isObject(o) {
			return &formats[i]
		}
	}
	return nil
}

// hasKeyword reports whether the start of a file has a keyword of some format.
func hasKeyword(data []byte) bool {
	const usualBytes = 4 << 10 // most results have one this early, which spares lowering the case of the rest
	return hasKeywordWithin(data, usualBytes) || len(data) > usualBytes && hasKeywordWithin(data, headBytes)
}

func hasKeywordWithin(data []byte, length int) bool {
	head := strings.ToLower(asText(data[:min(len(data), length)]))
	inHead := func(keyword string) bool { return strings.Contains(head, keyword) }
	return slices.ContainsFunc(formats, func(f format) bool { return slices.ContainsFunc(f.keywords, inHead) })
}
