package effects_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"sweeptui/model"
	"sweeptui/results"
	"sweeptui/results/effects"
	"sweeptui/results/rank"
	"sweeptui/runner/testenv"
)

// tuningTables reads the benchmark tables of shared/data/tuning, with a config of one trial for each line.
// Whichever column a table names as its objective becomes output_tps.
func tuningTables(t *testing.T) map[string][]model.Config {
	var specs map[string]struct {
		Flags     []string // the columns that are server settings
		Objective string
	}
	data, err := os.ReadFile(testenv.Shared(t, "data/tuning/tables.json"))
	if err == nil {
		err = json.Unmarshal(data, &specs)
	}
	if err != nil {
		t.Fatal(err)
	}
	tables := map[string][]model.Config{}
	for name, spec := range specs {
		file, err := os.Open(testenv.Shared(t, "data/tuning/"+name+".csv"))
		if err != nil {
			t.Fatal(err)
		}
		lines, err := csv.NewReader(file).ReadAll()
		file.Close()
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range lines[1:] {
			cell := func(column string) string { return line[slices.Index(lines[0], column)] }
			figure, err := strconv.ParseFloat(cell(spec.Objective), 64)
			if err != nil || figure <= 0 {
				continue // the row failed
			}
			c := model.Config{Name: fmt.Sprint(i)}
			for _, flag := range spec.Flags {
				c.Params = append(c.Params, model.Param{Name: flag, Value: model.ValueOf(cell(flag))})
				c.Job += cell(flag) + " "
			}
			c.Params = append(c.Params, model.Param{Name: "load", Value: model.ValueOf(cell("load"))})
			tables[name] = append(tables[name], withTrials(c, figure))
		}
	}
	return tables
}

// fullFactorial drops the configs with the rarest value of some setting, again and again, until no
// combination of the remaining values is missing.
func fullFactorial(configs []model.Config) []model.Config {
	for {
		counts := map[model.Param]int{} // configs with each value
		values := map[string]int{}      // distinct values of each setting
		var order []model.Param
		for _, c := range configs {
			for _, p := range c.Params {
				if counts[p] == 0 {
					values[p.Name]++
					order = append(order, p)
				}
				counts[p]++
			}
		}
		cells := 1
		for _, n := range values {
			cells *= n
		}
		if cells == len(configs) {
			return configs
		}
		// Multiplying by the setting's number of values makes the counts of different settings comparable.
		sparsest := slices.MinFunc(order, func(a, b model.Param) int { return counts[a]*values[a.Name] - counts[b]*values[b.Name] })
		configs = slices.DeleteFunc(slices.Clone(configs), func(c model.Config) bool { return slices.Contains(c.Params, sparsest) })
	}
}

func figureOf(c model.Config) float64 {
	figure, _ := c.Pooled.Get(model.OutputTPS)
	return figure
}

// marginalMean is the geometric mean over the configs with one value of a setting: the textbook figure on a full grid.
func marginalMean(configs []model.Config, param string, v model.Value) float64 {
	var sum, n float64
	for _, c := range configs {
		if c.Params.Get(param) == v {
			sum += math.Log(figureOf(c))
			n++
		}
	}
	return math.Exp(sum / n)
}

// textbookPValue is the p-value of a setting in the classical analysis of variance of a full grid, with main effects only.
func textbookPValue(configs []model.Config, a *effects.Analysis, param string) float64 {
	var logs []float64
	for _, c := range configs {
		logs = append(logs, math.Log(figureOf(c)))
	}
	grandMean, variance := stat.MeanVariance(logs, nil)
	freedomLeft := float64(len(logs) - 1)
	squaresLeft := variance * freedomLeft
	var paramSquares, paramFreedom float64
	for _, e := range a.Effects {
		squares := 0.0
		for _, level := range e.Values {
			squares += float64(level.Configs) * math.Pow(math.Log(marginalMean(configs, e.Param, level.Value))-grandMean, 2)
		}
		squaresLeft -= squares
		freedomLeft -= float64(len(e.Values) - 1)
		if e.Param == param {
			paramSquares = squares
			paramFreedom = float64(len(e.Values) - 1)
		}
	}
	return distuv.F{D1: paramFreedom, D2: freedomLeft}.Survival(paramSquares / paramFreedom / (squaresLeft / freedomLeft))
}

