package workload

import (
	"errors"
	"math"
	"strings"

	"sweeptui/model"
	"sweeptui/results/table"
)

// readCSV fills the trace from a CSV with one request on each row. It returns which column holds which field.
func (t *Trace) readCSV(text []byte) (columns, error) {
	sheet, err := table.Read(text, func(cells []string) bool {
		c := findColumns(cells)
		return c.input >= 0 && c.output >= 0
	})
	if errors.Is(err, table.ErrNoHeader) {
		return columns{}, errors.New("is not a trace: " + expectedColumns)
	}
	if err != nil {
		return columns{}, err
	}
	c := findColumns(sheet.Header)
	t.Timed = c.time >= 0 // the requests have arrival times
	t.Entries = make([]TraceEntry, len(sheet.Rows))
	for i, cells := range sheet.Rows {
		row := &t.Entries[i]
		row.Input, err = sheet.Whole(cells, c.input, model.MaxTokens)
		if err != nil {
			return c, err
		}
		row.Output, err = sheet.Whole(cells, c.output, model.MaxTokens)
		if err != nil {
			return c, err
		}
		row.Blocks = blockIDsIn(cells.Text(c.blocks))
	}
	if !t.Timed || len(t.Entries) == 0 {
		return c, nil
	}
	// Where the format has dates, as Azure's does, a plain number is refused: a spreadsheet may have turned the dates into days.
	expectsDates := c.format.hasDates && c.namedUnit == ""
	looksLikeDate := strings.Contains(sheet.Rows[0].Text(c.time), ":")
	t.clock.hasDates = expectsDates || looksLikeDate
	if t.clock.hasDates {
		return c, t.readDateColumn(sheet, c.time)
	}
	return c, t.readTimeColumn(sheet, c.time)
}

// blockIDsIn reads a cell with an id for each block of a prompt's tokens; equal ids mark a shared prefix.
// It takes "[1, 2]" as well as "1 2".
func blockIDsIn(cell string) (ids []int64) {
	for id := range strings.FieldsFuncSeq(cell, func(c rune) bool { return strings.ContainsRune(`[],;|'" `, c) }) {
		ids = append(ids, blockID(id))
	}
	return ids
}

func (t *Trace) readTimeColumn(sheet *table.Table, column int) error {
	for i, cells := range sheet.Rows {
		at, err := sheet.Number(cells, column)
		if err != nil {
			return err
		}
		if math.Abs(at) >= maxTime {
			return sheet.Errorf(cells, column, "%q is too large for a time", cells.Text(column))
		}
		t.Entries[i].At = at
	}
	return nil
}

func (t *Trace) readDateColumn(sheet *table.Table, column int) error {
	dates := make([]string, len(sheet.Rows))
	for i, cells := range sheet.Rows {
		dates[i] = cells.Text(column)
	}
	if bad, err := t.setDates(dates); err != nil {
		return sheet.Errorf(sheet.Rows[bad], column, "%w", err)
	}
	return nil
}
