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
	testPrompts      = 4 // sent after the one-word prompt
	shortPromptWords = 16
	// Test prompts are sized for the load's input length, or for defaultTargetTokens if it has none, up to maxTargetTokens.
	defaultTargetTokens = 1024
	maxTargetTokens     = 4096
	// A test prompt aims at this share of that size, since the tokens per word are still uncertain.
	targetShare = 0.75
	// A test prompt was truncated by the server if its token count is under this share of what shorter prompts predict.
	truncatedShare = 0.7
)

// alphabet returns the token ids or words that the load's synthetic prompts are made of.
// For words, the first call measures how many tokens the server counts for each.
func (c *Client) alphabet(ctx context.Context, l model.Load) (workload.Alphabet, error) {
	uncalibrated, err := c.uncalibratedAlphabet(ctx, l)
	if err != nil || c.sendsIDs(l) || l.Prompts != "" { // token ids and prompts from a file need no measuring
		return uncalibrated, err
	}
	key := fmt.Sprintln(l.API, l.Model, l.ISL, l.Extra)
	if known, ok := c.calibrated[key]; ok {
		return known, nil
	}
	fitted, err := c.calibrate(ctx, l, uncalibrated)
	if err != nil {
		return uncalibrated, err
	}
	c.calibrated[key] = fitted
	return fitted, nil
}

// calibrate measures the tokens in the chat template and the tokens per word, so that a prompt of random words can have
// the load's input length. It fits tokens = template + words x tokens per word to the server's own counts.
// Each test request stays within that length, since the server may refuse longer prompts.
func (c *Client) calibrate(ctx context.Context, l model.Load, uncalibrated workload.Alphabet) (workload.Alphabet, error) {
	countTokens := func(words, number int) (float64, error) {
		seed := c.freshSeed(workload.NewSeed("calibration %d %d", l.ISL, number))
		tokens, err := c.sendTestPrompt(ctx, l, uncalibrated, seed, words)
		if err == nil && tokens == 0 {
			err = stream.ErrNoUsage
		}
		return float64(tokens), err
	}
	oneWord, err := countTokens(1, 0)
	if err != nil {
		return uncalibrated, err
	}

	target := float64(min(cmp.Or(l.ISL, defaultTargetTokens), maxTargetTokens))
	fitted := uncalibrated
	words := shortPromptWords
	var totalWords, totalTokens float64 // beyond the first word of each test prompt
	for number := 1; number <= testPrompts; number++ {
		tokens, err := countTokens(words, number)
		if err != nil {
			return uncalibrated, err
		}
		addedWords := float64(words - 1)
		addedTokens := tokens - oneWord
		// Fitting a truncated prompt would underestimate the tokens per word, and make the next prompts longer still.
		if addedTokens < truncatedShare*fitted.PerWord*addedWords {
			break
		}
		totalWords += addedWords
		totalTokens += addedTokens
		fitted.PerWord = max(totalTokens/totalWords, 1) // no word takes less than a token
		fitted.Template = oneWord - fitted.PerWord
		words = max(int(targetShare*(target-fitted.Template)/fitted.PerWord), shortPromptWords)
	}
	return fitted, nil
}
