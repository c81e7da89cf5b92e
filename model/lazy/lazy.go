// Package lazy compiles regular expressions when they are first used.
// Compiling all of them at start-up would cost every process milliseconds and megabytes, the load client too.
package lazy

import (
	"regexp"
	"sync"
)

// A Pattern returns a regular expression, which it compiles at the first call.
type Pattern func() *regexp.Regexp

var declared []Pattern

// Regexp declares a pattern. It is for the initializers of package-level variables.
func Regexp(expression string) Pattern {
	pattern := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	declared = append(declared, pattern)
	return pattern
}

// Declared lists the program's patterns, so that a test can find an invalid one before a user does.
func Declared() []Pattern { return declared }
