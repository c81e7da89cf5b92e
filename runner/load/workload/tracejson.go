package workload

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
	"sweeptui/model/display"
)

// maxKeys is how many keys of a request are looked at.
const maxKeys = 1000

// A jsonTrace reads a JSON trace, one request at a time. It treats a request's keys as the columns of a table.
// Each request becomes an element of Trace.Entries.
type jsonTrace struct {
	*Trace
	first columns // which key of the first request holds which field, by index; -1 for a field that it lacks

	// The keys and values of the request being read, and which of them holds which field.
	names   []string
	values  []gjson.Result
	columns columns

	dates []string // the times of all requests, if they are dates
}

// readJSON fills t from JSON text, and returns the columns of its first request. Times are numbers or, if clock.hasDates, dates.
func (t *Trace) readJSON(text []byte) (columns, error) {
	reader := jsonTrace{Trace: t}
	if err := eachRecord(text, reader.add); err != nil || !t.clock.hasDates {
		return reader.first, err
	}
	if bad, err := t.setDates(reader.dates); err != nil {
		return reader.first, fmt.Errorf("request %d: %w", bad+1, err)
	}
	return reader.first, nil
}

// split fills names, values and columns. A null counts as absent.
func (j *jsonTrace) split(request gjson.Result) {
	names := make([]string, 0, len(j.names))
	j.values = j.values[:0]
	request.ForEach(func(name, value gjson.Result) bool {
		if value.Type != gjson.Null {
			names = append(names, name.Str)
			j.values = append(j.values, value)
		}
		return len(names) < maxKeys
	})
	if len(j.Entries) == 0 || !slices.Equal(names, j.names) {
		j.names = names
		j.columns = findColumns(names)
	}
}

func (j *jsonTrace) add(request gjson.Result) error {
	j.split(request)
	if len(j.Entries) == 0 {
		j.first = j.columns
		j.Timed = j.first.time >= 0
		j.clock.hasDates = j.Timed && strings.Contains(j.values[j.first.time].Str, ":") // as in 12:30:05
	}
	input, err := j.tokens(j.columns.input, "input_length")
	if err != nil {
		return err
	}
	output, err := j.tokens(j.columns.output, "output_length")
	if err != nil {
		return err
	}
	at, err := j.time()
	if err != nil {
		return err
	}
	blocks, err := j.blockIDs()
	j.Entries = append(j.Entries, TraceEntry{At: at, Input: input, Output: output, Blocks: blocks})
	return err
}

// tokens reads a number of tokens. For a list of token ids, it returns the list's length.
func (j *jsonTrace) tokens(column int, usualName string) (int, error) {
	if column < 0 {
		return 0, fmt.Errorf("%s is missing; %s", usualName, expectedColumns)
	}
	value := j.values[column]
	if value.IsArray() && value.Get("0").Type == gjson.Number {
		value = value.Get("#") // gjson's path for the length of a list
	}
	n, ok := number(value)
	if !ok || n != math.Trunc(n) || n < 0 || n > model.MaxTokens {
		return 0, fmt.Errorf("%.40q must be a whole number from 0 to %d, not %.40s", j.names[column], model.MaxTokens, display.Printable(value.Raw))
	}
	return int(n), nil
}

func (j *jsonTrace) time() (float64, error) {
	column := j.columns.time
	switch {
	case j.Timed != (column >= 0):
		return 0, errors.New("some requests have a timestamp and some have none")
	case !j.Timed:
		return 0, nil
	case j.columns.namedUnit != j.first.namedUnit: // the unit at the end of the key's name
		return 0, fmt.Errorf("%.40q is not in the unit of the times above it", j.names[column])
	case j.clock.hasDates:
		j.dates = append(j.dates, strings.Clone(j.values[column].String()))
		return 0, nil
	}
	at, ok := number(j.values[column])
	if !ok {
		return 0, fmt.Errorf("%.40q must be a number or a date and time, not %.40s", j.names[column], display.Printable(j.values[column].Raw))
	}
	return at, nil
}

// blockIDs reads the request's hash ids, each of which names one block of its prompt's tokens, and notes the block size if it is stated.
func (j *jsonTrace) blockIDs() (ids []int64, err error) {
	if j.columns.blockSize >= 0 {
		size, err := j.tokens(j.columns.blockSize, "block_size")
		if err != nil {
			return nil, err
		}
		if j.blocks.tokens > 0 && size != j.blocks.tokens {
			return nil, fmt.Errorf("block_size is %d here and %d above", size, j.blocks.tokens)
		}
		j.blocks.tokens = size
	}
	if j.columns.blocks < 0 {
		return nil, nil
	}
	return blockIDsOf(j.values[j.columns.blocks])
}

func blockIDsOf(list gjson.Result) (ids []int64, err error) {
	list.ForEach(func(_, id gjson.Result) bool {
		switch id.Type {
		case gjson.Number:
			ids = append(ids, blockID(id.Raw))
		case gjson.String:
			ids = append(ids, blockID(id.Str))
		default:
			err = fmt.Errorf("hash_ids must be a list of numbers or strings, and has %.40s", display.Printable(id.Raw))
		}
		return err == nil
	})
	return ids, err
}

// maxTime keeps differences of times finite. Nanoseconds since 1970 are far below it.
const maxTime = 1e30

// number reads a finite number, quoted or not.
func number(value gjson.Result) (float64, bool) {
	if value.Type == gjson.Number {
		return value.Num, math.Abs(value.Num) < maxTime
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(value.Str), 64)
	return n, err == nil && math.Abs(n) < maxTime
}
