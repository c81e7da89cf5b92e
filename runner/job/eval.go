package job

import (
	"cmp"
	"context"
	"errors"

	"sweeptui/model"
	"sweeptui/results/formats"
)

// evaluate runs an eval job: it starts the server, runs the user's lm-eval command against it, and records the lowest score. A low
// score is a measurement like any other, so the job still succeeds.
func (w *worker) evaluate(ctx context.Context) error {
	if err := w.server.start(ctx, model.Load{API: model.Completions}); err != nil {
		return err
	}
	w.recorder.enterPhase(model.Progress{Phase: model.PhaseEval})
	out, err := w.shell.newOutDir()
	if err != nil {
		return err
	}
	// These fill ${{ trial }} and ${{ out }} in the command. An eval has no trials, so it gets the attempt's number.
	values := model.Params{
		{Name: "trial", Value: model.ValueOf(w.recorder.attempt.Number)},
		{Name: "out", Value: model.ValueOf(out)},
	}
	// The command stops if the server exits, and rootCause then returns the server's error in place of the command's.
	runErr := w.server.rootCause(ctx, w.shell.run(w.server.runningCtx, evalCommand, w.job.Eval.Command, values))
	if err := cmp.Or(maskFiles(w.recorder.masker, out), runErr); err != nil { // secrets in the output are masked even after a failure
		return err
	}
	score, err := lowestScore(out)
	if err != nil {
		return err
	}
	return w.recorder.record(model.Event{Kind: model.Scored, Score: model.Known(score)})
}

// lowestScore returns the lowest score in a directory of lm-eval results.
func lowestScore(dir string) (float64, error) {
	var lowest model.Optional[float64]
	for _, path := range jsonFiles(dir) {
		scores, err := formats.ReadEval(path)
		if err != nil && !errors.Is(err, formats.ErrNotResult) {
			return 0, Fail("the eval's result cannot be read", err.Error())
		}
		for _, score := range scores {
			lowest = model.Known(min(lowest.Or(score.Value), score.Value))
		}
	}
	if !lowest.Known {
		return 0, Fail(CauseNoResult, "the eval exited 0 and left no lm-eval result in "+dir)
	}
	return lowest.Value, nil
}
