package policy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"sweeptui/model"
	"sweeptui/results/rank"
)

// A scenario describes a simulated sweep of equally good configs, and perhaps one worse. Its variations are fractions of TPOT.
type scenario struct {
	configs      int
	startSD      float64 // the standard deviation between server starts
	drift        float64 // how much slower the machine gets with each server start
	requestSetSD float64 // the standard deviation between sets of requests; trial n sends the same set in every job
	loserWorseBy float64 // how much worse one config truly is; 0 if all are equally good

	unconfirmed bool // the sweep sets confirm: false, so the best job and its rival are not started again
}

// trialNoise is the standard deviation between trials of the same requests on one start.
const trialNoise = 0.01

// verdictShares say how often each verdict was given. The equally good configs are called ties.
type verdictShares struct {
	behind, close float64 // shares of the ties that did not come first
	leadReal      float64 // the share of sweeps in which the best's lead was called real
	loserBehind   float64 // the share of sweeps in which the worse config was called behind
	extraStarts   float64 // the mean number of restarts in a sweep
}

func (v verdictShares) String() string {
	return fmt.Sprintf("ties behind %4.1f%%, close %5.1f%%; lead real %4.1f%%; loser behind %5.1f%%; %.2f more starts",
		100*v.behind, 100*v.close, 100*v.leadReal, 100*v.loserBehind, v.extraStarts)
}

func (sc scenario) simulate(t *testing.T) (shares verdictShares) {
	random := rand.New(rand.NewPCG(1, 2))
	sweeps := simulationSize(400, 2000)
	ties := 0.0
	for range sweeps {
		loser := -1
		if sc.loserWorseBy > 0 {
			loser = random.IntN(sc.configs)
		}
		// How hard the set of requests of each of the three trials is.
		hardness := []float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
		s := newSweep(t, sc.configs, fixedTrials(3), atConcurrency(8))
		s.state.Plan.Confirm = !sc.unconfirmed
		// Each start draws its own true TPOT, near 20 ms, and returns a function that measures one trial.
		s.start = func(job int) server {
			level := 20 * math.Exp(sc.startSD*random.NormFloat64()+sc.drift*float64(len(s.starts)))
			if job == loser {
				level *= 1 + sc.loserWorseBy
			}
			return func(_ float64, requestSet int) model.Trial {
				return trialOf(tpot, level*math.Exp(sc.requestSetSD*hardness[requestSet-1]+trialNoise*random.NormFloat64()))
			}
		}
		rows := s.run().ranking().Groups[0].Rows
		if len(s.starts) > sc.configs+2 { // confirming adds at most two starts
			t.Fatalf("the servers were started in the order %v", s.starts)
		}
		shares.extraStarts += float64(len(s.starts) - sc.configs)
		shares.leadReal += oneIf(rows[0].LeadIsReal)
		for _, row := range rows[1:] {
			if row.Config.Job == fmt.Sprint(loser) {
				shares.loserBehind += oneIf(row.Verdict == rank.Behind)
				continue
			}
			ties++
			shares.behind += oneIf(row.Verdict == rank.Behind)
			shares.close += oneIf(row.Verdict == rank.Close)
		}
	}
	n := float64(sweeps)
	shares = verdictShares{shares.behind / ties, shares.close / ties, shares.leadReal / n, shares.loserBehind / n, shares.extraStarts / n}
	t.Logf("%+v: %v", sc, shares)
	return shares
}

// oneIf is 1 for true and 0 for false.
func oneIf(happened bool) float64 {
	if happened {
		return 1
	}
	return 0
}

var startSDs = []float64{0.003, 0.01, 0.02, 0.04, 0.06}

// wantTies checks that equally good configs are seldom told apart.
func wantTies(t *testing.T, sc scenario) verdictShares {
	t.Helper()
	shares := sc.simulate(t)
	if shares.behind > 0.10 || shares.leadReal > 0.02 {
		t.Errorf("%+v: %v", sc, shares)
	}
	return shares
}

func TestSimulatedVerdictsKeepTies(t *testing.T) {
	for _, startSD := range startSDs {
		shares := wantTies(t, scenario{configs: 8, startSD: startSD})
		if startSD == 0.003 && shares.close < 0.90 {
			t.Errorf("on a steady machine: %v", shares)
		}
	}
}

func TestSimulatedVerdictsKeepTiesOnADriftingMachine(t *testing.T) {
	// A machine that gets faster is the hard case: the leader is then restarted soon after it first ran.
	drifts := []float64{-0.01} // 10% over the ten starts of a sweep
	if *long {
		drifts = append(drifts, 0.01, -0.004, 0.004)
	}
	for _, drift := range drifts {
		for _, startSD := range startSDs {
			wantTies(t, scenario{configs: 8, startSD: startSD, drift: drift})
		}
	}
}

func TestSimulatedVerdictsFindALoser(t *testing.T) {
	// Hard and easy sets of requests must not hide the loser, since configs are compared on the same sets.
	for _, requests := range []float64{0, 0.12} {
		if shares := (scenario{configs: 8, startSD: 0.01, loserWorseBy: 0.08, requestSetSD: requests}).simulate(t); shares.loserBehind < 0.90 {
			t.Errorf("a loser by 8%%: %v", shares)
		}
	}
	if !*long {
		return
	}
	for _, startSD := range startSDs {
		scenario{configs: 8, startSD: startSD, loserWorseBy: 0.08}.simulate(t)
		if shares := (scenario{configs: 8, startSD: startSD, loserWorseBy: 0.30}).simulate(t); startSD <= 0.02 && shares.loserBehind < 0.99 {
			t.Errorf("a loser by 30%%: %v", shares)
		}
	}
}

func TestSimulatedVerdictsWithoutConfirmingStarts(t *testing.T) {
	for _, startSD := range startSDs {
		if *long || startSD == 0.06 {
			wantTies(t, scenario{configs: 8, startSD: startSD, unconfirmed: true})
		}
	}
}

// With only two configs, there is the least evidence of how much server starts differ.
func TestSimulatedVerdictsOfASmallSweep(t *testing.T) {
	for _, startSD := range startSDs {
		if !*long && startSD != 0.02 && startSD != 0.06 {
			continue
		}
		sc := scenario{configs: 2, startSD: startSD}
		if shares := sc.simulate(t); shares.behind > 0.10 || shares.leadReal > 0.035 {
			t.Errorf("%+v: %v", sc, shares)
		}
		if *long {
			wantTies(t, scenario{configs: 4, startSD: startSD})
			scenario{configs: 2, startSD: startSD, loserWorseBy: 0.10}.simulate(t)
		}
	}
	if shares := (scenario{configs: 2, startSD: 0.003, loserWorseBy: 0.10}).simulate(t); shares.leadReal < 0.90 {
		t.Errorf("a lead of 10%% on a steady machine: %v", shares)
	}
}

func TestSimulatedVerdictsOfALargeSweep(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
	wantTies(t, scenario{configs: 20, startSD: 0.01})
	scenario{configs: 20, startSD: 0.06}.simulate(t)
}
