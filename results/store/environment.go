package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// stateDir returns the per-user directory for saved environments: the variables of each submission, which its jobs get. They
// hold secrets, so each run keeps them in a subdirectory here, Run.Private, and not in the run directory.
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
	// The header names the run's host and directory, by which ForgetOrphanedEnvironments finds the run.
	if err := writeJSON(filepath.Join(r.Private, headerFile), r.Header); err != nil {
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

// ForgetEnvironments removes the environments of submissions that no longer need them.
func (r *Run) ForgetEnvironments(submissions ...string) {
	for _, submission := range submissions {
		_ = os.Remove(r.environmentPath(submission)) // gone already if the run has ended before
	}
	r.removePrivateIfUnused()
}

// removePrivateIfUnused removes Run.Private if it holds no environment and no clean-up note. Such a note lets an attempt be
// cleaned up after even if its processes are killed and its run is removed.
func (r *Run) removePrivateIfUnused() {
	environments, _ := fs.Glob(os.DirFS(r.Private), "*.env") // the patterns are valid
	notes, _ := fs.Glob(os.DirFS(r.Private), "*"+cleanUpSuffix)
	if len(environments)+len(notes) == 0 {
		_ = os.Remove(filepath.Join(r.Private, headerFile))
		_ = os.Remove(r.Private) // it stays if a new submission has just come
	}
}

// ForgetAllEnvironments removes the environments of a run that cannot go on.
func (r *Run) ForgetAllEnvironments() error {
	files, _ := fs.Glob(os.DirFS(r.Private), "*.env") // the pattern is valid
	var errs []error
	for _, file := range files {
		if err := os.Remove(filepath.Join(r.Private, file)); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	r.removePrivateIfUnused()
	return errors.Join(errs...)
}

// ForgetOrphanedEnvironments removes the environments of this host's runs that were deleted or moved while none of their
// processes was running to notice. Another host's run is left alone, since its directory may just not be mounted here.
func ForgetOrphanedEnvironments() {
	dir, _ := stateDir() // without a state directory there are no environments
	host, _ := os.Hostname()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		private := filepath.Join(dir, entry.Name())
		run := &Run{}
		if readJSON(run, filepath.Join(private, headerFile), &run.Header) != nil || run.Host != host {
			continue
		}
		run.Dir = run.Origin // where the run was created
		run.Private = private
		if run.Gone() && !run.beingMade() {
			_ = run.ForgetAllEnvironments() // the next command tries again
			run.forgetStaleCleanUps()
		}
	}
}

// forgetStaleCleanUps removes the clean-up notes once Run.Private has not changed for an hour. Before then, a job that has
// just been killed may be about to read its note.
func (r *Run) forgetStaleCleanUps() {
	if info, err := os.Stat(r.Private); err == nil && time.Since(info.ModTime()) > time.Hour {
		r.ForgetCleanUps()
	}
	r.removePrivateIfUnused()
}

// beingMade reports whether Create may still be at work on the run, which has no header until it is done.
func (r *Run) beingMade() bool {
	_, err := os.Stat(r.path("bin")) // the first thing that Create makes in the directory
	return err == nil && !IsRun(r.Dir) && time.Since(r.Created) < time.Hour
}
