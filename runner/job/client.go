package job

import (
	"context"
	"time"

	"sweeptui/model"
	"sweeptui/runner/policy"
)

// A Client measures trials. There are three: the built-in one, a user's own command, and InferenceX's benchmark scripts.
type Client interface {
	// Needs returns the client's settings for the job. They never change.
	Needs() Needs
	// Next returns the trials that the client would measure in one round, or none if none is due.
	Next(in policy.Input) []policy.NextTrial
	// WarmUp prepares the server for a round. It is skipped if the server is already warm for the round's config.
	WarmUp(ctx context.Context, round *Round) error
	// Measure measures a round, and saves each result as soon as it is whole. It returns promptly once ctx ends.
	Measure(ctx context.Context, round *Round) error
}

// Needs are what a client asks of the job that it runs in. The zero value suits most.
type Needs struct {
	InputDir    string        // where the files listed under the job's inputs are, if not in the plan's directory
	StopTimeout time.Duration // for the job's stop command, if not five minutes
	HangGuard   bool          // the job must watch for a hung server, since the client would not notice
	Remote      bool          // the server and the load run in an allocation of their own, and go on if the job is suspended
}

// A ClientFinder returns the client of a job that needs one from outside this package, and nil for any other job.
type ClientFinder func(job *model.Job, attempt int) Client

func chooseClient(job *model.Job, attempt int, find ClientFinder) Client {
	if client := find(job, attempt); client != nil {
		return client
	}
	if len(job.Client) > 0 {
		return userClient{}
	}
	return builtinClient{}
}

// nextTrial implements Client.Next for a client that measures one trial at a time.
func nextTrial(in policy.Input) []policy.NextTrial {
	next, due := policy.Trial(in)
	if !due {
		return nil
	}
	return []policy.NextTrial{next}
}
