package workload

import (
	"cmp"
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"sweeptui/model"
)

// A UserPlan says which simulated user holds which conversations in a trial. Conversations are named by their numbers in the [Script],
// which generates their content.
//
// Real timing differs from server to server, so it must not decide what is sent, or two jobs' trials would not get
// the same requests. The plan decides beforehand, on a nominal clock (one on which each output token takes
// model.NominalToken), such that all users are busy until about the same time.
type UserPlan struct {
	Users    []User
	OpenLoop bool // each user arrives at a time of its own, for one conversation

	Count  int           // requests; 0 for users who go on for a time
	Length time.Duration // how long sending should take, if that is known
	Ramp   time.Duration // the least time over which a closed loop's users start
	// Conversations numbered below Planned are assigned beforehand. A user who runs out takes the next unused number below Limit.
	Planned, Limit int
}

// A User holds one conversation after another.
type User struct {
	Conversations []int
	FirstTurn     int // where the user joins its first conversation; earlier turns get synthetic replies
	Requests      int // how many it may send

	Due            time.Duration // in an open loop, when the user sends its first request
	Phase          float64       // in a closed loop, when the user starts, as a share of one pause plus one reply
	Pause          time.Duration // the mean of that pause
	PresentAtStart bool          // the user is already in a conversation when the trial begins
}

const unlimited = math.MaxInt32 // as a count of requests or conversations

// PlanUsers plans the trial. A load with neither requests nor duration sends its whole trace.
func (s *Script) PlanUsers() (UserPlan, error) {
	l := s.load
	sessions := s.sources[0].Sessions // the trace's conversations, if the load has a trace
	switch {
	case sessions != nil && sessions.Timed: // the trace has arrival times
		return sessions.replay(l), nil
	case l.Rate > 0 && l.Requests == 0 && l.Duration == 0:
		return s.planEachSession(sessions), nil
	case l.Rate > 0:
		return s.planArrivals()
	case l.Requests == 0 && l.Duration == 0:
		return s.planWholeTrace(sessions), nil
	}
	return s.planClosedLoop()
}

// planWholeTrace plans a closed loop in which users take one of the trace's conversations after another, each from its first turn, until none is left.
func (s *Script) planWholeTrace(sessions *Sessions) UserPlan {
	plan := UserPlan{Count: sessions.requests, Limit: len(sessions.all), Length: sessions.totalPauseTime(s.load)}
	plan.Planned = min(s.load.Concurrency, plan.Limit)
	for i := range plan.Planned {
		plan.Users = append(plan.Users, User{Conversations: []int{i}, Requests: unlimited, PresentAtStart: true})
		plan.Ramp += minReadTime(&sessions.all[i].Conversation, 0)
	}
	return plan
}

// planEachSession starts each of the trace's conversations once, at the load's rate.
func (s *Script) planEachSession(sessions *Sessions) UserPlan {
	count := len(sessions.all)
	plan := UserPlan{OpenLoop: true, Count: sessions.requests, Planned: count, Length: seconds(float64(count) / s.load.Rate)}
	arrivalTime := Schedule{Count: count, OpenLoop: true, Length: plan.Length}.arrivals(s.load, s.seed)
	for i := range count {
		plan.Users = append(plan.Users, User{Conversations: []int{i}, Requests: unlimited, Due: arrivalTime(i)})
	}
	return plan
}

// A plannedRequest is a request with its pause and reply time on the nominal clock.
type plannedRequest struct {
	turn         int // an index into the conversation's turns; a sub-agent's requests have that of the turn which started it
	pause, reply time.Duration
}

// plannedRequests lists the requests of some turns as if one came after another. A turn is one request, plus those of any
// sub-agents (side conversations, as in a trace of a coding agent) that it starts.
func plannedRequests(turns []Turn) []plannedRequest {
	all := make([]plannedRequest, 0, len(turns))
	for i := range turns {
		turn := &turns[i]
		all = append(all, plannedRequest{turn: i, pause: turn.Pause, reply: time.Duration(turn.Output) * model.NominalToken})
		for _, agent := range turn.SubAgents {
			for _, inner := range plannedRequests(agent.Turns) {
				inner.turn = i
				all = append(all, inner)
			}
		}
	}
	return all
}

// A nominalUser is a user on the nominal clock.
type nominalUser struct {
	*User
	freeAt    time.Duration    // when its last reply ends
	remaining []plannedRequest // the rest of its conversation
}

// byFreeTime is a heap of users, with the one whose reply ends first on top.
type byFreeTime []*nominalUser

func (h byFreeTime) Len() int           { return len(h) }
func (h byFreeTime) Less(a, b int) bool { return h[a].freeAt < h[b].freeAt }
func (h byFreeTime) Swap(a, b int)      { h[a], h[b] = h[b], h[a] }
func (h *byFreeTime) Push(any)          { panic("the users of a trial are fixed") }
func (h *byFreeTime) Pop() any          { panic("the users of a trial are fixed") }

