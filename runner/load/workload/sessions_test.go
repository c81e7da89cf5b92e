package workload

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"sweeptui/model"
)

// parseSessions reads a trace of sessions, which are recorded conversations. It returns nil for a trace of single requests.
func parseSessions(text string) (*Sessions, error) {
	r := &sessionReader{}
	return r.finish(r.read(strings.NewReader(text)))
}

// outline writes each turn as "(INPUT>OUTPUT after PAUSE at EARLIEST KEPT+[IDS] agent BACKGROUND TURNS)", leaving out empty parts.
// INPUT is the tokens, then any text. The prompt's hash ids are the first KEPT of the previous turn's, then IDS.
// A hash id names a block of prompt tokens. EARLIEST counts from the session's start. "agent" gives a sub-agent that the turn starts.
func outline(turns []Turn) (text string) {
	for _, turn := range turns {
		text += fmt.Sprintf("(%d%s>%d", turn.Input, turn.Text, turn.Output)
		if turn.Pause > 0 {
			text += " after " + turn.Pause.Round(time.Millisecond).String()
		}
		if turn.Earliest > 0 {
			text += " at " + turn.Earliest.Round(time.Millisecond).String()
		}
		if turn.SharedBlocks+len(turn.Blocks) > 0 {
			text += fmt.Sprintf(" %d+%v", turn.SharedBlocks, turn.Blocks)
		}
		for _, agent := range turn.SubAgents {
			text += fmt.Sprintf(" agent %t %s", agent.Background, outline(agent.Turns))
		}
		text += ")"
	}
	return text
}

// sessionFiles holds a small trace in each public format, under that format's name, and faulty ones.
// want is what outlineSessions, below, writes for it, or the error.
var sessionFiles = map[string]struct{ text, want string }{
	"Bailian": {
		`{"chat_id":1,"parent_chat_id":-1,"timestamp":61.1,"input_length":32,"output_length":5,"type":"text","turn":1,"hash_ids":[1,2]}
		{"chat_id":2,"parent_chat_id":-1,"timestamp":61.6,"input_length":16,"output_length":6,"type":"text","turn":1,"hash_ids":[9]}
		{"chat_id":3,"parent_chat_id":1,"timestamp":63.1,"input_length":48,"output_length":7,"type":"text","turn":2,"hash_ids":[1,2,3]}
		{"chat_id":4,"parent_chat_id":3,"timestamp":64.1,"input_length":64,"output_length":8,"type":"text","turn":3,"hash_ids":[1,2,3,4]}`,
		"timed, restated; 0s (32>5 0+[1 2])(48>7 at 2s 2+[3])(64>8 at 3s 3+[4]); 500ms (16>6 0+[9])",
	},
	"Mooncake with new tokens": {
		"\ufeff" + `{"session_id":"a","input_length":600,"output_length":5,"hash_ids":[1,2]}` + "\r\n" +
			`{"session_id":"a","delay":1500,"input_length":20,"output_length":6,"hash_ids":[3]}`,
		"0s (600>5 0+[1 2])(20>6 after 1.5s 0+[3])",
	},
	"Mooncake with whole prompts": {
		`{"session_id":7,"timestamp":1000,"input_length":600,"output_length":5,"hash_ids":[1,2]}
		{"session_id":7,"timestamp":4000,"input_length":1100,"output_length":6,"hash_ids":[1,3,4]}`,
		"timed, restated; 0s (600>5 0+[1 2])(1100>6 at 3s 1+[3 4])",
	},
	"AIPerf": {
		`{"session_id":"s","turns":[{"text":"Hi","output_length":9},{"text":"More","delay":250}]}`,
		"0s (0Hi>9)(0More>0 after 250ms)",
	},
	"AIPerf with times": {
		`{"turns":[{"timestamp":2500,"texts":[{"name":"q","contents":["Late"]}],"output_length":9}]}
		{"turns":[{"timestamp":500,"text":"Hi","output_length":9},{"timestamp":4500,"text":"More"}]}`,
		"timed; 0s (0Hi>9)(0More>0 at 4s); 2s (0Late>9)",
	},
	"Weka": {
		`{"id":"x","models":["m"],"block_size":64,"hash_id_scope":"local","requests":[
			{"t":0,"type":"n","model":"m","in":130,"out":10,"hash_ids":[1,2],"api_time":2},
			{"t":9,"type":"s","model":"m","in":200,"out":11,"hash_ids":[1,2,3],"api_time":1,"think_time":6.5},
			{"t":11,"type":"subagent","status":"completed","duration_ms":5000,"requests":[
				{"t":0,"type":"n","in":70,"out":3,"hash_ids":[8],"api_time":1},{"t":3,"type":"n","in":90,"out":4,"hash_ids":[8]}]},
			{"t":12,"type":"subagent","status":"async_launched","duration_ms":null,"requests":[{"t":12,"type":"n","in":10,"out":2}]},
			{"t":20,"type":"s","model":"m","in":260,"out":12,"hash_ids":[1,2,3,4],"think_time":10}]}`,
		"restated; 0s (130>10 0+[1 2])(200>11 after 6.5s 2+[3] agent false (70>3 after 1s 0+[8])(90>4 after 2s 1+[]) agent true (10>2 after 2s))(260>12 after 4s 3+[4])",
	},
	"single requests":  {`{"chat_id":1,"parent_chat_id":-1,"timestamp":1,"input_length":32,"output_length":5}`, "no sessions"},
	"other names":      {`{"session_id":1,"prompt_tokens":32,"completion_tokens":5}`, "no sessions"},
	"a bad length":     {`{"session_id":1,"input_length":3}` + "\n\n" + `{"session_id":1,"input_length":-3}`, `line 3: "input_length" must be a whole number from 0 to 10000000, not -3`},
	"a bad agent":      {`{"requests":[{"in":1,"out":1},{"requests":[{"in":1}]}]}`, `line 1: request 2: request 1: it needs "in" and "out", its tokens`},
	"a cut-off record": {`{"turns":[{"text":"a"}]}` + "\n" + `{"turns":[`, "line 2: not valid JSON: unexpected EOF"},
}

