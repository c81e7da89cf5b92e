package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/runner/load/workload"
)

// Progress is how far a trial has come.
type Progress struct {
	Began        time.Time
	FractionDone float64        // from 0 to 1
	Ended        int            // requests
	Samples      []model.Sample // those that have ended, by arrival; an even selection if there are thousands
}

// Trial measures the load once. It calls progress, which may be nil, about once a second and never after it returns.
// When the load's timeout passes or the server hangs, unfinished requests count as failed and the recording is returned.
func (c *Client) Trial(ctx context.Context, l model.Load, number int, progress func(Progress)) (model.Recording, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l = c.files.withRequiredAPI(l) // a trace of conversations may need the chat API
	seed := workload.NewSeed("trial %d %s", number, loadID(l))
	// c.files holds the trace and prompt files, and knows which of their prompts this server has seen. A layout's script generates
	// the content of the requests.
	content, err := c.files.chooseTrialContent(l, seed) // a schedule of single requests, or a plan of conversations
	if err != nil {
		return model.Recording{}, err
	}
	r, err := c.newTrialRun(ctx, l, content.schedule, seed)
	if err != nil {
		return model.Recording{}, err
	}
	var warmup warmupTiming
	if c.lastWarmup.load == loadID(l) {
		warmup = c.lastWarmup
	}
	r.watchdog.warmupReply = warmup.slowest // the watchdog gives up on requests that are silent for too long
	if content.plan == nil {
		defer func() { c.files.markUsed(content.script, r.sent) }()
		return r.measure(ctx, &dispatcher{trialRun: r}, progress)
	}
	users := &conversationSender{trialRun: r, script: content.script, plan: *content.plan, warmupReplyTime: warmup.mean}
	defer func() { c.files.markUsed(content.script, users.conversations()) }()
	return r.measure(ctx, users, progress)
}

// Warmup sends the load's unmeasured requests, with prompts of their own. It fails if all of them do,
// or with [ErrHung].
func (c *Client) Warmup(ctx context.Context, l model.Load) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.WarmupRequests() == 0 {
		return nil
	}
	l = c.files.withRequiredAPI(l)
	key := loadID(l)
	seed := workload.NewSeed("warm-up %s", key)
	l, content, err := c.files.chooseWarmupContent(l, seed)
	if err != nil {
		return err
	}
	r, err := c.newTrialRun(ctx, l, content.schedule, seed)
	if err != nil {
		return err
	}
	recording, err := r.measure(ctx, &dispatcher{trialRun: r}, nil)
	switch {
	case err != nil:
		return err
	case recording.Hung:
		return ErrHung
	case !slices.ContainsFunc(recording.Samples, model.Sample.OK):
		return fmt.Errorf("every warm-up request failed: %s", recording.Samples[0].Error)
	}
	c.lastWarmup = warmupTiming{load: key, slowest: r.watchdog.slowest, mean: r.log.totals.meanReply()}
	return nil
}

// A warmupTiming holds the reply times of a load's warm-up, from which a trial knows how long its first replies may take.
type warmupTiming struct {
	load          string // its loadID
	slowest, mean time.Duration
}

// loadID identifies a load, for seeding its prompts. It leaves out paths and the model's name, so that every job gets the same prompts.
func loadID(l model.Load) string {
	text := fmt.Sprintln(l.Seed, l.API, l.ISL, l.OSL, l.RangeRatio, l.Prefix, l.Speed, l.Concurrency, l.Rate, l.Arrival, l.Requests, l.Duration)
	if l.Converses() || l.ISLDistribution.Varies() || l.OSLDistribution.Varies() {
		text += fmt.Sprintln(l.ISLDistribution, l.OSLDistribution, l.Turns, l.AllTurns, l.Think)
	}
	for _, class := range l.Mix {
		text += fmt.Sprintln(class.Name, class.Weight, loadID(class.Load))
	}
	return text
}

func (c *Client) newTrialRun(parent context.Context, l model.Load, schedule workload.Schedule, seed workload.Seed) (*trialRun, error) {
	timeout := cmp.Or(l.Timeout, schedule.Length+time.Hour)
	ctx, cancel := context.WithTimeout(parent, timeout)
	bodies, err := c.newBodies(ctx, l, seed)
	cancel()
	if err != nil {
		return nil, cmp.Or(parent.Err(), c.safeError(err))
	}
	endpoint, err := c.endpoint(l.API)
	if err != nil {
		return nil, c.safeError(err)
	}
	return &trialRun{
		load:     l,
		schedule: schedule,
		timeout:  timeout,
		sanitize: c.sanitize,
		pool:     connPool{endpoint: endpoint}, // of connections
		log:      sampleLog{samples: make([]model.Sample, 0, min(schedule.Count, maxReservedSamples))},
		watchdog: watchdog{lostAfter: l.LostAfter, hangTimeout: c.target.HangTimeout},
		bodies:   bodies,
	}, nil
}

// newBodies returns a builder of request bodies for each of the load's classes.
func (c *Client) newBodies(ctx context.Context, l model.Load, seed workload.Seed) (bodies []workload.Bodies, err error) {
	// The target has a Salt if earlier jobs may have used its server. A line made from it goes before each prompt from a file, so
	// that the prompt misses the prefix cache.
	salt := ""
	if c.target.Salt != "" {
		salt = fmt.Sprintf("%06d\n", workload.NewSeed("%s", c.target.Salt)[0]%1e6)
	}
	for _, class := range l.Classes() {
		alphabet, err := c.alphabet(ctx, class.Load) // the token ids or words that synthetic prompts are made of
		if err != nil {
			return nil, err
		}
		own := workload.NewBodies(class.Load, c.modelName(class.Load), alphabet, c.freshSeed(seed), salt)
		own.SessionHeader = l.SessionHeader
		bodies = append(bodies, own)
	}
	return bodies, nil
}

// freshSeed derives a seed whose prompts are new to this server, even if the given seed has been used before.
// Every job derives the same seeds, unless the target has a salt.
func (c *Client) freshSeed(seed workload.Seed) workload.Seed {
	c.seedUses[seed]++
	return workload.NewSeed("%x %d %q", seed, c.seedUses[seed], c.target.Salt)
}
