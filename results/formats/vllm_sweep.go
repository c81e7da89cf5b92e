package formats

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/results/table"
)

// `vllm bench sweep serve` writes SERVE--k=v-BENCH--k=v/run=N.json, and the same trials again in summaries.
var (
	sweepFolder = regexp.MustCompile(`^(SERVE|BENCH)-`)
	sweepHalf   = regexp.MustCompile(`-?(SERVE|BENCH)--?`)
	sweepRun    = regexp.MustCompile(`^run=\d+$`)
)

// readSweepTable reads summary.csv, whose rows are the objects of the run files.
func readSweepTable(f *file, t *table.Table) error {
	var o object
	for _, row := range t.Rows {
		o.fields = o.fields[:0]
		for i, header := range t.Header {
			value, err := cellValue(t, row, i)
			if err != nil {
				return err
			}
			name := columnKey(header)
			perRequest := strings.HasPrefix(value.Str, "[") && keyOf(name).measured // an array, as Python prints it
			if !perRequest {
				o.fields = append(o.fields, field{name, value})
			}
		}
		read := readVLLM
		if isSGLang(o) {
			read = readSGLang
		}
		if err := read(f, o); err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
	}
	return nil
}

// cellValue reads a cell as a number, a string or null. The error is for a number that is ambiguous.
func cellValue(t *table.Table, row table.Row, column int) (gjson.Result, error) {
	n, err := t.Number(row, column)
	switch {
	case errors.Is(err, table.ErrEmpty):
		return jsonNull, nil
	case errors.Is(err, table.ErrNotNumber):
		cell := row.Text(column)
		return gjson.Result{Type: gjson.String, Str: cell, Raw: strconv.Quote(cell)}, nil
	}
	return jsonNumber(n), err
}

// columnKey turns a tidied header, such as "Mean TTFT ms", back into a key.
func columnKey(header string) string { return strings.ReplaceAll(strings.ToLower(header), " ", "_") }

// readSweepFolder takes from a folder's name the overrides that the file lacks, and returns the rest of the path.
// The name is ambiguous, since keys and values can hold hyphens, so the file's own keys come first.
func (r *record) readSweepFolder(dir, folder string) string {
	dir = strings.TrimSuffix(dir, folder+"/")
	for _, half := range sweepHalf.Split(folder, -1) {
		name, rest, hasValue := strings.Cut(half, "=")
		if !hasValue {
			dir += half + "/" // a named combination
			continue
		}
		// Between two equal signs stand a value, a hyphen and the next name.
		pieces := strings.Split(rest, "=")
		for i, value := range pieces {
			nextName := ""
			if i < len(pieces)-1 {
				value, nextName, _ = strings.Cut(value, "-")
			}
			key := keyOf(name).name
			stated := slices.ContainsFunc(r.settings, func(s setting) bool { return strings.HasSuffix(key, s.name) })
			if !stated {
				r.set(name, jsonString(value))
			}
			name = nextName
		}
	}
	return dir
}

// completeInterrupted gives the last run file of an interrupted sweep, which lacks the overrides, those of the others in its folder.
func completeInterrupted(records []*record) []*record {
	interrupted := map[string]*record{} // by folder
	for _, r := range records {
		dir, name := path.Split(r.file.rel)
		if !r.run.Known && strings.HasPrefix(name, "run=") && sweepFolder.MatchString(path.Base(dir)) {
			interrupted[dir] = r
		}
	}
	for _, r := range records {
		dir, _ := path.Split(r.file.rel)
		if last := interrupted[dir]; last != nil && r.run.Known {
			last.settings = slices.Clone(r.settings)
			last.spread = r.spread
		}
	}
	return records
}
