package load

import (
	"cmp"
	"context"
	"fmt"

	"sweeptui/model"
	"sweeptui/runner/load/stream"
	"sweeptui/runner/load/workload"
)

const (
	calibrationRounds = 4
	shortProbeWords   = 16
	// A probe whose count is under this share of what shorter probes predict was truncated by the server.
	truncatedProbeShare = 0.7
)

// alphabet returns what the load's synthetic prompts are made of. For words it calibrates, the first time.
func (c *Client) alphabet(ctx context.Context, l model.Load) (workload.Alphabet, error) {
	plain, err := c.plainAlphabet(ctx, l)
	if err != nil || c.sendsIDs(l) || l.Prompts != "" {
		return plain, err
	}
	key := fmt.Sprintln(l.API, l.Model, l.ISL, l.Extra)
	if known, ok := c.calibrated[key]; ok {
		return known, nil
	}
	fitted, err := c.calibrate(ctx, l, plain)
	if err != nil {
		return plain, err
	}
	c.calibrated[key] = fitted
	return fitted, nil
}

// calibrate fits tokens = template + words x tokens per word to the server's own counts.
// Each probe stays within the load's length, which is all that the server is known to take.
func (c *Client) calibrate(ctx context.Context, l model.Load, plain workload.Alphabet) (workload.Alphabet, error) {
	countTokens := func(words, round int) (float64, error) {
		seed := c.freshSeed(workload.NewSeed("calibration %d %d", l.ISL, round))
		tokens, err := c.probe(ctx, l, plain, seed, words)
		if err == nil && tokens == 0 {
			err = stream.ErrNoUsage
		}
		return float64(tokens), err
	}
	oneWord, err := countTokens(1, 0)
	if err != nil {
		return plain, err
	}

	target := float64(min(cmp.Or(l.ISL, 1024), 4096))
	fitted := plain
	words := shortProbeWords
	var totalWords, totalTokens float64 // beyond the first word of each probe
	for round := 1; round <= calibrationRounds; round++ {
		tokens, err := countTokens(words, round)
		if err != nil {
			return plain, err
		}
		addedWords := float64(words - 1)
		addedTokens := tokens - oneWord
		// Fitting a truncated probe would make words look cheap, and the next prompts longer still.
		if addedTokens < truncatedProbeShare*fitted.PerWord*addedWords {
			break
		}
		totalWords += addedWords
		totalTokens += addedTokens
		fitted.PerWord = max(totalTokens/totalWords, 1) // no word takes less than a token
		fitted.Template = oneWord - fitted.PerWord
		words = max(int(0.75*(target-fitted.Template)/fitted.PerWord), shortProbeWords)
	}
	return fitted, nil
}
