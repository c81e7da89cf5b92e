package inferencex

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/runner/job"
)

// A failure says why a launch (one call of an InferenceX launcher script) failed. Its Cause has no job-specific paths or names, so
// that jobs that failed the same way can be grouped.
type failure struct{ model.Outcome }

func (f *failure) Error() string { return f.Text }

// fail returns a failure, with the paths and the name of this job's stand-in CI runner taken out of the cause.
func (l *launch) fail(cause, text string) *failure {
	if l.runner != nil {
		cause = l.job.LogLineNormalizer(l.runner.CIRunner)(cause)
	}
	return &failure{model.Outcome{Cause: cause, Text: text}}
}

// symptom matches launcher errors that only follow from an earlier failure. A server's error is preferred to them.
var symptom = lazy.Regexp(`(?i)no (result|logs)|(result|log) (file|dir)\w* .*not (found|exist)|failed before|died|exited with|job \S+ failed$|cannot (stat|access|open)`)

// explain searches the launcher's log and the servers' logs for the real cause of a failure. resultErr is what is wrong with the
// results. exit is how the launcher ended, or nil if that does not matter.
func (l *launch) explain(exit *os.ProcessState, resultErr error) error {
	if err := l.runner.save(l.attempt, l.masker); err != nil {
		fmt.Fprintln(l.log, "not all logs could be saved:", err)
	}
	launcher := l.clues(l.attempt.LogPath(launcherLog))
	// A line with a known cause, such as running out of GPU memory, is preferred to any other logged error.
	knownCauses := []model.Outcome{launcher.Known}
	var errorLines []model.Outcome
	for _, path := range l.savedLogs() {
		clues := l.clues(path)
		knownCauses = append(knownCauses, clues.Known)
		errorLines = append(errorLines, clues.Error)
	}
	if symptom().MatchString(launcher.Error.Text) {
		errorLines = append(errorLines, launcher.Error)
	} else {
		errorLines = slices.Insert(errorLines, 0, launcher.Error)
	}
	launcherFailed := exit != nil && !exit.Success()
	if !launcherFailed && !errors.Is(resultErr, errMissing) { // errMissing: the launcher exited 0 with results missing
		errorLines = nil // servers log many errors that they recover from, and resultErr already names the cause
	}
	for _, clue := range append(knownCauses, errorLines...) {
		if clue.Cause != "" {
			return &failure{clue}
		}
	}
	f := l.fail(resultErr.Error(), resultErr.Error())
	if launcherFailed {
		f.Outcome = launcher.Last
		f.Cause = strings.TrimSuffix(fmt.Sprintf("the launcher ended with %s: %s", exit, f.Cause), ": ")
		f.Text = cmp.Or(f.Text, f.Cause)
	}
	return f
}

// clues returns the lines of a log that may explain a failure: the first with a known cause, the first error, and the last. Each
// says where it was found.
func (l *launch) clues(path string) job.Clues {
	clues := job.FindClues(path, 0, l.job.LogLineNormalizer(l.runner.CIRunner))
	name := strings.TrimPrefix(path, l.attempt.Path()+"/")
	for _, clue := range []*model.Outcome{&clues.Known, &clues.Error, &clues.Last} {
		switch {
		case clue.Line == 0: // not found
		case filepath.Dir(name) == ".": // one of the attempt's own logs, which a viewer can open by name at that line
			clue.Log = strings.TrimSuffix(name, ".log")
		default:
			clue.Text = fmt.Sprintf("%s (%s:%d)", clue.Text, name, clue.Line)
			clue.Line = 0
		}
	}
	return clues
}

// savedLogs lists the logs that were saved from the job's copy of the checkout.
func (l *launch) savedLogs() []string {
	paths := []string{l.attempt.LogPath(serverLog)}
	_ = filepath.WalkDir(l.attempt.Path(savedDir), func(path string, _ fs.DirEntry, _ error) error {
		if slices.Contains([]string{".log", ".out", ".err"}, filepath.Ext(path)) {
			paths = append(paths, path)
		}
		return nil // nothing may have been saved
	})
	return paths
}
