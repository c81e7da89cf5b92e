package stats

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/mathext"
)

// A variance is an estimated variance, with the degrees of freedom of the estimate.
type variance struct {
	value   float64
	freedom float64
}

// plus adds an independent variance, with the degrees of freedom of Welch and Satterthwaite.
func (a variance) plus(b variance) variance {
	if a.value == 0 {
		return b
	}
	if b.value == 0 {
		return a
	}
	sum := a.value + b.value
	shareA, shareB := a.value/sum, b.value/sum
	return variance{value: sum, freedom: 1 / (shareA*shareA/a.freedom + shareB*shareB/b.freedom)}
}

func (a variance) times(factor float64) variance {
	return variance{value: a.value * factor, freedom: a.freedom}
}

// halfWidth returns Student's t times the standard error: the half-width of an interval at the confidence of t.
func (a variance) halfWidth(t quantile) float64 { return t(a.freedom) * math.Sqrt(a.value) }

// A quantile gives Student's t at one level, for some degrees of freedom.
type quantile func(freedom float64) float64

var (
	t95  = studentQuantile(0.95)
	t975 = studentQuantile(0.975)
	t99  = studentQuantile(0.99)
)

// studentQuantile interpolates a quantile from a table, since solving for it at each call is too slow.
// The quantile's logarithm is nearly linear in 1/freedom, so the table is good to five digits.
func studentQuantile(level float64) quantile {
	const steps = 240 // entry i is for steps/i degrees of freedom, from infinity down to 1
	var table [steps + 1]struct {
		once sync.Once // most rankings need only a few entries
		log  float64
	}
	logAt := func(step int) float64 {
		entry := &table[step]
		entry.once.Do(func() { entry.log = logStudent(level, steps/float64(step)) })
		return entry.log
	}
	return func(freedom float64) float64 {
		if freedom < 1 || math.IsNaN(freedom) { // figures too large to square lead to NaN
			freedom = 1
		}
		at := steps / freedom
		i := min(int(at), steps-1)
		below := logAt(i)
		return math.Exp(below + (logAt(i+1)-below)*(at-float64(i)))
	}
}

// logStudent solves for the logarithm of a quantile, by inverting the incomplete beta function that gives Student's distribution.
func logStudent(level, freedom float64) float64 {
	if math.IsInf(freedom, 1) {
		return math.Log(mathext.NormalQuantile(level))
	}
	x := mathext.InvRegIncBeta(freedom/2, 0.5, 2*(1-level))
	return math.Log(freedom*(1-x)/x) / 2
}

// fewestConfigs is the least number of configs that [selectionFactor] corrects for, so that a small
// sweep needs as much evidence as a typical one.
const fewestConfigs = 6

// selectionFactor widens a confidence bound, because the best (or worst) of several configs was picked.
// It is the one-sided 5% normal quantile, Bonferroni-corrected, over that of the usual 95% interval.
func selectionFactor(configs int) float64 {
	return mathext.NormalQuantile(1-0.05/float64(max(configs, fewestConfigs))) / mathext.NormalQuantile(0.975)
}
