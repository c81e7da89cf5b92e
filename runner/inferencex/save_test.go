package inferencex

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sweeptui/model/redact"
	"sweeptui/results/store"
)

// The launcher's files are deleted after the last save, so one that could not be saved must not count as saved.
func TestAFileThatCouldNotBeSavedIsTriedAgain(t *testing.T) {
	attempt := (&store.Run{Dir: t.TempDir()}).Attempt("job", 1)
	runner := &ciRunner{}
	runner.Workspace = t.TempDir()
	archive := filepath.Join(runner.Workspace, "multinode_server_logs.tar.gz")
	written := time.Now().Add(-time.Hour)
	err := errors.Join(os.MkdirAll(attempt.Path(), 0o777), os.WriteFile(archive, []byte("this is not compressed"), 0o666), os.Chtimes(archive, written, written))
	if err != nil {
		t.Fatal(err)
	}
	for try := 1; try <= 2; try++ {
		if err := runner.save(attempt, redact.NewMasker(nil)); err == nil {
			t.Errorf("try %d took the damaged archive as saved", try)
		}
	}
}
