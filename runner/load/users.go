package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sweeptui/model"
	"sweeptui/runner/load/workload"
)

// Stragglers are users who have yet to get their first reply, or who have already left. The load counts as full, with ramp-up
// over and drain not begun, while they are at most stragglerShare of the users.
const stragglerShare = 0.05

// A conversationSender sends a trial of conversations. It runs a goroutine for each simulated user,
// who sends a turn, waits for the reply, pauses, and sends the next.
type conversationSender struct {
	*trialRun                           // the load, the pool of connections, the clock (now) and the log of samples
	script          *workload.Script    // the content of each conversation
	plan            workload.UserPlan   // which user holds which conversations, and when each user starts
	warmupReplyTime time.Duration       // about how long a reply takes, if a warm-up has shown that
	head            string              // the HTTP request line and headers that all requests share
	idealCache      workload.IdealCache // counts the prompt tokens that a prefix cache could have hit

	sparesTaken atomic.Int64 // conversations taken beyond the planned ones
	recorded    atomic.Int64 // requests in the log
	outgrown    atomic.Int64 // conversations that ended because they outgrew the server's context

	presentAtStart int // users who are already in a conversation when the trial begins

	mu           sync.Mutex
	firstReplyAt []time.Duration // when the first reply to each of those users ended
	leftAt       []time.Duration // when each user who has left would have sent its next request
}

// prepare returns how many connections to open before the trial. Requests are built as they are sent, so it is ready at once.
func (c *conversationSender) prepare(context.Context, *sync.WaitGroup) (connections int, ready <-chan struct{}) {
	const gradualStartConnections = 16 // users who arrive one by one connect as they come
	c.head = c.pool.endpoint.Head()
	for _, u := range c.plan.Users {
		if u.PresentAtStart {
			c.presentAtStart++
		}
	}
	nothingToAwait := make(chan struct{})
	close(nothingToAwait)
	if c.plan.OpenLoop || c.plan.Users[0].Pause > 0 {
		return min(gradualStartConnections, len(c.plan.Users)), nothingToAwait
	}
	return len(c.plan.Users), nothingToAwait
}

func (c *conversationSender) sendAll(ctx context.Context) {
	var users sync.WaitGroup
	if c.plan.OpenLoop {
		c.startOpenLoop(ctx, &users)
	} else {
		c.startClosedLoop(ctx, &users)
	}
	users.Wait()
	c.sent = int(c.recorded.Load())
	c.failUnsent(context.Cause(ctx)) // records as failed the requests that a timeout or a hang kept back
}

// startClosedLoop starts each user's goroutine only when the user is due, since setting up thousands at once would delay the first replies.
func (c *conversationSender) startClosedLoop(ctx context.Context, users *sync.WaitGroup) {
	all := slices.Clone(c.plan.Users)
	for i := range all {
		all[i].Due = c.firstDue(i)
	}
	slices.SortStableFunc(all, func(a, b workload.User) int { return cmp.Compare(a.Due, b.Due) })
	for _, planned := range all {
		u := c.newUser(planned)
		if !u.trialOverAt(ctx, planned.Due) {
			sleep(ctx, planned.Due-c.now())
		}
		users.Go(func() { u.converse(ctx, planned.Due, 0) })
	}
}

// firstDue returns when user i of a closed loop starts. Starts are spread over one pause plus one reply,
// so that the users do not send in lockstep, and over at least plan.Ramp. Phase is the user's place in that time, from 0 to 1.
func (c *conversationSender) firstDue(i int) time.Duration {
	u := c.plan.Users[i]
	if u.Pause == 0 {
		return c.plan.Ramp / time.Duration(len(c.plan.Users)) * time.Duration(i)
	}
	return time.Duration(u.Phase * float64(max(u.Pause+c.warmupReplyTime, c.plan.Ramp)))
}

