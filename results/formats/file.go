package formats

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/table"
)

// headBytes is how much of a file is read to tell whether the rest is worth reading.
const headBytes = 64 << 10

var (
	errEmpty           = errors.New("the file is empty")
	errTooLarge        = fmt.Errorf("the file is over the limit of %d GiB; save the result without its per-request data", maxFileBytes>>30)
	errTooManyTrials   = fmt.Errorf("the file is over the limit of %d trials; split it", maxTrialsInFile)
	errTooManyRequests = fmt.Errorf("a trial is over the limit of %d requests; save it without its per-request data", maxRequestsInTrial)
	errUnknown         = fmt.Errorf("%w in a known format; %s", ErrNotResult, knownFormats)
)

// A file is an input file (its source) together with the results parsed from it. It is read by one of formats, the readers of
// each tool's JSON, CSV or console output. A format's keywords are strings by which its files can be told from their head.
type file struct {
	*source
	records  []*record      // each trial's figures and settings
	exported *model.Results // set instead of records for a sweeptui export, which holds whole configs
	requests *requestLog    // gathered from a file with a request on each line
	hasBOM   bool           // with a byte order mark, offsets in the text are not offsets in the file
}

// buffers are the memory that reading a small file needs. They are reused from file to file.
type buffers struct {
	head   [headBytes]byte
	object object // a JSON object, split into its fields
}

var (
	bufferPool = sync.Pool{New: func() any { return new(buffers) }}
	// largeFiles makes large files take turns, so that together they stay within maxFileBytes of memory.
	largeFiles = semaphore.NewWeighted(maxFileBytes)
)

// read parses the file. If it is broken, the records before the broken line are kept.
func (f *file) read() error {
	if f.err != nil {
		return f.err
	}
	contents, err := f.openStream()
	if err != nil {
		return f.classifyReadError(withoutPath(err))
	}
	defer contents.Close()
	buf := bufferPool.Get().(*buffers)
	defer bufferPool.Put(buf)

	n, err := io.ReadFull(contents, buf.head[:])
	head := buf.head[:n]
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return f.parse(head, &buf.object)
	}
	if err != nil {
		return f.classifyReadError(withoutPath(err))
	}
	if !startsLikeResult(head) {
		return f.readLargeText(head, contents)
	}
	return f.readLarge(io.MultiReader(bytes.NewReader(head), contents), &buf.object)
}

func (f *file) readLarge(contents io.Reader, o *object) error {
	size := f.size()
	if size > maxFileBytes {
		return errTooLarge
	}
	if err := largeFiles.Acquire(context.Background(), size); err != nil {
		return err
	}
	defer largeFiles.Release(size)
	data, err := readAll(contents, size)
	if err != nil {
		return err
	}
	return f.parse(data, o)
}

// readAll reads up to maxFileBytes. The expected size saves growing the buffer.
func readAll(r io.Reader, expected int64) ([]byte, error) {
	all := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	if _, err := all.ReadFrom(io.LimitReader(r, maxFileBytes+1)); err != nil {
		return nil, withoutPath(err)
	}
	if all.Len() > maxFileBytes {
		return nil, errTooLarge
	}
	return all.Bytes(), nil
}

// startsLikeResult reports whether the head of a large file is that of a result, and not of a log that quotes one.
func startsLikeResult(head []byte) bool {
	head, err := display.Decode(head)
	if err != nil || !hasKeyword(head) {
		return false
	}
	if isJSON(head) {
		value, err := firstValue(head)
		var o object
		o.splitFields(value)
		return errors.Is(err, errCutShort) || value.Get("0").IsObject() || formatOf(o) != nil // a log can start with [123]
	}
	wholeRows := head[:bytes.LastIndexAny(head, "\r\n")+1]
	return slices.ContainsFunc(formats, func(f format) bool { return f.isHeader != nil && table.HasHeader(wholeRows, f.isHeader) })
}

func isJSON(data []byte) bool {
	data = bytes.TrimSpace(data)
	return len(data) > 0 && (data[0] == '{' || data[0] == '[')
}

