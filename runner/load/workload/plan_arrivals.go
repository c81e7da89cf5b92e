package workload

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"sweeptui/model"
)

// An arrival is a conversation of an open loop, with the times at which its requests would be sent if replies were instant.
type arrival struct {
	number   int
	requests []plannedRequest // each with the user's pause before it, and the turn that it belongs to
	times    []time.Duration
}

// newArrival generates the conversation with this number, and starts it at the given time.
func (s *Script) newArrival(number int, at time.Duration) (arrival, error) {
	c, err := s.Conversation(number)
	if err != nil {
		return arrival{}, err
	}
	a := arrival{number: number, requests: plannedRequests(c.Turns)}
	for i, request := range a.requests {
		if i > 0 {
			at += request.pause
		}
		a.times = append(a.times, at)
	}
	return a, nil
}

// planArrivals plans an open loop, in which conversations arrive at the load's rate and each gets a simulated user of its own.
// So that the trial starts at full load, it includes conversations that arrived before time 0, from the turn that they would have reached.
func (s *Script) planArrivals() (UserPlan, error) {
	l := s.load
	plan := UserPlan{OpenLoop: true, Length: l.Duration}
	arrivals, err := s.arrivalsInTrial()
	if err != nil {
		return plan, err
	}
	earlier, next, err := s.earlierArrivals(arrivals)
	if err != nil {
		return plan, err
	}
	arrivals = append(earlier, arrivals...)
	plan.Planned = next // the conversation numbers below this are taken

	// A send is one request of one arrival, at its time.
	type send struct {
		at               time.Duration
		arrival, request int // indexes into arrivals, and into that arrival's requests
	}
	var sends []send
	for i, a := range arrivals {
		for j, at := range a.times {
			if at >= 0 && (l.Duration == 0 || at < l.Duration) {
				sends = append(sends, send{at, i, j})
			}
		}
	}
	slices.SortStableFunc(sends, func(a, b send) int { return cmp.Compare(a.at, b.at) })
	sends = sends[:min(len(sends), cmp.Or(l.Requests, unlimited))]
	plan.Count = len(sends)
	plan.Length = cmp.Or(l.Duration, sends[len(sends)-1].at)

	userOf := map[int]int{} // from an index of arrivals to one of plan.Users
	for _, r := range sends {
		if _, begun := userOf[r.arrival]; !begun {
			a := arrivals[r.arrival]
			userOf[r.arrival] = len(plan.Users)
			firstTurn := a.requests[r.request].turn
			beganBeforeTrial := r.request > 0
			plan.Users = append(plan.Users, User{Conversations: []int{a.number}, FirstTurn: firstTurn, Due: r.at, PresentAtStart: beganBeforeTrial})
		}
		plan.Users[userOf[r.arrival]].Requests++
	}
	return plan, nil
}

// arrivalsInTrial returns the conversations that begin within the trial: those of its duration, or enough for its requests.
func (s *Script) arrivalsInTrial() ([]arrival, error) {
	l := s.load
	count := max(int(math.Round(l.Rate*l.Duration.Seconds())), 1)
	if l.Duration == 0 {
		count = 0
		for requests := 0; requests < l.Requests; count++ {
			c, err := s.Conversation(count)
			if err != nil {
				return nil, err
			}
			requests += Requests(c.Turns)
		}
	}
	arrivalTime := Schedule{Count: count, OpenLoop: true, Length: cmp.Or(l.Duration, seconds(float64(count)/l.Rate))}.arrivals(l, s.seed)
	arrivals := make([]arrival, count)
	for i := range arrivals {
		var err error
		arrivals[i], err = s.newArrival(i, arrivalTime(i))
		if err != nil {
			return nil, err
		}
	}
	return arrivals, nil
}

// earlierArrivals returns the conversations that began before the trial and are still going at its start, and the next
// unused conversation number. It looks back as far as the longest of the trial's own conversations lasts.
func (s *Script) earlierArrivals(own []arrival) (earlier []arrival, next int, err error) {
	var longest time.Duration
	for _, a := range own {
		longest = max(longest, a.times[len(a.times)-1]-a.times[0])
	}
	count := int(min(longest.Seconds()*s.load.Rate, 10*model.MaxConcurrency)) // the cap bounds the work
	random := rand.New(s.seed.source("earlier arrivals", 0))
	for i := range count {
		// Arrivals go back from time 0, one in each interval of 1/Rate: at its far end, or for a Poisson load anywhere within it.
		offset := 1.0
		if s.load.Arrival == model.Poisson {
			offset -= random.Float64()
		}
		a, err := s.newArrival(len(own)+i, -seconds((float64(i)+offset)/s.load.Rate))
		if err != nil {
			return nil, 0, err
		}
		if a.times[len(a.times)-1] >= 0 {
			earlier = append(earlier, a)
		}
	}
	return earlier, len(own) + count, nil
}
