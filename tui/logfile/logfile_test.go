package logfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sweeptui/runner/testenv/seeded"
)

// write writes text at an offset of a file, which it creates if necessary.
func write(t interface{ Fatal(...any) }, path string, at int64, text string) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := file.WriteAt([]byte(text), at); err != nil || file.Close() != nil {
		t.Fatal(err)
	}
}

// texts returns the lines of an Excerpt, the part of a log that has been read. Read(path, Tail) reads the end of the log, and
// Follow adds what was appended since.
func texts(e Excerpt) (lines []string) {
	for _, line := range e.Lines {
		lines = append(lines, line.Text)
	}
	return lines
}

func TestProgressUpdatesAreOneLineAndEscapeCodesAreDropped(t *testing.T) {
	var log strings.Builder
	log.WriteString("\x1b[2J\x1b[1;1Hstarting\r\n")
	for i := range 10_000 {
		fmt.Fprintf(&log, "\rLoading safetensors checkpoint shards: %d/10000", i+1)
	}
	path := filepath.Join(t.TempDir(), "log")
	write(t, path, 0, log.String()+"\n\x1b[32mready\x1b[0m")
	e, err := Read(path, Tail)
	if want := []string{"starting", "Loading safetensors checkpoint shards: 10000/10000", "ready"}; err != nil || !slices.Equal(texts(e), want) {
		t.Errorf("got %q, %v", texts(e), err)
	}
}

func TestFollowingReadsOnlyWhatWasAppended(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	write(t, path, 0, "one\ntw")
	e, _ := Read(path, Tail)
	// The bytes that were already read change to capitals, which would show if Follow read them again.
	write(t, path, 0, "ONE\nTWo\nthree\n")
	if e, err := e.Follow(); err != nil || !slices.Equal(texts(e), []string{"one", "two", "three"}) {
		t.Errorf("got %q, %v", texts(e), err)
	}
}

func TestFollowingGivesTheSameLinesHoweverTheLogIsWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	rapid.Check(t, func(t *rapid.T) {
		_ = os.Remove(path)
		followed := Excerpt{Path: path}
		// Each part mixes letters, line endings and pieces of a colour code (ESC [ m), so a write may end inside any of them.
		for _, part := range rapid.SliceOfN(rapid.StringMatching("(a|é|\r|\n|\x1b|\\[|m){0,12}"), 1, 8).Draw(t, "parts") {
			write(t, path, followed.End, part)
			followed, _ = followed.Follow()
		}
		if whole, err := Read(path, 0); err != nil || !slices.Equal(whole.Lines, followed.Lines) {
			t.Fatalf("followed %v, read %v, %v", followed.Lines, whole.Lines, err)
		}
	})
}

// Each Step of a search reads stepBytes, and the text lies across the first such boundary.
func TestSearchFindsTextThatStraddlesTwoSteps(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	const at = stepBytes - 4
	write(t, path, at, "CUDA Error")
	write(t, path, 2*stepBytes-1, "\n")
	for _, s := range []Search{
		{Text: "cuda error"},
		{Text: "cuda ERROR", At: Tail, Backward: true},
		{Text: "cuda error", At: at + 1}, // starts inside the text, so it finds nothing
	} {
		want := s.At != at+1
		s.Path = path
		var err error
		for !s.Done && err == nil {
			s, err = s.Step()
		}
		if err != nil || s.Found != want || want && s.At != at {
			t.Errorf("got %+v, %v", s, err)
		}
	}
}
