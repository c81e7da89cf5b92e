package actions

import (
	"slices"
	"strconv"

	"sweeptui/model/lazy"
	"sweeptui/runner/github"
)

// An upload is a GitHub artifact with the job that uploaded it. GitHub does not say which job that was, so upload.job may be
// nil or, unless upload.jobIsCertain is set, a guess. upload.attempt is an index into job.attempts, from 0.

// withoutEarlierAttempts leaves out the uploads that a re-run has outdated, whatever their names.
func withoutEarlierAttempts(uploads []upload) []upload {
	ofReruns := slices.DeleteFunc(slices.Clone(uploads), func(u upload) bool { return u.job == nil || u.attempt == 0 })
	return slices.DeleteFunc(uploads, func(u upload) bool {
		wasQueuedAgain := u.job != nil && u.attempt < len(u.job.attempts)-1
		return wasQueuedAgain && (slices.ContainsFunc(ofReruns, u.isRedoneBy) || slices.ContainsFunc(ofReruns, u.mayBeStaleAggregate))
	})
}

// uploader is the attempt at a job that made the upload.
func (u upload) uploader() *github.Job { return &u.job.attempts[u.attempt] }

// isRedoneBy reports whether newer comes from a later attempt at u's job. If either's job is only a guess, the artifacts'
// names must confirm it.
func (u upload) isRedoneBy(newer upload) bool {
	if newer.job != u.job || newer.attempt <= u.attempt {
		return false
	}
	return u.jobIsCertain && newer.jobIsCertain || u.differsOnlyInAttempt(newer)
}

var digits = lazy.Regexp(`\d+`)

// differsOnlyInAttempt reports whether the names are the same but for the attempt's number, as results-1 and results-2 are.
// Many workflows put github.run_attempt into names to keep them unique.
func (u upload) differsOnlyInAttempt(newer upload) bool {
	before := strconv.Itoa(u.uploader().Attempt)
	after := strconv.Itoa(newer.uploader().Attempt)
	return slices.ContainsFunc(digits().FindAllStringIndex(u.Name, -1), func(at []int) bool {
		return u.Name[at[0]:at[1]] == before && u.Name[:at[0]]+after+u.Name[at[1]:] == newer.Name
	})
}

// mayBeStaleAggregate reports whether u may hold a copy of the results that newer replaces. A job that merges other jobs'
// results is queued only after they have ended, so u is suspect if its job was queued after the previous attempt at newer's
// job ended.
func (u upload) mayBeStaleAggregate(newer upload) bool {
	if !u.jobIsCertain || newer.job == u.job || !newer.Created.After(u.Created) {
		return false
	}
	earlier := &newer.job.attempts[newer.attempt-1]
	return hasStarted(earlier) && earlier.Status == github.Completed && !earlier.Ended.After(u.uploader().Created)
}
