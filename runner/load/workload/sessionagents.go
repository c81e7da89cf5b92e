package workload

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"sweeptui/model"
)

// maxAgentDepth bounds the nesting of sub-agents. In real traces, a sub-agent starts no further ones.
const maxAgentDepth = 8

// timeRounding is how many seconds a trace's rounded times may be off.
const timeRounding = 0.01

// addAgentSession reads one record of Weka's trace format: a session, or recorded conversation, of a coding agent.
// Each entry of its "requests" is either a turn, or a sub-agent with "requests" of its own. Times are in seconds.
// The trace has no text: a prompt is a list of hash ids, one for each block of block_size tokens. lookup gets a field by name.
func (r *sessionReader) addAgentSession(lookup lookup, requests gjson.Result) error {
	size, err := wholeNumber(lookup("block_size"), "block_size")
	if err != nil {
		return err
	}
	r.blocks.tokens = cmp.Or(r.blocks.tokens, size)
	turns, _, err := r.readAgent(requests, 0)
	if len(turns) > 0 {
		// Each turn has its whole prompt. Unless the scope is global, equal ids in two sessions are different blocks (OwnBlocks).
		c := Conversation{Turns: turns, WholePrompts: true, BlockTokens: size, OwnBlocks: lookup("hash_id_scope").Str != "global"}
		r.all = append(r.all, session{Conversation: c})
	}
	return err
}

// An agentReader turns the recorded requests of one agent or sub-agent into turns, and their timestamps into pauses.
type agentReader struct {
	*sessionReader
	depth int
	turns []Turn
	ids   []int64 // the last turn's hash ids, which name the blocks of its prompt

	began    float64 // when the first turn was sent
	replyEnd float64 // when the last of its replies so far ended

	// The sub-agents since the last turn, and when each ended.
	agents    []SubAgent
	agentEnds []float64
}

// readAgent returns an agent's turns, and how many seconds they took when they were recorded.
func (r *sessionReader) readAgent(requests gjson.Result, depth int) (turns []Turn, took float64, err error) {
	if depth > maxAgentDepth {
		return nil, 0, fmt.Errorf("sub-agents nest over %d deep", maxAgentDepth)
	}
	a := agentReader{sessionReader: r, depth: depth}
	number := 0
	requests.ForEach(func(_, request gjson.Result) bool {
		number++
		err = a.add(lookupIn(request))
		return err == nil
	})
	if err != nil {
		return nil, 0, fmt.Errorf("request %d: %w", number, err)
	}
	if last := len(a.turns) - 1; last >= 0 {
		a.turns[last].SubAgents = a.agents
	} else if len(a.agents) > 0 {
		// Add to the list that tells the user which parts of the file are not sent.
		r.texts.omittedParts = appendDistinct(r.texts.omittedParts, "sub-agents whose parent has no request")
	}
	return a.turns, a.replyEnd - a.began, nil
}

func (a *agentReader) add(lookup lookup) error {
	at, err := optionalNumber(lookup("t"), "t")
	if err != nil {
		return err
	}
	if inner := lookup("requests"); inner.IsArray() {
		return a.addSubAgent(lookup, inner, at.Value)
	}
	if !lookup("in").Exists() || !lookup("out").Exists() {
		return errors.New(`it needs "in" and "out", its tokens`)
	}
	turn, err := readLengths(lookup, "in", "out")
	took, tookErr := optionalNumber(lookup("api_time"), "api_time")
	think, thinkErr := optionalNumber(lookup("think_time"), "think_time")
	ids, idsErr := blockIDsOf(lookup("hash_ids"))
	if err := cmp.Or(err, tookErr, thinkErr, idsErr); err != nil {
		return err
	}
	if turn.Input == 0 || turn.Output == 0 {
		a.emptyTurns++ // the request had failed when it was recorded
		return nil
	}
	if len(a.turns) == 0 {
		a.began = at.Value
	} else {
		turn.Pause = seconds(max(a.closeTurn(at.Value, think), 0))
		if at.Known && at.Value+timeRounding < a.replyEnd {
			a.overlapping++
		}
	}
	a.storeBlocks(&turn, a.ids, ids) // gives the turn its ids; those shared with the last turn are only counted
	a.ids = ids
	a.replyEnd = max(a.replyEnd, at.Value+took.Value)
	a.turns = append(a.turns, turn)
	return nil
}

// closeTurn attaches the pending sub-agents to the last turn, and returns the pause before the next turn, which was sent at next.
// A sub-agent that was still running then counts as a background one. The pause counts from the end of the reply
// and of the other sub-agents, so it excludes the recorded server's latency. think is the pause that the trace states, if any.
func (a *agentReader) closeTurn(next float64, think model.Optional[float64]) float64 {
	waitedUntil := a.replyEnd
	for i := range a.agents {
		agent := &a.agents[i]
		agent.Background = agent.Background || a.agentEnds[i] > next+timeRounding
		if !agent.Background {
			waitedUntil = max(waitedUntil, a.agentEnds[i])
		}
	}
	a.turns[len(a.turns)-1].SubAgents = a.agents
	a.agents = nil
	a.agentEnds = nil
	if think.Known && waitedUntil == a.replyEnd {
		return think.Value
	}
	return min(next-waitedUntil, think.Or(next-waitedUntil))
}

func (a *agentReader) addSubAgent(lookup lookup, requests gjson.Result, at float64) error {
	turns, took, err := a.readAgent(requests, a.depth+1)
	if err != nil || len(turns) == 0 {
		return err
	}
	if milliseconds, ok := number(lookup("duration_ms")); ok {
		took = milliseconds / 1000
	}
	turns[0].Pause = seconds(max(at-a.replyEnd, 0))
	a.agents = append(a.agents, SubAgent{Turns: turns, Background: lookup("status").Str == "async_launched"})
	a.agentEnds = append(a.agentEnds, at+took)
	return nil
}
