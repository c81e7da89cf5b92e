package report_test

import (
	"testing"

	"sweeptui/model"
	"sweeptui/results/report"
)

func TestALoneTrialMeetsALimitOnlyAsItWouldInARanking(t *testing.T) {
	limit, err := model.ParseLimit("ttft.p99 <= 14ms")
	if err != nil {
		t.Fatal(err)
	}
	verdict := func(ttft float64, requests int) string {
		trial := model.Trial{Completed: model.Known(requests)}
		trial.Metrics.Set(limit.Metric, ttft)
		return report.TrialLimit(trial, limit)
	}
	want(t, "enough requests", verdict(12, 100), "ttft.p99 <= 14ms is met at 12.0 ms")
	want(t, "too few", verdict(12, 20), "ttft.p99 <= 14ms is not yet met at 12.0 ms: it needs 100 requests, and has 20")
	want(t, "a narrow miss", verdict(14.02, 100), "ttft.p99 <= 14ms is missed at 14.02 ms")
	want(t, "no figure", report.TrialLimit(model.Trial{}, limit), "ttft.p99 <= 14ms has no figure")
}
