package jsonout_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"sweeptui/results/jsonout"
)

func TestControlCharactersAreEscapedAndReadBack(t *testing.T) {
	want := slices.Repeat([]string{"a\x1b[2J\u009b\u202e\x7f <é> 漢"}, 10_000)
	var out strings.Builder
	if err := jsonout.Write(&out, jsonout.List[string](slices.Values(want))); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(out.String(), "\x1b\u009b\u202e\x7f") || !strings.Contains(out.String(), "<é> 漢") {
		t.Errorf("it starts %q", out.String()[:60])
	}
	var got []string
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil || !slices.Equal(got, want) {
		t.Errorf("it does not read back: %v", err)
	}
}

func TestALongListIsWrittenAsASliceIs(t *testing.T) {
	for _, n := range []int{0, 1, 128, 1000} {
		slice := []map[string]int{}
		for i := range n {
			slice = append(slice, map[string]int{"<\u202e>": i})
		}
		long := jsonout.LongList[map[string]int]{Len: n, Element: func(i int) map[string]int { return slice[i] }}
		var got, want strings.Builder
		err := errors.Join(jsonout.Write(&got, long), jsonout.WriteIndented(&got, long), jsonout.Write(&want, slice), jsonout.WriteIndented(&want, slice))
		if err != nil || got.String() != want.String() {
			t.Errorf("with %d elements it is %.200q, want %.200q: %v", n, &got, &want, err)
		}
	}
}
