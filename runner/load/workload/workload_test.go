package workload

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"sweeptui/model"
	_ "sweeptui/runner/testenv/seeded"
)

func write(t testing.TB, text string) string {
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

func TestTracesAsPeopleSaveThem(t *testing.T) {
	const (
		azure    = "TIMESTAMP,ContextTokens,GeneratedTokens\r\n"
		mooncake = `{"timestamp": 500, "input_length": 1200, "output_length": 7}` + "\n" + `{"timestamp": 2000, "input_length": 30, "output_length": 4}`
	)
	want := &Trace{Timed: true, Rows: []Row{{At: 0, Input: 1200, Output: 7}, {At: 1.5, Input: 30, Output: 4}}}
	for name, text := range map[string]string{
		"Mooncake":            mooncake,
		"Mooncake in UTF-16":  utf16(strings.ReplaceAll(mooncake, "\n", "\r\n\r\n")),
		"Mooncake as a list":  "\ufeff[\n" + strings.ReplaceAll(mooncake, "\n", ",") + "]",
		"Azure 2023":          azure + "2023-11-16 23:59:59.0000000,1200,7\r\n2023-11-17 00:00:00.5000000,30,4\r\n",
		"Azure 2024":          azure + "2024-05-10 00:00:00+00:00,1200,7\r\n2024-05-10 00:00:01.5+00:00,30,4",
		"Azure, US dates":     azure + "1/2/2024 6:17:03 PM,\"1,200\",7\n1/2/2024 6:17:04.5 PM,30,4\n",
		"Azure, German":       "Anfragen\n\nTimestamp;Context Tokens;Generated Tokens\n16.11.2023 18:17:03,25;1200;7\n;;\n16.11.2023 18:17:04,75;30;4\n",
		"BurstGPT":            "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n5,GPT-4,9,0,9,API log\n45,GPT-4,1200,7,1207,API log\n46.5,GPT-4,30,4,34,API log\n",
		"Vidur, out of order": "num_decode_tokens,arrived_at,num_prefill_tokens\n4,1.5,30.0\n7,0.0,1200\n",
	} {
		if got, err := ReadTrace(write(t, text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadTraces(t *testing.T) {
	const azure, row = "TIMESTAMP,ContextTokens,GeneratedTokens\n", `{"timestamp":0,"input_length":5,"output_length":5}` + "\n"
	for text, want := range map[string]string{
		"":                           "is not a trace",
		azure:                        "has no request",
		azure + "17:03.9,5,5\n":      `line 2, column "TIMESTAMP": "17:03.9" is not a date`,
		azure + "45246.76,5,5\n":     "is not a date",
		azure + "1/2/24 18:17,5,5\n": "with seconds",
		azure + "01/02/2024 23:59:59,5,5\n02/02/2024 00:00:01,5,5\n": "day or its month first",
		azure + "2023-11-16 18:17:03,-5,5\n":                         `line 2, column "ContextTokens"`,
		row + `{"timestamp":0,"input_len`:                            "line 2: not valid JSON",
		row + `{"input_length":5,"output_length":5}`:                 "line 2: some requests have a timestamp",
		row + "\n" + `{"timestamp":1,"input_length":5}`:              "line 3: output_length is missing",
		`{"timestamp":"noon","input_length":5,"output_length":5}`:    "number of milliseconds",
		`{"input_length":1e9,"output_length":5}`:                     "from 0 to 10000000",
		`{"input_length":48,"output_length":5,"hash_ids":[1,2,3]}`:   "block of 512",
		strings.Repeat("[", 100_000):                                 "not valid JSON",
	} {
		if _, err := ReadTrace(write(t, text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestOnlyWholeLinesOfAHugeFileAreRead(t *testing.T) {
	text, cut, err := readText(write(t, utf16("one\ntwo\nthree\n")), 22)
	if string(text) != "one\ntwo\n" || !cut || err != nil {
		t.Errorf("got %q, %v, %v", text, cut, err)
	}
	head := &Trace{Timed: true, cut: true, Rows: []Row{{At: 0}, {At: 60}}}
	for _, c := range []struct {
		load   model.Load
		enough bool
	}{{model.Load{}, false}, {model.Load{Requests: 2}, true}, {model.Load{Duration: time.Minute}, true}, {model.Load{Duration: time.Hour}, false}} {
		if c.load.Speed = 1; (head.Suits(c.load) == nil) != c.enough {
			t.Errorf("%+v: %v", c.load, head.Suits(c.load))
		}
	}
}

func TestPromptFiles(t *testing.T) {
	for name, text := range map[string]string{
		"JSONL, with a repeat": `{"prompt":"é one"}` + "\r\n\r\n" + `{"Prompt":"two\n\nmore"}` + "\n" + `{"prompt":"é one"}`,
		"UTF-16":               utf16(`{"text":"é one"}{"text":" "}{"instruction":"two","input":"more"}`),
		"ShareGPT": `[{"conversations":[{"from":"gpt","value":"x"},{"from":"human","value":"é one"},{"from":"human","value":"y"}]},
			{"conversations":[]}, {"conversations":[{"from":"system","value":"two"},{"from":"human","value":"more"}]}]`,
		"OpenAI batch": `{"body":{"messages":[{"role":"user","content":[{"type":"text","text":"é one"}]}]}}{"turns":["two\n\nmore","x"]}`,
		"strings":      `["é one", "two\n\nmore"]`,
	} {
		if got, err := ReadPrompts(write(t, text)); err != nil || !slices.Equal(got, Prompts{"é one", "two\n\nmore"}) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	for text, want := range map[string]string{
		"": "has no prompts", "Tell me a story": "line 1: not valid JSON", "{\"prompt\":\"caf\xe9\"}": "UTF-8",
		`{"prompt":"a"}` + "\n" + `{"query":"b"}`: "line 2: no prompt here", `{"prompt":[1,2]}`: "no prompt here",
	} {
		if _, err := ReadPrompts(write(t, text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestBodiesHoldTheLengthsDrawn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := model.Load{
			ISL: rapid.IntRange(1, 700).Draw(t, "isl"), OSL: rapid.IntRange(1, 50).Draw(t, "osl"),
			RangeRatio: rapid.Float64Range(0.01, 1).Draw(t, "ratio"), Prefix: rapid.IntRange(0, 9).Draw(t, "prefix"), Requests: 5,
		}
		vocabulary, seed := rapid.SampledFrom([]int{50, 256, 1000, 1056, 32000}).Draw(t, "vocabulary"), NewSeed("%d", rapid.Int().Draw(t, "seed"))
		bodies := NewBodies(l, "m", TokenIDs(vocabulary), seed, "")
		for r := range NewSchedule(l, nil, seed).Requests {
			var body struct {
				Prompt    []int
				MaxTokens int `json:"max_tokens"`
			}
			err := json.Unmarshal(bodies.Append(nil, r), &body)
			within := func(n, most int) bool { return n <= most && n >= max(int(float64(most)*l.RangeRatio), 1) }
			if err != nil || len(body.Prompt) != r.Input || body.MaxTokens != r.Output || !within(r.Input, l.ISL) || !within(r.Output, l.OSL) ||
				slices.Max(body.Prompt) >= vocabulary || slices.Min(body.Prompt) < min(vocabulary*2/5, 400) {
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
	last, share := requests[len(requests)-1].Due, float64(short)/float64(len(requests))
	if len(requests) != 10_000 || last > l.Duration || last < l.Duration-time.Second/5 || math.Abs(share-(1-1/math.E)) > 0.02 {
		t.Errorf("%d requests, the last at %v, and %.3f of the gaps under the mean", len(requests), last, share)
	}
}

func TestATraceTakesItsLimitsAndPaceFromTheLoad(t *testing.T) {
	rows := []Row{{At: 0, Input: 1}, {At: 2, Input: 2}, {At: 4, Input: 3}}
	for _, c := range []struct {
		timed bool
		load  model.Load
		want  string
	}{
		{true, model.Load{Speed: 2}, "1@0s 2@1s 3@2s "},
		{true, model.Load{Speed: 2, Duration: 2 * time.Second}, "1@0s 2@1s "},
		{true, model.Load{Speed: 1, Requests: 2}, "1@0s 2@2s "},
		{false, model.Load{Concurrency: 2}, "1@0s 2@50µs 3@50µs "},
		{false, model.Load{Rate: 1, Arrival: model.Uniform, Duration: 4 * time.Second}, "1@0s 2@1s 3@2s 1@3s "},
	} {
		got := ""
		for r := range NewSchedule(c.load, &Trace{Rows: rows, Timed: c.timed}, Seed{}).Requests {
			got += fmt.Sprintf("%d@%v ", r.Input, r.Due)
		}
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func BenchmarkReadTrace(b *testing.B) {
	for _, rows := range []int{50_000, 500_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			path := write(b, "TIMESTAMP,ContextTokens,GeneratedTokens\n"+strings.Repeat("2023-11-16 18:17:03.9799600,4808,10\n", rows))
			for b.Loop() {
				if _, err := ReadTrace(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
