package stats

import (
	"fmt"

	"sweeptui/model"
)

// How far a server's counts may be from what was sent and asked for.
const (
	promptTolerance = 0.02
	replyTolerance  = 0.05 // a speculative step may overshoot
	// Other clients may count a reply by tokenizing its text again.
	retokenizedTolerance = 0.1
)

// TokenCounts sums the tokens of trials, to tell whether the server processed whole prompts and kept replies to the length asked for.
type TokenCounts struct {
	requests, counted, sent  int // requests, and their prompt tokens as the server counted them and as they were sent
	replies, returned, asked int // replies, and their tokens as returned and as asked for; only from trials that state both
	builtInClient            bool
}

// Add counts a trial.
func (c *TokenCounts) Add(t *model.Trial) {
	c.requests += t.Completed.Value
	c.counted += t.InputTokens
	c.builtInClient = t.ByBuiltInClient()
	if t.SentTokens != 0 {
		c.sent += t.SentTokens
	} else {
		c.sent += t.InputTokens // SentTokens is set only if the server's count disagrees with it
	}
	if t.AskedTokens > 0 && t.OutputTokens > 0 {
		c.replies += t.Completed.Value
		c.returned += t.OutputTokens
		c.asked += t.AskedTokens
	}
}

// Mismatch says how the server's counts differ from what was sent and asked for. It returns "" if they agree.
func (c *TokenCounts) Mismatch() string {
	counted, sent := float64(c.counted), float64(c.sent)
	tolerance := retokenizedTolerance
	if c.builtInClient {
		tolerance = replyTolerance
	}
	switch {
	case counted < (1-promptTolerance)*sent:
		return fmt.Sprintf("the server cut its prompts: it counted %d tokens where %d were sent, on average", mean(c.counted, c.requests), mean(c.sent, c.requests))
	case counted > (1+promptTolerance)*sent:
		return fmt.Sprintf("the server counted %d prompt tokens where %d were sent, on average", mean(c.counted, c.requests), mean(c.sent, c.requests))
	case float64(c.returned-c.replies) > (1+tolerance)*float64(c.asked): // some servers count the token that ends a reply
		return fmt.Sprintf("the server counted %d output tokens where at most %d were asked for, on average", mean(c.returned, c.replies), mean(c.asked, c.replies))
	}
	return ""
}

// MeanLengths returns the tokens of an average prompt and reply, as the server counted them.
func (c *TokenCounts) MeanLengths() (input, output int) {
	return mean(c.counted, c.requests), mean(c.returned, c.replies)
}

// mean divides and rounds to the nearest integer.
func mean(total, n int) int { return (total + n/2) / max(n, 1) }
