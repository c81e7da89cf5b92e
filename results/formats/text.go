package formats

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sweeptui/model/display"
	"sweeptui/model/lazy"
)

// Results that were printed can stand anywhere in a log of any size, so text is never held in memory:
// it is searched for a format's marker, a phrase such as "Serving Benchmark Result", and read line by line only if it has one.

// maxLineBytes is enough for a server's whole list of options. A longer line is read as several.
const maxLineBytes = 64 << 10

var lineBuffers = sync.Pool{New: func() any { return new([maxLineBytes]byte) }}

// textFormatIn returns the format whose marker the text has, or nil.
func textFormatIn(text []byte) *format {
	for i := range formats {
		if marker := formats[i].marker; marker != "" && strings.Contains(asText(text), marker) {
			return &formats[i]
		}
	}
	return nil
}

// hasBOM reports whether data may start with a byte order mark: 0xEF begins that of UTF-8, and 0xFE or 0xFF those of UTF-16.
func hasBOM(data []byte) bool { return len(data) > 0 && data[0] >= 0xef }

// decoded converts contents to UTF-8 if head, their first bytes, has a byte order mark.
func decoded(contents io.Reader, head []byte) io.Reader {
	if !hasBOM(head) {
		return contents
	}
	return transform.NewReader(contents, unicode.BOMOverride(transform.Nop))
}

// readLargeText looks for printed results in a large file that does not start like a saved result. head is the file's first
// bytes, and rest is what follows them.
func (f *file) readLargeText(head []byte, rest io.Reader) error {
	text, err := display.Decode(head)
	if err != nil || bytes.IndexByte(text, 0) >= 0 { // weights, an archive or a program
		return errUnknown
	}
	contents := decoded(io.MultiReader(bytes.NewReader(head), rest), head)
	if format := textFormatIn(text); format != nil {
		return f.parseText(format, contents)
	}
	if f.hasJSONName() || f.size() == 0 { // JSON here is a data set; size 0 is a pipe, which cannot be read twice
		return errUnknown
	}
	format, err := findMarker(contents)
	if err != nil {
		return f.classifyReadError(withoutPath(err))
	}
	if format == nil {
		return errUnknown
	}
	again, err := f.open()
	if err != nil {
		return withoutPath(err)
	}
	defer again.Close()
	return f.parseText(format, decoded(again, head))
}

// findMarker reads text until it has a format's marker. It returns nil at the end of the text.
func findMarker(text io.Reader) (*format, error) {
	const overlap = 64 // longer than any marker, which may lie across two reads
	buffer := lineBuffers.Get().(*[maxLineBytes]byte)
	defer lineBuffers.Put(buffer)
	clear(buffer[:overlap])
	for {
		n, err := io.ReadFull(text, buffer[overlap:])
		if format := textFormatIn(buffer[:overlap+n]); format != nil {
			return format, nil
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		copy(buffer[:], buffer[n:])
	}
}

// parseText gives the format's reader the lines of text, without colour codes. It returns errUnknown if they hold no result.
func (f *file) parseText(format *format, text io.Reader) error {
	buffer := lineBuffers.Get().(*[maxLineBytes]byte)
	defer lineBuffers.Put(buffer)
	scanner := bufio.NewScanner(text)
	scanner.Buffer(buffer[:], len(buffer))
	scanner.Split(splitLine)
	var lines iter.Seq[string] = func(yield func(string) bool) {
		for scanner.Scan() {
			line := asText(scanner.Bytes())
			if strings.IndexByte(line, '\x1b') >= 0 { // colours
				line = display.Printable(line)
			}
			if !yield(line) {
				return
			}
		}
	}
	if err := cmp.Or(format.readText(f, lines), withoutPath(scanner.Err())); err != nil || f.hasResults() {
		return err
	}
	return errUnknown
}

// splitLine also ends a line at a carriage return, with which progress bars redraw themselves.
func splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	searched := data
	if end >= 0 {
		searched = data[:max(end-1, 0)] // \r\n is one ending
	}
	if carriageReturn := bytes.IndexByte(searched, '\r'); carriageReturn >= 0 {
		end = carriageReturn
	}
	switch {
	case end >= 0:
		return end + 1, bytes.TrimSuffix(data[:end], []byte("\r")), nil
	case len(data) == maxLineBytes || atEOF && len(data) > 0:
		return len(data), data, nil
	}
	return 0, nil, nil
}

