package model

import "fmt"

// A RetryReason says why a job was given another attempt.
type RetryReason string

const (
	RetryByUser      RetryReason = "user"         // `retry`, or its key
	RetryEdited      RetryReason = "edited"       // `apply` left the job work to do, or changed what it waits for
	RetryInterrupted RetryReason = "interrupted"  // the last attempt was preempted, or lost its node
	RetryMoreTrials  RetryReason = "more-trials"  // the job ended before it heard of more work; see Event.Revision and Event.Requests
	RetryOpenVerdict RetryReason = "open-verdict" // another start of the server may settle its rank
)

var retrySentences = map[RetryReason]string{
	RetryByUser:      "You retried this job.",
	RetryEdited:      "It was started again because the sweep was edited.",
	RetryInterrupted: "It was started again because its last attempt was interrupted.",
	RetryMoreTrials:  "It was started again to run more trials.",
	RetryOpenVerdict: "It was started again to settle its rank.",
}

// Sentence explains the reason to a user. It is empty for a reason that this version does not know.
func (r RetryReason) Sentence() string { return retrySentences[r] }

// A RetryCause is the reason for an attempt, and for RetryMoreTrials the work that it was started for.
type RetryCause struct {
	Reason   RetryReason
	Revision int
	Requests int
}

// releasedRetryTexts are what journals held in Event.Why before they had Event.Reason.
var releasedRetryTexts = map[string]RetryReason{
	"asked for":                 RetryByUser,
	"the sweep was edited":      RetryEdited,
	"automatic retry":           RetryInterrupted,
	"to settle an open verdict": RetryOpenVerdict,
}

// RetryCause says why the attempt was made. It is zero for a job's first.
func (a *Attempt) RetryCause() RetryCause {
	e := a.Retry
	if e == nil {
		return RetryCause{}
	}
	if e.Reason != "" {
		return RetryCause{Reason: e.Reason, Revision: e.Revision, Requests: e.Requests}
	}
	more := RetryCause{Reason: RetryMoreTrials}
	if _, err := fmt.Sscanf(e.Why, "more trials, as of revision %d and request %d", &more.Revision, &more.Requests); err == nil {
		return more
	}
	return RetryCause{Reason: releasedRetryTexts[e.Why]}
}

// RetryEvent asks for the job's next attempt, which gets the environment of a submission.
func (t *JobTrack) RetryEvent(submission string, reason RetryReason) *Event {
	return &Event{Kind: RetryRequested, Job: t.ID, Attempt: len(t.Attempts) + 1, Submission: submission, Reason: reason}
}
