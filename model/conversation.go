package model

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sweeptui/model/lazy"
)

// Upper bounds on a conversation's turns and think time.
const (
	MaxTurns = 10_000
	MaxThink = 24 * time.Hour
)

// maxWarmupWithThink caps the default warm-up requests of a load with think time, whose users never all send at once.
const maxWarmupWithThink = 64

// HasTurns reports whether the load asks for conversations of more than one request.
// A load with a Mix sends several classes (kinds) of request together, and one such class is enough.
func (l Load) HasTurns() bool {
	hasTurns := func(c Class) bool { return c.Load.HasTurns() }
	return l.AllTurns || l.Turns.Mean > 1 || l.Turns.Varies() || slices.ContainsFunc(l.Mix, hasTurns)
}

// Thinks reports whether the load has think time: a pause between a reply and the user's next request.
func (l Load) Thinks() bool {
	return l.Think.Value.Mean > 0 || slices.ContainsFunc(l.Mix, func(c Class) bool { return c.Load.Thinks() })
}

// SimulatesUsers reports whether the load simulates users, each of whom sends a request only after the previous reply. It is false
// for a trace that holds conversations unless turns or think is set, since the trace file is not read here.
func (l Load) SimulatesUsers() bool { return l.HasTurns() || l.Thinks() }

// meanTurns is the mean number of requests in a conversation. Where the turns come from a file, it assumes 1.
func (l Load) meanTurns() float64 {
	if len(l.Mix) == 0 {
		return max(l.Turns.Mean, 1)
	}
	var turns, weights float64
	for _, class := range l.Mix {
		turns += class.Weight * class.Load.meanTurns()
		weights += class.Weight
	}
	return turns / weights
}

// NominalToken is the time per output token that is assumed when planning a load, before anything is measured.
const NominalToken = 20 * time.Millisecond

// rampUp estimates how long conversations that arrive at a rate take to reach a steady state. That is the time of
// one conversation's replies or, if longer, a long think time (the mean plus two standard deviations).
func (l Load) rampUp() (longest time.Duration) {
	for _, class := range l.Classes() {
		if !class.Load.HasTurns() {
			continue
		}
		think := class.Load.Think.Value
		replies := time.Duration(class.Load.meanTurns()*float64(class.Load.OSL)) * NominalToken
		pause := time.Duration((think.Mean + 2*think.SD) * float64(time.Second))
		longest = max(longest, replies, pause)
	}
	return longest
}

func (l *Load) setTurns(v Value) (err error) {
	if strings.EqualFold(v.String(), "all") {
		l.AllTurns = true
		return nil
	}
	l.Turns, err = parseCount(v, MaxTurns)
	return err
}

func (l *Load) setThink(v Value) error {
	think, err := parsePause(v)
	l.Think = Known(think)
	return err
}

// headerName matches what session-header may name: the HTTP header that carries a conversation's id.
var headerName = lazy.Regexp(`^[A-Za-z0-9_-]{1,100}$`)

// reservedHeaders cannot carry a conversation's id: the client writes them itself, or HTTP needs them to frame a request.
var reservedHeaders = strings.Fields("host user-agent authorization proxy-authorization accept accept-encoding " +
	"content-type content-length transfer-encoding connection")

func (l *Load) setSessionHeader(v Value) error {
	name := v.String()
	switch {
	case !v.IsString() || !headerName().MatchString(name):
		return fmt.Errorf("must be the name of a header, such as X-Session-ID, not %s", string(v))
	case slices.Contains(reservedHeaders, strings.ToLower(name)):
		return fmt.Errorf("cannot be %s, which the client needs for itself", name)
	}
	l.SessionHeader = name
	return nil
}

// dropStatedDefaults clears turns and think where they only restate the defaults (1 and 0), so that the load's hash is the same
// as if they were left out. They are kept where they override the conversations or pauses in a trace or prompt file.
func (l *Load) dropStatedDefaults() {
	if l.Trace == "" && l.Turns == (Distribution{Mean: 1}) {
		l.Turns = Distribution{}
	}
	if l.Trace == "" && !l.Thinks() && (l.Prompts == "" || !l.HasTurns()) {
		l.Think = Optional[Distribution]{}
	}
}

// conversationDetails returns the parts of a workload's label that describe length distributions, turns and think time.
func (l Load) conversationDetails() (details []string) {
	if l.ISLDistribution.Varies() {
		details = append(details, "isl "+l.ISLDistribution.describe(formatCount))
	}
	if l.OSLDistribution.Varies() {
		details = append(details, "osl "+l.OSLDistribution.describe(formatCount))
	}
	switch {
	case l.AllTurns:
		details = append(details, "all turns")
	case l.Turns == Distribution{Mean: 1}: // left by dropStatedDefaults only for a trace, whose sessions (conversations) are then split up
		details = append(details, "without sessions")
	case l.Turns.Mean > 0:
		details = append(details, "turns "+l.Turns.describe(formatCount))
	}
	if l.Think.Known {
		details = append(details, "think "+l.Think.Value.describe(formatPause))
	}
	return details
}
