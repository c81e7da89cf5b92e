package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/runner/testenv"
)

// A trueConfig is a simulated config. Every trial costs the same GPU-seconds, as the offered rate is per GPU.
type trueConfig struct {
	mean, sd float64
	gpus     float64
}

// trialGPUSeconds is the cost of one trial: 257 requests, offered at 1.125 a second for each GPU.
const trialGPUSeconds = 257 / 1.125

// With an adaptive count, a config gets trials beyond Min only while they could change its verdict.
var adaptive = model.TrialCount{Min: 2, Max: 10}

// An outcome holds means over many simulated sweeps.
type outcome struct {
	cost              [3]float64 // GPU time as a share of that of ten trials each, if a server takes 0, 5 or 20 minutes to start
	bestFound         float64    // how often the truly best config got the verdict "best" or "close"
	bestFoundByTrials float64    // the same, allowing only for trial noise and not for noise between server starts
	bestCalledBehind  float64    // how often it got the verdict "behind"
}

func (o outcome) String() string {
	return fmt.Sprintf("cost %.1f/%.1f/%.1f%%, found %.1f%% (%.1f%% by trial noise), behind %.1f%%",
		100*o.cost[0], 100*o.cost[1], 100*o.cost[2], 100*o.bestFound, 100*o.bestFoundByTrials, 100*o.bestCalledBehind)
}

// simulate runs sweeps with a job for each of truths, in random order.
func simulate(t *testing.T, truths []trueConfig, sweeps int) (o outcome) {
	random := rand.New(rand.NewPCG(1, 2))
	trueBest := slices.MinFunc(truths, func(a, b trueConfig) int { return cmp.Compare(a.mean, b.mean) })
	weight := 1 / float64(sweeps)
	for range sweeps {
		random.Shuffle(len(truths), func(i, j int) { truths[i], truths[j] = truths[j], truths[i] })
		s := newSweep(t, len(truths), adaptive, atConcurrency(1))
		s.start = func(job int) server {
			return func(float64, int) model.Trial {
				return trialOf(tpot, truths[job].mean+truths[job].sd*random.NormFloat64())
			}
		}
		s.runQueued() // the cost leaves out the restarts that confirm the winner, as the baseline of ten trials does
		var plannedGPUs, startedGPUs float64
		for _, c := range truths {
			plannedGPUs += c.gpus
		}
		for _, job := range s.starts {
			startedGPUs += truths[job].gpus
		}
		for i, startSeconds := range []float64{0, 300, 1200} {
			spent := float64(s.trials)*trialGPUSeconds + startedGPUs*startSeconds
			o.cost[i] += weight * spent / (float64(10*len(truths))*trialGPUSeconds + plannedGPUs*startSeconds)
		}
		ranking := s.run().ranking()
		best := ranking.Groups[0].Best()
		for row := range ranking.Rows() {
			if row.Config.Job != fmt.Sprint(slices.Index(truths, trueBest)) {
				continue
			}
			o.bestFound += weight * oneIf(row.Verdict == rank.Best || row.Verdict == rank.Close)
			// More trials do not lessen the noise between server starts, which leaves many tied configs "unsure".
			// So also count the verdict that trial noise alone would give.
			byTrials := rank.VerdictOf(row.Spread.Shortfall(best.Spread, tpot), ranking.Margin*best.Value.Value)
			o.bestFoundByTrials += weight * oneIf(row == best || byTrials == rank.Close)
			o.bestCalledBehind += weight * oneIf(row.Verdict == rank.Behind)
		}
	}
	return o
}

// The bounds here and in the next test lie just beyond the figures in docs/metrics.md.
// The simulated configs take their means and noise from a real benchmark of a tp by max-num-seqs matrix.
func TestSimulatedAdaptiveTrialsOnARealStudy(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "data", "latency-audit.json"))
	if err != nil {
		t.Fatal(err)
	}
	var study struct {
		Configs map[string]struct {
			Metrics map[string]struct {
				Mean float64 `json:"pooled_mean_ms"`
				SD   float64 `json:"trial_stddev_of_means_ms"`
			}
		}
	}
	if err := json.Unmarshal(data, &study); err != nil {
		t.Fatal(err)
	}
	for _, metric := range []string{"e2e_ms", "tpot_ms", "ttft_ms"} {
		var truths []trueConfig
		for _, name := range slices.Sorted(maps.Keys(study.Configs)) {
			figures := study.Configs[name].Metrics[metric]
			if name == "tp4_mns8" { // it is overloaded, so it must not lead on TPOT; using its E2E figures puts it far behind
				figures = study.Configs[name].Metrics["e2e_ms"]
			}
			truths = append(truths, trueConfig{figures.Mean, figures.SD, float64(name[2] - '0')}) // "tp4_..." has 4 GPUs
		}
		o := simulate(t, truths, simulationSize(100, 2000))
		t.Logf("%-8s %v", metric, o)
		if o.cost[0] > 0.45 || o.cost[1] > 0.60 || o.bestFound < 0.99 {
			t.Errorf("%s: %v", metric, o)
		}
	}
}

func TestSimulatedAdaptiveTrialsRarelySplitATie(t *testing.T) {
	o := simulate(t, slices.Repeat([]trueConfig{{mean: 100, sd: 2, gpus: 1}, {mean: 100, sd: 2, gpus: 2}, {mean: 100, sd: 2, gpus: 4}}, 4), simulationSize(200, 2000))
	t.Logf("tied, 2%% %v", o)
	if o.bestCalledBehind > 0.05 || o.bestFoundByTrials < 0.95 {
		t.Errorf("tied at 2%% noise: %v", o)
	}
}

func TestAdaptiveTrialsGoWhereTheVerdictIsOpen(t *testing.T) {
	leader := newJob(adaptive, constantTPOT, atConcurrency(1))
	leader.name = "leader"
	leader.otherJobsConfigs = func() []model.Config { return nil }
	// Noise is taken as at least 1%, and the leader's interval must come within 0.3 of the 5% margin. loads has an entry for each trial.
	if n := len(leader.run(t).loads); n != 5 {
		t.Errorf("a leader without noise ran %d trials, want the 5 that narrow 1%% of noise to 1.5%%", n)
	}
	for name, c := range map[string]struct {
		values [2]float64 // its trials alternate between these TPOTs; the leader's is 10
		want   int
	}{
		"far behind":          {[2]float64{20, 20}, 2},
		"noisy at the margin": {[2]float64{9.5, 11.5}, 10},
	} {
		j := newJob(adaptive, nil, atConcurrency(1))
		j.measure = func(float64) model.Trial { return trialOf(tpot, c.values[1-len(j.loads)%2]) }
		j.otherJobsConfigs = func() []model.Config { return leader.configs }
		if n := len(j.run(t).loads); n != c.want {
			t.Errorf("%s ran %d trials, want %d", name, n, c.want)
		}
	}
}
