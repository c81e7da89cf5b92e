package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	_ "sweeptui/runner/testenv/seeded"
)

// hasTime tells Read which row is the header.
func hasTime(cells []string) bool { return slices.Contains(cells, "time") }

// readTimeColumn reads text as a table, and returns the numbers in its column "time".
func readTimeColumn(text string) ([]float64, error) {
	t, err := Read([]byte(text), hasTime)
	if err != nil {
		return nil, err
	}
	var values []float64
	for _, r := range t.Rows {
		v, err := t.Number(r, t.Column("time"))
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, nil
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16Text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("n\ttime\r\n1\t0.5\r\n2\t1234\r\n")
	for name, text := range map[string]string{
		"clean":              "n,time\n1,0.5\n2,1234\n",
		"no last newline":    "n,time\n1,0.5\n2,1234",
		"byte order mark":    "\ufefftime,n\r\n0.5,1\r\n1234,2\r\n",
		"UTF-16 with tabs":   utf16Text,
		"carriage returns":   "n,time\r1,0.5\r2,1234\r",
		"decimal commas":     "n;time\n1;0,5\n2;1.234\n",
		"quoted commas":      "n,time\n1,\"0,5\"\n2,1234\n",
		"thousands":          "n,time\n1,0.5\n2,\"1,234\"\n",
		"spaced thousands":   "n;time\n1;0,5\n2;1\u202f234\n",
		"sep line":           "sep=:\nn:time\n1:0.5\n2:1234\n", // Excel's way to name the separator
		"title and blanks":   "The \"big\" run, in May\n,\n N , Time \n1, 0.5\n\n,\n# a note\n2,1234,\n",
		"header given twice": "n,time\n1,5e-1\nn,time\n2,1234\n",
	} {
		if got, err := readTimeColumn(text); err != nil || !slices.Equal(got, []float64{0.5, 1234}) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n1,2\n":                 "no header row",
		"n;time\n1;2\n2;1,234\n":     `line 3, column "time": "1,234" is ambiguous`, // no other cell shows which mark is the decimal one
		"n;time\n1;1.234\n":          `"1.234" is ambiguous`,
		"n,time\n\n1,soon\n":         `line 3, column "time": "soon" is not a number`,
		"n,time\n1,NaN\n":            "is not a number",
		"n,time\n1,1e999\n":          "is not a number",
		"n,time\n1,\n":               "the cell is empty",
		"n,time\n1,0,5\n":            "line 2: 3 cells under a header of 2",
		"n,time\n1,\"2\n":            "line 2: extraneous or missing",
		"n,time,size\n1,2,3\n2,1234": "line 3: the file is cut short",
	} {
		if _, err := readTimeColumn(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestEitherDecimalMarkGivesTheSameNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The final 0.5 shows which mark is the decimal one, so that no file is ambiguous.
		want := append(rapid.SliceOf(rapid.Float64Range(-1e9, 1e9)).Draw(t, "values"), 0.5)
		mark := rapid.SampledFrom([]string{".", ","}).Draw(t, "mark")
		text := "n;time\n"
		for i, v := range want {
			text += fmt.Sprintf("%d;%s\n", i, strings.Replace(strconv.FormatFloat(v, 'g', -1, 64), ".", mark, 1))
		}
		if got, err := readTimeColumn(text); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestTheShortcutsForNumbersAgreeWithThePatterns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringMatching(`-?[01]?\d{1,4}([., ex]\d{0,4}){0,2}`).Draw(t, "cell")
		var want marks
		if pointNumber().MatchString(cell) {
			want |= point
		}
		if commaNumber().MatchString(cell) {
			want |= comma
		}
		if got := possibleMarks(cell); got != want {
			t.Fatalf("%q has the marks %b, want %b", cell, got, want)
		}
	})
}
