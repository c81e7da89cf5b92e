package report_test

import (
	"testing"

	"sweeptui/model"
	"sweeptui/results/report"
)

func TestASingleTrialMeetsALimitOnlyAsItWouldInARanking(t *testing.T) {
	limit, err := model.ParseLimit("ttft.p99 <= 14ms")
	if err != nil {
		t.Fatal(err)
	}
	check := func(ttft float64, requests int) string {
		trial := model.Trial{Completed: model.Known(requests)}
		trial.Metrics.Set(limit.Metric, ttft)
		return report.TrialLimit(trial, model.Load{}, limit)
	}
	wantEqual(t, "enough requests", check(12, 100), "ttft.p99 <= 14ms is met at 12.0 ms")
	wantEqual(t, "too few", check(12, 20), "ttft.p99 <= 14ms is not yet met at 12.0 ms: it needs 100 requests, and has 20")
	wantEqual(t, "a narrow miss", check(14.02, 100), "ttft.p99 <= 14ms is missed at 14.02 ms")
	wantEqual(t, "no figure", report.TrialLimit(model.Trial{}, model.Load{}, limit), "ttft.p99 <= 14ms has no figure")
	fewUsers := model.Trial{Completed: model.Known(400), Users: 40}
	fewUsers.Metrics.Set(limit.Metric, 10)
	wantEqual(t, "few users", report.TrialLimit(fewUsers, model.Load{Concurrency: 800}, limit),
		"ttft.p99 <= 14ms is not yet met at 10.0 ms: only 40 of its 800 users sent a request; set a higher load.requests or load.duration")
}
