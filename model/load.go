package model

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// An API is the endpoint that requests go to.
type API string

const (
	Completions API = "completions"
	Chat        API = "chat"
)

// An Arrival is how an open loop spaces its requests.
type Arrival string

const (
	Poisson Arrival = "poisson"
	Uniform Arrival = "uniform"
)

// A Load says what one trial sends.
type Load struct {
	API         API           `json:"api"`
	Model       string        `json:"model,omitempty"` // empty: the model that the server lists
	ISL         int           `json:"isl,omitempty"`
	OSL         int           `json:"osl,omitempty"`
	RangeRatio  float64       `json:"range_ratio"`           // lengths are drawn from RangeRatio x length to length
	Prefix      int           `json:"prefix,omitempty"`      // leading tokens, within ISL, that a trial's prompts share
	Prompts     string        `json:"prompts,omitempty"`     // path
	Trace       string        `json:"trace,omitempty"`       // path
	Speed       float64       `json:"speed"`                 // how many times faster than recorded a trace is replayed
	TimeUnit    TimeUnit      `json:"time_unit,omitempty"`   // of a trace; empty: inferred from the file
	BlockSize   int           `json:"block_size,omitempty"`  // tokens per prefix-block hash in a Mooncake-style trace; 0: inferred from the file
	Concurrency int           `json:"concurrency,omitempty"` // with Rate, a cap on requests in flight
	Rate        float64       `json:"rate,omitempty"`
	Arrival     Arrival       `json:"arrival"`
	Requests    int           `json:"requests,omitempty"` // 0 with Duration, or for a whole trace
	Duration    time.Duration `json:"duration_ns,omitempty"`
	Warmup      Optional[int] `json:"warmup,omitzero"`         // unknown: see WarmupRequests
	Timeout     time.Duration `json:"timeout_ns,omitempty"`    // for one trial; 0 is an hour past its planned length
	LostAfter   time.Duration `json:"lost_after_ns,omitempty"` // give up a request that is silent this long; 0: derived from the slowest reply
	Window      Window        `json:"window,omitempty"`
	Seed        int           `json:"seed,omitempty"`
	Extra       Params        `json:"extra,omitempty"` // more fields for each request's body; null removes a field that the client would send

	ISLDistribution Distribution           `json:"isl_spread,omitzero"` // set if input lengths vary; ISL is then the mean
	OSLDistribution Distribution           `json:"osl_spread,omitzero"`
	Turns           Distribution           `json:"turns,omitzero"`           // requests per conversation; zero: 1, or as in the trace
	AllTurns        bool                   `json:"all_turns,omitempty"`      // send every turn that the prompts or trace file has
	Think           Optional[Distribution] `json:"think,omitzero"`           // the pause between turns, in seconds; unknown: none, or as in the file
	SessionHeader   string                 `json:"session_header,omitempty"` // the HTTP header that carries a conversation's id
	Mix             []Class                `json:"mix,omitempty"`
}

// Upper bounds on one trial, far above what servers can handle.
const (
	MaxTokens      = 10_000_000
	MaxConcurrency = 100_000
	MaxRate        = 100_000
	MaxRequests    = 10_000_000
)

// A LoadKey is one key under `load:` in a sweep file. Each is also a flag of `sweeptui bench`.
type LoadKey struct {
	Name, Help string
	set        func(*Load, Value) error
}

