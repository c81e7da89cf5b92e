package table

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode"

	"sweeptui/model/lazy"
)

// Errors of [Table.Number], to test for with errors.Is.
var (
	ErrEmpty     = errors.New("the cell is empty")
	ErrNotNumber = errors.New("is not a number")
)

// marks is a set of decimal marks: the point of 1.5 and the comma of 1,5.
type marks uint8

const (
	point marks = 1 << iota
	comma
)

// wholeFile stands for every column at once.
const wholeFile = -1

// These match a number with a decimal point and with a decimal comma. Thousands may be grouped by the other mark, an apostrophe
// or a space of any kind.
var (
	pointNumber = lazy.Regexp(`^[-+]?(\d*|[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{3})+)(\.\d*)?([eE][-+]?\d+)?$`)
	commaNumber = lazy.Regexp(`^[-+]?(\d*|[1-9]\d{0,2}([. '’\x{a0}\x{202f}]\d{3})+)(,\d*)?([eE][-+]?\d+)?$`)
)

// possibleMarks returns the decimal marks with which a cell is a number. The first two cases spare most cells the slow patterns.
func possibleMarks(cell string) (m marks) {
	if whole, fraction, _ := strings.Cut(cell, "."); isDigits(whole) && isDigits(fraction) {
		if len(fraction) == 3 && len(whole) <= 3 && whole[0] != '0' { // in 1.234, the point could group thousands
			return point | comma
		}
		return point
	}
	if strings.ContainsFunc(cell, isNonExponentLetter) || !strings.ContainsAny(cell, "0123456789") {
		return 0
	}
	if pointNumber().MatchString(cell) {
		m |= point
	}
	if commaNumber().MatchString(cell) {
		m |= comma
	}
	return m
}

func isDigits(text string) bool {
	for _, c := range []byte(text) {
		if c < '0' || c > '9' {
			return false
		}
	}
	return text != ""
}

func isNonExponentLetter(c rune) bool { return unicode.IsLetter(c) && c != 'e' && c != 'E' }

// Number reads a cell with either decimal mark, and with or without grouped thousands.
// Where a cell such as 1,234 can be both, the rest of its column decides, and then the rest of the file.
// The number is always finite.
func (t *Table) Number(r Row, column int) (float64, error) {
	cell := r.Text(column)
	if cell == "" {
		return 0, t.Errorf(r, column, "%w", ErrEmpty)
	}
	mark := point
	if !isDigits(cell) {
		mark = possibleMarks(cell)
	}
	if mark == point|comma && strings.ContainsAny(cell, ".,") {
		mark = t.decimalMark(column, cell)
		if mark != point && mark != comma {
			return 0, t.Errorf(r, column, "%q is ambiguous: its %q may mark decimals or thousands; save the file with decimal points and no thousands separator",
				cell, cell[strings.IndexAny(cell, ".,")])
		}
	}
	v, err := parseWithMark(cell, mark)
	if mark == 0 || err != nil || math.IsInf(v, 0) {
		return 0, t.Errorf(r, column, "%q %w", cell, ErrNotNumber)
	}
	return v, nil
}

func parseWithMark(cell string, mark marks) (float64, error) {
	if mark == point {
		if v, err := strconv.ParseFloat(cell, 64); err == nil { // it has no grouped thousands
			return v, nil
		}
	}
	return strconv.ParseFloat(withDecimalPoint(cell, mark), 64)
}

// withDecimalPoint turns the decimal mark into a point, and drops whatever groups the thousands.
func withDecimalPoint(cell string, mark marks) string {
	return strings.Map(func(c rune) rune {
		switch {
		case c == '.' && mark == point, c == ',' && mark == comma:
			return '.'
		case c >= '0' && c <= '9', strings.ContainsRune("+-eE", c):
			return c
		}
		return -1
	}, cell)
}

// groupedCount matches a count such as 1,200 or 1.200. A count has no fraction, so the mark groups thousands, unless the
// digits after it are 000: 5.000 may well mean 5.
var groupedCount = lazy.Regexp(`^[1-9]\d{0,2}[.,]\d{3}$`)

// Whole reads a cell as a count from 0 to most.
func (t *Table) Whole(r Row, column, most int) (int, error) {
	v, err := t.Number(r, column)
	if cell := r.Text(column); !isDigits(cell) && groupedCount().MatchString(cell) && !strings.HasSuffix(cell, "000") {
		v, err = strconv.ParseFloat(cell[:len(cell)-4]+cell[len(cell)-3:], 64) // without the mark
	}
	if err == nil && (v != math.Trunc(v) || v < 0 || v > float64(most)) {
		return 0, t.Errorf(r, column, "%q is not a whole number from 0 to %d", r.Text(column), most)
	}
	return int(v), err
}

// decimalMark decides whether the point or the comma is the decimal mark of an ambiguous cell, from the other cells. It
// returns no mark, or both, if they do not settle it.
func (t *Table) decimalMark(column int, cell string) marks {
	if seen := t.marksIn(column); seen != 0 {
		return seen
	}
	seen := t.marksIn(wholeFile)
	if seen == 0 && t.separator != ';' && strings.Contains(cell, ".") {
		return point // where commas mark decimals, spreadsheets separate cells with semicolons
	}
	return seen
}

// marksIn returns the decimal marks that the unambiguous cells of a column use.
func (t *Table) marksIn(column int) marks {
	if t.marks == nil {
		t.marks = map[int]marks{}
	}
	seen, done := t.marks[column]
	if done {
		return seen
	}
	for _, r := range t.Rows {
		if column != wholeFile {
			seen |= certainMark(r.Text(column))
			continue
		}
		for _, cell := range r.Cells {
			seen |= certainMark(cell)
		}
	}
	t.marks[column] = seen
	return seen
}

// certainMark returns the decimal mark of a number that has one and can be read in only one way.
func certainMark(cell string) marks {
	if cell == "" || isDigits(cell) { // most cells
		return 0
	}
	if m := possibleMarks(cell); m != point|comma {
		return m
	}
	return 0
}
