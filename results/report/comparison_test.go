package report_test

import (
	"encoding/json"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
)

func TestAComparisonsJSONSaysWhetherThereIsARegression(t *testing.T) {
	// run returns results with one config, whose two trials both have this mean E2E latency in ms.
	run := func(mean float64) *model.Results {
		return &model.Results{Configs: []model.Config{config(`{"tp":1}`, mean, mean)}}
	}
	for mean, field := range map[float64]string{130: `"regression":true`, 100: `"regression":false`} {
		c, err := report.NewComparison(run(100), run(mean), rank.Options{By: e2e})
		if err != nil {
			t.Fatal(err)
		}
		data, err := json.Marshal(c.JSON())
		if err != nil || !strings.Contains(string(data), field) {
			t.Errorf("from 100 to %v ms: no %s in %s (%v)", mean, field, data, err)
		}
	}
}
