package formats

import (
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/results/table"
)

var llamaBench = &tool{name: "llama-bench"}

// llamaBenchFormat is the JSON, JSONL, CSV or markdown of llama.cpp's llama-bench. It times the model without a server, so it has
// no TTFT or E2E. In its output avg_ts is the mean tokens per second, n_prompt and n_gen count prompt and generated tokens, and
// n_depth counts the tokens already in the context. keywords and marker are texts by which a file of this format is recognized.
var llamaBenchFormat = format{
	keywords: []string{"build_commit", "avg_ts"},
	isObject: func(o object) bool { return o.has("avg_ts") && o.has("n_gen") && o.has("n_prompt") },
	readObject: func(f *file, o object) error {
		addLlamaBenchTest(f, o)
		return nil
	},
	isHeader: func(cells []string) bool {
		return slices.Contains(cells, "avg_ts") && slices.Contains(cells, "n_gen") && slices.Contains(cells, "n_prompt")
	},
	readTable: func(f *file, t *table.Table) error {
		return eachRow(t, func(header string) tableColumn { return tableColumn{key: snakeCase(header), factor: 1} }, func(o object) error {
			addLlamaBenchTest(f, o)
			return nil
		})
	},
	marker:   " t/s |",
	readText: readLlamaBenchMarkdown,
}

// maxRepetitions is how many of a test's repetitions become trials. llama-bench's default is five.
const maxRepetitions = 1000

// addLlamaBenchTest reads one test, which is llama-bench's word for one combination of options. It adds a trial for each
// repetition, or a single trial with their mean if the file does not list them.
func addLlamaBenchTest(f *file, o object) {
	tokens := number(o.get("n_prompt")) + number(o.get("n_gen"))
	var rates []float64
	eachNumber(o.get("samples_ns"), func(nanoseconds float64) {
		if len(rates) < maxRepetitions {
			rates = append(rates, tokens/nanoseconds*1e9)
		}
	})
	if len(rates) == 0 {
		rates = []float64{number(o.get("avg_ts"))}
	}
	for i, rate := range rates {
		r := llamaBenchRecord(o, rate)
		r.repetition = i
		f.addRecord(r)
	}
}

// llamaBenchNotSetting matches the keys that are measured, that follow from the model, or that llamaBenchRecord reads itself.
var llamaBenchNotSetting = lazy.Regexp(`^(avg_|stddev_|samples_)|^(test_time|model_(type|filename|size|n_params)|n_(prompt|gen|depth)|size|params)$`)

// llamaBenchRecord makes the record of one trial. rate is in tokens per second, and counts prompt and generated tokens
// alike.
func llamaBenchRecord(o object, rate float64) *record {
	r := newRecord(llamaBench)
	prompt := positiveOrZero(number(o.get("n_prompt")))
	generated := positiveOrZero(number(o.get("n_gen")))
	r.trial.Seconds = positiveOrZero((prompt + generated) / rate)
	r.trial.Ended, _ = time.Parse(time.RFC3339, o.get("test_time").Str) // zero if the test has no time
	r.setFigure(model.TotalTPS, rate)
	if generated > 0 {
		r.setFigure(model.OutputTPS, generated/r.trial.Seconds)
	}
	if prompt == 0 { // otherwise the time of the prompt cannot be taken out
		r.setFigure(model.TPOT.At(model.Mean), msPerSecond/rate)
	}

	r.workloadStated = true // the settings below say in full what was run
	r.addSetting("model", o.get("model_type"))
	r.addSetting("dataset", jsonString("llama-bench")) // a workload of its own, so that it is never ranked against servers
	if prompt > 0 {
		r.addSetting("isl", jsonNumber(prompt))
	}
	if generated > 0 {
		r.addSetting("osl", jsonNumber(generated))
	}
	r.addSetting("concurrency", jsonNumber(1))
	if depth := o.get("n_depth"); number(depth) > 0 {
		r.addSettingsShownIfNeeded("depth", depth, aboutWorkload)
	}
	if file := o.get("model_filename").Str; file != "" {
		r.addSettingsShownIfNeeded("model_file", jsonString(path.Base(file)), aboutServer)
	}
	for _, field := range o.fields {
		if !llamaBenchNotSetting().MatchString(field.name) {
			r.addSettingsShownIfNeeded(field.name, field.value, aboutServer)
		}
	}
	return r
}

// llamaBenchTest matches a test's name in markdown: pp512 (prompt tokens), tg128 (generated tokens), pp512+tg128, and any of
// them with " @ d4096" (depth).
var llamaBenchTest = lazy.Regexp(`^(?:pp ?(\d+))?\+?(?:tg ?(\d+))?(?: @ d(\d+))?$`)

// readLlamaBenchMarkdown reads the tables that llama-bench prints by default. The line below a table names its build.
func readLlamaBenchMarkdown(f *file, lines iter.Seq[string]) error {
	outline := newOutline(f) // tracks the headings above each table, which may name its config
	var found []printedRecord
	defer func() { f.addPrinted(found) }()
	var header []string
	var section string
	tableStart := 0
	for line := range lines {
		cells := markdownCells(line)
		build, isBuild := strings.CutPrefix(line, "build: ")
		switch {
		case slices.Contains(cells, "t/s") && slices.Contains(cells, "test") && slices.Contains(cells, "model"):
			header = cells
			section = outline.section()
			tableStart = len(found)
		case header != nil && len(cells) == len(header):
			if r := llamaBenchRow(header, cells); r != nil {
				found = append(found, printedRecord{r, section})
			}
		case isBuild:
			commit, _, _ := strings.Cut(build, " ")
			for _, p := range found[tableStart:] {
				p.record.addSettingsShownIfNeeded("build_commit", jsonString(commit), aboutServer)
			}
			tableStart = len(found)
		default:
			outline.read(line)
		}
		if len(found) > maxTrialsInFile {
			return errTooManyTrials
		}
	}
	return nil
}

func markdownCells(line string) []string {
	line = strings.TrimSpace(line)
	if len(line) < 2 || line[0] != '|' || line[len(line)-1] != '|' {
		return nil
	}
	cells := strings.Split(strings.Clone(line[1:len(line)-1]), "|")
	for i, cell := range cells {
		cells[i] = strings.Trim(cell, " *")
	}
	return cells
}

// llamaBenchRow returns nil for a row that is no test, such as the rule below the header.
func llamaBenchRow(header, cells []string) *record {
	var o object
	var rate float64
	for i, name := range header {
		switch name {
		case "t/s":
			mean, _, _ := strings.Cut(cells[i], " ") // its standard deviation follows
			rate, _ = strconv.ParseFloat(mean, 64)
		case "test":
			lengths := llamaBenchTest().FindStringSubmatch(cells[i])
			if lengths == nil || lengths[1]+lengths[2] == "" {
				return nil
			}
			o.fields = append(o.fields, field{"n_prompt", jsonString(lengths[1])}, field{"n_gen", jsonString(lengths[2])}, field{"n_depth", jsonString(lengths[3])})
		case "model":
			o.fields = append(o.fields, field{"model_type", jsonString(cells[i])})
		default:
			o.fields = append(o.fields, field{name, jsonString(cells[i])})
		}
	}
	if positiveOrZero(rate) == 0 {
		return nil
	}
	return llamaBenchRecord(o, rate)
}