func TestItAgreesWithAFullFactorialAnalysis(t *testing.T) {
	for name, configs := range tuningTables(t) {
		full := fullFactorial(configs)
		a := analyze(t, full)
		if len(a.Effects) == 0 {
			t.Errorf("%s: no effect among %d configs", name, len(full))
		}
		for _, e := range a.Effects {
			// A clear effect must be found (Matters). One that is not significant must not be claimed as a main effect.
			if p := textbookPValue(full, a, e.Param); p < 1e-4 && !e.Matters || p > 0.05 && e.HasMainEffect {
				t.Errorf("%s: %s matters: %v, by %.3f, but its p-value is %g", name, e.Param, e.Matters, e.Size, p)
			}
			for _, level := range e.Values {
				if want := marginalMean(full, e.Param, level.Value); math.Abs(level.Figure/want-1) > 1e-3 {
					t.Errorf("%s: %s at %s gives %g, want %g", name, e.Param, level.Value, level.Figure, want)
				}
			}
		}
		t.Logf("%s: a full grid of %d of its %d configs: %s", name, len(full), len(configs), summary(a))
	}
}

// With holes cut in a full grid, the figures should stay nearer to the full grid's than plain means do.
func TestItRecoversTheFullGridFromOneWithHoles(t *testing.T) {
	for name, configs := range tuningTables(t) {
		full := fullFactorial(configs)
		if len(full) < 100 {
			continue
		}
		random := rand.New(rand.NewPCG(1, 2))
		holed := slices.DeleteFunc(slices.Clone(full), func(model.Config) bool { return random.Float64() < 0.3 })
		var worst, worstPlain float64
		for _, e := range analyze(t, holed).Effects {
			for _, level := range e.Values {
				want := marginalMean(full, e.Param, level.Value)
				worst = max(worst, math.Abs(level.Figure/want-1))
				worstPlain = max(worstPlain, math.Abs(marginalMean(holed, e.Param, level.Value)/want-1))
			}
		}
		t.Logf("%s: with 30%% of %d configs missing, at most %.1f%% off; plain means %.1f%%", name, len(full), 100*worst, 100*worstPlain)
		if worst > worstPlain {
			t.Errorf("%s: %.1f%% off, where plain means are %.1f%% off", name, 100*worst, 100*worstPlain)
		}
	}
}

// Where no pair interacts, the fit is plain least squares, which a library can solve too.
func TestItAgreesWithLeastSquaresOnARaggedGrid(t *testing.T) {
	truth := func(at []int) float64 { return 100 * math.Pow(1.3, float64(at[0]-at[1])) }
	// Settings a, b and c have 4, 3 and 3 values, numbered from 0. 40% of the configs are left out, and the seed is 3.
	configs := simulation{values: []int{4, 3, 3}, trialNoise: 0.1, missingShare: 0.4, truth: truth}.configs(3)
	// x has the intercept in column 0, and value v > 0 of a setting in column offsets[setting]+v.
	offsets := map[string]int{"a": 0, "b": 3, "c": 5}
	x := mat.NewDense(len(configs), 8, nil)
	y := mat.NewVecDense(len(configs), nil)
	for i, c := range configs {
		x.Set(i, 0, 1)
		y.SetVec(i, math.Log(figureOf(c)))
		for _, p := range c.Params {
			if v, _ := p.Value.Number(); v > 0 {
				x.Set(i, offsets[p.Name]+int(v), 1)
			}
		}
	}
	var terms mat.VecDense
	if err := terms.SolveVec(x, y); err != nil {
		t.Fatal(err)
	}
	for param, column := range offsets {
		e := effectOf(t, analyze(t, configs), param)
		for v := 1; v < len(e.Values); v++ {
			wantRatio(t, e, v, math.Exp(terms.AtVec(column+v)), 1e-5)
		}
	}
}

func TestNothingMattersAmongIdenticalServersOnARealGPU(t *testing.T) {
	for _, name := range []string{"identical-closed-loop", "identical-open-loop"} {
		found, err := results.Load([]string{testenv.Shared(t, "data/h100/"+name+".audit.json")}, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, by := range []model.Metric{model.E2E.At(model.Mean), model.TTFT.At(model.P99), model.OutputTPS} {
			r, err := rank.Rank(found, rank.Options{By: by})
			if err != nil {
				t.Fatal(err)
			}
			if a := effects.Analyze(r); len(a.Effects) == 0 || summary(a) != "[]" { // summary lists the settings that matter
				t.Errorf("%s by %s: %+v", name, by, a.Effects)
			}
		}
	}
}
