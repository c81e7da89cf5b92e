package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/table"
)

// A cell converts one struct field to and from its text in a CSV export. An empty text is the field's zero value. A cell
// points to its field, so one cell can serve every line that passes through the struct.
type cell struct {
	write func() string
	read  func(in input) error
}

// An input is the position of a non-empty cell in the table being read.
type input struct {
	table  *table.Table
	row    table.Row
	column int
}

// text undoes [escapeCell].
func (in input) text() string { return strings.TrimPrefix(in.row.Text(in.column), "'") }

func (in input) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return in.table.Errorf(in.row, in.column, "%w", err)
}

// escapeCell keeps a spreadsheet from running text as a formula, and a terminal from acting on its control characters.
func escapeCell(text string) string {
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = display.Printable(lines[i])
	}
	text = strings.TrimSpace(strings.Join(lines, "\n"))
	if first, _ := utf8.DecodeRuneInString(text); strings.ContainsRune("=+-@'＝＋－＠", first) {
		return "'" + text
	}
	return text
}

func textCell(field *string) cell {
	write := func() string { return escapeCell(*field) }
	var last string
	read := func(in input) error {
		// The text is copied, or it would keep its whole line in memory. Most lines repeat the last one's, and share its copy.
		if text := in.text(); text != last {
			last = strings.Clone(text)
		}
		*field = last
		return nil
	}
	return cell{write, read}
}

// timeCell holds a time in the form of RFC 3339. A time that a spreadsheet has rewritten has lost its zone, and is read as zero.
func timeCell(field *time.Time) cell {
	write := func() string {
		if field.IsZero() {
			return ""
		}
		return field.Format(time.RFC3339Nano)
	}
	read := func(in input) error {
		*field, _ = time.Parse(time.RFC3339Nano, in.text())
		return nil
	}
	return cell{write, read}
}

// writeOnly makes a cell that is written for people and ignored on reading, when its value is recomputed.
func writeOnly(write func() string) cell { return cell{write: write} }

// zeroAsEmpty adapts a cell of an optional value to a field whose zero means "none".
func zeroAsEmpty[T comparable](field *T, newCell func(*model.Optional[T]) cell) cell {
	var zero T
	var optional model.Optional[T]
	inner := newCell(&optional)
	write := func() string {
		optional = model.Optional[T]{Value: *field, Known: *field != zero}
		return inner.write()
	}
	return cell{write, func(in input) error {
		err := inner.read(in)
		*field = optional.Value
		return err
	}}
}

func optionalCell[T comparable](field *model.Optional[T], format func(T) string, parse func(input) (T, error)) cell {
	write := func() string {
		if !field.Known {
			return ""
		}
		return format(field.Value)
	}
	return cell{write, func(in input) error {
		v, err := parse(in)
		*field = model.Known(v)
		return err
	}}
}

func numberCell(field *model.Optional[float64]) cell {
	return optionalCell(field, decimal, func(in input) (float64, error) { return in.table.Number(in.row, in.column) })
}

func countCell(field *model.Optional[int]) cell {
	const maxCount = 1e15 // a float64 holds every whole number up to this
	return optionalCell(field, strconv.Itoa, func(in input) (int, error) { return in.table.Whole(in.row, in.column, maxCount) })
}

func boolCell(field *model.Optional[bool]) cell {
	return optionalCell(field, strconv.FormatBool, func(in input) (bool, error) {
		word := strings.ToLower(in.text())
		if word != "true" && word != "false" {
			return false, in.wrapError(fmt.Errorf("%q is neither true nor false", in.text()))
		}
		return word == "true", nil
	})
}

// jsonCell holds a struct or a pointer as JSON.
func jsonCell[T comparable](field *T) cell {
	var zero T
	return jsonCellOmitEmpty(field, func() bool { return *field == zero })
}

// collectionCell is for a slice or a map.
func collectionCell[T any](field *T) cell {
	return jsonCellOmitEmpty(field, func() bool { return reflect.ValueOf(field).Elem().Len() == 0 })
}

func jsonCellOmitEmpty[T any](field *T, isEmpty func() bool) cell {
	write := func() string {
		if isEmpty() {
			return ""
		}
		return escapeCell(string(model.ValueOf(field)))
	}
	return cell{write, func(in input) error { return in.wrapError(unmarshal([]byte(in.text()), field)) }}
}

// paramText returns the cell text for a param, one of a config's matrix or load values. A word is written without quotes. A
// string that could be read back as a number, a boolean or null is written as JSON.
func paramText(v model.Value) string {
	if _, ok := v.Number(); ok {
		return string(v)
	}
	word := v.String()
	hasLetter := strings.ContainsFunc(word, func(r rune) bool { return unicode.IsLetter(r) && r != 'e' && r != 'E' }) // e may be an exponent
	if v.IsString() && hasLetter && !json.Valid([]byte(strings.ToLower(word))) && strings.TrimPrefix(escapeCell(word), "'") == word {
		return escapeCell(word)
	}
	text, _ := v.MarshalJSON() // cannot fail
	return escapeCell(string(text))
}

func readParam(in input) (v model.Value, err error) {
	if n, err := in.table.Number(in.row, in.column); !errors.Is(err, table.ErrNotNumber) {
		return model.ValueOf(n), err
	}
	text := in.text()
	if word := strings.ToLower(text); word == "true" || word == "false" || word == "null" {
		text = word
	}
	if json.Unmarshal([]byte(text), &v) != nil {
		v = model.ValueOf(text)
	}
	return v, nil
}
