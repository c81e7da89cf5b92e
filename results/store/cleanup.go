package store

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// An attempt that still has to clean up, for example by running `server.stop`, keeps a note of what is to be done. The note
// lies in Run.Private, a directory outside the run that only the user can read. The clean-up can therefore still be done if
// the attempt's processes are killed and its run is removed too.

const cleanUpSuffix = ".clean-up"

type cleanUpNote[T any] struct {
	Header Header
	Job    string
	Number int
	Task   T
}

func (a Attempt) cleanUpPath() string {
	return filepath.Join(a.Run.Private, a.UniqueName()+cleanUpSuffix)
}

// SaveCleanUp notes what it takes to clean up after an attempt.
func SaveCleanUp[T any](a Attempt, task T) error {
	data, err := json.Marshal(cleanUpNote[T]{a.Run.Header, a.Job, a.Number, task})
	if err != nil {
		return err
	}
	return os.WriteFile(a.cleanUpPath(), data, 0o600)
}

// FindCleanUp returns the attempt with the given unique name, and what SaveCleanUp noted. The error is fs.ErrNotExist if nothing
// is left to do.
func FindCleanUp[T any](uniqueName string) (a Attempt, task T, err error) {
	dir, _ := stateDir() // without a state directory there is no note
	runs, _ := os.ReadDir(dir)
	for _, entry := range runs {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name(), uniqueName+cleanUpSuffix))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return a, task, err
		}
		var note cleanUpNote[T]
		err = json.Unmarshal(data, &note)
		run := &Run{Dir: note.Header.Origin, Header: note.Header}
		return run.Attempt(note.Job, note.Number), note.Task, err
	}
	return a, task, fs.ErrNotExist
}

// ForgetCleanUp removes the attempt's note.
func (a Attempt) ForgetCleanUp() {
	_ = os.Remove(a.cleanUpPath()) // most attempts have none
	a.Run.removePrivateIfUnused()
}

// ForgetCleanUps removes the notes of a run that has no attempt left to use them.
func (r *Run) ForgetCleanUps() {
	notes, _ := fs.Glob(os.DirFS(r.Private), "*"+cleanUpSuffix) // the pattern is valid
	for _, note := range notes {
		_ = os.Remove(filepath.Join(r.Private, note)) // a note that stays behind is harmless, as it holds no secret
	}
	r.removePrivateIfUnused()
}
