package cli

import (
	"testing"

	"sweeptui/model/lazy"
)

// A lazy.Regexp is compiled only when first used, so a typo in one would otherwise be found by a user.
// The test is here because this package imports every package that declares one.
func TestEveryPatternCompiles(t *testing.T) {
	patterns := lazy.Declared()
	if len(patterns) == 0 {
		t.Fatal("no pattern is declared")
	}
	for _, compile := range patterns {
		compile() // it panics if the pattern is invalid
	}
}
