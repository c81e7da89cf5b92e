package load

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"sweeptui/model/lazy"
	"sweeptui/runner/load/stream"
	"sweeptui/runner/load/workload"
)

// A user is a simulated person who holds one conversation after another, up to a quota of requests.
// A conversation may start sub-agents, which are nested conversations. Their requests count against the quota too.
type user struct {
	*conversationSender // shared by all users of the trial; its plan is the whole trial's

	planned   workload.User // this user's part of that plan
	quota     atomic.Int64  // how many more requests it may send
	leaveOnce sync.Once

	// These describe the user's first request, and are cleared once that has been answered.
	inRampUp  bool          // the user was there when the trial began, so the request belongs to the ramp-up
	firstWait time.Duration // how long the cap on concurrency delayed the request
}

func (c *conversationSender) newUser(planned workload.User) *user {
	u := &user{conversationSender: c, planned: planned, inRampUp: planned.PresentAtStart}
	u.quota.Store(int64(planned.Requests))
	return u
}

// converse runs the user's conversations until it may send no more. The first request is sent at due,
// which includes the time that the user waited because of the cap on concurrency.
func (u *user) converse(ctx context.Context, due, waited time.Duration) {
	u.firstWait = waited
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
		t := &activeConversation{user: u, conversation: conversation, idealCache: &u.idealCache}
		if conversation.OwnBlocks { // its prompts share no prefix with other conversations'
			t.idealCache = new(workload.IdealCache) // freed when the conversation ends
		}
		t.sendTurns(ctx, t.newHistory(conversation.Turns, 0, firstTurn), due)
		t.background.Wait()
	}
}

// conversation returns the user's i-th conversation, or nil if the user is done.
func (u *user) conversation(ctx context.Context, i int) *workload.Conversation {
	if u.quota.Load() <= 0 || u.trialOverAt(ctx, u.now()) {
		return nil
	}
	number, ok := u.conversationNumber(i)
	if !ok {
		return nil
	}
	conversation, err := u.script.Conversation(number)
	// With a fixed count of requests, prompts run out only if requests have failed. Do not abort, so that those failures are reported.
	if err != nil && u.plan.Count == 0 {
		u.abort(err)
	}
	return conversation
}

// conversationNumber says which of the trial's conversations is the user's i-th: a planned one, or else the next that nobody has taken.
func (u *user) conversationNumber(i int) (number int, ok bool) {
	if i < len(u.planned.Conversations) {
		return u.planned.Conversations[i], true
	}
	return u.takeSpareConversation()
}

// trialOverAt reports whether the trial is over by the given time. A plan without a count of requests runs for the load's duration.
func (u *user) trialOverAt(ctx context.Context, at time.Duration) bool {
	return ctx.Err() != nil || u.plan.Count == 0 && at >= u.load.Duration
}

// takeRequest takes one request from the user's quota, to be sent at due. If the quota or the time is used up, the user leaves.
func (u *user) takeRequest(ctx context.Context, due time.Duration) bool {
	if !u.trialOverAt(ctx, due) && u.quota.Add(-1) >= 0 {
		return true
	}
	u.quota.Store(0)
	u.noteLeaving(due)
	return false
}

// noteLeaving records, once, when the user would have sent its next request.
func (u *user) noteLeaving(nextDue time.Duration) {
	if u.plan.Count == 0 {
		nextDue = min(nextDue, u.load.Duration)
	}
	u.leaveOnce.Do(func() { u.noteLeft(nextDue) })
}

// An activeConversation is a conversation that is under way.
type activeConversation struct {
	*user
	conversation  *workload.Conversation
	idealCache    *workload.IdealCache // counts the prompt tokens that a prefix cache could have hit
	agentsStarted atomic.Int64
	background    sync.WaitGroup // sub-agents that their parent does not wait for
}

// newHistory returns a History, which holds the turns so far and builds each request from them. It is for the conversation itself
// (agent 0), or for one of its sub-agents.
func (t *activeConversation) newHistory(turns []workload.Turn, agent, firstTurn int) *workload.History {
	return workload.NewHistory(t.bodies[t.conversation.Class], t.conversation, turns, agent, firstTurn)
}

