package formats

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"sweeptui/results/table"
)

// ErrNotResult marks a file or folder that holds no result, as opposed to a result that is broken.
var ErrNotResult = errors.New("no benchmark result")

const knownFormats = "sweeptui reads its own runs and exports, and the results of vLLM, SGLang, InferenceX, AIPerf and GuideLLM"

// formats are tried in order.
var formats = []format{auditFormat, sglangFormat, vllmFormat, inferenceXFormat, aiperfSummaryFormat, aiperfRecordsFormat, guideLLMFormat}

// A format reads one tool's JSON, its CSV, or both. It gives the file either records that are still
// to be pooled ([file.add]) or configs that are pooled already ([file.pooled]). The text of an object
// is reused for the next file, so a format must copy whatever it keeps.
type format struct {
	// keywords are in lower case. A file of this format has one of them within its first headBytes.
	keywords []string

	isObject   func(o object) bool
	readObject func(f *file, o object) error

	isHeader  func(cells []string) bool
	readTable func(f *file, t *table.Table) error

	// combine is for a tool that spreads a trial over several files. It sees the records of all files once they are read.
	combine func(records []*record) []*record
}

// A tool is a program that writes results. Trials of different tools never pool.
type tool struct {
	name string
	// defaultName matches the file names that the tool chooses itself, which say no more than its keys.
	defaultName *regexp.Regexp
	// statesServer is set if the keys describe the server in full, so that a path adds nothing about it.
	statesServer bool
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
	head := strings.ToLower(asText(data[:min(len(data), headBytes)]))
	inHead := func(keyword string) bool { return strings.Contains(head, keyword) }
	return slices.ContainsFunc(formats, func(f format) bool { return slices.ContainsFunc(f.keywords, inHead) })
}
