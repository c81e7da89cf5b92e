package job

import (
	"cmp"
	"context"
	"errors"
	"math"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/runner/load"
	"sweeptui/runner/policy"
)

// builtinClient measures with package load, inside the job's own process. Each of its rounds has one trial.
type builtinClient struct{}

// Needs is empty, as this client asks nothing extra of the job, such as watching for a hung server.
func (builtinClient) Needs() Needs { return Needs{} }

func (builtinClient) Next(in policy.Input) []policy.NextTrial { return nextTrial(in) }

func (builtinClient) WarmUp(ctx context.Context, round *Round) error {
	trial := round.Trials[0]
	round.recorder.enterPhase(trial.progress(model.PhaseWarmup))
	round.server.client.Adapt(ctx, trial.Point.Load) // finds out the API path, and whether the server takes token ids
	err := round.server.client.Warmup(ctx, trial.Point.Load)
	if errors.Is(err, load.ErrHung) {
		round.jobErr = hungServerError(round.server) // ends the job after this round
	}
	return err
}

func (builtinClient) Measure(ctx context.Context, round *Round) error {
	trial := round.Trials[0]
	round.Begin(trial)
	// The trial's number seeds its requests. A trial that is to resend an earlier trial's requests takes that trial's number.
	number := cmp.Or(trial.repeatOf, round.recorder.job.NextTrialNumber(trial.config))
	recording, err := round.server.client.Trial(ctx, trial.Point.Load, number, func(p load.Progress) {
		round.recorder.reportProgress(liveProgress(round, trial, p))
		round.observe(p.Samples, p.Ended) // may stop the trial early, if it clearly misses a limit
	})
	if recording.Hung {
		round.jobErr = hungServerError(round.server)
	}
	switch {
	case err == nil:
		round.observe(recording.Samples, len(recording.Samples))
		return round.save(trial, &model.Measurement{Trial: stats.Summarize(recording)}, recording)
	case errors.Is(context.Cause(ctx), errStoppedEarly): // the trial has clearly missed a limit
		return round.save(trial, &model.Measurement{Trial: round.earlyStopper.partialTrial()}, model.Recording{})
	case ctx.Err() != nil:
		return round.saveInvalid(trial, "it was stopped early", context.Cause(ctx))
	default:
		return err
	}
}

// liveProgress is what users see of a running trial: how far it has come, and small charts of its latencies and readings so far.
func liveProgress(round *Round, trial Trial, p load.Progress) model.Progress {
	progress := trial.progress(model.PhaseTrial)
	progress.FractionDone = p.FractionDone
	width := int(math.Ceil(p.FractionDone * model.SparklinePoints)) // the charts grow as the trial goes on
	progress.Sparkline = stats.Sparkline(p.Samples, width)
	progress.Sparkline.Readings = round.server.sampler.LinesByArrival(p.Began, p.Samples, width)
	return progress
}

// hungServerError returns the job's failure for a server that has stopped sending on all open requests. If the server's log shows
// a cause, that is given.
func hungServerError(s *server) error {
	return s.withLoggedCause(Fail(causeHung, "it sent nothing on any open request; a longer server.hang-timeout waits longer"))
}
