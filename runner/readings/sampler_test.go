package readings

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sweeptui/model"
	"sweeptui/runner/load"
)

func TestATrialOfUnknownStartIsFoundByWhenTheServerWasBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queued atomic.Int64
		// A fake TensorRT-LLM, with as many requests running as queued.
		fetch := func(_ context.Context, path string) ([]byte, error) {
			if path != "/prometheus/metrics" {
				return nil, &load.Refused{Status: 404}
			}
			return fmt.Appendf(nil, "trtllm_num_requests_running %d\ntrtllm_num_requests_waiting %[1]d\n", queued.Load()), nil
		}
		s := NewSampler(Options{Pages: []Page{usualPaths}, Fetch: fetch, Note: t.Logf})
		ctx, stop := context.WithCancel(t.Context())
		var polling sync.WaitGroup
		defer polling.Wait()
		defer stop()
		s.Begin(ctx)
		polling.Go(func() { s.Run(ctx) })

		// The client starts up, warms up, measures for a minute, and writes its report.
		for _, phase := range []struct{ queued, seconds int64 }{{0, 20}, {1, 10}, {8, 60}, {0, 15}} {
			queued.Store(phase.queued)
			time.Sleep(time.Duration(phase.seconds) * time.Second)
		}
		// Neither trial has a start time. Describe adds the readings to a trial, and its last argument says that no other trial
		// ended since the last call. Only then can the trial be matched to the busy period.
		oneOfMany := model.Trial{Seconds: 60}
		alone := model.Trial{Seconds: 60}
		s.Describe(ctx, &oneOfMany, model.Recording{}, false)
		s.Describe(ctx, &alone, model.Recording{}, true)
		wantNear(t, "the queue", metricOrNaN(&alone.Metrics, model.WaitingMean), 8, 0.3)
		if !oneOfMany.Metrics.IsZero() {
			t.Errorf("a result that came with others has %s", oneOfMany.Metrics.AppendJSON(nil))
		}
	})
}
