package workload

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/testenv"
)

// replayOutline reads a trace and lists its requests as "input/output@time".
func replayOutline(path string, l model.Load) (string, error) {
	requests, err := requestsOf(path, l)
	var list []string
	for _, r := range requests {
		list = append(list, fmt.Sprintf("%d/%d@%v", r.Input, r.Output, r.Due.Round(time.Microsecond)))
	}
	return strings.Join(list, " "), err
}

func requestsOf(path string, l model.Load) ([]Request, error) {
	if l.Speed == 0 {
		l.Speed = 1
	}
	trace, err := ReadTrace(path)
	if err == nil {
		err = trace.CheckLoad(l)
	}
	if err != nil {
		return nil, err
	}
	return slices.Collect(NewSchedule(l, trace, Seed{}).Requests), nil
}

// twoRequests writes two JSON lines, given the names of the time, the input and the output, and the two times.
// The requests have 1200 and 30 input tokens, and 7 and 4 output tokens.
func twoRequests(names, first, second string) string {
	n := strings.Fields(names)
	return fmt.Sprintf("{%q: %s, %q: 1200, %q: 7}\n{%[1]q: %[5]s, %[3]q: 30, %[4]q: 4}", n[0], first, n[1], n[2], second)
}

// mooncakeNames are the keys of Mooncake's public trace, whose times are in milliseconds.
const mooncakeNames = "timestamp input_length output_length"

