package load

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"sweeptui/runner/load/stream"
	"sweeptui/runner/load/workload"
)

// A user holds one conversation after another. Its agents share its count of requests.
type user struct {
	*conversationSender
	planned workload.User
	left    atomic.Int64 // requests
	leave   sync.Once

	// Of its first request, until that has been answered:
	opening bool
	waited  time.Duration // behind a cap on concurrency
}

func (c *conversationSender) newUser(planned workload.User) *user {
	u := &user{conversationSender: c, planned: planned, opening: planned.Opening}
	u.left.Store(int64(planned.Requests))
	return u
}

// live sends the user's first request at due, having waited for that, and goes on until it has no more to send.
func (u *user) live(ctx context.Context, due, waited time.Duration) {
	u.waited = waited
	for i := 0; ; i++ {
		conversation := u.conversation(ctx, i)
		if conversation == nil {
			u.noteLeaving(u.now() + u.planned.Pause)
			return
		}
		firstTurn := u.planned.FirstTurn
		if i > 0 {
			firstTurn = 0
			due = u.now() + conversation.Turns[0].Pause
		}
		t := &activeConversation{user: u, conversation: conversation, seen: &u.seen}
		if conversation.OwnBlocks {
			t.seen = new(workload.Seen) // which goes when the conversation does
		}
		t.follow(ctx, t.history(conversation.Turns, 0, firstTurn), due)
		t.background.Wait()
	}
}

// conversation returns the user's conversation of a number, or nil if it is done.
func (u *user) conversation(ctx context.Context, i int) *workload.Conversation {
	if u.left.Load() <= 0 || u.tooLate(ctx, u.now()) {
		return nil
	}
	number, ok := u.numberOf(i)
	if !ok {
		return nil
	}
	conversation, err := u.script.Conversation(number)
	// With a count of requests, only failures can have used up the prompts, and those are what must be reported.
	if err != nil && u.plan.Count == 0 {
		u.abort(err)
	}
	return conversation
}

func (u *user) numberOf(i int) (number int, ok bool) {
	if i < len(u.planned.Conversations) {
		return u.planned.Conversations[i], true
	}
	return u.nextNumber()
}

// tooLate reports whether no request may start at a time.
func (u *user) tooLate(ctx context.Context, at time.Duration) bool {
	return ctx.Err() != nil || u.plan.Count == 0 && at >= u.load.Duration
}

// takeRequest reports whether the user may send a request at due. If not, it sends no more.
func (u *user) takeRequest(ctx context.Context, due time.Duration) bool {
	if !u.tooLate(ctx, due) && u.left.Add(-1) >= 0 {
		return true
	}
	u.left.Store(0)
	u.noteLeaving(due)
	return false
}

func (u *user) noteLeaving(nextDue time.Duration) {
	if u.plan.Count == 0 {
		nextDue = min(nextDue, u.load.Duration)
	}
	u.leave.Do(func() { u.note(&u.missed, nextDue) })
}

// An activeConversation is a conversation that is under way.
type activeConversation struct {
	*user
	conversation *workload.Conversation
	seen         *workload.Seen
	agents       atomic.Int64
	background   sync.WaitGroup
}

func (t *activeConversation) history(turns []workload.Turn, agent, firstTurn int) *workload.History {
	return workload.NewHistory(t.bodies[t.conversation.Class], t.conversation, turns, agent, firstTurn)
}

// follow sends the turns of a history, the first at due, until one fails.
func (t *activeConversation) follow(ctx context.Context, history *workload.History, due time.Duration) {
	began := due - history.Turn().Earliest
	for t.takeRequest(ctx, due) {
		turn := history.Turn()
		if !sleep(ctx, due-t.now()) || !t.ask(ctx, history, due) {
			return
		}
		t.sendAgents(ctx, turn.Agents)
		if history.Over() {
			return
		}
		due = max(t.now()+history.Turn().Pause, began+history.Turn().Earliest)
	}
}

// sendAgents starts agents side by side, and waits for those that are not in the background.
func (t *activeConversation) sendAgents(ctx context.Context, agents []workload.Agent) {
	if len(agents) == 0 {
		return
	}
	var awaited sync.WaitGroup
	for _, agent := range agents {
		history := t.history(agent.Turns, int(t.agents.Add(1)), 0)
		due := t.now() + agent.Turns[0].Pause
		group := &awaited
		if agent.Background {
			group = &t.background
		}
		group.Go(func() { t.follow(ctx, history, due) })
	}
	awaited.Wait()
}

// ask sends the present turn and records it. It reports whether the conversation can go on.
func (t *activeConversation) ask(ctx context.Context, history *workload.History, due time.Duration) bool {
	request := &request{Request: history.Request(), history: history, head: t.head}
	request.Due = due
	seen := t.seen.Add(history)
	answer := t.deliver(ctx, request, due)
	opening, waited := t.takeOpening()
	if history.Number() > 1 && outgrewContext(answer.result.Err) {
		t.outgrown.Add(1)
		t.left.Add(1)
		t.putBack(answer)
		return false
	}

	o := t.outcomeOf(ctx, request, answer)
	o.index = int(t.recorded.Add(1)) - 1
	o.steady = t.inSteadyState(opening, answer.result.Sent.Sub(t.start))
	sample := &o.sample
	sample.Conversation = t.conversation.Number + 1
	sample.Turn = history.Number()
	sample.Opening = opening
	sample.Wait += millis(waited)
	if sample.OK() {
		sample.Sent = history.Sent(answer.result.Input)
		sample.Seen = min(seen, max(sample.Input-1, 0)) // the last token is always computed
	}
	t.log.add(o)
	t.putBack(answer)
	if !sample.OK() {
		t.restAfterFailure(ctx)
		return false
	}
	history.Advance(answer.result.Text, max(sample.Input, sample.Sent), sample.Output)
	return true
}

// takeOpening says what is special about the user's first request. No agent can be running until that has ended.
func (u *user) takeOpening() (opening bool, waited time.Duration) {
	opening = u.opening
	waited = u.waited
	if opening {
		u.opening = false
		u.note(&u.opened, u.now())
	}
	if waited > 0 {
		u.waited = 0
	}
	return opening, waited
}

// contextWords are how vLLM, SGLang, TensorRT-LLM, llama.cpp and hosted APIs say that a prompt is too long.
var contextWords = regexp.MustCompile(`(?i)context (length|size|window)|maximum (model|allowed|sequence) length|max_(model|seq|input)_len|max_num_tokens|(prompt|input) is too long`)

// outgrewContext asks for a refusal that would come again. llama.cpp has the same words, with
// status 500, for a cache that other users have filled, and that is a failure under load.
func outgrewContext(err error) bool {
	refusal, ok := errors.AsType[*stream.StatusError](err)
	return ok && permanent(refusal.Status) && contextWords.MatchString(refusal.Message)
}
