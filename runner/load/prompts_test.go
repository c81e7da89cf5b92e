package load

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// A call is a request that the mock server received. loadOf makes a load from JSON members; isl defaults to 32.

// firstBlocks returns, sorted, the first 16 tokens of each prompt: the block that a prefix cache looks up first.
func firstBlocks(calls []call) (blocks []string) {
	for _, c := range calls {
		if prompt := c.prompt(); len(prompt) >= 16 {
			blocks = append(blocks, strings.Join(prompt[:16], " "))
		}
	}
	slices.Sort(blocks)
	return blocks
}

func countDistinct(sorted []string) int { return len(slices.Compact(slices.Clone(sorted))) }

func TestNoPromptRepeatsInAServersLifeAndEveryJobGetsTheSame(t *testing.T) {
	t.Parallel()
	for _, api := range []model.API{model.Completions, model.Chat} {
		m := newMock(t, answerAtOnce)
		// job runs several loads as one job would. A salt changes every prompt, for a server that may have seen them before.
		// hashes has a hash of each trial's request bodies.
		job := func(salt string) (blocks, hashes []string) {
			c := must(New(Target{URL: m.URL, Salt: salt}))
			for _, keys := range []string{`"concurrency":2`, `"concurrency":3`, `"concurrency":3`, `"concurrency":3,"seed":1`} {
				l := loadOf(`"api":%q,"requests":4,%s`, api, keys)
				wantNoError(t, c.TestCompletion(t.Context(), l))
				for number := 1; number <= 2; number++ {
					wantNoError(t, c.Warmup(t.Context(), l))
					hashes = append(hashes, runWithoutFailures(t, c, l, number).RequestsHash)
				}
			}
			return firstBlocks(m.takeCalls()), hashes
		}
		first, firstHashes := job("")
		second, secondHashes := job("")
		if !slices.Equal(first, second) || !slices.Equal(firstHashes, secondHashes) {
			t.Errorf("%s: two jobs got different prompts", api)
		}
		salted, saltedHashes := job("attempt 1")
		saltedAgain, _ := job("attempt 2")
		all := slices.Sorted(slices.Values(slices.Concat(first, salted, saltedAgain)))
		// A job runs 8 trials of 4 requests, each after a warm-up of at least 2.
		if len(first) < 8*6 || countDistinct(all) != len(all) || saltedHashes[0] == firstHashes[0] {
			t.Errorf("%s: only %d of %d first blocks are distinct", api, countDistinct(all), len(all))
		}
	}
}

func TestARetriedTrialGetsItsOwnPromptsAgain(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	l := loadOf(`"concurrency":2,"range-ratio":0.5`)
	uninterrupted := clientFor(m.URL)
	runWithoutFailures(t, uninterrupted, l, 1)
	if runWithoutFailures(t, uninterrupted, l, 2).RequestsHash != runWithoutFailures(t, clientFor(m.URL), l, 2).RequestsHash {
		t.Error("trial 2 depends on what ran before it")
	}
}

func TestAPrefixIsSharedWithinOneTrial(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	c := clientFor(m.URL)
	l := loadOf(`"isl":40,"prefix":20,"concurrency":2,"requests":6`)
	runWithoutFailures(t, c, l, 1)
	runWithoutFailures(t, c, l, 2)
	prefixes, rests := map[string]int{}, map[string]int{}
	for _, call := range m.takeCalls() {
		prefixes[fmt.Sprint(call.IDs[:20])]++
		rests[fmt.Sprint(call.IDs[20:23], len(call.IDs) == 40)]++
	}
	if !slices.Equal(slices.Collect(maps.Values(prefixes)), []int{6, 6}) || len(rests) != 12 {
		t.Errorf("prefixes %v, rests %v", prefixes, rests)
	}
}

func TestTheFieldsOfARequest(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	m.servePage("/v1/models", `{"data":[{"id":"qwen","root":"/w"},{"id":"alias","root":"/w"},{"id":"lora","parent":"qwen"}]}`)
	// Each load's keys map to the fields of the request body, other than the prompt.
	for keys, want := range map[string]string{
		`"osl":5`: `ignore_eos=true max_tokens=5 model="qwen" stream=true stream_options={"include_usage":true}`,
		`"model":"a\"b","extra":{"ignore_eos":null,"stream_options":null,"max_completion_tokens":5,"nvext":{"x":[1]}}`: `max_completion_tokens=5 model="a\"b" nvext={"x":[1]} stream=true`,
	} {
		r := runWithoutFailures(t, clientFor(m.URL), loadOf(`"concurrency":1,"requests":1,%s`, keys), 1)
		call := m.takeCalls()[0]
		var fields []string
		for _, name := range slices.Sorted(maps.Keys(call.Fields)) {
			if name != "prompt" {
				fields = append(fields, name+"="+string(call.Fields[name]))
			}
		}
		if got := strings.Join(fields, " "); got != want || len(call.IDs) != 32 || r.Samples[0].Asked != 5 || call.Header.Get("Authorization") != "" {
			t.Errorf("got %s with %d ids, asking for %d\nwant %s", got, len(call.IDs), r.Samples[0].Asked, want)
		}
	}
}