// planClosedLoop gives each user its starting point. If the load has a count of requests, it also shares them out:
// each goes to the user who is free first on the nominal clock.
func (s *Script) planClosedLoop() (UserPlan, error) {
	l := s.load
	plan := UserPlan{Count: l.Requests, Length: l.Duration, Limit: unlimited}
	plan.Users = make([]User, min(l.Concurrency, cmp.Or(l.Requests, unlimited)))
	users, err := s.stagger(&plan)
	if err != nil || l.Requests == 0 {
		return plan, err
	}
	for _, u := range users {
		u.Requests = 1
		u.freeAt += u.remaining[0].reply
		u.remaining = u.remaining[1:]
	}
	heap.Init(&users)
	for range l.Requests - len(users) {
		u := users[0]
		if len(u.remaining) == 0 {
			c, err := s.Conversation(plan.Planned)
			if err != nil {
				return plan, err
			}
			plan.Planned++
			u.Conversations = append(u.Conversations, c.Number)
			u.remaining = plannedRequests(c.Turns)
		}
		u.Requests++
		u.freeAt += u.remaining[0].pause + u.remaining[0].reply
		u.remaining = u.remaining[1:]
		plan.Length = max(plan.Length, u.freeAt)
		heap.Fix(&users, 0)
	}
	return plan, nil
}

// stagger spreads users evenly over the turns of their first conversations, and over one pause and reply of their class.
func (s *Script) stagger(plan *UserPlan) (byFreeTime, error) {
	const goldenRatio = 0.6180339887498949 // its multiples spread evenly over 0 to 1, uncorrelated with the user's first turn
	random := rand.New(s.seed.source("stagger", 0))
	users := make(byFreeTime, len(plan.Users))
	byClass := make([]requestTimes, len(s.classes))
	classOf := make([]int, len(users))
	for i := range plan.Users {
		c, err := s.firstConversation(plan, i, random)
		if err != nil {
			return nil, err
		}
		all := plannedRequests(c.Turns)
		byClass[c.Class].add(all)
		classOf[i] = c.Class
		firstTurn := all[i*len(all)/len(users)].turn // user i of n joins i/n of the way through
		plan.Ramp += minReadTime(c, firstTurn)
		_, phase := math.Modf(float64(i) * goldenRatio)
		plan.Users[i] = User{Conversations: []int{c.Number}, FirstTurn: firstTurn, Requests: unlimited, Phase: phase, PresentAtStart: true}
		users[i] = &nominalUser{User: &plan.Users[i], remaining: plannedRequests(c.Turns[firstTurn:])}
	}
	for i, u := range users {
		times := byClass[classOf[i]]
		u.Pause = seconds(times.pauses / times.requests)
		if times.pauses > 0 {
			u.freeAt = seconds(u.Phase * (times.pauses + times.replies) / times.requests)
		}
	}
	return users, nil
}

// A requestTimes sums the pauses and replies of some requests, in seconds on the nominal clock.
type requestTimes struct{ pauses, replies, requests float64 }

func (t *requestTimes) add(requests []plannedRequest) {
	for _, request := range requests {
		t.pauses += request.pause.Seconds()
		t.replies += request.reply.Seconds()
		t.requests++
	}
}

// minReadTime is a lower bound on the time that a server takes to read a turn's request.
// Users who started closer together than that would only wait in the client.
func minReadTime(c *Conversation, turn int) time.Duration {
	const perToken = 30 * time.Nanosecond
	tokens := c.Prefix + c.Turns[turn].Input
	if !c.WholePrompts { // a turn's Input is only its new message, and the earlier turns are sent with it
		for _, earlier := range c.Turns[:turn] {
			tokens += earlier.Input + earlier.Output
		}
	}
	return max(time.Duration(tokens)*perToken, streamStartGap) // streamStartGap is the least time between two users' starts
}

// firstConversation returns the conversation that a user is in when the trial begins. At any moment more users are in long
// conversations than in short ones, so for a synthetic load it draws several and picks one, weighted by how long they last.
func (s *Script) firstConversation(plan *UserPlan, user int, random *rand.Rand) (chosen *Conversation, err error) {
	const draws = 16 // enough to approximate that weighting
	candidates := 1
	first := s.classes[0].Load
	lastsLongerOrShorter := func(c model.Class) bool {
		return c.Load.Turns.Varies() || c.Load.Turns != first.Turns || c.Load.Think != first.Think
	}
	if user > 0 && len(s.load.Files()) == 0 && slices.ContainsFunc(s.classes, lastsLongerOrShorter) {
		candidates = draws
	}
	total := 0.0
	for range candidates {
		c, err := s.Conversation(plan.Planned)
		if err != nil {
			return nil, err
		}
		plan.Planned++
		// The class's means stand in for the lengths and pauses that were drawn, so that the choice does not skew those.
		l := s.classes[c.Class].Load
		lasts := float64(len(c.Turns)) * (l.Think.Value.Mean + float64(l.OSL)*model.NominalToken.Seconds())
		total += lasts
		if random.Float64()*total <= lasts { // weighted reservoir sampling
			chosen = c
		}
	}
	return chosen, nil
}
