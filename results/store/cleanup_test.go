package store_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"time"

	"sweeptui/results/store"
)

// A clean-up note says how to stop an attempt's server. It lies in run.Private, a directory outside the run, which
// ForgetOrphanedEnvironments tidies once the run has been deleted.
func TestADeletedRunKeepsItsCleanUpNotesWhileAKilledJobMayNeedThem(t *testing.T) {
	attempt := claimedAttempt(t)
	run := attempt.Run
	if err := errors.Join(store.SaveCleanUp(attempt, "task"), os.RemoveAll(run.Dir)); err != nil {
		t.Fatal(err)
	}
	store.ForgetOrphanedEnvironments()
	if _, task, err := store.FindCleanUp[string](attempt.UniqueName()); task != "task" {
		t.Fatalf("the note is %q: %v", task, err)
	}
	yesterday := time.Now().Add(-24 * time.Hour)
	if err := os.Chtimes(run.Private, yesterday, yesterday); err != nil {
		t.Fatal(err)
	}
	store.ForgetOrphanedEnvironments()
	if _, err := os.Stat(run.Private); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a day later, the notes are still there: %v", err)
	}
}