// The server accepts only the ordinary tokens of testenv's tiny model: ids from 259, after the special and byte tokens, to 1055.
func TestIDsFitASmallVocabularyThatIsNotListed(t *testing.T) {
	t.Parallel()
	m := newMock(t, func(w http.ResponseWriter, c call) {
		if slices.Max(c.IDs) >= 1056 || slices.Min(c.IDs) < 259 {
			http.Error(w, "Token id is out of vocabulary", http.StatusBadRequest)
			return
		}
		answerAtOnce(w, c)
	})
	c := clientFor(m.URL)
	l := loadOf(`"concurrency":2`)
	wantNoError(t, c.TestCompletion(t.Context(), l))
	runWithoutFailures(t, c, l, 1)
}

func TestChatTextIsCalibrated(t *testing.T) {
	t.Parallel()
	for _, isl := range []int{100, 1000, 20000} {
		m := newMock(t, func(w http.ResponseWriter, c call) {
			tokens := 30 + len(c.prompt()) + strings.Count(c.Text, "a") // a template, and words of uneven cost
			if tokens > isl*5/4 {
				t.Errorf("a prompt of %d tokens, for a load of %d", tokens, isl)
			}
			finishStream(w, tokens, c.MaxTokens)
		})
		got := stats.Summarize(runWithoutFailures(t, clientFor(m.URL), loadOf(`"api":"chat","isl":%d,"concurrency":2`, isl), 1))
		// A trial sends 10 requests for each of the 2 streams.
		if mean := float64(got.InputTokens) / 20; math.Abs(mean/float64(isl)-1) > 0.03 {
			t.Errorf("prompts of %v tokens, want %d", mean, isl)
		}
	}
}

func TestCalibrationIsNotMisledByAServerThatTruncatesPrompts(t *testing.T) {
	t.Parallel()
	const isl, window, template = 2000, 512, 30
	for _, tokensPerWord := range []int{1, 3} {
		m := newMock(t, func(w http.ResponseWriter, c call) {
			finishStream(w, min(template+tokensPerWord*len(c.prompt()), window), c.MaxTokens)
		})
		runWithoutFailures(t, clientFor(m.URL), loadOf(`"api":"chat","isl":%d,"concurrency":1,"requests":1`, isl), 1)
		calls := m.takeCalls()
		sent := template + tokensPerWord*len(calls[len(calls)-1].prompt())
		if math.Abs(float64(sent)/isl-1) > 0.01 {
			t.Errorf("at %d tokens a word, the prompt has %d tokens, want %d", tokensPerWord, sent, isl)
		}
	}
}

// promptFile writes a file of n distinct prompts, each of which ends in `"why"?`.
func promptFile(t *testing.T, n int) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, "{\"prompt\": \"Question %d: \\\"why\\\"?\"}\n", i)
	}
	return writeTempFile(t, lines.String())
}

// realPrompts returns, sorted, the prompts that came from a promptFile, leaving out the random ones of warm-ups.
func realPrompts(calls []call) (texts []string) {
	for _, c := range calls {
		if strings.Contains(c.Text, `"why"?`) {
			texts = append(texts, c.Text)
		}
	}
	slices.Sort(texts)
	return texts
}

func TestRealPromptsAreReusedOnlyAfterAReset(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	m.servePage("POST /reset", "")
	path := promptFile(t, 13)
	c := clientFor(m.URL)
	l := loadOf(`"prompts":%q,"concurrency":2,"requests":4`, path)
	other := loadOf(`"prompts":%q,"concurrency":1,"requests":4,"seed":5,"api":"chat"`, path)
	wantNoError(t, c.Warmup(t.Context(), l))
	first := runWithoutFailures(t, c, l, 1)
	runWithoutFailures(t, c, l, 2)
	runWithoutFailures(t, c, other, 1)
	if texts := realPrompts(m.takeCalls()); len(texts) != 12 || countDistinct(texts) != 12 {
		t.Errorf("sent %q", texts)
	}
	_, err := c.Trial(t.Context(), l, 3, nil) // 12 of the 13 prompts are used up
	wantError(t, err, "the 1 that are still unused")
	_, err = c.Trial(t.Context(), loadOf(`"prompts":%q,"concurrency":1,"duration":"1m"`, path), 1, nil)
	wantError(t, err, "set server.reset")

	wantNoError(t, c.Reset(t.Context(), "/reset"))
	if runWithoutFailures(t, c, l, 3).RequestsHash != first.RequestsHash {
		t.Error("after a reset, the prompts did not start over")
	}
	m.takeCalls()
	for _, salt := range []string{"a", "b"} {
		runWithoutFailures(t, must(New(Target{URL: m.URL, Salt: salt})), l, 1)
	}
	if texts := realPrompts(m.takeCalls()); countDistinct(texts) != 8 || strings.HasPrefix(texts[0], "Question") {
		t.Errorf("two jobs on a shared server sent %q", texts)
	}
}

