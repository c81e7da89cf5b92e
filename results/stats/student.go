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

// bound is the distance from the estimate that the error stays within, at the quantile's confidence.
func (a variance) bound(t quantile) float64 { return t(a.freedom) * math.Sqrt(a.value) }

// A quantile gives Student's t at one level, for some degrees of freedom.
type quantile func(freedom float64) float64

var (
	t95  = studentQuantile(0.95)
	t975 = studentQuantile(0.975)
	t99  = studentQuantile(0.99)
)

// studentQuantile tabulates a quantile, which takes too long to solve for every row.
// Its logarithm is nearly straight in 1/freedom, so the table gives it to five digits.
func studentQuantile(level float64) quantile {
	const steps = 240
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

// logStudent solves for the logarithm of a quantile.
func logStudent(level, freedom float64) float64 {
	if math.IsInf(freedom, 1) {
		return math.Log(mathext.NormalQuantile(level))
	}
	x := mathext.InvRegIncBeta(freedom/2, 0.5, 2*(1-level))
	return math.Log(freedom*(1-x)/x) / 2
}

// fewestContenders is the least number that [selectionFactor] corrects for, so that a small sweep needs as much evidence as a typical one.
const fewestContenders = 6

// selectionFactor widens a bound to allow for the extreme of several contenders having been picked.
// It is the ratio of Bonferroni's normal quantile to the usual one.
func selectionFactor(contenders int) float64 {
	return mathext.NormalQuantile(1-0.05/float64(max(contenders, fewestContenders))) / mathext.NormalQuantile(0.975)
}
