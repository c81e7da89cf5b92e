package trend

import (
	"math"
	"slices"
)

// This file estimates how much a figure varies by chance. A series is one figure over many runs, and a point is the logarithm of
// its value in one run. A step is a sudden change of a series' level, and a drift a gradual one.

const (
	// assumedNoise is the standard deviation from run to run, as a share, until a series shows its own.
	assumedNoise   = 0.01
	assumedFreedom = 2 // the weight of that assumption, in degrees of freedom
	// leastNoise is a floor on the noise, so that a rounding step in an otherwise constant series is not reported as a change.
	leastNoise = 0.002
	// borrowedFreedom is the most degrees of freedom that one series' noise takes from the other series.
	borrowedFreedom = 20
	// freedomOfDifference is the degrees of freedom of one difference between points. It is below 1, as
	// neighbouring differences share a point.
	freedomOfDifference = 2.0 / 3
	// medianOfNormal is the median absolute value of a standard normal variable.
	medianOfNormal = 0.6745
	// changeSigmas is the size of a difference, in standard deviations, above which it is taken for a change.
	changeSigmas = 3.5
)

// A variance is the estimated variance of one point, with the degrees of freedom of the estimate.
type variance struct{ value, freedom float64 }

func (a variance) pool(b variance) variance {
	freedom := a.freedom + b.freedom
	return variance{(a.value*a.freedom + b.value*b.freedom) / freedom, freedom}
}

// learnNoise estimates each series' noise. The estimate is raised if the other series are noisier, as a short series may be quiet by chance.
func learnNoise(all []Series, points [][]point) []variance {
	assumed := make([]variance, len(all))
	own := make([]variance, len(all))
	var estimates []float64 // of the series that are long enough to have one
	var common variance     // the typical noise over all series
	for i, s := range all {
		assumed[i] = variance{assumedNoise*assumedNoise + s.TrialNoise*s.TrialNoise, assumedFreedom} // TrialNoise is the standard error within a run
		own[i] = noiseOf(points[i], assumed[i].value)
		if own[i].freedom > 0 {
			estimates = append(estimates, own[i].value/medianBias(own[i].freedom))
			common.freedom += own[i].freedom
		}
	}
	if len(estimates) > 0 {
		common.value = lowerMedian(estimates)
	}
	noise := make([]variance, len(all))
	for i := range all {
		borrowed := variance{common.value, min(common.freedom-own[i].freedom, borrowedFreedom)}
		noise[i] = assumed[i].pool(borrowed).pool(own[i])
		noise[i].value = max(noise[i].value, own[i].value, leastNoise*leastNoise)
	}
	return noise
}

// medianBias is the median of estimates of a variance, as a share of the true variance (Wilson and Hilferty).
// It corrects for the fact that most estimates from few differences are too small.
func medianBias(freedom float64) float64 {
	root := 1 - 2/(9*freedom)
	return root * root * root
}

// noiseOf estimates the noise from the differences between neighbouring points, since a step affects only one difference.
// It needs three points.
func noiseOf(points []point, assumed float64) variance {
	if len(points) < 3 {
		return variance{}
	}
	sizes := make([]float64, len(points)-1)
	for i := range sizes {
		sizes[i] = math.Abs(points[i+1].log-points[i].log) / math.Sqrt2 // a difference has twice the variance of a point
	}
	limit := changeSigmas * max(lowerMedian(sizes)/medianOfNormal, math.Sqrt(assumed))
	var sum, squares, count float64
	for i, size := range sizes {
		isNewest := i == len(sizes)-1 // a change in the newest run must not raise the noise that it is tested against
		if size <= limit && !isNewest {
			sum += math.Copysign(size, points[i+1].log-points[i].log)
			squares += size * size
			count++
		}
	}
	if count == 0 {
		return variance{}
	}
	if count >= minDriftPoints { // enough points for a drift, so the mean difference is not counted as noise
		// The divisor is not count-1, because neighbouring differences are correlated.
		return variance{max(squares-sum*sum/count, 0) / (count - 1/count), count * freedomOfDifference}
	}
	return variance{squares / count, count * freedomOfDifference}
}

func lowerMedian(values []float64) float64 {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return sorted[(len(sorted)-1)/2]
}
