package model

import "fmt"

// ConfirmStarts is the most extra server starts, for each workload, that are spent on remeasuring a narrow winner and its rival.
const ConfirmStarts = 2

// A RetryReason says why a job was given another attempt.
type RetryReason string

const (
	RetryByUser      RetryReason = "user"         // the `retry` command, or the same action on a screen
	RetryEdited      RetryReason = "edited"       // an edit of the sweep (`apply`) gave the job more to do, or changed what it is queued for
	RetryInterrupted RetryReason = "interrupted"  // the last attempt was preempted, or lost its node
	RetryMoreTrials  RetryReason = "more-trials"  // more trials were requested as the job was ending; see RetryCause
	RetryOpenVerdict RetryReason = "open-verdict" // the user asked for another start of the server, to settle the job's rank
	RetryConfirm     RetryReason = "confirm"      // the job is the best or nearly, which could be due to one lucky server start
	RetryDrift       RetryReason = "drift"        // the server got faster or slower during a search
)

// In a tuned run, a job's first attempt has a reason too: why tuning chose its row.
const (
	ChosenToExplore        RetryReason = "explore"
	ChosenToMeetLimits     RetryReason = "meet-limits"
	ChosenToBeatBest       RetryReason = "beat-best"
	ChosenToExtendFrontier RetryReason = "extend-frontier"
	ChosenToFillGPUs       RetryReason = "fill-gpus"
	ChosenToEvaluate       RetryReason = "evaluate"
)

var retrySentences = map[RetryReason]string{
	RetryByUser:      "You retried this job.",
	RetryEdited:      "It was started again because the sweep was edited.",
	RetryInterrupted: "It was started again because its last attempt was interrupted.",
	RetryMoreTrials:  "It was started again to run more trials.",
	RetryOpenVerdict: "It was started again to settle its rank.",
	RetryConfirm:     "It was started again to confirm the winner.",
	RetryDrift:       "It was started again to check its search, as the server's speed drifted.",

	ChosenToExplore:        "Chosen as unlike the rows so far, while too little is known.",
	ChosenToMeetLimits:     "Chosen as the likeliest to meet the limits, which no row had.",
	ChosenToBeatBest:       "Chosen as having the most to gain over the best so far.",
	ChosenToExtendFrontier: "Chosen as likely to add the most to the frontier.",
	ChosenToFillGPUs:       "Chosen as the most promising row that fit the free GPUs.",
	ChosenToEvaluate:       "Chosen to check the accuracy of a leading row.",
}

// Sentence explains the reason to a user. It is empty for a reason that this version does not know.
func (r RetryReason) Sentence() string { return retrySentences[r] }

// A RetryCause is the reason for an attempt. For RetryMoreTrials, it also says which revision of the plan, and how many user
// requests, had been seen when the attempt was made.
type RetryCause struct {
	Reason           RetryReason
	Revision         int
	UserRequestsSeen int
}

// legacyRetryTexts are what older journals hold in Event.Why, in place of Event.Reason.
var legacyRetryTexts = map[string]RetryReason{
	"asked for":                 RetryByUser,
	"the sweep was edited":      RetryEdited,
	"automatic retry":           RetryInterrupted,
	"to settle an open verdict": RetryOpenVerdict,
}

// RetryCause says why the attempt was made. It is zero for a job's first attempt, unless the run is tuned.
func (a *Attempt) RetryCause() RetryCause {
	e := a.Retry
	if e == nil {
		return RetryCause{}
	}
	if e.Reason != "" {
		return RetryCause{Reason: e.Reason, Revision: e.Revision, UserRequestsSeen: e.UserRequestsSeen}
	}
	more := RetryCause{Reason: RetryMoreTrials}
	if _, err := fmt.Sscanf(e.Why, "more trials, as of revision %d and request %d", &more.Revision, &more.UserRequestsSeen); err == nil {
		return more
	}
	return RetryCause{Reason: legacyRetryTexts[e.Why]}
}

// RetryEvent asks for the job's next attempt, which gets the submission's environment.
func (job *JobWithAttempts) RetryEvent(submission string, reason RetryReason) *Event {
	number := len(job.Attempts) + 1
	if job.Pruned() {
		number = 1
	}
	return &Event{Kind: RetryRequested, Job: job.ID, Attempt: number, Submission: submission, Reason: reason}
}

// FreshStartEvent asks for an attempt that measures some configs again, however many trials they have.
// If trials is 0, each config gets the plan's minimum number of trials.
func (job *JobWithAttempts) FreshStartEvent(submission string, reason RetryReason, configKeys []string, trials int) *Event {
	e := job.RetryEvent(submission, reason)
	e.Configs = configKeys
	e.Trials = trials
	return e
}

// Remeasures lists the keys of the configs that the attempt was made to measure again.
func (a *Attempt) Remeasures() []string {
	if a.Retry == nil {
		return nil
	}
	return a.Retry.Configs
}

// RemeasureTrials is how many trials the attempt runs of each config that it measures again.
func (job *JobWithAttempts) RemeasureTrials(a *Attempt) int {
	if a.Retry != nil && a.Retry.Trials > 0 {
		return a.Retry.Trials
	}
	return job.plan.Trials.Min
}

// IsCheck reports whether the attempt only checks the results of a job that had succeeded. The user did not request the
// attempt, so it is not retried, and its failure fails neither the job nor the run.
func (a *Attempt) IsCheck() bool {
	return a.Retry != nil && (a.Retry.Reason == RetryConfirm || a.Retry.Reason == RetryDrift)
}
