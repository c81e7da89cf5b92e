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

func TestALonePointHasItsAbbreviatedNameAsItsLabel(t *testing.T) {
	c := model.Config{Name: "tensor-parallel-size1_max-num-seqs64", Params: model.Value(`{"tensor-parallel-size":1,"max-num-seqs":64}`).Fields()}
	c.Pooled.Set(model.OutputTPS, 400)
	c.Pooled.Set(model.UserTPS, 50)
	c.Trials = []model.Trial{{Number: 1, Metrics: c.Pooled}}
	picture := exported(t, "svg", &model.Results{Name: "lone", Rank: model.OutputTPS, Configs: []model.Config{c}}, rank.Options{})
	if !strings.Contains(picture, ">tp1_mns64<") || !strings.Contains(picture, "max-num-seqs.") {
		t.Error(picture)
	}
}

func TestCrowdedLabelsAreAllDrawnAndLedToTheirDots(t *testing.T) {
	results := &model.Results{Name: "crowd", Rank: model.OutputTPS}
	const configs = 8
	for i := range configs {
		c := model.Config{Name: fmt.Sprint("crowded-config-", i), Params: model.Value(fmt.Sprintf(`{"mns":%d}`, 8<<i)).Fields()}
		c.Pooled.Set(model.OutputTPS, float64(410+i))
		c.Pooled.Set(model.UserTPS, 61-float64(i)/10)
		c.Trials = []model.Trial{{Number: 1, Metrics: c.Pooled}}
		results.Configs = append(results.Configs, c)
	}
	picture := exported(t, "svg", results, rank.Options{})
	if strings.Count(picture, `<text class="label`) != configs || !strings.Contains(picture, `<polyline class="leader`) {
		t.Error(picture)
	}
}
