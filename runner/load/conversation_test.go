package load

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/runner/testenv"
)

type message struct{ Role, Content string }

// An exchange is a request of a conversation as a recorder saw it, with its reply.
type exchange struct {
	call           // the request's header, JSON fields, number by arrival and, if the prompt is token ids, IDs
	messages       []message
	reply          string
	arrived, ended time.Time
}

func (e exchange) tokens() int {
	n := len(e.IDs)
	for _, m := range e.messages {
		n += len(strings.Fields(m.Content))
	}
	return n
}

// A recorder is a mock server that keeps each conversation's requests and replies. It counts a word as a token,
// and gives each request a unique reply. A session is one conversation, as told by the X-Session header.
type recorder struct {
	*mock
	name      string                                    // appears in each reply, so that two recorders reply differently
	intercept func(http.ResponseWriter, *exchange) bool // if set, sees each request first, and returns true if it has answered in the recorder's place

	mu       sync.Mutex
	sessions map[string][]exchange // by X-Session; the client's test requests have no such header, and are not kept
}

func newRecorder(t *testing.T, name string) *recorder {
	r := &recorder{name: name, sessions: map[string][]exchange{}}
	r.mock = newMock(t, r.answer)
	return r
}

func (r *recorder) answer(w http.ResponseWriter, c call) {
	e := exchange{call: c, arrived: time.Now()}
	_ = json.Unmarshal(c.Fields["messages"], &e.messages) // a completion has none
	session := c.Header.Get("X-Session")
	refused := session != "" && r.intercept != nil && r.intercept(w, &e)
	for i := 0; i < c.MaxTokens && !refused; i++ {
		text := fmt.Sprintf(" %s\"%d.%d\\é", r.name, c.Number, i)
		e.reply += text
		sendEvent(w, fmt.Sprintf(`{"choices":[{"delta":{"content":%s}}]}`, string(model.ValueOf(text))))
	}
	e.ended = time.Now()
	if session != "" {
		r.mu.Lock()
		r.sessions[session] = append(r.sessions[session], e)
		r.mu.Unlock()
	}
	if !refused {
		sendEvent(w, fmt.Sprintf(`{"choices":[{"delta":{},"finish_reason":"length"}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, e.tokens(), c.MaxTokens))
		sendEvent(w, "[DONE]")
	}
}

// takeSessions returns the sessions so far and forgets them.
func (r *recorder) takeSessions() map[string][]exchange {
	r.mu.Lock()
	defer r.mu.Unlock()
	sessions := r.sessions
	r.sessions = map[string][]exchange{}
	return sessions
}

// takeSessionsInOrder returns the sessions by when they began.
func (r *recorder) takeSessionsInOrder() [][]exchange {
	return slices.SortedFunc(maps.Values(r.takeSessions()), func(a, b []exchange) int { return a[0].Number - b[0].Number })
}

// sessionLoad parses a load from JSON members, with the header by which a recorder tells conversations apart.
// isl defaults to 32 and osl to 4. think is a user's pause between turns.
func sessionLoad(format string, args ...any) model.Load {
	return loadOf(`"session-header":"X-Session",`+format, args...)
}

// roles returns the initial of each message's role: "suau" for system, user, assistant, user.
func roles(messages []message) (text string) {
	for _, m := range messages {
		text += m.Role[:1]
	}
	return text
}

func TestAServerSeesTheRolesHistoriesPausesAndHeadersThatWereAskedFor(t *testing.T) {
	t.Parallel()
	const think = 40 * time.Millisecond
	r := newRecorder(t, "a")
	recording := runWithoutFailures(t, clientFor(r.URL), sessionLoad(`"isl":50,"prefix":20,"osl":3,"turns":4,"think":"40ms","concurrency":4,"requests":32`), 1)

	// Users start midway through their first conversations, so joinedAt must come to hold all four turns.
	joinedAt := map[int]bool{}
	systems := map[string]bool{}
	questions := map[string]bool{}
	requests := 0
	sessions := r.takeSessions()
	for _, session := range sessions {
		requests += len(session)
		firstTurn := len(session[0].messages) / 2
		joinedAt[firstTurn] = true
		systems[session[0].messages[0].Content] = true
		questions[session[0].messages[1].Content] = true
		for i, e := range session {
			turn := firstTurn + i
			if want := "su" + strings.Repeat("au", turn-1); roles(e.messages) != want || turn > 4 {
				t.Fatalf("turn %d has the roles %s", turn, roles(e.messages))
			}
			// The system prefix has 20 tokens, each question the other 30 of isl, and each reply 3.
			if want := 20 + 30*turn + 3*(turn-1); e.tokens() != want || e.MaxTokens != 3 {
				t.Errorf("turn %d has %d tokens and asks for %d, want %d and 3", turn, e.tokens(), e.MaxTokens, want)
			}
			if i == 0 {
				continue
			}
			before := session[i-1]
			if want := append(slices.Clone(before.messages), message{"assistant", before.reply}); !slices.Equal(e.messages[:len(want)], want) {
				t.Errorf("the history is\n%q, want\n%q", e.messages, want)
			}
			if pause := e.arrived.Sub(before.ended); pause < think {
				t.Errorf("a user paused for %s", pause)
			}
		}
	}
	if requests != 32 || len(systems) != 1 || len(questions) != len(sessions) || len(joinedAt) != 4 {
		t.Errorf("%d requests, %d system messages, %d openings of %d sessions, which began at turns %v", requests, len(systems), len(questions), len(sessions), joinedAt)
	}
	// Seen counts the prompt tokens that the server already had: all but the new question, except in a user's first (Opening) request.
	// Sent, the client's own count of prompt tokens, is set only if the server's count (Input) disagrees.
	for _, s := range recording.Samples {
		historyWasSent := s.Turn > 1 && !s.Opening
		if want := s.Input - 30; historyWasSent && s.Seen != want || s.Sent != 0 {
			t.Errorf("%+v should have %d tokens that were seen before", s, want)
		}
	}
}

// questionsOf returns the parts of each request that do not depend on the server's replies: its message count, max_tokens and last message.
func questionsOf(sessions map[string][]exchange) map[string][]string {
	questions := map[string][]string{}
	for id, session := range sessions {
		for _, e := range session {
			questions[id] = append(questions[id], fmt.Sprint(len(e.messages), e.MaxTokens, e.messages[len(e.messages)-1]))
		}
	}
	return questions
}

func TestEveryJobGetsTheSameConversations(t *testing.T) {
	t.Parallel()
	for _, pace := range []string{`"concurrency":5`, `"rate":100`} {
		l := sessionLoad(`"isl":{"mean":30,"sd":20},"osl":{"mean":3,"sd":2},"turns":{"mean":4,"sd":2},"think":{"mean":"5ms","sd":"5ms"},"requests":60,%s`, pace)
		quick, uneven := newRecorder(t, "a"), newRecorder(t, "b")
		uneven.intercept = func(_ http.ResponseWriter, e *exchange) bool {
			time.Sleep(time.Duration(e.Number%7) * 3 * time.Millisecond) // so that its users finish their turns in another order
			return false
		}
		client := clientFor(quick.URL)
		first := runWithoutFailures(t, client, l, 1)
		other := runWithoutFailures(t, clientFor(uneven.URL), l, 1)
		sent := questionsOf(quick.takeSessions())
		if !maps.EqualFunc(sent, questionsOf(uneven.takeSessions()), slices.Equal) || first.RequestsHash != other.RequestsHash || len(first.Samples) != 60 {
			t.Errorf("%s: two jobs got different conversations, with the manifests %s and %s", pace, first.RequestsHash, other.RequestsHash)
		}
		second := runWithoutFailures(t, client, l, 2)
		for id := range quick.takeSessions() {
			if sent[id] != nil || second.RequestsHash == first.RequestsHash {
				t.Errorf("%s: the second trial repeats %s", pace, id)
			}
		}
	}
}

// Recording.Schedule is the time over which the conversations were due to start, in seconds. It is needed to detect overload.
func TestConversationsAtARateRecordTheirSchedule(t *testing.T) {
	t.Parallel()
	l := sessionLoad(`"isl":30,"osl":3,"turns":2,"rate":100,"duration":"200ms"`)
	recording := runWithoutFailures(t, clientFor(newRecorder(t, "a").URL), l, 1)
	if recording.Schedule != 0.2 || len(recording.Samples) != 40 {
		t.Errorf("%d requests in a schedule of %v s", len(recording.Samples), recording.Schedule)
	}
}

func TestAFailedTurnEndsItsConversationAndCounts(t *testing.T) {
	t.Parallel()
	r := newRecorder(t, "a")
	r.intercept = func(w http.ResponseWriter, e *exchange) bool {
		if len(e.messages) == 3 { // a conversation's second turn, so 10 requests make 5 conversations
			http.Error(w, "broken", http.StatusInternalServerError)
		}
		return len(e.messages) == 3
	}
	recording := runTrial(t, clientFor(r.URL), sessionLoad(`"turns":5,"concurrency":1,"requests":10`), 1)
	if sessions := r.takeSessions(); len(sessions) != 5 || len(failures(recording)) != 5 || len(recording.Samples) != 10 {
		t.Errorf("%d sessions, with %d of %d requests failed", len(sessions), len(failures(recording)), len(recording.Samples))
	}
}

func TestACutHistoryIsNoticed(t *testing.T) {
	t.Parallel()
	r := newRecorder(t, "a")
	r.intercept = func(_ http.ResponseWriter, e *exchange) bool {
		e.messages = e.messages[max(len(e.messages)-3, 0):] // as Ollama does
		return false
	}
	var counts stats.TokenCounts
	recording := runWithoutFailures(t, clientFor(r.URL), sessionLoad(`"isl":100,"turns":5,"concurrency":1`), 1)
	counts.Add(new(stats.Summarize(recording)))
	if !strings.Contains(counts.Mismatch(), "cut its prompts") {
		t.Errorf("got %q", counts.Mismatch())
	}
}

func TestRealConversationsKeepTheirRolesAndLengths(t *testing.T) {
	t.Parallel()
	var file string
	for i := range 2 {
		file += fmt.Sprintf(`{"conversations":[{"from":"system","value":"Be brief."},{"from":"human","value":"Hello %d"},{"from":"gpt","value":"Hello to you"},`+
			`{"from":"human","value":"And \"now\"?"},{"from":"gpt","value":"Nothing."}]}`+"\n", i)
	}
	keys := fmt.Sprintf(`{"prompts":%q,"turns":"all","concurrency":1,"requests":4,"session-header":"X-Session"}`, writeTempFile(t, file))
	l := must(model.ParseLoad(model.Value(keys).Fields()))
	wantNoError(t, Check(l, 1, false)) // the file has enough prompts for 1 trial, but not for 2
	wantError(t, Check(l, 2, false), "has 2 distinct prompts, and 4 are needed")
	r := newRecorder(t, "a")
	client := clientFor(r.URL)
	runWithoutFailures(t, client, l, 1)
	for _, session := range r.takeSessionsInOrder() {
		want := []message{{"system", "Be brief."}, session[0].messages[1], {"assistant", session[0].reply}, {"user", `And "now"?`}}
		if !slices.Equal(session[1].messages, want) || !strings.HasPrefix(want[1].Content, "Hello") || session[0].MaxTokens != 3 || session[1].MaxTokens != 2 {
			t.Errorf("got %q, asking for %d and %d tokens", session[1].messages, session[0].MaxTokens, session[1].MaxTokens)
		}
	}
	_, err := client.Trial(t.Context(), l, 2, nil)
	wantError(t, err, "too few")
}

func TestAMixSendsEachClassItsShare(t *testing.T) {
	t.Parallel()
	r := newRecorder(t, "a")
	l := sessionLoad(`"concurrency":4,"requests":80,"mix":[{"name":"short","weight":3,"isl":10},{"name":"long","isl":200,"osl":2,"model":"other"}]`)
	client := clientFor(r.URL)
	wantNoError(t, client.Warmup(t.Context(), l))
	r.takeSessions()
	whole := stats.Summarize(runWithoutFailures(t, client, l, 1)).Breakdown.OfWholeTrials()
	sent := map[string]int{}
	for _, session := range r.takeSessions() {
		sent[fmt.Sprint(session[0].tokens(), session[0].MaxTokens, " ", string(session[0].Fields["model"]))]++
	}
	// The keys are the input length, the output length and the model.
	if want := map[string]int{"10 4 ": 60, `200 2 "other"`: 20}; !maps.Equal(sent, want) || whole.Class("short").Requests != 60 || whole.Class("long").Requests != 20 {
		t.Errorf("sent %v, and counted %+v", sent, whole)
	}
}

func TestAgentsRunBesideEachOtherAndTheirParentWaits(t *testing.T) {
	t.Parallel()
	// A coding agent's conversation in the public Weka trace format: a request, two sub-agents, and a request after both have ended.
	// Each hash id stands for a block of 4 tokens, and equal ids get equal tokens within one conversation.
	const session = `{"id":"%d","block_size":4,"hash_id_scope":"local","requests":[
		{"t":0,"type":"s","in":10,"out":1,"hash_ids":[1,2],"api_time":5},
		{"t":5,"type":"subagent","duration_ms":2000,"requests":[{"t":5,"type":"n","in":9,"out":2,"hash_ids":[1,7]}]},
		{"t":5,"type":"subagent","duration_ms":1000,"requests":[{"t":5,"type":"n","in":9,"out":2,"hash_ids":[1,8]}]},
		{"t":7.03,"type":"s","in":18,"out":3,"hash_ids":[1,2,3,4],"api_time":1}]}` + "\n"
	r := newRecorder(t, "a")
	// The server holds each sub-agent's request (out: 2) until its sibling's arrives, so the trial ends only if they run concurrently.
	var bothAgents [2]sync.WaitGroup
	var agents atomic.Int64
	bothAgents[0].Add(2)
	bothAgents[1].Add(2)
	r.intercept = func(_ http.ResponseWriter, e *exchange) bool {
		if e.MaxTokens == 2 {
			pair := &bothAgents[(agents.Add(1)-1)/2]
			pair.Done()
			pair.Wait()
		}
		return false
	}
	recording := runWithoutFailures(t, clientFor(r.URL), sessionLoad(`"trace":%q,"concurrency":1,"timeout":"1m"`, writeTempFile(t, fmt.Sprintf(session+session, 1, 2))), 1)
	sessions := r.takeSessionsInOrder()
	if len(sessions) != 6 { // two conversations, each a parent and two sub-agents
		t.Fatalf("got %d sessions", len(sessions))
	}
	parent := sessions[0]
	agent := sessions[1][0]
	next := sessions[3] // the parent of the second conversation
	if !slices.Equal(parent[0].IDs[:8], parent[1].IDs[:8]) || !slices.Equal(parent[0].IDs[:4], agent.IDs[:4]) || slices.Equal(parent[0].IDs[:4], next[0].IDs[:4]) {
		t.Errorf("blocks are not shared within a session alone: %v, %v, %v and %v", parent[0].IDs, agent.IDs, parent[1].IDs, next[0].IDs)
	}
	// In the trace, the last sub-agent ends at 7 s and the parent goes on 30 ms later.
	if pause := parent[1].arrived.Sub(agent.ended); pause < 29*time.Millisecond || len(parent[1].IDs) != 18 {
		t.Errorf("the parent went on after %s, with %d tokens", pause, len(parent[1].IDs))
	}
	// A conversation has 10+9+9+18 prompt tokens, of which 4+4+8 were sent before, and would hit a cache of unlimited size.
	whole := stats.Pool([]model.Recording{recording})
	if got, _ := whole.Get(model.IdealHitRate); math.Abs(got-16.0/46) > 1e-9 {
		t.Errorf("the ideal hit rate is %g", got)
	}
}

// In Mooncake's public trace format, a later turn gives only its new input. So session a's second prompt has 30+2+5 tokens.
func TestMooncakeSessionsGrowByTheirReplies(t *testing.T) {
	t.Parallel()
	trace := writeTempFile(t, `{"session_id":"a","timestamp":0,"input_length":30,"output_length":2}
		{"session_id":"b","timestamp":10,"input_length":40,"output_length":1}
		{"session_id":"a","delay":30,"input_length":5,"output_length":3}`)
	r := newRecorder(t, "a")
	client := clientFor(r.URL)
	l := sessionLoad(`"trace":%q`, trace)
	runWithoutFailures(t, client, l, 1)
	sessions := slices.SortedFunc(maps.Values(r.takeSessions()), func(a, b []exchange) int { return len(b) - len(a) })
	a := sessions[0]
	if len(sessions) != 2 || roles(a[1].messages) != "uau" || a[1].messages[1].Content != a[0].reply || a[1].tokens() != 37 || a[1].arrived.Sub(a[0].ended) < 30*time.Millisecond {
		t.Errorf("got %+v", sessions)
	}
	if api := client.Workload(l).API; api != model.Chat {
		t.Errorf("the workload says %s", api)
	}
}

func TestLaterTurnsHitTheCacheOfLlamaServer(t *testing.T) {
	t.Parallel()
	client := clientFor(testenv.Llama(t, "--cache-prompt", "--parallel", "2", "-c", "4096"))
	l := loadOf(`"isl":200,"osl":16,"turns":4,"concurrency":1,"requests":8`)
	for number := 1; number <= 2; number++ {
		recording := runWithoutFailures(t, client, l, number)
		for _, s := range recording.Samples {
			const template = 24 // an allowance for the tokens of the chat template
			cold := s.Turn == 1 && s.Cached.Value < template
			// The server may tokenize its own reply in another way than it made it.
			warm := s.Turn > 1 && s.Cached.Value >= s.Seen-l.OSL-template && s.Cached.Value <= s.Seen+template
			if !s.Cached.Known || !cold && !warm || s.Sent != 0 {
				t.Errorf("trial %d: %+v", number, s)
			}
		}
		figures := stats.Pool([]model.Recording{recording})
		reported, _ := figures.Get(model.CacheHitRate)
		ideal, _ := figures.Get(model.IdealHitRate)
		t.Logf("trial %d: the server reports a hit rate of %.3f, and the load allows %.3f", number, reported, ideal)
		if ideal < 0.5 || math.Abs(reported-ideal) > 0.05 {
			t.Fail()
		}
	}

	// The server's two slots have 2,048 tokens each, which a fourth turn of 600 exceeds.
	recording := runWithoutFailures(t, client, loadOf(`"isl":600,"turns":10,"concurrency":1,"requests":7`), 1)
	if recording.Outgrown == 0 || len(recording.Samples) != 7 {
		t.Errorf("%d conversations outgrew a context of 2,048 tokens, in %d requests", recording.Outgrown, len(recording.Samples))
	}
}
