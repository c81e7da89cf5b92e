package jsonout_test

import (
	"encoding/json"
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
