package store

import (
	"fmt"
	"path/filepath"
	"strconv"

	"sweeptui/model"
)

// An Attempt is the directory of one go at a job.
type Attempt struct {
	Run    *Run
	Job    string // its id
	Number int
}

// Attempt returns the directory of an attempt, whether or not it exists.
func (r *Run) Attempt(job string, number int) Attempt { return Attempt{r, job, number} }

func (a Attempt) relative(names ...string) string {
	return filepath.Join(append([]string{"jobs", a.Job, strconv.Itoa(a.Number)}, names...)...)
}

// Path names a file of the attempt.
func (a Attempt) Path(names ...string) string { return a.Run.path(a.relative(names...)) }

// UniqueName is a name for the attempt that is unique among all runs. An executor, such as Slurm, finds the attempt again by it.
func (a Attempt) UniqueName() string { return fmt.Sprintf("%s-%s-%d", a.Job, a.Run.ID, a.Number) }

// Claim reports whether the caller is the first process to claim the attempt. A job claims it in order to run it, and a
// supervisor in order to keep it from ever starting.
func (a Attempt) Claim() (bool, error) { return a.claim("claim") }

// ClaimSubmit reports whether the caller won the right to make this numbered try at submitting the attempt. Only one
// supervisor wins each try.
func (a Attempt) ClaimSubmit(try int) (bool, error) { return a.claim("submit-" + strconv.Itoa(try)) }

// claim makes a directory of this name in the attempt's; only one process can. If the disk is full, withReserve frees a spare file.
func (a Attempt) claim(name string) (won bool, err error) {
	err = a.Run.withReserve(func() (err error) {
		won, err = claim(a.Path(name))
		return err
	})
	return won, err
}

// Journal opens the attempt's journal, for the process that holds its claim.
func (a Attempt) Journal() (*Journal, error) { return a.Run.openJournal(a.Path(journalFile)) }

const trialsDir = "trials"

// SaveRecording writes a trial's samples, and returns the file's name within the run.
func (a Attempt) SaveRecording(config string, trial int, recording model.Recording) (string, error) {
	file := a.relative(trialsDir, fmt.Sprintf("%s-%d.json", config, trial))
	return file, writeJSON(a.Run.path(file), recording)
}

// SaveReadings writes the time series of a trial's readings, and returns the file's name within the run.
func (a Attempt) SaveReadings(config string, trial int, series []model.ReadingSeries) (string, error) {
	file := a.relative("readings", fmt.Sprintf("%s-%d.json", config, trial))
	return file, writeJSON(a.Run.path(file), series)
}

// Recording reads the samples of a trial.
func (r *Run) Recording(file string) (recording model.Recording, err error) {
	err = readJSON(r, r.path(file), &recording)
	return recording, err
}
