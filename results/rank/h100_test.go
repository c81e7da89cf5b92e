package rank_test

import (
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results"
	"sweeptui/results/rank"
	"sweeptui/runner/testenv"
)

// loadH100 reads saved results of llama.cpp on a real H100. In the "identical" files, all configs have the same settings.
func loadH100(t *testing.T, name string) *model.Results {
	t.Helper()
	loaded, err := results.Load([]string{testenv.Shared(t, "data", "h100", name+".audit.json")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func rankH100(t *testing.T, loaded *model.Results, by model.Metric) *rank.Ranking {
	t.Helper()
	ranking, err := rank.Rank(loaded, rank.Options{By: by})
	if err != nil {
		t.Fatal(err)
	}
	return ranking
}

// Chance may put up to 2% of the other configs behind the best on some metric, but none on the sweep's own (loaded.Rank).
func TestIdenticalConfigsOnARealGPUAreTies(t *testing.T) {
	var notBest, behind int
	for _, name := range []string{"identical-closed-loop", "identical-open-loop"} {
		loaded := loadH100(t, name)
		for _, by := range model.AllMetrics {
			for row := range rankH100(t, loaded, by).Rows() {
				if row.Rank > 1 {
					notBest++
				}
				if row.Verdict == rank.Behind {
					behind++
				}
				drifted := row.Has(rank.FlagDrift) || row.Has(rank.FlagWarmup)
				if row.LeadIsReal || drifted || row.Verdict == rank.Behind && by == loaded.Rank {
					t.Errorf("%s by %s, %s: %s %s", name, by, row.Config.Name, row.Sentence(), row.Reasons())
				}
			}
		}
	}
	t.Logf("%d of %d verdicts over all metrics are behind", behind, notBest)
	if notBest == 0 || behind > notBest/50 {
		t.Errorf("%d of %d verdicts are behind", behind, notBest)
	}
}

// rep8 and rep4 are two of the identical configs.
func TestAFilterDoesNotSplitATieOnARealGPU(t *testing.T) {
	loaded := loadH100(t, "identical-closed-loop")
	ranking, err := rank.Rank(loaded, rank.Options{By: loaded.Rank, Where: `name in ["rep8", "rep4"]`})
	if err != nil {
		t.Fatal(err)
	}
	if second := ranking.Groups[0].Rows[1]; second.Verdict != rank.Unsure {
		t.Error(second.Sentence())
	}
}

// Pairing compares trials that sent the same requests. A shortfall is the interval of how much worse a config is than the best.
func TestPairingHalvesTheIntervalsOfARealOpenLoop(t *testing.T) {
	e2e := model.E2E.At(model.Mean)
	loaded := loadH100(t, "identical-open-loop")
	paired := rankH100(t, loaded, e2e).Groups[0].Rows
	for i := range loaded.Configs {
		for j := range loaded.Configs[i].Trials {
			loaded.Configs[i].Trials[j].RequestsHash = ""
		}
	}
	unpaired := rankH100(t, loaded, e2e).Groups[0].Rows
	for i := 1; i < len(paired); i++ {
		with, without := paired[i].Shortfall.Value, unpaired[i].Shortfall.Value
		byTrialNoise := paired[i].Spread.Shortfall(paired[0].Spread, e2e)
		width := with.High - with.Low
		t.Logf("%s: %.0f ms paired, %.0f unpaired, %.0f by trial noise alone", paired[i].Config.Name, width, without.High-without.Low, byTrialNoise.High-byTrialNoise.Low)
		if width > (without.High-without.Low)/2 {
			t.Errorf("%s: %+v paired, %+v unpaired", paired[i].Config.Name, with, without)
		}
	}
}

func TestARealServerThatDegradedDuringASearchIsFound(t *testing.T) {
	loaded := loadH100(t, "degrading-search")
	ranking := rankH100(t, loaded, loaded.Rank)
	said := ranking.Searches[0].Sentence()
	if !strings.Contains(said, "got slower as it served") || !strings.Contains(said, "concurrency 16 met the limits once") {
		t.Error(said)
	}
	if best := ranking.Groups[0].Best(); !best.Has(rank.FlagDrift) {
		t.Errorf("the answer has the flags %v", best.FlagNames())
	}
}
