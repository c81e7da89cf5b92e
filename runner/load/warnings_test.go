package load

import (
	"fmt"
	"strings"
	"testing"

	"sweeptui/model/sweep"
)

func TestAPlanSaysWhenConversationsWillOutgrowTheContext(t *testing.T) {
	// A shared prefix of 100 tokens, then 500 of question and 200 of reply in each turn: the eighth ends at 100 + 8 × 700 = 5,700.
	const chat = "prefix: 100, isl: 600, osl: 200, turns: 8"
	// flags are the server's. want is part of the one warning, or empty if there must be none.
	for _, c := range []struct{ flags, load, want string }{
		{"--max-model-len 5700", chat, ""},
		{"--max-model-len ${{ 5700 - 1 }}", chat, "about 100% of its conversations will outgrow --max-model-len 5699, from turn 8 on"},
		{"--max-model-len=4K", chat, "--max-model-len 4096, from turn 6 on"},
		{"--context-length 2048", "mix: [{name: one, isl: 9, osl: 9}, {name: chat, " + chat + "}]", "of class chat will outgrow --context-length 2048, from turn 3 on"},
		{"--max-model-len 1.5M -c 8", chat, ""},
		{"--ctx-size 0", chat, ""},
	} {
		text := fmt.Sprintf("server:\n  command: serve --port ${{ port }} %s\nload: {concurrency: [1, 2], %s}\n", c.flags, c.load)
		s, err := sweep.Parse("sweep.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		got := ContextWarnings(s.Plan)
		if len(got) != min(len(c.want), 1) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("%s: got %q, want %q", c.flags, got, c.want)
		}
	}
}

func TestAPlanSaysWhenAClassWillGetNoRequest(t *testing.T) {
	// The class "rare" has 1% of the weight. At about 8 turns each, 200 requests are 25 conversations, of which it can expect
	// less than one; 2,000 give it more than two. Each count of requests maps to the number of warnings.
	for requests, want := range map[int]int{200: 1, 2000: 0} {
		text := fmt.Sprintf("server: {command: 'serve --port ${{ port }}'}\nload: {concurrency: [1, 2], requests: %d, isl: 9, osl: 9, mix: [{name: chat, weight: 99, turns: 8}, {name: rare}]}\n", requests)
		s, err := sweep.Parse("sweep.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := RareClassWarnings(s.Plan); len(got) != want || want > 0 && !strings.Contains(got[0], "class rare") {
			t.Errorf("%d requests: got %q", requests, got)
		}
	}
}