// Check says whether a load's file suffices for some trials. By default, a trial sends 10 requests for each stream.
func TestCheck(t *testing.T) {
	t.Parallel()
	prompts := promptFile(t, 30)
	timed := writeTempFile(t, "arrived_at,num_prefill_tokens,num_decode_tokens\n0,5,5\n1,5,5\n")
	lengths := writeTempFile(t, "num_prefill_tokens,num_decode_tokens\n5,5\n")
	for _, c := range []struct {
		load   model.Load
		trials int
		reset  bool // the server's cache is emptied between trials, so prompts may be reused
		want   string
	}{
		{loadOf(`"concurrency":1`), 3, false, ""},
		{loadOf(`"prompts":%q,"concurrency":1`, prompts), 3, false, ""},
		{loadOf(`"prompts":%q,"concurrency":1`, prompts), 4, false, "has 30 distinct prompts, and 40 are needed"},
		{loadOf(`"prompts":%q,"concurrency":1`, prompts), 4, true, ""},
		{loadOf(`"prompts":%q,"rate":4,"duration":"10s"`, prompts), 4, true, "40 are needed"},
		{loadOf(`"prompts":%q,"concurrency":1`, prompts+"x"), 1, false, "inputx: no such file"},
		{loadOf(`"trace":%q,"concurrency":1`, timed), 3, false, ""},
		{loadOf(`"trace":%q,"rate":1`, timed), 3, false, "remove rate"},
		{loadOf(`"trace":%q,"requests":3`, timed), 3, false, "has 2 requests, fewer than the 3"},
		{loadOf(`"trace":%q`, lengths), 3, false, "add concurrency or rate"},
		{loadOf(`"trace":%q,"rate":1`, lengths), 3, false, ""},
		{loadOf(`"trace":%q,"rate":1,"speed":2`, lengths), 3, false, "remove speed"},
		{loadOf(`"trace":%q`, t.TempDir()), 3, false, "not a regular file"},
	} {
		wantError(t, Check(c.load, c.trials, c.reset), c.want)
	}
	l := loadOf(`"prompts":%q,"concurrency":1`, prompts)
	wantError(t, CheckAll([]model.Load{l, l}, 2, false), "40 are needed")
}

// In a Mooncake trace, each hash id stands for a block of 512 tokens. These two requests share block 0.
func TestMooncakeBlocksAreSharedWithinOneTrial(t *testing.T) {
	t.Parallel()
	m := newMock(t, answerAtOnce)
	l := loadOf(`"speed":10,"trace":%q`, writeTempFile(t, `{"timestamp": 1000, "input_length": 1100, "output_length": 1, "hash_ids": [0, 1, 2]}
{"timestamp": 1500, "input_length": 600, "output_length": 2, "hash_ids": [0, 3]}`))
	c := clientFor(m.URL)
	wantNoError(t, c.Warmup(t.Context(), l))
	r := runWithoutFailures(t, c, l, 1)
	runWithoutFailures(t, c, l, 2)
	calls := m.takeCalls()
	if blocks := firstBlocks(calls); len(blocks) != 8 || countDistinct(blocks) != 5 {
		t.Errorf("%d first blocks, %d distinct", len(blocks), countDistinct(blocks))
	}
	a, b := calls[4].IDs, calls[5].IDs // the first trial's, after four warm-up requests
	if len(a)+len(b) != 1700 || !slices.Equal(a[:512], b[:512]) || slices.Equal(a[512:516], b[512:516]) {
		t.Errorf("prompts of %d and %d ids do not share exactly one block", len(a), len(b))
	}
	due := func(s model.Sample) float64 { return s.Start - s.Late }
	gap := math.Abs(due(r.Samples[1]) - due(r.Samples[0]))
	if math.Abs(gap-50) > 0.01 { // 500 ms, replayed 10 times as fast
		t.Errorf("samples %+v", r.Samples)
	}
}