// classifyReadError classifies the error of a file whose format could not be told: a broken result if the file has a JSON
// extension, and otherwise [ErrNotResult].
func (f *file) classifyReadError(err error) error {
	if f.hasJSONName() {
		return err
	}
	return fmt.Errorf("%w: %w", ErrNotResult, err)
}

// isScript reports whether the file is a script or a document. Such a file may contain the header of a CSV that it writes or
// describes, and must not be read as that table.
func (f *file) isScript() bool {
	return slices.Contains([]string{".sh", ".bash", ".py", ".sbatch", ".slurm", ".md", ".rst"}, strings.ToLower(filepath.Ext(f.path)))
}

func (f *file) hasJSONName() bool {
	return slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(f.path)))
}

// parse reads the whole contents of a file. It uses o for each of the file's objects in turn.
func (f *file) parse(data []byte, o *object) (err error) {
	f.hasBOM = hasBOM(data)
	if f.hasBOM {
		data, err = display.Decode(data)
		if err != nil {
			return err
		}
	}
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return f.classifyReadError(errEmpty)
	case isJSON(data):
		err = f.parseJSON(data, o)
	// textFormatIn recognizes a tool's console output.
	case textFormatIn(data) == nil && !f.isScript() && hasKeyword(data):
		err = f.parseTable(data)
	}
	if f.hasResults() {
		return err
	}
	if format := textFormatIn(data); format != nil { // also a log whose first line is in brackets
		if err := f.parseText(format, bytes.NewReader(data)); !errors.Is(err, ErrNotResult) {
			return err
		}
	}
	if err != nil {
		return err
	}
	if f.hasJSONName() && !isJSON(data) {
		return errors.New("line 1: invalid JSON: it starts with neither { nor [")
	}
	return errUnknown
}

func (f *file) hasResults() bool { return len(f.records) > 0 || f.exported != nil }

func (f *file) parseJSON(data []byte, o *object) error {
	if f.readOwnAudit(data) {
		return nil
	}
	defer func() { f.requests = nil }()
	for value, err := range jsonValues(data) {
		if err != nil {
			return f.classifySyntaxError(data, err)
		}
		if err := f.parseValue(data, value, o); err != nil {
			return err
		}
	}
	if f.requests != nil {
		f.requests.addTrial(f)
	}
	return nil
}

// classifySyntaxError decides whether invalid JSON is a broken result or just some other file.
func (f *file) classifySyntaxError(data []byte, err error) error {
	if f.hasResults() || errors.Is(err, errCutShort) && hasKeyword(data) {
		return err
	}
	return f.classifyReadError(err)
}

// parseValue reads an object, or each object of an array, with the format that recognizes it. Other objects are skipped.
func (f *file) parseValue(data []byte, value gjson.Result, o *object) (firstErr error) {
	readObject := func(_, value gjson.Result) bool {
		o.splitFields(value)
		format := formatOf(*o)
		if format == nil {
			return true
		}
		if err := format.readObject(f, *o); err != nil {
			firstErr = fmt.Errorf("line %d: %w", lineAt(data, value.Index), err)
		} else if len(f.records) > maxTrialsInFile {
			firstErr = errTooManyTrials
		}
		return firstErr == nil
	}
	if value.IsArray() {
		value.ForEach(readObject)
	} else {
		readObject(value, value)
	}
	return firstErr
}

func (f *file) parseTable(data []byte) error {
	occurrences := func(s string) int { return strings.Count(asText(data), s) }
	if max(occurrences("\n"), occurrences("\r")) > 2*maxTrialsInFile { // rows may have blank ones between them
		return errTooManyTrials
	}
	if occurrences(",")+occurrences(";")+occurrences("\t")+occurrences("|") > maxTableCells {
		return fmt.Errorf("the file is over the limit of %d cells; save it without its per-request data", maxTableCells)
	}
	for _, format := range formats {
		t, err := format.table(data)
		switch {
		case errors.Is(err, table.ErrNoHeader):
			continue
		case err != nil:
			return err
		case len(t.Rows) == 0:
			return errors.New("the file has a header and no rows")
		}
		return format.readTable(f, t)
	}
	return nil
}
