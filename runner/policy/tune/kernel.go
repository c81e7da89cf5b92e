package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A kernel is the covariance function of the Gaussian process: how alike the figures of two matrix rows are expected to be, from 0 to 1.
// It has a weight for each axis (a setting that varies): the share of that likeness which a change of the setting takes away.
type kernel []float64

// between returns the kernel of each of rows (down) with each of others (across). Both are indexes into s.rows, where a row
// holds the index of its value on each axis.
func (k kernel) between(s *Space, rows, others []int) *mat.Dense {
	out := mat.NewDense(len(rows), len(others), nil)
	floats.AddConst(1, out.RawMatrix().Data)
	for a := range k {
		byValue := make([][]float64, len(s.axes[a].values)) // caches factors, since many rows share a value
		for i, row := range rows {
			value := s.rows[row][a]
			if byValue[value] == nil {
				byValue[value] = k.factors(s, a, value, others)
			}
			floats.Mul(out.RawRowView(i), byValue[value])
		}
	}
	return out
}

// factors returns the kernel on axis a alone, between one value and that of each of rows.
func (k kernel) factors(s *Space, a, value int, rows []int) []float64 {
	out := make([]float64, len(rows))
	for i, row := range rows {
		out[i] = 1 - k[a] + k[a]*s.axes[a].similarity(value, s.rows[row][a])
	}
	return out
}

const (
	priorMedianWeight = 0.2
	// weightSpread is the standard deviation of a weight's logarithm, before any row has run.
	weightSpread = 1.0
	// maxRowsToLearnFrom bounds the time that learning takes. More rows would hardly move the weights.
	maxRowsToLearnFrom = 60
)

// weightsTried range from a setting with almost no effect to one that dominates.
var weightsTried = []float64{0.0125, 0.05, 0.1, priorMedianWeight, 0.4, 0.8}

// learnKernel finds out, one axis at a time, which settings matter to the targets. A target holds a figure to predict for each of rows.
// Each weight is the posterior mean over weightsTried, so a few rows move it only a little.
func learnKernel(s *Space, rows []int, targets [][]float64) kernel {
	rows = rows[:min(len(rows), maxRowsToLearnFrom)]
	targets = slices.Clone(targets)
	for i := range targets {
		targets[i] = targets[i][:len(rows)]
	}
	k := kernel(slices.Repeat([]float64{priorMedianWeight}, len(s.axes)))
	logPosterior := make([]float64, len(weightsTried))
	for a := range k {
		for i, weight := range weightsTried {
			k[a] = weight
			z := math.Log(weight/priorMedianWeight) / weightSpread
			logPosterior[i] = fitGaussianProcess(s, k, rows, nil).logLikelihood(targets) - z*z/2 // log likelihood plus log prior
		}
		total := floats.LogSumExp(logPosterior)
		k[a] = 0
		for i, weight := range weightsTried {
			k[a] += weight * math.Exp(logPosterior[i]-total)
		}
	}
	return k
}