// LoadKeys lists the keys that the built-in client understands. Whole reads an integer within the two bounds given.
var LoadKeys = []LoadKey{
	{"isl", "input tokens of each request, or a distribution: {mean: 500, sd: 300}", func(l *Load, v Value) error { return setLength(&l.ISL, &l.ISLDistribution, v) }},
	{"osl", "output tokens of each request, or a distribution", func(l *Load, v Value) error { return setLength(&l.OSL, &l.OSLDistribution, v) }},
	{"concurrency", "requests in flight, or users (closed loop); with rate, a cap", func(l *Load, v Value) error { return Whole(&l.Concurrency, v, 1, MaxConcurrency) }},
	{"rate", "requests, or new conversations, per second (open loop)", func(l *Load, v Value) error { return positive(&l.Rate, v, MaxRate) }},
	{"arrival", "spacing of an open loop: poisson (default) or uniform", func(l *Load, v Value) error { return OneOf(&l.Arrival, v, Poisson, Uniform) }},
	{"trace", "JSONL or CSV file of requests to replay, such as Mooncake's or Azure's", func(l *Load, v Value) error { return setText(&l.Trace, v) }},
	{"speed", "factor on a trace's pace (default 1)", func(l *Load, v Value) error { return positive(&l.Speed, v, 1e6) }},
	{"time-unit", "unit of a trace's times: s, ms, us or ns (default: as the file shows)", func(l *Load, v Value) error { return OneOf(&l.TimeUnit, v, TimeUnits...) }},
	{"block-size", "tokens for each hash id of a trace (default: as its lengths show)", func(l *Load, v Value) error { return Whole(&l.BlockSize, v, 1, MaxTokens) }},
	{"prompts", "JSONL, CSV or text file of real prompts, in place of isl", func(l *Load, v Value) error { return setText(&l.Prompts, v) }},
	{"prefix", "leading tokens that all prompts of a trial share", func(l *Load, v Value) error { return Whole(&l.Prefix, v, 0, MaxTokens) }},
	{"range-ratio", "draw lengths from ratio x length to length (default 1)", func(l *Load, v Value) error { return positive(&l.RangeRatio, v, 1) }},
	{"turns", "requests in a conversation (default 1), a distribution, or all that a file has", (*Load).setTurns},
	{"think", "pause from the end of a reply to the user's next request, or a distribution", (*Load).setThink},
	{"session-header", "header that carries each conversation's id, for routers", (*Load).setSessionHeader},
	{"mix", "list of classes that are sent together, each with name, weight, lengths or prompts, and slo", checkMixForm},
	{"requests", "requests in a trial (default 10 x concurrency, or a minute or more of the rate)", func(l *Load, v Value) error { return Whole(&l.Requests, v, 1, MaxRequests) }},
	{"duration", "send for this long, in place of a count of requests", func(l *Load, v Value) error { return Duration(&l.Duration, v) }},
	{"warmup", "unmeasured requests at each load point (default one for each stream)", func(l *Load, v Value) error {
		l.Warmup.Known = true
		return Whole(&l.Warmup.Value, v, 0, MaxRequests)
	}},
	{"timeout", "deadline of one trial (default 1h past its planned length)", func(l *Load, v Value) error { return Duration(&l.Timeout, v) }},
	{"window", "steady (default) leaves ramp-up and drain out of the figures; whole includes them", func(l *Load, v Value) error {
		return OneOf(&l.Window, v, Steady, WholeTrial)
	}},
	{"lost-after", "give up a request that is silent for this long (default 10 x the slowest reply, and 10s or more)", func(l *Load, v Value) error {
		return Duration(&l.LostAfter, v)
	}},
	{"seed", "seed of prompts and arrivals", func(l *Load, v Value) error { return Whole(&l.Seed, v, 0, 1<<53) }},
	{"api", "completions (default) or chat (default with turns)", func(l *Load, v Value) error { return OneOf(&l.API, v, Completions, Chat) }},
	{"model", "model name (default: the one that the server lists)", func(l *Load, v Value) error { return setText(&l.Model, v) }},
	{"extra", "JSON object of more fields for each request; null removes one of ours", func(l *Load, v Value) error {
		l.Extra = v.Fields()
		if !v.IsMapping() {
			return fmt.Errorf("must be a mapping, not %s", string(v))
		}
		return nil
	}},
}

// MeasurementKeys say how a trial is measured, not what it sends. They are no part of a config's key or identity.
var MeasurementKeys = []string{"window", "lost-after"}

// A KeyError is an error in the value of one load key.
type KeyError struct {
	Key string
	Err error
}

func (e *KeyError) Error() string { return e.Key + " " + e.Err.Error() }

// ParseLoad checks the values of one load point and fills in the defaults.
func ParseLoad(values Params) (Load, error) {
	l, err := DecodeLoad(values)
	if err != nil {
		return l, err
	}
	l.dropStatedDefaults() // so that writing out a default, such as turns: 1, does not change the key
	if l.Trace == "" && l.Concurrency == 0 && l.Rate == 0 {
		return l, keyError("concurrency", "or rate or trace is needed, to say how hard to load the server")
	}
	if values.Get("mix") == "" {
		err = l.checkRequests()
	} else if mixErr := l.readMix(values); mixErr != nil {
		err = &KeyError{"mix", mixErr}
	}
	if err := cmp.Or(err, l.checkPace(), l.chooseAPI(values.Get("api") != "")); err != nil {
		return l, err
	}
	if l.Requests == 0 && l.Duration == 0 && l.Trace == "" {
		l.setDefaultLength()
	}
	return l, nil
}

func keyError(key, cause string) error { return &KeyError{key, errors.New(cause)} }