func TestSessionTracesAreRead(t *testing.T) {
	for name, file := range sessionFiles {
		sessions, err := parseSessions(file.text)
		got := "no sessions"
		if err != nil {
			got = err.Error()
		} else if sessions != nil {
			got = outlineSessions(sessions)
		}
		if got != file.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, file.want)
		}
	}
}

func TestWhatASessionTraceDoesNotSendIsNamed(t *testing.T) {
	l := parsedLoad(t, `{"trace":"t","concurrency":1}`)
	const row = `{"session_id":1,"input_length":3,"output_length":2}` + "\n"
	for text, want := range map[string]string{
		row + row: "",
		row + row + `{"session_id":1,"input_length":3,"output_length":0}`:       "1 request without input or output tokens",
		row + `{"session_id":1,"input_length":3,"tools":[{"type":"function"}]}`: `"tools"`,
		row + row + `{"session_id":2,"input_length":3,"timestamp":5}`:           "the times at which sessions begin, as some have none",
		`{"requests":[{"in":1,"out":1},{"in":1,"out":0},{"in":0,"out":1}]}`:     "2 requests without input or output tokens",
		`{"turns":[{"text":"a","image":null,"images":[],"output_length":1}]}`:   "",
		`{"turns":[{"text":"a","output_length":1},{"images":["cat.png"]}]}`:     "images and other media, turns without text",
	} {
		sessions, err := parseSessions(text)
		if err != nil {
			t.Fatal(err)
		}
		if _, got, _ := strings.Cut(sessions.Describe(l), "; not sent: "); got != want {
			t.Errorf("%s:\n got %q\nwant %q", text, got, want)
		}
	}
}

