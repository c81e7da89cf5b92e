package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A target is a figure to predict, on a logarithmic scale, with a value for each measured row of the matrix.

const (
	// priorVariance is a target's assumed variance before any row has run. It counts as much as one row.
	priorVariance = 0.18
	// noiseShare is the variance of a measurement, as a share of its target's variance.
	noiseShare = 0.002
)

// A gaussianProcess is a Gaussian process over the rows. Any number of targets can share it, if they were measured on the same rows.
type gaussianProcess struct {
	space         *Space       // the settings of every row
	kernel        kernel       // the covariance function
	rows          []int        // the measured ones, then the running ones
	measuredCount int          // how many of rows are measured
	lower         mat.TriDense // the Cholesky factor of the kernel between rows
	ones          []float64    // a target that is 1 in every row, whitened; it serves to estimate a target's mean
}

// fitGaussianProcess makes a process. Running rows have no targets yet, so they narrow its forecasts and do not move them.
func fitGaussianProcess(s *Space, k kernel, measured, running []int) *gaussianProcess {
	p := &gaussianProcess{space: s, kernel: k, rows: slices.Concat(measured, running), measuredCount: len(measured)}
	covariance := k.between(s, p.rows, p.rows)
	for i := range p.rows {
		covariance.Set(i, i, 1+noiseShare)
	}
	var cholesky mat.Cholesky
	cholesky.Factorize(mat.NewSymDense(len(p.rows), covariance.RawMatrix().Data)) // the noise keeps it positive definite
	cholesky.LTo(&p.lower)
	p.ones = p.whiten(slices.Repeat([]float64{1}, p.measuredCount))
	return p
}

// whiten decorrelates values of the measured rows, by solving with the Cholesky factor.
func (p *gaussianProcess) whiten(values []float64) []float64 {
	lower := p.lower.RawTriangular()
	lower.N = p.measuredCount
	out := slices.Clone(values)
	blas64.Trsv(blas.NoTrans, lower, blas64.Vector{N: len(out), Inc: 1, Data: out})
	return out
}

// residuals returns a target's mean and variance, and its whitened distances from that mean.
func (p *gaussianProcess) residuals(target []float64) (mean, variance float64, residuals []float64) {
	residuals = p.whiten(target)
	mean = floats.Dot(p.ones, residuals) / floats.Dot(p.ones, p.ones)
	floats.AddScaled(residuals, -mean, p.ones)
	variance = (floats.Dot(residuals, residuals) + priorVariance) / float64(p.measuredCount+1)
	return mean, variance, residuals
}

// logLikelihood says how well the kernel explains the targets. It averages over them rather than summing,
// since they are one figure at several loads, and so far from independent.
func (p *gaussianProcess) logLikelihood(targets [][]float64) float64 {
	total := 0.0
	for _, target := range targets {
		_, variance, _ := p.residuals(target)
		total -= float64(p.measuredCount) / 2 * math.Log(variance)
	}
	total /= float64(len(targets))
	for i := range p.measuredCount {
		total -= math.Log(p.lower.At(i, i))
	}
	total -= math.Log(floats.Dot(p.ones, p.ones)) / 2
	return total
}

// A forecast is the normal distribution of a target at each of some rows.
type forecast struct{ mean, deviation []float64 }

// forecast predicts each target at rows.
func (p *gaussianProcess) forecast(rows []int, targets [][]float64) []forecast {
	weights := p.kernel.between(p.space, rows, p.rows)
	blas64.Trsm(blas.Right, blas.Trans, 1, p.lower.RawTriangular(), weights.RawMatrix())
	unexplained := make([]float64, len(rows))
	for i := range rows {
		w := weights.RawRowView(i)
		unexplained[i] = math.Sqrt(max(1-floats.Dot(w, w), 0) + 1e-9) // 1e-9 keeps a deviation from being 0
	}
	forecasts := make([]forecast, len(targets))
	for t, target := range targets {
		mean, variance, residuals := p.residuals(target)
		f := forecast{mean: make([]float64, len(rows)), deviation: make([]float64, len(rows))}
		for i := range rows {
			f.mean[i] = mean + floats.Dot(weights.RawRowView(i)[:p.measuredCount], residuals)
		}
		floats.ScaleTo(f.deviation, math.Sqrt(variance), unexplained)
		forecasts[t] = f
	}
	return forecasts
}

// chanceBelowZero is the probability that the target is negative at row i.
func (f forecast) chanceBelowZero(i int) float64 {
	return distuv.UnitNormal.CDF(-f.mean[i] / f.deviation[i])
}

// expectedGain is the expected improvement of the target over threshold at row i.
func (f forecast) expectedGain(i int, threshold float64) float64 {
	deviation := f.deviation[i]
	z := (f.mean[i] - threshold) / deviation
	return deviation * (z*distuv.UnitNormal.CDF(z) + distuv.UnitNormal.Prob(z))
}

// optimistic is the target's upper confidence bound at row i: one standard deviation above the mean.
func (f forecast) optimistic(i int) float64 { return f.mean[i] + f.deviation[i] }