// checkRequests checks the keys that say what is sent.
func (l Load) checkRequests() error {
	synthetic := l.Trace == "" && l.Prompts == ""
	switch {
	case l.Trace != "" && (l.ISL != 0 || l.OSL != 0 || l.Prompts != "" || l.Prefix != 0 || l.RangeRatio != 1):
		return keyError("trace", "gives the lengths itself; remove isl, osl, prompts, prefix and range-ratio")
	case l.Prompts != "" && (l.ISL != 0 || l.Prefix != 0):
		return keyError("prompts", "takes the place of isl and prefix; remove them")
	case synthetic && l.ISL == 0:
		return keyError("isl", "is needed: the input tokens of each request")
	case synthetic && l.OSL == 0:
		return keyError("osl", "is needed: the output tokens of each request")
	case l.RangeRatio != 1 && (l.ISLDistribution.Varies() || l.OSLDistribution.Varies()):
		return keyError("range-ratio", "and a distribution both say how lengths vary; keep one")
	case l.Prefix > 0 && l.Prefix >= int(float64(l.ISL)*l.RangeRatio):
		return keyError("prefix", "is part of each prompt, so it must be shorter than the shortest one")
	case synthetic && l.AllTurns:
		return keyError("turns", "can be all only with prompts or a trace; give a number")
	case l.Trace != "" && l.HasTurns() && !l.AllTurns:
		return keyError("turns", "of a trace must be all, or 1 to send each request on its own")
	case float64(l.ISL-l.Prefix+l.OSL)*(l.meanTurns()-1) > MaxTokens:
		return keyError("turns", fmt.Sprintf("of these lengths make a history of over %d tokens", MaxTokens))
	}
	return nil
}

// checkPace checks the keys that say when requests are sent, and for how long.
func (l Load) checkPace() error {
	switch {
	case l.Requests > 0 && l.Duration > 0:
		return keyError("duration", "and requests both say when a trial ends; keep one")
	case l.Trace == "" && l.Speed != 1:
		return keyError("speed", "applies only to a trace")
	case l.Trace == "" && l.TimeUnit != "":
		return keyError("time-unit", "applies only to a trace")
	case l.Trace == "" && l.BlockSize != 0:
		return keyError("block-size", "applies only to a trace")
	case l.Rate*l.meanTurns()*l.Duration.Seconds() > MaxRequests:
		return keyError("duration", fmt.Sprintf("at this rate makes over %d requests", MaxRequests))
	}
	return nil
}

// chooseAPI sends conversations as chat, and gives the classes of a mix the load's API. stated says that the user set api.
func (l *Load) chooseAPI(stated bool) error {
	if l.HasTurns() && l.Trace == "" {
		if stated && l.API != Chat {
			return keyError("api", "must be chat for conversations, whose turns have roles; remove it")
		}
		l.API = Chat
	}
	for i := range l.Mix {
		l.Mix[i].Load.API = l.API
	}
	return nil
}

// setDefaultLength gives a closed loop ten requests for each stream, and an open loop a minute of its rate,
// or longer if its conversations take long to reach a steady state.
func (l *Load) setDefaultLength() {
	turnsFromFile := slices.ContainsFunc(l.Classes(), func(c Class) bool { return c.Load.AllTurns })
	const rampUps = 3
	length := min(max(rampUps*l.rampUp(), time.Minute), time.Hour)
	switch {
	case l.Rate == 0:
		l.Requests = 10 * l.Concurrency
	case turnsFromFile:
		l.Duration = length
	default:
		l.Requests = int(min(math.Ceil(length.Seconds()*l.Rate*l.meanTurns()), MaxRequests))
	}
}

// DecodeLoad reads the keys in LoadKeys and ignores others. Unlike ParseLoad, it does not check that the load is complete.
func DecodeLoad(values Params) (Load, error) {
	l := Load{API: Completions, Arrival: Poisson, RangeRatio: 1, Speed: 1}
	var first error
	for _, key := range LoadKeys {
		if v := values.Get(key.Name); v != "" {
			if err := key.set(&l, v); err != nil && first == nil {
				first = &KeyError{key.Name, err}
			}
		}
	}
	return l, first
}

// openLoopWarmup is the default number of warm-up requests for a load that has no fixed number in flight.
const openLoopWarmup = 4

// WarmupRequests is how many unmeasured requests come before the trials of a load point.
func (l Load) WarmupRequests() int {
	if l.Rate > 0 || l.Concurrency == 0 {
		return l.Warmup.Or(openLoopWarmup)
	}
	if l.Thinks() { // users pause between turns, so they never all send at once
		return l.Warmup.Or(min(l.Concurrency, maxWarmupWithThink))
	}
	return l.Warmup.Or(l.Concurrency)
}