// outlineSessions writes the trace's properties, then each session's start and outline. "timed" means that the file has start times.
// "restated" means that each turn describes its whole prompt, and not only a new message.
func outlineSessions(sessions *Sessions) string {
	var parts []string
	switch {
	case sessions.Timed && !sessions.sendsHistory:
		parts = append(parts, "timed, restated")
	case sessions.Timed:
		parts = append(parts, "timed")
	case !sessions.sendsHistory:
		parts = append(parts, "restated")
	}
	for _, s := range sessions.all {
		parts = append(parts, s.start.Round(time.Millisecond).String()+" "+outline(s.Turns))
	}
	return strings.Join(parts, "; ")
}

func parsedLoad(t testing.TB, values string) model.Load {
	t.Helper()
	l, err := model.ParseLoad(model.Value(values).Fields())
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// FuzzSessions checks that whatever is accepted can be planned, and written as JSON.
func FuzzSessions(f *testing.F) {
	for _, file := range sessionFiles {
		f.Add(file.text)
	}
	l := parsedLoad(f, `{"trace":"t","concurrency":2,"requests":2,"api":"chat"}`)
	bodies := NewBodies(l, "m", Words(), Seed{}, "")
	f.Fuzz(func(t *testing.T, text string) {
		sessions, err := parseSessions(text)
		if err != nil || sessions == nil || sessions.CheckLoad(l) != nil {
			return
		}
		sessions.Describe(l)
		script := NewScript(l, []Source{{Sessions: sessions}}, Seed{})
		plan, err := script.PlanUsers()
		if err != nil || plan.Count != 2 {
			t.Fatalf("the plan has %d requests: %v", plan.Count, err)
		}
		var seen IdealCache // a model of a prefix cache; here it only must not panic
		for _, user := range plan.Users {
			c, _ := script.Conversation(user.Conversations[0])
			h := NewHistory(bodies, c, c.Turns, 0, user.FirstTurn)
			for !h.Over() && h.Request().Input < 10_000 {
				seen.Add(h)
				if body := h.Append(nil); !json.Valid(body) {
					t.Fatalf("the body is %s", body)
				}
				h.Advance([]byte(`"x"`), 1, 1)
			}
		}
	})
}

func TestEachDistributionIsDrawnOnItsOwn(t *testing.T) {
	l := parsedLoad(t, `{"concurrency":1,"isl":{"mean":500,"sd":300},"osl":{"mean":100,"sd":100,"min":20,"max":400},"turns":{"mean":6,"sd":2},"think":{"mean":"2s","sd":"1s"}}`)
	script := NewScript(l, make([]Source, 1), Seed{})
	const conversations = 4000
	var n, input, squares, output, product, pause float64
	for number := range conversations {
		c, _ := script.Conversation(number)
		for _, turn := range c.Turns {
			if turn.Output < 20 || turn.Output > 400 {
				t.Fatalf("%+v is out of bounds", turn)
			}
			n++
			input += float64(turn.Input)
			squares += float64(turn.Input * turn.Input)
			output += float64(turn.Output)
			product += float64(turn.Input * turn.Output)
			pause += turn.Pause.Seconds()
		}
	}
	// Each ratio is the measured value over the expected one.
	for name, ratio := range map[string]float64{
		"turns":        n / conversations / 6,
		"isl":          input / n / 500,
		"its sd":       math.Sqrt(squares/n-input*input/n/n) / 300,
		"think":        pause / n / 2,
		"independence": product * n / input / output,
	} {
		if math.Abs(ratio-1) > 0.03 {
			t.Errorf("%s is off by a factor of %.3f", name, ratio)
		}
	}
}

// Varying turn counts are the hard case: at any moment, more users are in the long conversations.
func TestUsersStartAsFarIntoConversationsAsInTheSteadyState(t *testing.T) {
	const shape = `"isl":10,"osl":10,"turns":{"mean":8,"sd":6},"think":"10s","duration":"10s"`
	for _, pace := range []string{`"concurrency":3000`, `"rate":40`} {
		script := NewScript(parsedLoad(t, "{"+shape+","+pace+"}"), make([]Source, 1), Seed{})
		plan, err := script.PlanUsers()
		if err != nil {
			t.Fatal(err)
		}
		earlierTurns := 0
		for _, user := range plan.Users {
			earlierTurns += user.FirstTurn
		}
		const steady = ((8*8+6*6)/8.0 - 1) / 2 // the mean of earlier turns: (E[n²]/E[n] - 1) / 2
		// A rate of 40/s gives about 3200 users: those who arrived in the last 70 s (7 pauses of 10 s), and in the 10 s of the trial.
		// 3100 lies between that and the 3000 of the closed loop.
		if mean := float64(earlierTurns) / float64(len(plan.Users)); math.Abs(mean/steady-1) > 0.1 || math.Abs(float64(len(plan.Users))/3100-1) > 0.1 {
			t.Errorf("%s: %d users start after %.2f turns on average, want %.2f", pace, len(plan.Users), mean, steady)
		}
	}
}

func TestALongPrefixLeavesTheQuestionsTheirMeanAndSpread(t *testing.T) {
	script := NewScript(parsedLoad(t, `{"concurrency":1,"prefix":4000,"isl":{"mean":4200,"sd":200},"osl":1,"turns":10}`), make([]Source, 1), Seed{})
	var n, sum, squares float64
	for number := range 5000 {
		c, _ := script.Conversation(number)
		for _, turn := range c.Turns {
			n++
			sum += float64(turn.Input)
			squares += float64(turn.Input * turn.Input)
		}
	}
	if mean, sd := sum/n, math.Sqrt(squares/n-sum*sum/n/n); math.Abs(mean-200) > 4 || math.Abs(sd-200) > 10 {
		t.Errorf("a question has %.0f ± %.0f tokens, want 200 ± 200", mean, sd)
	}
}

// An agent's conversation lasts 30 x 0.1 s and a reader's 2 x 13.5 s, so a tenth of the users are agents at any moment.
func TestUsersStartInTheClassesInWhichTheySpendTheirTime(t *testing.T) {
	const mix = `[{"name":"agents","turns":30},{"name":"readers","turns":2,"think":"13.4s"}]`
	script := NewScript(parsedLoad(t, `{"concurrency":2000,"duration":"1m","isl":10,"osl":5,"mix":`+mix+`}`), make([]Source, 2), Seed{})
	plan, err := script.PlanUsers()
	if err != nil {
		t.Fatal(err)
	}
	pauses := []time.Duration{0, 13400 * time.Millisecond}
	users := make([]int, 2)
	for _, user := range plan.Users {
		class, _ := script.classOf(user.Conversations[0])
		users[class]++
		if user.Pause.Round(time.Millisecond) != pauses[class] {
			t.Fatalf("users of class %d start over %s, want %s", class, user.Pause, pauses[class])
		}
	}
	if users[0] < 160 || users[0] > 240 {
		t.Errorf("%d of 2000 users start as agents, want about 200", users[0])
	}
}

func TestOverlappingRequestsAreReportedAndPausesCountFromTheLatestReply(t *testing.T) {
	sessions, err := parseSessions(`{"requests":[{"t":0,"in":1,"out":1,"api_time":8},{"t":1,"in":2,"out":1,"api_time":2},{"t":9,"in":3,"out":1}]}`)
	if err != nil {
		t.Fatal(err)
	}
	if got := outline(sessions.all[0].Turns); got != "(1>1)(2>1)(3>1 after 1s)" {
		t.Errorf("got %s", got)
	}
	if got := sessions.Describe(parsedLoad(t, `{"trace":"t","concurrency":1}`)); !strings.Contains(got, "1 overlapping request will wait") {
		t.Errorf("got %q", got)
	}
}
