package workload

import (
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// The usual names of a request trace's JSON keys or CSV columns, in lower case and without separators.
// If a file has several names of one list, the earliest in the list is used.
var (
	inputNames = strings.Fields(`inputlength contexttokens requesttokens numprefilltokens inputtokens inputtoks inputlen numinputtokens
		prompttokens promptlength promptlen numprompttokens prompttokencount inputtokencount inputsequencelength promptsize prefilltokens isl in`)
	outputNames = strings.Fields(`outputlength generatedtokens responsetokens numdecodetokens outputtokens outputtoks outputlen numoutputtokens
		completiontokens responselength responselen numgeneratedtokens outputtokencount outputsequencelength tokensize decodetokens osl out
		maxtokens maxnewtokens`)
	timeNames = strings.Fields(`timestamp arrivedat arrivaltime arrivaltimestamp arrival requesttime starttime sendtime createdat
		timestamps datetime time ts t`)
	blockNames     = []string{"hashids", "blockhashes", "blockids"} // ids of the blocks of a prompt's tokens, which show shared prefixes
	blockSizeNames = []string{"blocksize"}
)

// unitWords may end the name of a time, as in arrival_time_ns or "Time (ms)".
var unitWords = map[string]model.TimeUnit{
	"s": model.InSeconds, "sec": model.InSeconds, "secs": model.InSeconds, "seconds": model.InSeconds,
	"ms": model.InMilliseconds, "msec": model.InMilliseconds, "millis": model.InMilliseconds, "milliseconds": model.InMilliseconds,
	"us": model.InMicroseconds, "µs": model.InMicroseconds, "usec": model.InMicroseconds, "micros": model.InMicroseconds, "microseconds": model.InMicroseconds,
	"ns": model.InNanoseconds, "nsec": model.InNanoseconds, "nanos": model.InNanoseconds, "nanoseconds": model.InNanoseconds,
}

// wordInName matches the words of snake_case, camelCase and spaced names.
var wordInName = lazy.Regexp(`\p{Lu}?\p{Ll}+|\p{Lu}+|\d+`)

// splitName returns a name in lower case without separators, and the unit of time that ends it, if any.
// "arrival_time_ns" gives "arrivaltime" and nanoseconds.
func splitName(name string) (letters string, unit model.TimeUnit) {
	words := wordInName().FindAllString(name, -1)
	if last := len(words) - 1; last > 0 {
		unit = unitWords[strings.ToLower(words[last])]
		if unit != "" {
			words = words[:last]
		}
	}
	return strings.ToLower(strings.Join(words, "")), unit
}

// columns holds the index of each field among a trace's keys or header, or -1 if the trace lacks the field.
type columns struct {
	input, output, time, blocks, blockSize int

	namedUnit model.TimeUnit // from the end of the time column's name, if it has one
	format    knownTrace     // zero if the format is none of knownTraces
}

// A knownTrace is a public trace format. Recognising one gives the time unit and block size that its files do not state.
type knownTrace struct {
	names       []string // a trace of this format has all of them
	unit        model.TimeUnit
	hasDates    bool
	blockTokens int // the tokens that one block id stands for; 0 for the default
}

// mooncakeBlockSize is the block size in tokens of Mooncake's public trace, and the default for others.
const mooncakeBlockSize = 512

// bailianBlockSize is the same for the public trace of Alibaba's Bailian service.
const bailianBlockSize = 16

var knownTraces = []knownTrace{
	{names: []string{"chatid", "parentchatid", "timestamp"}, unit: model.InSeconds, blockTokens: bailianBlockSize}, // Bailian, which has Mooncake's names too
	{names: []string{"timestamp", "inputlength", "outputlength"}, unit: model.InMilliseconds},                      // Mooncake
	{names: []string{"contexttokens", "generatedtokens"}, hasDates: true},                                          // Azure
	{names: []string{"timestamp", "requesttokens", "responsetokens"}, unit: model.InSeconds},                       // BurstGPT
	{names: []string{"arrivedat"}, unit: model.InSeconds},                                                          // Vidur
	{names: []string{"timestamp", "numprefilltokens"}, unit: model.InSeconds},                                      // Vidur
}

func findColumns(names []string) columns {
	letters := make([]string, len(names))
	units := make([]model.TimeUnit, len(names))
	for i, name := range names {
		letters[i], units[i] = splitName(name)
	}
	find := func(wanted []string) int {
		for _, name := range wanted {
			if i := slices.Index(letters, name); i >= 0 {
				return i
			}
		}
		return -1
	}
	c := columns{input: find(inputNames), output: find(outputNames), time: find(timeNames), blocks: find(blockNames), blockSize: find(blockSizeNames)}
	if c.time >= 0 {
		c.namedUnit = units[c.time]
	}
	lacks := func(name string) bool { return !slices.Contains(letters, name) }
	for _, known := range knownTraces {
		if !slices.ContainsFunc(known.names, lacks) {
			c.format = known
			break
		}
	}
	return c
}

const expectedColumns = "expected JSON lines or CSV with the tokens of each request, under names such as " +
	"input_length and output_length, prompt_tokens and completion_tokens, or ContextTokens and GeneratedTokens"
