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
func (c *Client) Trial(ctx context.Context, load model.Load, number int, progress func(Progress)) (model.Recording, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	load = c.files.withRequiredAPI(load) // a trace of conversations may need the chat API
	seed := workload.NewSeed("trial %d %s", number, loadID(load))
	// c.files holds the trace and prompt files. It notes which of their prompts this server has seen, so that later trials avoid them
	// and get no help from the prefix cache.
	content, err := c.files.chooseTrialContent(load, seed)
	if err != nil {
		return model.Recording{}, err
	}
	run, err := c.newTrialRun(ctx, load, content.schedule, seed)
	if err != nil {
		return model.Recording{}, err
	}
	var warmup warmupTiming
	if c.lastWarmup.load == loadID(load) {
		warmup = c.lastWarmup
	}
	run.watchdog.warmupReply = warmup.slowest // so that it does not take a slow reply for a hung server
	if content.userPlan == nil {              // single requests, which a dispatcher sends on schedule
		defer func() { c.files.markUsed(content.script, run.sent) }()
		return run.measure(ctx, &dispatcher{trialRun: run}, progress)
	}
	// Simulated users hold conversations. Each waits for a reply before its next turn.
	users := &conversationSender{trialRun: run, script: content.script, plan: *content.userPlan, warmupReplyTime: warmup.mean}
	defer func() { c.files.markUsed(content.script, users.conversationsUsed()) }()
	return run.measure(ctx, users, progress)
}

// Warmup sends the load's unmeasured requests, with prompts of their own. It fails if all of them do,
// or with [ErrHung].
func (c *Client) Warmup(ctx context.Context, load model.Load) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if load.WarmupRequests() == 0 {
		return nil
	}
	load = c.files.withRequiredAPI(load)
	key := loadID(load)
	seed := workload.NewSeed("warm-up %s", key)
	load, content, err := c.files.chooseWarmupContent(load, seed)
	if err != nil {
		return err
	}
	run, err := c.newTrialRun(ctx, load, content.schedule, seed)
	if err != nil {
		return err
	}
	recording, err := run.measure(ctx, &dispatcher{trialRun: run}, nil)
	switch {
	case err != nil:
		return err
	case recording.Hung:
		return ErrHung
	case !slices.ContainsFunc(recording.Samples, model.Sample.OK):
		return fmt.Errorf("every warm-up request failed: %s", recording.Samples[0].Error)
	}
	c.lastWarmup = warmupTiming{load: key, slowest: run.watchdog.slowest, mean: run.log.totals.meanReply()}
	return nil
}

// A warmupTiming holds the reply times of a load's warm-up, from which a trial knows how long its first replies may take.
type warmupTiming struct {
	load          string // its loadID
	slowest, mean time.Duration
}

// loadID identifies a load, for seeding its prompts. It leaves out paths and the model's name, so that every job gets the same prompts.
func loadID(load model.Load) string {
	text := fmt.Sprintln(load.Seed, load.API, load.ISL, load.OSL, load.RangeRatio, load.Prefix, load.Speed, load.Concurrency, load.Rate, load.Arrival, load.Requests, load.Duration)
	if load.SimulatesUsers() || load.ISLDistribution.Varies() || load.OSLDistribution.Varies() {
		text += fmt.Sprintln(load.ISLDistribution, load.OSLDistribution, load.Turns, load.AllTurns, load.Think)
	}
	for _, class := range load.Mix {
		text += fmt.Sprintln(class.Name, class.Weight, loadID(class.Load))
	}
	return text
}

func (c *Client) newTrialRun(parent context.Context, load model.Load, schedule workload.Schedule, seed workload.Seed) (*trialRun, error) {
	timeout := cmp.Or(load.Timeout, schedule.Length+time.Hour)
	ctx, cancel := context.WithTimeout(parent, timeout)
	bodies, err := c.newBodies(ctx, load, seed)
	cancel()
	if err != nil {
		return nil, cmp.Or(parent.Err(), c.safeError(err))
	}
	endpoint, err := c.endpoint(load.API)
	if err != nil {
		return nil, c.safeError(err)
	}
	return &trialRun{
		load:     load,
		schedule: schedule,
		timeout:  timeout,
		sanitize: c.sanitize, // masks secrets in error messages
		pool:     connPool{endpoint: endpoint},
		log:      sampleLog{samples: make([]model.Sample, 0, min(schedule.Count, maxReservedSamples))},
		watchdog: watchdog{lostAfter: load.LostAfter, hangTimeout: c.target.HangTimeout},
		bodies:   bodies,
	}, nil
}

// newBodies returns a builder of request bodies for each of the load's classes.
func (c *Client) newBodies(ctx context.Context, load model.Load, seed workload.Seed) (bodies []workload.Bodies, err error) {
	// The target has a Salt if earlier jobs may have used its server. A line made from it goes before each prompt from a file, so
	// that the prompt misses the prefix cache.
	salt := ""
	if c.target.Salt != "" {
		salt = fmt.Sprintf("%06d\n", workload.NewSeed("%s", c.target.Salt)[0]%1e6)
	}
	for _, class := range load.Classes() {
		alphabet, err := c.alphabet(ctx, class.Load) // the token ids or words that synthetic prompts are made of
		if err != nil {
			return nil, err
		}
		own := workload.NewBodies(class.Load, c.modelName(class.Load), alphabet, c.freshSeed(seed), salt)
		own.SessionHeader = load.SessionHeader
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
