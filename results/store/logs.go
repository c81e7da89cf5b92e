package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// sharedFile marks a run whose logs others may read. Without it, whatever a job's commands print or write is readable by the
// owner only, because masking cannot catch every secret. Plans, journals and samples follow the umask.
const sharedFile = "logs-are-shared"

// OwnLog names the log that takes what sweeptui and the scheduler print about an attempt.
const OwnLog = "job"

// LogPath is where the output of one of the attempt's commands goes.
func (a Attempt) LogPath(name string) string { return a.Path(name + ".log") }

// SupervisorLog is the path of the log that supervisors print to.
func (r *Run) SupervisorLog() string { return r.path("supervisor.log") }

// OpenLog opens one of the run's logs for appending. Every log must be made by this, so that it is private.
func (r *Run) OpenLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, r.outputMode(0o666))
}

// ReplaceOutput writes a whole log, or a file below an output directory. An earlier one stays until the new one is on disk.
func (a Attempt) ReplaceOutput(path string, write func(io.Writer) error) error {
	mode := fs.FileMode(0o666) // its directory keeps it private
	if filepath.Dir(path) == a.Path() {
		mode = a.Run.outputMode(mode)
	}
	return writeAtomically(path, mode, write)
}

// MakeOutputDir makes a directory of the attempt for files that a command wrote. It is as private as the logs.
func (a Attempt) MakeOutputDir(name string) error {
	err := os.Mkdir(a.Path(name), a.Run.outputMode(0o777))
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func (r *Run) outputMode(mode fs.FileMode) fs.FileMode {
	if r.SharesLogs() {
		return mode
	}
	return mode & 0o700
}

// SharesLogs reports whether those who can read the run can read its logs too.
func (r *Run) SharesLogs() bool {
	_, err := os.Stat(r.path(sharedFile))
	return err == nil
}

// ShareLogs opens the run's logs and output directories, present and future, to whoever can read the run, or closes them.
func (r *Run) ShareLogs(share bool) error {
	run, err := os.Stat(r.Dir)
	if err != nil {
		return err
	}
	var others fs.FileMode
	if share {
		others = run.Mode() & 0o055 // the read and search rights that group and others have on the run
		err = WriteFile(r.path(sharedFile), nil, 0o666)
	} else {
		err = os.RemoveAll(r.path(sharedFile))
	}
	if err != nil {
		return err
	}
	files := os.DirFS(r.Dir)
	names, _ := fs.Glob(files, "jobs/*/*/*") // the entries of every attempt's directory; the pattern is well formed
	for _, name := range append(names, filepath.Base(r.SupervisorLog())) {
		info, statErr := fs.Lstat(files, name)
		switch {
		case statErr != nil:
		case info.Mode().IsRegular() && strings.HasSuffix(name, ".log"):
			err = errors.Join(err, os.Chmod(r.path(name), 0o600|others&0o044))
		case info.IsDir() && info.Name() != trialsDir: // an output directory; trialsDir holds samples, which are not private
			err = errors.Join(err, os.Chmod(r.path(name), info.Mode()&^0o077|others))
		}
	}
	return err
}

// ExplainLogError says what to do about a log that is private.
func ExplainLogError(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("the logs are private; the run's owner can open them with `sweeptui share RUN`: %w", fs.ErrPermission)
	}
	return err
}

// A Log is the output of one command.
type Log struct{ Name, Path string }

// Logs lists an attempt's logs that hold something, the most useful first, starting with the server's.
func (r *Run) Logs(job string, attempt int) (logs []Log) {
	a := r.Attempt(job, attempt)
	entries, _ := os.ReadDir(a.Path()) // an attempt that has not started has none
	for _, entry := range entries {
		name, isLog := strings.CutSuffix(entry.Name(), ".log")
		if info, err := entry.Info(); isLog && err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			logs = append(logs, Log{name, a.LogPath(name)})
		}
	}
	listedLast := []string{"client", "eval", "setup", "stop", OwnLog} // any other log is a server's, and its index of -1 puts it first
	slices.SortStableFunc(logs, func(a, b Log) int { return slices.Index(listedLast, a.Name) - slices.Index(listedLast, b.Name) })
	return logs
}
