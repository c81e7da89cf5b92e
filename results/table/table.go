// Package table reads CSV files as people and spreadsheets save them.
package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sweeptui/model/display"
)

// ErrNoHeader means that no row near the top was the header asked for.
var ErrNoHeader = errors.New("no header row with the expected columns")

// maxTitleRows is how many rows may stand above the header.
const maxTitleRows = 50

// A Table is the rows below a header. It is not safe for concurrent use.
type Table struct {
	Header []string // as written, without padding
	Rows   []Row

	separator rune
	several   bool          // more tables follow the first; see ReadSeveral
	marks     map[int]marks // by column, the decimal marks (1.5 or 1,5) of its numbers; filled on first use
}

// A Row is a line of cells, without padding.
type Row struct {
	Line  int
	Cells []string
}

// Text returns a cell, or nothing if the row or the table lacks that column.
func (r Row) Text(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Read finds the first row that isHeader accepts, and reads the rows below it.
// isHeader sees cells in lower case. Blank rows, comments and repeats of the header are dropped.
func Read(data []byte, isHeader func(cells []string) bool) (*Table, error) {
	return read(data, isHeader, false)
}

// ReadSeveral is Read for a file in which more tables follow the first. Their headers and rows, of any width, are among its rows.
func ReadSeveral(data []byte, isHeader func(cells []string) bool) (*Table, error) {
	return read(data, isHeader, true)
}

// HasHeader reports whether [Read] would find a header. It reads no row below that.
func HasHeader(data []byte, isHeader func(cells []string) bool) bool {
	text, err := decodeText(data)
	if err != nil {
		return false
	}
	t, _ := open(text, isHeader)
	return t != nil
}

func read(data []byte, isHeader func(cells []string) bool, several bool) (*Table, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	t, rows := open(text, isHeader)
	if t == nil {
		return nil, ErrNoHeader
	}
	t.several = several
	return t, t.readRows(rows, bytes.HasSuffix(text, []byte("\n")))
}

// decodeText returns a file's text, with a newline between its lines.
func decodeText(data []byte) ([]byte, error) {
	text, err := display.Decode(data)
	if !bytes.ContainsRune(text, '\n') {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text, err
}

// open returns a table with only its header, and a reader of the rows below. Both are nil if there is no header.
func open(text []byte, isHeader func(cells []string) bool) (*Table, *csv.Reader) {
	for _, separator := range separators(text) {
		t := &Table{separator: separator}
		r := csv.NewReader(bytes.NewReader(text))
		r.Comma = separator
		r.FieldsPerRecord = -1 // rows may be ragged
		r.TrimLeadingSpace = separator != '\t'
		if t.findHeader(r, isHeader) {
			return t, r
		}
	}
	return nil, nil
}

// separators lists what may separate the cells. Excel reads it from a first line such as "sep=;".
func separators(text []byte) []rune {
	first, _, _ := bytes.Cut(text, []byte("\n"))
	if line := bytes.Trim(first, "\"\r"); len(line) == 5 && bytes.EqualFold(line[:4], []byte("sep=")) {
		return []rune{rune(line[4])}
	}
	return []rune{',', ';', '\t', '|'}
}

func (t *Table) findHeader(r *csv.Reader, isHeader func([]string) bool) bool {
	for range maxTitleRows {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return false
		}
		if err != nil {
			continue // a title need not be valid CSV
		}
		lower := make([]string, len(cells))
		for i, cell := range trim(cells) {
			lower[i] = strings.ToLower(cell)
		}
		if isHeader(lower) {
			t.Header = cells
			return true
		}
	}
	return false
}

func (t *Table) readRows(r *csv.Reader, lastLineEnds bool) error {
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("line %d: %w", syntax.StartLine, syntax.Err)
		}
		if err != nil {
			return err
		}
		line, _ := r.FieldPos(0)
		used := len(trim(cells))
		for used > 0 && cells[used-1] == "" {
			used--
		}
		switch {
		case used == 0 || used == 1 && isRemark(cells[0]) || !t.several && slices.Equal(cells, t.Header):
			continue
		case used > len(t.Header) && !t.several:
			return fmt.Errorf("line %d: %d cells under a header of %d; put quotes around any cell that holds %q",
				line, used, len(t.Header), t.separator)
		}
		t.Rows = append(t.Rows, Row{line, cells})
	}
	if n := len(t.Rows); n > 0 && !t.several && !lastLineEnds && len(t.Rows[n-1].Cells) < len(t.Header) {
		last := t.Rows[n-1]
		return fmt.Errorf("line %d: the file is cut short, after %d of %d cells", last.Line, len(last.Cells), len(t.Header))
	}
	return nil
}

// isRemark reports whether a line is a comment, or the code fence around a table that was pasted from markdown.
func isRemark(line string) bool {
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "```")
}

func trim(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

// Column returns the index of the first of names that the header has, in any letter case, or -1.
func (t *Table) Column(names ...string) int {
	for _, name := range names {
		if i := slices.IndexFunc(t.Header, func(cell string) bool { return strings.EqualFold(cell, name) }); i >= 0 {
			return i
		}
	}
	return -1
}

// Errorf returns an error about a cell, with its line and its column's name.
func (t *Table) Errorf(r Row, column int, format string, args ...any) error {
	name := Row{Cells: t.Header}.Text(column)
	return fmt.Errorf("line %d, column %q: %w", r.Line, name, fmt.Errorf(format, args...))
}
