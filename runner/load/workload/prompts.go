package workload

import (
	"math/rand/v2"
	"slices"
)

// Prompts are the distinct real prompts of a file.
type Prompts []string

// TypicalWords estimates the words in the median prompt from its bytes, since languages such as Chinese have no spaces.
func (p Prompts) TypicalWords() int {
	const bytesPerWord = 6
	return len(p.median())/bytesPerWord + 1
}

// median returns the prompt of the median length.
func (p Prompts) median() string {
	byLength := slices.SortedFunc(slices.Values(p), func(a, b string) int { return len(a) - len(b) })
	return byLength[len(p)/2]
}

// Shuffled returns the prompts in the order that a seed gives.
func (p Prompts) Shuffled(seed int) Prompts {
	p = slices.Clone(p)
	random := rand.New(NewSeed("%d", seed).source("order", 0))
	random.Shuffle(len(p), func(i, j int) { p[i], p[j] = p[j], p[i] })
	return p
}