// A textOutline tracks the markdown headings and the captions above the results in a text. In a file with several results
// they are often all that says which config each result belongs to. Without them, different configs would be averaged as
// repeats.
type textOutline struct {
	enabled  bool // false for logs, where a line that starts with # is no heading
	markdown bool
	headings [7]string // by level; the last is a comment in a code block
	inCode   bool
	caption  string // the first line since the last result, which names only the next result
	label    string // in markdown, the last line such as "Before:" under this heading; it names all results that follow
	lines    int    // since the last result, without blank ones
}

func newOutline(f *file) textOutline {
	extension := strings.ToLower(path.Ext(f.path))
	return textOutline{enabled: extension != ".log" && extension != ".out" && extension != ".err", markdown: extension == ".md"}
}

// A caption is a short line such as "with fp8:" above a result, with at most maxCaptionLines lines of text since the last result.
const (
	maxCaptionBytes = 80
	maxCaptionLines = 2
)

const maxHeadingLength = 200

var htmlTag = lazy.Regexp(`<[^>]*>`)

// read takes a line that is no part of a result.
func (o *textOutline) read(line string) {
	line = strings.TrimSpace(line)
	title := strings.TrimLeft(line, "#")
	level := len(line) - len(title)
	switch {
	case strings.HasPrefix(line, "```"):
		o.inCode = !o.inCode
	case !strings.ContainsFunc(line, isLetterOrDigit):
		// A blank line or a rule.
	case o.enabled && level > 0 && level < len(o.headings) && strings.HasPrefix(title, " "):
		if o.inCode {
			level = len(o.headings)
		}
		o.headings[level-1] = fmt.Sprintf("%.*s", maxHeadingLength, htmlTag().ReplaceAllString(title, ""))
		clear(o.headings[level:])
		o.label = ""
	default:
		o.lines++
		if o.lines == 1 && len(line) <= maxCaptionBytes && !isGeneric(line) {
			o.caption = strings.Clone(line)
		}
		if o.markdown && !o.inCode && isLabel(line) {
			o.label = strings.Clone(line)
			o.caption = ""
		}
	}
}

// genericLabelWords introduce a command or its output, whichever config it belongs to.
var genericLabelWords = wordSet("the a and run launch start server client command commands script benchmark output result results log logs")

// isLabel reports whether a line of markdown says what the next result is of, as "Before this change:" and "**fp8**" do.
func isLabel(line string) bool {
	introduces := strings.HasSuffix(strings.TrimRight(line, "*"), ":") || strings.HasPrefix(line, "**") && strings.HasSuffix(line, "**")
	return introduces && len(line) <= maxCaptionBytes && !isGeneric(line)
}

func isGeneric(line string) bool {
	words := strings.FieldsFunc(strings.ToLower(line), isTitlePunctuation)
	return !slices.ContainsFunc(words, func(word string) bool { return !genericLabelWords[word] })
}

// section returns the headings and caption above a result, joined as a path, and resets the caption for the next result.
func (o *textOutline) section() string {
	var titles []string
	for _, heading := range o.headings {
		if heading != "" {
			titles = append(titles, heading)
		}
	}
	switch {
	case o.caption != "" && o.lines <= maxCaptionLines:
		titles = append(titles, o.caption)
	case o.label != "":
		titles = append(titles, o.label)
	}
	o.caption = ""
	o.lines = 0
	for i, title := range titles {
		titles[i] = strings.Join(strings.FieldsFunc(title, isTitlePunctuation), " ")
	}
	return strings.Join(titles, "/")
}

func isTitlePunctuation(c rune) bool { return !isLetterOrDigit(c) && !strings.ContainsRune("._-=", c) }

// A printedRecord is one trial from console output, with the headings above it. It is held until the whole file is read,
// because the headings are used only if they differ between results.
type printedRecord struct {
	record  *record
	section string
}

// addPrinted adds the records of a text to the file. Headings are read like folder names, so "## tp4" gives the setting tp=4
// and "Run 2" marks a repeat.
func (f *file) addPrinted(all []printedRecord) {
	sectionsDiffer := slices.ContainsFunc(all, func(p printedRecord) bool { return p.section != all[0].section })
	for _, p := range all {
		p.record.figuresRounded = true // printed figures have few digits
		if sectionsDiffer && p.section != "" {
			p.record.settingsPath = stem(f.relativePath) + "/" + p.section + ".txt"
		}
		f.addRecord(p.record)
	}
}
