package cli

import (
	"testing"

	"sweeptui/model/lazy"
)

// This package imports every other one that declares a pattern.
func TestEveryPatternCompiles(t *testing.T) {
	patterns := lazy.Declared()
	if len(patterns) == 0 {
		t.Fatal("no pattern is declared")
	}
	for _, compile := range patterns {
		compile() // it panics if the pattern is invalid
	}
}
