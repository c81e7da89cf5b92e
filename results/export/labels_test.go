package export_test

import (
	"fmt"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/rank"
)

func TestALabelNamesTheLoadEvenWhereASettingWouldTellThePointsApart(t *testing.T) {
	results := &model.Results{Name: "front", Rank: model.OutputTPS}
	for i, concurrency := range []int{4, 12} {
		c := model.Config{Name: fmt.Sprint("a-name-that-is-too-long-for-a-label-", i), Concurrency: concurrency}
		c.Params = model.Value(fmt.Sprintf(`{"mns":%d,"concurrency":%d}`, 8<<i, concurrency)).Fields()
		c.Pooled.Set(model.OutputTPS, float64(100*concurrency))
		c.Pooled.Set(model.UserTPS, float64(100-concurrency))
		c.Trials = []model.Trial{{Number: 1, Metrics: c.Pooled}}
		results.Configs = append(results.Configs, c)
	}
	if picture := exported(t, "svg", results, rank.Options{}); !strings.Contains(picture, ">mns16 conc12<") {
		t.Error(picture)
	}
}
