package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
)

// longestPause caps a recorded pause between turns, as InferenceX does when it replays agents' traces. A longer one only prolongs the trial.
const longestPause = 5 * time.Minute

// Sessions are the conversations of a trace file; trace formats call a recorded conversation a session.
// Every load that names the file shares them, so a load's own settings, such as its replay speed, are applied to copies.
//
// Some traces give a prompt as a list of hash ids. Each id stands for a block of tokens, so equal ids mean a shared prefix.
type Sessions struct {
	Timed bool // the file says when each session begins

	all          []session
	requests     int
	agents       int            // sub-agents: conversations nested in others
	overlapping  int            // requests that an agent had sent before its previous reply ended
	unit         model.TimeUnit // the unit inferred for the file's times
	blocks       blockSizes     // how many prompt tokens one of the file's hash ids stands for
	outputs      meanOutput     // the mean of the file's output lengths, for turns that state none
	sendsHistory bool           // each turn sends the earlier messages and the server's replies, instead of a whole prompt of its own
	omittedParts []string       // describes the parts of the file that are not sent
}

type session struct {
	Conversation
	start time.Duration
}

// KeepHistories reports whether each turn is sent with the earlier messages, which needs the chat API.
func (s *Sessions) KeepHistories() bool { return s.sendsHistory }

// CheckLoad returns an error if the sessions cannot be sent as the load asks.
func (s *Sessions) CheckLoad(l model.Load) error {
	switch {
	case s.Timed && l.Rate > 0:
		return errors.New("has arrival times of its own; remove rate, and change its pace with speed")
	case !s.Timed && l.Rate == 0 && l.Concurrency == 0:
		return errors.New("has sessions but no times at which they begin; add concurrency, for the number of users, or rate")
	case s.Timed && l.Requests > s.requests:
		return fmt.Errorf("has %s, fewer than the %d asked for", display.Plural(s.requests, "request"), l.Requests)
	case s.outputs.count == 0:
		return errors.New(`has no "output_length"; to give one with osl, name the file under prompts, with turns: all`)
	}
	return s.blocks.check(l)
}

// timeScale returns the factor by which the load's time-unit and replay speed stretch the file's times.
func (s *Sessions) timeScale(l model.Load) float64 {
	return cmp.Or(l.TimeUnit, s.unit).Seconds() / s.unit.Seconds() / l.Speed
}

// conversation returns a session as the load sends it. After the last session they repeat, with text that the server has not seen.
func (s *Sessions) conversation(number int, l model.Load, random *rand.Rand) *Conversation {
	c := s.all[number%len(s.all)].Conversation
	c.Turns = s.turnsFor(c.Turns, l, random)
	c.BlockTokens = cmp.Or(l.BlockSize, c.BlockTokens, s.blocks.tokens)
	// Equal hash ids give equal text only within one scope. Each pass over the file gets a new scope,
	// and so does each session whose ids are its own.
	c.BlockScope = number / len(s.all)
	if c.OwnBlocks {
		c.BlockScope = -1 - number // negative, so that it is no pass's scope
	}
	c.MayRepeat = true // a random line goes before its first message, to miss the cache
	return &c
}

// turnsFor returns a copy of the turns, with the output lengths, pauses and times that the load gives them.
func (s *Sessions) turnsFor(recorded []Turn, l model.Load, random *rand.Rand) []Turn {
	turns := slices.Clone(recorded)
	for i := range turns {
		turn := &turns[i]
		turn.Output = cmp.Or(turn.Output, s.outputs.tokens())
		turn.Pause = pauseFor(min(turn.Pause, longestPause), l, random)
		// Earliest is the turn's recorded time within its session. A load's think time takes the place of those times.
		turn.Earliest = seconds(turn.Earliest.Seconds() * s.timeScale(l))
		if l.Think.Known {
			turn.Earliest = 0
		}
		turn.SubAgents = slices.Clone(turn.SubAgents)
		for j := range turn.SubAgents {
			turn.SubAgents[j].Turns = s.turnsFor(turn.SubAgents[j].Turns, l, random)
		}
	}
	return turns
}

// totalPauseTime is the most time that all sessions can spend in pauses.
func (s *Sessions) totalPauseTime(l model.Load) (total time.Duration) {
	random := rand.New(Seed{}.source("pauses", 0))
	for i := range s.all {
		for _, request := range plannedRequests(s.turnsFor(s.all[i].Turns, l, random)) {
			total += request.pause
		}
	}
	return total
}

// replay plans a trial in which each session starts at its recorded time. If the load sets requests or duration, only the start of the trace is sent.
func (s *Sessions) replay(l model.Load) UserPlan {
	type request struct {
		at      time.Duration
		session int
	}
	var requests []request
	// Each session gets a simulated user of its own, who arrives at Due and sends Requests of its turns.
	plan := UserPlan{OpenLoop: true, Planned: len(s.all), Users: make([]User, len(s.all))}
	random := rand.New(Seed{}.source("pauses", 0))
	for i := range s.all {
		start := seconds(s.all[i].start.Seconds() * s.timeScale(l))
		plan.Users[i] = User{Conversations: []int{i}, Due: start}
		at := start
		for j, turn := range s.turnsFor(s.all[i].Turns, l, random) {
			if j > 0 {
				at = max(at+turn.Pause, start+turn.Earliest)
			}
			if l.Duration == 0 || at < l.Duration {
				requests = append(requests, request{at, i})
			}
		}
	}
	slices.SortStableFunc(requests, func(a, b request) int { return cmp.Compare(a.at, b.at) })
	requests = requests[:min(len(requests), cmp.Or(l.Requests, unlimited))]
	for _, r := range requests {
		plan.Users[r.session].Requests++
	}
	plan.Users = slices.DeleteFunc(plan.Users, func(u User) bool { return u.Requests == 0 })
	plan.Count = len(requests)
	plan.Length = requests[len(requests)-1].at
	return plan
}

// FirstTurns returns the lengths of the sessions' first requests, for a warm-up.
func (s *Sessions) FirstTurns() *Trace {
	t := &Trace{}
	for i := range s.all {
		turn := &s.all[i].Turns[0]
		t.Entries = append(t.Entries, TraceEntry{Input: cmp.Or(turn.Input, estimatedTokens(turn.Text)), Output: cmp.Or(turn.Output, s.outputs.tokens())})
	}
	return t
}

// Describe tells the user how the file was parsed. The load must have passed CheckLoad.
func (s *Sessions) Describe(l model.Load) string {
	text := display.Plural(len(s.all), "session") + " with " + display.Plural(s.requests, "request")
	if s.agents > 0 {
		text += " and " + display.Plural(s.agents, "sub-agent")
	}
	if s.Timed {
		plan := s.replay(l)
		text += fmt.Sprintf("; %d are sent over %s, with times read as %s", plan.Count, spanText(plan.Length), cmp.Or(l.TimeUnit, s.unit))
	}
	if s.sendsHistory {
		text += "; each turn and its reply are added to the history"
	} else {
		text += "; each request states its whole prompt"
	}
	if s.overlapping > 0 {
		text += "; " + display.Plural(s.overlapping, "overlapping request") + " will wait for the reply before"
	}
	if s.blocks.present {
		text += fmt.Sprintf("; a hash id stands for %d tokens", s.blocks.sizeFor(l))
	}
	if len(s.omittedParts) > 0 {
		text += "; not sent: " + strings.Join(s.omittedParts, ", ")
	}
	return text
}
