package formats

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const consoleMarker = "Serving Benchmark Result"

// consoleFormat is the "Serving Benchmark Result" table, here called a block, that vLLM's and SGLang's clients print. It may
// stand in a log, in notes or in markdown. A figure is one "label: value" line of a block.
var consoleFormat = format{marker: consoleMarker, readText: readConsole}

// maxLinesBetweenFigures is how many other lines may interrupt a block, as when a server writes into the same log.
const maxLinesBetweenFigures = 200

// A consoleReader turns each block into the JSON object that the client would have saved, and that into a record: one
// trial with its settings.
type consoleReader struct {
	file     *file
	outline  textOutline   // follows the text's markdown headings
	commands commandReader // finds the client's and the server's options in command lines
	found    []printedRecord

	inBlock          bool
	fields           []field // of the block, or of the lines that come before it
	section          string  // the headings above the block
	sent             int     // requests, as the last progress bar counted them
	linesSinceFigure int     // lines since the last figure or progress bar
}

func readConsole(f *file, lines iter.Seq[string]) error {
	c := consoleReader{file: f, outline: newOutline(f), fields: make([]field, 0, 40)}
	defer func() { f.addPrinted(c.found) }()
	for line := range lines {
		if err := c.readLine(line); err != nil {
			return err
		}
	}
	return c.endBlock()
}

func (c *consoleReader) readLine(line string) error {
	c.linesSinceFigure++
	if strings.Contains(line, consoleMarker) {
		err := c.endBlock()
		c.startBlock()
		return err
	}
	name, value, isFigure := splitFigure(line)
	if c.inBlock && c.endsBlock(line, name) {
		if err := c.endBlock(); err != nil {
			return err
		}
	}
	switch {
	case isFigure:
		c.setField(name, value)
	case c.inBlock:
		// A rule between sections, a figure that we have no use for, or a line of the server's.
	case strings.Contains(line, "%|"):
		c.readProgressBar(line)
	default:
		isCommand := c.commands.read(line)
		if !isCommand {
			c.outline.read(line)
		}
	}
	return nil
}

// endsBlock reports whether a line ends the current block, also one that was pasted without its closing rule.
func (c *consoleReader) endsBlock(line, name string) bool {
	if name == "request_rate" || name == "max_concurrency" { // after the duration, these introduce the next block
		return object{fields: c.fields}.has("duration")
	}
	return name == "" && (strings.Contains(line, "==========") || strings.Contains(line, "```") || c.linesSinceFigure > maxLinesBetweenFigures)
}

func (c *consoleReader) startBlock() {
	const maxLinesAfterBar = 10
	if c.linesSinceFigure > maxLinesAfterBar { // some other bar, such as that of a download
		c.sent = 0
	}
	c.inBlock = true
	c.linesSinceFigure = 0
	c.section = c.outline.section()
}

// setField keeps a figure of a block, or a load that vLLM prints before its block.
func (c *consoleReader) setField(name string, value gjson.Result) {
	isLoad := name == "request_rate" || name == "max_concurrency" || name == "burstiness"
	if !c.inBlock && !isLoad {
		return
	}
	c.linesSinceFigure = 0
	earlier := slices.IndexFunc(c.fields, func(f field) bool { return f.name == name })
	switch {
	case earlier < 0:
		c.fields = append(c.fields, field{name, value})
	case !c.inBlock: // the earlier value belongs to a benchmark that printed no block
		c.fields[earlier].value = value
	case isLoad && math.Abs(number(c.fields[earlier].value)-number(value)) > 0.005:
		// A block rounds the load to two decimals, so a matching earlier value is more precise and stays. This one differs, and
		// so belongs to another benchmark.
		c.fields[earlier].value = value
	}
}

// readProgressBar takes the total from "100%|#####| 40/40 [00:11<00:00]".
func (c *consoleReader) readProgressBar(line string) {
	counts, _, _ := strings.Cut(line[strings.LastIndexByte(line, '|')+1:], "[")
	_, total, _ := strings.Cut(counts, "/")
	c.sent, _ = strconv.Atoi(strings.TrimSpace(total)) // 0 if this is no bar
	c.linesSinceFigure = 0
}

func (c *consoleReader) endBlock() error {
	if !c.inBlock {
		return nil
	}
	block := object{fields: c.fields}
	sent := c.sent
	c.inBlock = false
	c.fields = c.fields[:0]
	c.sent = 0
	if !block.has("completed") || !block.has("duration", "output_throughput", "mean_ttft_ms") {
		return nil // the text only mentions a block, or is the code that prints one
	}
	if len(c.found) == maxTrialsInFile {
		return errTooManyTrials
	}
	block.fields = c.commands.appendClientOptions(block)
	if sent > 0 && !block.has("num_prompts") {
		block.fields = append(block.fields, field{"num_prompts", jsonNumber(float64(sent))})
	}
	r, err := serveRecord(c.file, block)
	if err != nil {
		return err
	}
	c.commands.setServerOptions(r)
	r.setRequestsFromCounts()
	c.found = append(c.found, printedRecord{r, c.section})
	return nil
}

// splitFigure reads "Mean TTFT (ms):   120.00" after any prefix, such as a time, a Slurm task's number or a comment sign.
func splitFigure(line string) (name string, value gjson.Result, ok bool) {
	colon := strings.LastIndexByte(line, ':')
	if colon < 0 {
		return "", value, false
	}
	name = trailingLabelKey(line[:colon])
	if name == "" {
		return "", value, false
	}
	written := strings.TrimLeft(line[colon+1:], " \t*\u00a0")
	if end := strings.IndexAny(written, " \t*\\\u00a0"); end >= 0 {
		written = written[:end]
	} else if isCutShort(name, written) {
		return "", value, false
	}
	n, err := strconv.ParseFloat(written, 64)
	switch {
	case name == "backend":
		return name, jsonString(strings.Clone(written)), true
	case name == "request_rate" && written == "trace":
		return name, jsonString("trace"), true
	case err == nil && n >= 0 && !math.IsInf(n, 0):
		return name, gjson.Result{Type: gjson.Number, Num: n}, true
	}
	return name, jsonNull, name == "request_rate" || name == "max_concurrency" // inf, None or "not set"
}

// isCutShort reports whether a latency lacks the two decimals that clients print, as when a log ends in the middle of it.
func isCutShort(name, written string) bool {
	_, decimals, _ := strings.Cut(written, ".")
	return strings.HasSuffix(name, "_ms") && len(decimals) < 2
}

// maxLabelBytes is more than the longest label that a client prints.
const maxLabelBytes = 48

// trailingLabelKey returns the JSON key for the label at the end of text, or "". Labels start with a capital letter.
func trailingLabelKey(text string) string {
	for i := max(len(text)-maxLabelBytes, 0); i < len(text); i++ {
		startsWord := i == 0 || !isLetterOrDigit(rune(text[i-1]))
		if startsWord && text[i] >= 'A' && text[i] <= 'Z' {
			if key := consoleKey(text[i:]); key != "" {
				return key
			}
		}
	}
	return ""
}
