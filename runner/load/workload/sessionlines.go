package workload

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
)

// gatheredSessions gathers the sessions (recorded conversations) of three public trace formats: Mooncake's and Bailian's,
// which have a request on each line, and AIPerf's, which has a whole session on each line.
// A request may have hash ids, each of which names one block of its prompt's tokens.
type gatheredSessions struct {
	all            []*recordedSession
	byID           map[string]*recordedSession // by session_id, or by the chat_id of any of its requests
	bailian        bool                        // the trace is in Bailian's format, whose prompts always include their history
	textSessions   int                         // how many are in AIPerf's format
	usualBlockSize int                         // in tokens, for the trace's format; 0 if it has none
	// These count the requests after a session's first, to tell whether the trace's prompts include their history. A request does
	// if its hash ids begin like the previous request's. If it has other ids, it is only a new message.
	withHistory, withoutHistory int
}

type recordedSession struct {
	system string
	turns  []Turn
	times  []model.Optional[float64] // in the file's unit
	ids    []int64                   // the last turn's hash ids
}

// addTextSession reads a record of AIPerf's multi-turn format.
func (r *sessionReader) addTextSession(turns gjson.Result) {
	d := r.texts.readDialogue(turns.Array())
	s := &recordedSession{system: d.system, turns: d.turns}
	for i, turn := range d.turns {
		r.bytesHeld += bytesPerTurn + len(turn.Text) // the memory that the sessions take, which is limited
		at, known := d.timestamps[i]
		s.times = append(s.times, model.Optional[float64]{Value: at, Known: known})
	}
	r.gathered.all = append(r.gathered.all, s)
	r.gathered.textSessions++
}

// readyMadeKeys hold a ready-made request, in AIPerf's extension of Mooncake's format. We do not send them, and tell the user so.
var readyMadeKeys = []string{"messages", "tools", "payload"}

// addRequest reads one request in Mooncake's or Bailian's format.
func (r *sessionReader) addRequest(lookup lookup) error {
	gathered := &r.gathered
	turn, err := readLengths(lookup, "input_length", "output_length")
	turn.Text = strings.Clone(lookup("text_input").Str)
	at, timeErr := optionalNumber(lookup("timestamp"), "timestamp")
	delay, delayErr := optionalNumber(lookup("delay"), "delay")
	ids, idsErr := blockIDsOf(lookup("hash_ids"))
	if !lookup("input_length").Exists() && turn.Text == "" {
		err = errors.New(`a request needs "input_length" or "text_input"`)
	}
	if cmp.Or(err, timeErr) != nil && len(gathered.all)+len(r.all) == 0 {
		return errNoSessions // it may be a trace with other names, or with dates
	}
	if err := cmp.Or(err, timeErr, delayErr, idsErr); err != nil {
		return err
	}
	failed := turn.Input == 0 && turn.Text == "" || turn.Output == 0 && lookup("output_length").Exists()
	s := gathered.sessionOf(lookup)
	if failed {
		r.emptyTurns++
		return nil
	}
	for _, key := range readyMadeKeys {
		if hasContent(lookup(key)) {
			r.texts.omittedParts = appendDistinct(r.texts.omittedParts, strconv.Quote(key))
		}
	}
	turn.Pause = seconds(max(delay.Value, 0) / 1000)
	// To save memory, turn.SharedBlocks counts the leading ids that equal the previous turn's, and turn.Blocks holds only the rest.
	r.storeBlocks(&turn, s.ids, ids)
	if turn.SharedBlocks > 0 {
		gathered.withHistory++
	} else if len(s.turns) > 0 && len(ids) > 0 {
		gathered.withoutHistory++
	}
	s.ids = ids
	s.turns = append(s.turns, turn)
	s.times = append(s.times, at)
	return nil
}

// sessionOf finds or makes the session of a request. Mooncake names it by session_id.
// Bailian links each request to the one before by parent_chat_id, which is -1 for the first.
func (g *gatheredSessions) sessionOf(lookup lookup) *recordedSession {
	findBy := lookup("session_id").String()
	storeAs := findBy
	if parent := lookup("parent_chat_id"); parent.Exists() {
		g.bailian = true
		findBy = parent.String()
		storeAs = lookup("chat_id").String()
	}
	s := g.byID[findBy]
	if s == nil || len(s.turns) == model.MaxTurns {
		s = &recordedSession{}
		g.all = append(g.all, s)
	}
	if g.byID == nil {
		g.byID = map[string]*recordedSession{}
	}
	if storeAs != "" && (storeAs != "-1" || !g.bailian) {
		g.byID[strings.Clone(storeAs)] = s
	}
	return s
}

// finishGathered adds the gathered sessions to r.all. It adds none if every session is a single request without text:
// that is a trace of single requests.
func (r *sessionReader) finishGathered() {
	gathered := &r.gathered
	gathered.all = slices.DeleteFunc(gathered.all, func(s *recordedSession) bool { return len(s.turns) == 0 })
	if !slices.ContainsFunc(gathered.all, func(s *recordedSession) bool { return len(s.turns) > 1 || s.turns[0].Text != "" }) {
		return
	}
	// The trace is Timed if every session has a start time.
	r.Timed = !slices.ContainsFunc(gathered.all, func(s *recordedSession) bool { return !s.times[0].Known })
	if !r.Timed && slices.ContainsFunc(gathered.all, func(s *recordedSession) bool { return s.times[0].Known }) {
		r.texts.omittedParts = appendDistinct(r.texts.omittedParts, "the times at which sessions begin, as some have none")
	}
	if r.Timed {
		slices.SortStableFunc(gathered.all, func(a, b *recordedSession) int { return cmp.Compare(a.times[0].Value, b.times[0].Value) })
	}
	r.unit = model.InMilliseconds
	if gathered.bailian {
		r.unit = model.InSeconds
		gathered.usualBlockSize = bailianBlockSize
	}
	first := gathered.all[0].times[0].Value
	// If the times are Unix times, their size tells their unit.
	r.unit = cmp.Or(unixTimeUnit(first, gathered.all[len(gathered.all)-1].times[0].Value), r.unit)

	wholePrompts := gathered.bailian || gathered.withHistory > gathered.withoutHistory
	for _, s := range gathered.all {
		next := session{Conversation: Conversation{System: s.system, WholePrompts: wholePrompts, Turns: s.turns}}
		if r.Timed {
			next.start = seconds((s.times[0].Value - first) * r.unit.Seconds())
		}
		for i, at := range s.times {
			if at.Known && s.times[0].Known {
				s.turns[i].Earliest = seconds(max(at.Value-s.times[0].Value, 0) * r.unit.Seconds())
			}
		}
		if !wholePrompts {
			expandBlocks(s.turns)
		}
		r.all = append(r.all, next)
	}
}

// expandBlocks gives each turn all of its hash ids again, including those that it shares with the previous turn.
func expandBlocks(turns []Turn) {
	for i := 1; i < len(turns); i++ {
		turns[i].Blocks = slices.Concat(turns[i-1].Blocks[:turns[i].SharedBlocks], turns[i].Blocks)
		turns[i].SharedBlocks = 0
	}
}
