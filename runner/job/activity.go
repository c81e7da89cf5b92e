package job

import (
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"sweeptui/model/lazy"
	"sweeptui/runner/proc"
)

// compilers are what engines run to build kernels, which can take minutes without a line in the log.
var compilers = []string{"nvcc", "cicc", "ptxas", "cc1plus", "ninja", "hipcc", "clang", "clang++"}

// numbers matches ids, times and counts, and the padding around them.
var numbers = lazy.Regexp(`[[:alnum:]µ]*\d[[:alnum:]µ]*|\s+`)

// linePattern strips the numbers from a line, so that repeats of one log message compare equal.
func linePattern(line string) string { return numbers().ReplaceAllString(line, "") }

// An activity tracks when a starting server last made progress, to detect a stuck one. Log lines that only repeat
// earlier ones do not count, since each of our own requests may add one.
type activity struct {
	mu       sync.Mutex
	offsets  map[string]int64 // how much of each log has been read
	patterns map[string]bool  // the linePattern of each line seen so far
	last     time.Time        // of the last activity
}

func newActivity(commands []*command) *activity {
	a := &activity{offsets: map[string]int64{}, patterns: map[string]bool{}, last: time.Now()}
	for _, c := range commands {
		a.offsets[c.log] = c.logOffset // earlier output is skipped
	}
	return a
}

// restart counts the present moment as activity.
func (a *activity) restart() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.last = time.Now()
}

// idleFor reports whether the server has neither logged a new kind of line nor run a compiler for the length of limit.
func (a *activity) idleFor(limit time.Duration) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for path := range a.offsets {
		a.readLog(path)
	}
	if time.Since(a.last) >= limit && isCompiling() {
		a.last = time.Now()
	}
	return time.Since(a.last) >= limit
}

func (a *activity) readLog(path string) {
	const maxRead, maxPatterns = 1 << 20, 100_000
	log, err := os.Open(path)
	if err != nil {
		return
	}
	defer log.Close()
	text, _ := io.ReadAll(io.NewSectionReader(log, a.offsets[path], maxRead)) // the rest is read next time
	a.offsets[path] += int64(len(text))
	if len(a.patterns) > maxPatterns {
		clear(a.patterns)
	}
	// A progress bar ends its lines with a carriage return.
	for line := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		pattern := linePattern(line)
		if !a.patterns[pattern] {
			a.patterns[pattern] = true
			a.last = time.Now()
		}
	}
}

func isCompiling() bool {
	return slices.ContainsFunc(proc.Descendants(), func(p proc.Process) bool { return slices.Contains(compilers, p.Name) })
}