// Every file holds the same two requests, 1.5 s apart. Mooncake, Bailian, Azure, BurstGPT and Vidur are public trace formats.
// A request with no output, like BurstGPT's first, is left out.
func TestTracesAsPeopleSaveThem(t *testing.T) {
	const azure = "TIMESTAMP,ContextTokens,GeneratedTokens\r\n"
	mooncake := twoRequests(mooncakeNames, "500", "2000")
	for name, text := range map[string]string{
		"Mooncake":                mooncake,
		"Mooncake in UTF-16":      utf16(strings.ReplaceAll(mooncake, "\n", "\r\n\r\n")),
		"Mooncake as a list":      "\ufeff[\n" + strings.ReplaceAll(mooncake, "\n", ",") + "]",
		"Mooncake as CSV":         "timestamp,input_length,output_length,hash_ids\n500,1200,7,\"[0, 1, 2]\"\n2000,30,4,[3]\n",
		"Bailian":                 strings.ReplaceAll(twoRequests(mooncakeNames, "0.5", "2"), "}", `, "chat_id": 1, "parent_chat_id": -1}`),
		"a unit in the key":       twoRequests("arrival_time_ns input_toks output_toks", "0", "1500000000"),
		"camel case":              twoRequests("timestampMs promptTokens completionTokens", "0", "1500"),
		"a unit in the header":    "Time (s),Prompt len,Output len\n0,1200,7\n1.5,30,4\n",
		"Unix seconds":            twoRequests(mooncakeNames, "1750000000", "1750000001.5"),
		"Unix milliseconds":       twoRequests("ts isl osl", "1750000000000", "1750000001500"),
		"Unix microseconds":       twoRequests("time input_tokens output_tokens", "1750000000000000", "1750000001500000"),
		"quoted Unix nanoseconds": twoRequests(mooncakeNames, `"1750000000000000000"`, `"1750000001500000000"`),
		"dates in JSON":           twoRequests("created_at prompt_tokens completion_tokens", `"2025-06-15T23:59:59Z"`, `"2025-06-16T02:00:00.5+02:00"`),
		"Azure 2023":              azure + "2023-11-16 23:59:59.0000000,1200,7\r\n2023-11-17 00:00:00.5000000,30,4\r\n",
		"Azure 2024":              azure + "2024-05-10 00:00:00+00:00,1200,7\r\n2024-05-10 00:00:01.5+00:00,30,4",
		"Azure, US dates":         azure + "1/2/2024 6:17:03 PM,\"1,200\",7\n1/2/2024 6:17:04.5 PM,30,4\n",
		"Azure, German":           "Anfragen\n\nTimestamp;Context Tokens;Generated Tokens\n16.11.2023 18:17:03,25;1200;7\n;;\n16.11.2023 18:17:04,75;30;4\n",
		"BurstGPT":                "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n5,GPT-4,9,0,9,API log\n45,GPT-4,1200,7,1207,API log\n46.5,GPT-4,30,4,34,API log\n",
		"Vidur, out of order":     "num_decode_tokens,arrived_at,num_prefill_tokens\n4,1.5,30.0\n7,0.0,1200\n",
	} {
		if got, err := replayOutline(writeTempFile(t, text), model.Load{}); err != nil || got != "1200/7@0s 30/4@1.5s" {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestAnUnclearTimeUnitIsAnErrorUntilItIsSet(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		unit model.TimeUnit
	}{
		"names of no known trace":             {twoRequests("arrival_time prompt_len output_len", "0", "1.5"), model.InSeconds},
		"likewise in CSV":                     {"timestamp,input_tokens,output_tokens\n0,1200,7\n1500,30,4\n", model.InMilliseconds},
		"seconds under Mooncake's names":      {twoRequests(mooncakeNames, "0.25", "1.75"), model.InSeconds},
		"microseconds under Mooncake's names": {twoRequests(mooncakeNames, "0", "1500000"), model.InMicroseconds},
		"nanoseconds under Mooncake's names":  {twoRequests(mooncakeNames, "0", "1500000000"), model.InNanoseconds},
	} {
		path := writeTempFile(t, c.text)
		if got, err := replayOutline(path, model.Load{}); !strings.Contains(fmt.Sprint(err), "set time-unit") {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
		if got, err := replayOutline(path, model.Load{TimeUnit: c.unit}); got != "1200/7@0s 30/4@1.5s" {
			t.Errorf("%s, in %s: got %s, %v", name, c.unit, got, err)
		}
	}
	got, err := replayOutline(writeTempFile(t, twoRequests(mooncakeNames, "0.25", "1.75")), model.Load{Speed: 0.001})
	if got != "1200/7@0s 30/4@1.5s" {
		t.Errorf("with a speed that makes up for the unit: got %s, %v", got, err)
	}
}

func TestBadTraces(t *testing.T) {
	const azure = "TIMESTAMP,ContextTokens,GeneratedTokens\n"
	const row = `{"timestamp":0,"input_length":5,"output_length":5}` + "\n"
	// A hash id names one block of a prompt's tokens. All blocks of a trace have one size.
	withIDs := func(input int, ids string) string {
		return fmt.Sprintf(`{"timestamp":0,"input_length":%d,"output_length":5,"hash_ids":%s}`, input, ids)
	}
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
		row + `{"time_ns":1,"input_length":5,"output_length":5}`:     "line 2: \"time_ns\" is not in the unit",
		row + "\n" + `{"timestamp":1,"input_length":5}`:              "line 3: output_length is missing",
		`{"timestamp":"noon","input_length":5,"output_length":5}`:    "must be a number or a date",
		`{"input_length":1e9,"output_length":5}`:                     "from 0 to 10000000",
		withIDs(48, "[1,2,3]") + withIDs(4800, "[1,2,3]"):            "set block-size",
		withIDs(48, "[[1]]"):                                         "list of numbers or strings",
		strings.Repeat("[", 100_000):                                 "not valid JSON",
	} {
		if _, err := requestsOf(writeTempFile(t, text), model.Load{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
	// Three ids mean at least two whole blocks, so a block of a 48-token prompt has at most 24 tokens.
	if _, err := requestsOf(writeTempFile(t, withIDs(48, "[1,2,3]")), model.Load{BlockSize: 512}); !strings.Contains(fmt.Sprint(err), "24 or less") {
		t.Errorf("a block size that is too large: got %v", err)
	}
}

// A trace gives each block of a prompt's tokens a hash id. The size of a block is inferred from each request's length and count of ids.
func TestTheBlockSizeFollowsFromTheLengths(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{1, 16, 20, 64, 100, 512, 1024, 4096}).Draw(t, "size")
		partialCounts := rapid.Bool().Draw(t, "a partial block has an id")
		// One long request is always there, so that only one size fits.
		lengths := append(rapid.SliceOf(rapid.IntRange(1, 50*size)).Draw(t, "lengths"), 300*size)
		var rows []TraceEntry
		for _, length := range lengths {
			ids := length / size
			if partialCounts && length%size > 0 {
				ids++
			}
			rows = append(rows, TraceEntry{Input: length, Blocks: make([]int64, ids)})
		}
		var blocks blockSizes
		blocks.infer(shapesOf(rows), 0) // a shape is a length with its count of ids; 0: the format has no usual size
		if blocks.tokens != size {
			t.Fatalf("got %d", blocks.tokens)
		}
	})
}

// sharedTokens returns how many leading tokens each prompt of a trace shares with the first.
func sharedTokens(t *testing.T, path string) (shared []int) {
	requests, err := requestsOf(path, model.Load{})
	if err != nil {
		t.Fatal(err)
	}
	bodies := NewBodies(model.Load{}, "m", TokenIDs(LargeVocabulary), NewSeed("a"), "") // prompts are token ids of a large vocabulary
	var first []int
	for _, r := range requests {
		var body struct{ Prompt []int }
		if err := json.Unmarshal(bodies.Append(nil, r), &body); err != nil {
			t.Fatal(err)
		}
		if first == nil {
			first = body.Prompt
			continue
		}
		n := 0
		for n < min(len(first), len(body.Prompt)) && first[n] == body.Prompt[n] {
			n++
		}
		shared = append(shared, n)
	}
	return shared
}

// Only the third id equals the first, so only that request shares a block of 32 tokens with the first.
func TestHashIDsOfAnyKindAreToldApart(t *testing.T) {
	var lines string
	for _, id := range []string{"18446744073709551615", "18446744073709551614", `"18446744073709551615"`, "-1", `"9f86d081"`, "9223372036854775807"} {
		lines += fmt.Sprintf(`{"timestamp": 0, "input_length": 100, "output_length": 1, "block_size": 32, "hash_ids": [%s]}`, id)
	}
	if got := sharedTokens(t, writeTempFile(t, lines)); !slices.Equal(got, []int{0, 32, 0, 0, 0}) {
		t.Errorf("shared tokens: %v", got)
	}
}

func TestATraceSaysHowItWasUnderstood(t *testing.T) {
	const line = `{"timestamp": %d, "input_length": 40, "output_length": 1, "hash_ids": [1, 2, 3]}`
	trace, err := ReadTrace(writeTempFile(t, fmt.Sprintf(line, 0)+fmt.Sprintf(line, 4000)+fmt.Sprintf(line, 8000)))
	if err != nil {
		t.Fatal(err)
	}
	const want = "2 requests over 2s, 0.50 req/s at speed 2; its times are read as ms; a hash id stands for 16 tokens"
	if got := trace.Describe(model.Load{Speed: 2, Requests: 2}); got != want {
		t.Errorf("got %s", got)
	}
}

func TestTracesThatWereOnceMisread(t *testing.T) {
	dir := testenv.Shared(t, "data", "faults")
	for name, want := range map[string]string{
		"trace-other-keys/trace.jsonl":      "3 requests over 1s",
		"trace-time-unit/seconds.jsonl":     "10 requests over 4.5s",
		"trace-time-unit/nanoseconds.jsonl": "4 requests over 1.5s",
	} {
		requests, err := requestsOf(filepath.Join(dir, name), model.Load{})
		if err != nil {
			t.Fatal(err)
		}
		last := requests[len(requests)-1]
		got := fmt.Sprintf("%d requests over %v", len(requests), last.Due.Round(time.Microsecond))
		if got != want || last.Input != 64 || last.Output != 4 {
			t.Errorf("%s: got %s, ending in %+v", name, got, last)
		}
	}
	if got := sharedTokens(t, filepath.Join(dir, "trace-block-size/trace.jsonl")); !slices.Equal(got, slices.Repeat([]int{32}, 9)) {
		t.Errorf("blocks of 16: shared tokens are %v", got)
	}
	requests, err := requestsOf(filepath.Join(dir, "hash-ids-64bit/trace.jsonl"), model.Load{})
	ids := map[int64]bool{}
	for _, r := range requests {
		ids[r.Blocks[0]] = true
	}
	if len(ids) != 6 {
		t.Errorf("64-bit ids: %d different blocks, %v", len(ids), err)
	}
}

// FuzzTrace checks that whatever is accepted can be described and sent in order.
func FuzzTrace(f *testing.F) {
	f.Add(twoRequests("arrival_time_ns input_toks output_toks", "0", "1500000000"))
	f.Add(twoRequests("created_at prompt_tokens completion_tokens", `"2025-06-15T23:59:59Z"`, `"2025-06-16T02:00:00.5+02:00"`))
	f.Add(`[{"timestamp": 1.5, "input_length": 40, "output_length": 1, "hash_ids": [1, "a", 3], "block_size": 16}]`)
	f.Add("Title\nTIMESTAMP;ContextTokens;GeneratedTokens\n16.11.2023 18:17:03,25;1.200;7\n")
	f.Add("arrived_at,num_prefill_tokens,num_decode_tokens,hash_ids\n0.5,30,4,1 2\n")
	f.Fuzz(func(t *testing.T, text string) {
		trace, err := parseTrace([]byte(text), false)
		l := model.Load{Speed: 1, Concurrency: 1, RangeRatio: 1}
		if err != nil || trace.CheckLoad(l) != nil {
			return
		}
		if said := trace.Describe(l); said != display.Printable(said) || strings.Contains(said, "NaN") || strings.Contains(said, "Inf") {
			t.Fatalf("described as %q", said)
		}
		var previous time.Duration
		for r := range NewSchedule(l, trace, Seed{}).Requests {
			if r.Due < previous || r.Input < 1 || r.Output < 1 || max(r.Input, r.Output) > model.MaxTokens || len(r.Blocks) > 0 && r.BlockTokens < 1 {
				t.Fatalf("after %v comes %+v", previous, r)
			}
			previous = r.Due
		}
	})
}
