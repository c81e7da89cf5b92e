package store

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Environments hold secrets, so they are kept outside the run, where only their user can read them.
func stateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "sweeptui"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "sweeptui"), err
}

func (r *Run) environmentPath(submission string) string {
	return filepath.Join(r.Private, submission+".env")
}

// SaveEnvironment keeps a command's environment for the jobs that it submits, and returns the id of that submission.
func (r *Run) SaveEnvironment(environment []string) (submission string, err error) {
	if err := os.MkdirAll(r.Private, 0o700); err != nil {
		return "", err
	}
	submission = NewID()
	return submission, WriteFile(r.environmentPath(submission), []byte(strings.Join(environment, "\x00")), 0o600)
}

// Environment returns what SaveEnvironment kept, and when.
func (r *Run) Environment(submission string) (environment []string, saved time.Time, err error) {
	info, err := os.Stat(r.environmentPath(submission))
	if err != nil {
		return nil, saved, err
	}
	data, err := os.ReadFile(r.environmentPath(submission))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 }), info.ModTime(), err
}

// ForgetEnvironments removes the environments of submissions that have been seen to.
func (r *Run) ForgetEnvironments(submissions ...string) {
	for _, submission := range submissions {
		_ = os.Remove(r.environmentPath(submission)) // gone already if the run has ended before
	}
	_ = os.Remove(r.Private) // it stays if a new submission has just come
}
