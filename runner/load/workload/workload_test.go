package workload

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"sweeptui/model"
	_ "sweeptui/runner/testenv/seeded"
)

func writeTempFile(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestOnlyWholeLinesOfAHugeFileAreRead(t *testing.T) {
	const byteLimit = 22 // ends inside "three"
	text, cut, err := readText(writeTempFile(t, utf16("one\ntwo\nthree\n")), byteLimit)
	if string(text) != "one\ntwo\n" || !cut || err != nil {
		t.Errorf("got %q, %v, %v", text, cut, err)
	}
	// A trace that was cut after a minute suffices only for a load that stays within the requests that were read.
	head := &Trace{Timed: true, truncated: true, clock: clock{unit: model.InSeconds}, Entries: []TraceEntry{{At: 0}, {At: 60}}}
	for _, c := range []struct {
		load   model.Load
		enough bool
	}{
		{model.Load{}, false},
		{model.Load{Requests: 2}, true},
		{model.Load{Duration: time.Minute}, true},
		{model.Load{Duration: time.Hour}, false},
	} {
		c.load.Speed = 1
		if (head.CheckLoad(c.load) == nil) != c.enough {
			t.Errorf("%+v: %v", c.load, head.CheckLoad(c.load))
		}
	}
}

func TestBodiesHoldTheLengthsDrawn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := model.Load{
			ISL: rapid.IntRange(1, 700).Draw(t, "isl"), OSL: rapid.IntRange(1, 50).Draw(t, "osl"),
			RangeRatio: rapid.Float64Range(0.01, 1).Draw(t, "ratio"), Prefix: rapid.IntRange(0, 9).Draw(t, "prefix"), Requests: 5,
		}
		vocabulary := rapid.SampledFrom([]int{50, 256, 1000, 1056, 32000}).Draw(t, "vocabulary")
		seed := NewSeed("%d", rapid.Int().Draw(t, "seed"))
		bodies := NewBodies(l, "m", TokenIDs(vocabulary), seed, "")
		for r := range NewSchedule(l, nil, seed).Requests {
			var body struct {
				Prompt    []int
				MaxTokens int `json:"max_tokens"`
			}
			err := json.Unmarshal(bodies.Append(nil, r), &body)
			within := func(n, most int) bool { return n <= most && n >= max(int(float64(most)*l.RangeRatio), 1) }
			lowestID := min(vocabulary*2/5, 400) // the lowest ids may be special tokens, so prompts avoid them
			if err != nil || len(body.Prompt) != r.Input || body.MaxTokens != r.Output || !within(r.Input, l.ISL) || !within(r.Output, l.OSL) ||
				slices.Max(body.Prompt) >= vocabulary || slices.Min(body.Prompt) < lowestID {
				t.Fatalf("request %+v has the body %+v (%v)", r, body, err)
			}
		}
	})
}

func TestPoissonArrivalsOfferTheStatedRate(t *testing.T) {
	l := model.Load{ISL: 1, OSL: 1, RangeRatio: 1, Rate: 100, Arrival: model.Poisson, Duration: 100 * time.Second}
	requests := slices.Collect(NewSchedule(l, nil, NewSeed("a")).Requests)
	short := 0
	for i, r := range requests[1:] {
		if gap := r.Due - requests[i].Due; gap < 0 {
			t.Fatalf("request %d is due before the one before", r.Index)
		} else if gap < 10*time.Millisecond {
			short++
		}
	}
	last := requests[len(requests)-1].Due
	share := float64(short) / float64(len(requests)) // of exponential gaps, 1 - 1/e are under the mean
	if len(requests) != 10_000 || last > l.Duration || last < l.Duration-time.Second/5 || math.Abs(share-(1-1/math.E)) > 0.02 {
		t.Errorf("%d requests, the last at %v, and %.3f of the gaps under the mean", len(requests), last, share)
	}
}

func TestATraceTakesItsLimitsAndPaceFromTheLoad(t *testing.T) {
	rows := []TraceEntry{{At: 0, Input: 1}, {At: 2, Input: 2}, {At: 4, Input: 3}}
	for _, c := range []struct {
		timed bool // the trace has arrival times
		load  model.Load
		want  string // "input@due" for each request; a closed loop starts its streams 50 µs apart
	}{
		{true, model.Load{Speed: 2}, "1@0s 2@1s 3@2s "},
		{true, model.Load{Speed: 2, Duration: 2 * time.Second}, "1@0s 2@1s "},
		{true, model.Load{Speed: 1, Requests: 2}, "1@0s 2@2s "},
		{false, model.Load{Concurrency: 2}, "1@0s 2@50µs 3@50µs "},
		{false, model.Load{Rate: 1, Arrival: model.Uniform, Duration: 4 * time.Second}, "1@0s 2@1s 3@2s 1@3s "},
	} {
		got := ""
		for r := range NewSchedule(c.load, &Trace{Entries: rows, Timed: c.timed}, Seed{}).Requests {
			got += fmt.Sprintf("%d@%v ", r.Input, r.Due)
		}
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func BenchmarkReadTrace(b *testing.B) {
	for _, lines := range []int{50_000, 500_000} {
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			path := writeTempFile(b, "TIMESTAMP,ContextTokens,GeneratedTokens\n"+strings.Repeat("2023-11-16 18:17:03.9799600,4808,10\n", lines))
			for b.Loop() {
				if _, err := ReadTrace(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