// sendTurns sends the turns of a history, the first at due, until one fails.
func (t *activeConversation) sendTurns(ctx context.Context, history *workload.History, due time.Duration) {
	began := due - history.Turn().Earliest // a turn's Earliest is the soonest it may go, from the conversation's start
	for t.takeRequest(ctx, due) {
		turn := history.Turn()
		if !sleep(ctx, due-t.now()) || !t.sendTurn(ctx, history, due) {
			return
		}
		t.sendAgents(ctx, turn.SubAgents)
		if history.Over() {
			return
		}
		due = max(t.now()+history.Turn().Pause, began+history.Turn().Earliest)
	}
}

// sendAgents starts sub-agents concurrently, and waits for those that are not in the background.
func (t *activeConversation) sendAgents(ctx context.Context, agents []workload.SubAgent) {
	if len(agents) == 0 {
		return
	}
	var awaited sync.WaitGroup
	for _, agent := range agents {
		history := t.newHistory(agent.Turns, int(t.agentsStarted.Add(1)), 0)
		due := t.now() + agent.Turns[0].Pause
		group := &awaited
		if agent.Background {
			group = &t.background
		}
		group.Go(func() { t.sendTurns(ctx, history, due) })
	}
	awaited.Wait()
}

// sendTurn sends the present turn and records it. It reports whether the conversation can go on.
func (t *activeConversation) sendTurn(ctx context.Context, history *workload.History, due time.Duration) bool {
	request := &request{Request: history.Request(), history: history, head: t.head}
	request.Due = due
	seen := t.idealCache.Add(history) // prompt tokens that the server has received before
	answer := t.deliver(ctx, request, due)
	if history.TurnNumber() > 1 && outgrewContext(answer.result.Err) {
		t.outgrown.Add(1)
		t.quota.Add(1)    // the request is not recorded, so it goes back into the quota
		t.putBack(answer) // returns its connection to the pool
		if t.plan.OpenLoop {
			t.endFirstRequest() // this user sends no other request, so the ramp-up must not wait for one
		}
		return false
	}

	opening, waited := t.endFirstRequest()
	o := t.outcomeOf(ctx, request, answer)
	o.index = int(t.recorded.Add(1)) - 1
	o.steady = t.inSteadyState(opening, answer.result.Sent.Sub(t.start))
	sample := &o.sample
	sample.Conversation = t.conversation.Number + 1
	sample.Turn = history.TurnNumber()
	sample.Opening = opening
	sample.Wait += millis(waited)
	if sample.OK() {
		sample.Sent = history.SentIfMiscounted(answer.result.Input) // 0 unless the server's count is implausible
		sample.Seen = min(seen, max(sample.Input-1, 0))             // the last token is always computed
	}
	t.log.add(o)
	t.putBack(answer)
	if !sample.OK() {
		t.backOff(ctx)
		return false
	}
	history.Advance(answer.result.Text, max(sample.Input, sample.Sent), sample.Output)
	return true
}

// endFirstRequest returns and clears u.inRampUp and u.firstWait, and reports a ramp-up request as answered. It needs no
// lock: they are set only until the first request has ended, and no sub-agent starts before then.
func (u *user) endFirstRequest() (opening bool, waited time.Duration) {
	opening = u.inRampUp
	waited = u.firstWait
	if opening {
		u.inRampUp = false
		u.noteFirstReply()
	}
	if waited > 0 {
		u.firstWait = 0
	}
	return opening, waited
}

// promptTooLong matches how vLLM, SGLang, TensorRT-LLM, llama.cpp and hosted APIs say that a prompt is too long.
var promptTooLong = lazy.Regexp(`(?i)context (length|size|window)|maximum (model|allowed|sequence) length|max_(model|seq|input)_len|max_num_tokens|(prompt|input) is too long`)

// outgrewContext reports whether the server refused a prompt as too long. A status such as 500 does not count:
// llama.cpp sends the same words with 500 when other users have filled its cache, which is a failure under load.
func outgrewContext(err error) bool {
	refusal, ok := errors.AsType[*stream.StatusError](err)
	return ok && isPermanent(refusal.Status) && promptTooLong().MatchString(refusal.Message)
}
