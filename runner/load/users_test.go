package load

import (
	"testing"
	"time"

	"sweeptui/runner/load/workload"
)

// Users who are in mid-conversation when a trial starts send histories that the server has not cached, whose prefill delays all
// requests. So the steady state begins only once 95% of those users, here 38 of 40, have had a reply. It lasts until one reply
// time (1 s) before the plan's end. inSteadyState's first argument says whether the request is such a user's first.
func TestOpenLoopRampUpLastsUntilTheInitialUsersHaveReplies(t *testing.T) {
	c := &conversationSender{
		plan:           workload.UserPlan{OpenLoop: true, Count: 600, Length: time.Minute, Users: make([]workload.User, 200)},
		presentAtStart: 40,
	}
	for i := range 40 {
		if _, to := c.fullLoadPeriod(time.Second); (to > 0) != (i >= 38) {
			t.Errorf("with replies to %d of 40 users, the load is full until %s", i, to)
		}
		c.firstReplyAt = append(c.firstReplyAt, time.Duration(i+1)*time.Second)
	}
	if from, to := c.fullLoadPeriod(time.Second); from != 38*time.Second || to != 59*time.Second {
		t.Errorf("the load is full from %s to %s, want 38s to 59s", from, to)
	}
	if c.inSteadyState(false, 37*time.Second) || !c.inSteadyState(false, 39*time.Second) {
		t.Error("gaps between chunks are steady from another time than 38s")
	}
}