// startOpenLoop starts each user at its arrival time. Concurrency caps how many are in a conversation at once.
func (c *conversationSender) startOpenLoop(ctx context.Context, users *sync.WaitGroup) {
	slots := min(cmp.Or(c.load.Concurrency, len(c.plan.Users)), len(c.plan.Users))
	free := make(chan time.Duration, slots) // each with the time when it came free
	for range slots {
		free <- 0
	}
	for _, planned := range c.plan.Users {
		if !sleep(ctx, planned.Due-connectAhead-c.now()) { // wakes early enough to connect
			return
		}
		wait := max(<-free-planned.Due, 0)
		users.Go(func() {
			c.newUser(planned).converse(ctx, planned.Due+wait, wait)
			free <- c.now()
		})
	}
}

// takeSpareConversation hands out the number of an unused conversation, if one is left, to a user who has finished those planned for it.
// The numbers below plan.Planned are assigned beforehand, and those from there up to plan.Limit are spare.
func (c *conversationSender) takeSpareConversation() (number int, ok bool) {
	if c.plan.Limit == 0 {
		return 0, false
	}
	number = c.plan.Planned + int(c.sparesTaken.Add(1)) - 1
	return number, number < c.plan.Limit
}

// conversationsUsed returns how many conversations the trial has used up.
func (c *conversationSender) conversationsUsed() int {
	return c.plan.Planned + int(c.sparesTaken.Load())
}

func (c *conversationSender) noteFirstReply() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.firstReplyAt = append(c.firstReplyAt, c.now()) // the clock is read under the lock, which keeps the times in order
}

func (c *conversationSender) noteLeft(nextDue time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leftAt = append(c.leftAt, nextDue)
}

func (c *conversationSender) maxStragglers() int {
	return int(stragglerShare * float64(c.presentAtStart))
}

// rampUpEnd returns when all but the stragglers among the users present at the start had had a reply, if they have.
// Until then the server is also reading histories that a server in service would have cached. The caller holds mu.
func (c *conversationSender) rampUpEnd() (at time.Duration, ended bool) {
	enough := c.presentAtStart - c.maxStragglers()
	switch {
	case enough == 0:
		return 0, true
	case len(c.firstReplyAt) < enough:
		return 0, false
	}
	return c.firstReplyAt[enough-1], true
}

// inSteadyState reports whether a turn was sent after ramp-up and before drain.
// opening marks the first request of a user who was present at the start, which always belongs to the ramp-up.
func (c *conversationSender) inSteadyState(opening bool, sent time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if from, ended := c.rampUpEnd(); opening || !ended || sent < from {
		return false
	}
	if c.plan.OpenLoop || c.plan.Count == 0 { // the trial has a duration, and drain begins at its end
		return sent <= c.plan.Length
	}
	return len(c.leftAt) <= c.maxStragglers()
}

// describe adds to the recording a hash of the conversations, and the period in which the load was full.
func (c *conversationSender) describe(recording *model.Recording) {
	// NewSeed serves as a hash function. The session id stands for the trial's random seed, from which it is derived.
	digest := workload.NewSeed("%x %x", c.script.Digest(c.plan.Planned), c.bodies[0].SessionID(workload.Request{}))
	recording.RequestsHash = fmt.Sprintf("%016x%016x", digest[0], digest[1])
	recording.Outgrown = int(c.outgrown.Load())
	if c.plan.OpenLoop {
		recording.Schedule = c.plan.Length.Seconds()
	} else {
		recording.Streams = len(c.plan.Users)
	}
	from, to := c.fullLoadPeriod(c.log.totals.meanReply())
	recording.FullLoad = &model.Period{From: from.Seconds(), To: max(from, to).Seconds()}
}

// fullLoadPeriod returns the time from the end of the ramp-up until one mean reply before the load falls.
func (c *conversationSender) fullLoadPeriod(reply time.Duration) (from, to time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	from, ended := c.rampUpEnd()
	switch {
	case !ended:
		return 0, 0
	case c.plan.OpenLoop:
		// The plan assumes instant replies. Real conversations last longer, so the load keeps rising
		// for the time that the replies of an average conversation take.
		fullyLoadedAt := reply * time.Duration(c.plan.Count) / time.Duration(len(c.plan.Users))
		return max(from, fullyLoadedAt), c.plan.Length - reply
	case len(c.leftAt) <= c.maxStragglers():
		return 0, 0
	}
	slices.Sort(c.leftAt)
	return from, c.leftAt[c.maxStragglers()] - reply
}
