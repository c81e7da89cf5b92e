package effects

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// equations are the normal equations of a least-squares fit. A row is one observation, and its response is modelled as a
// constant plus one term for each partition. A partition splits the rows into subsets, such as by the value of a setting.
// Each subset has a term, which is its coefficient. Term 0 is the constant.
type equations struct {
	partitions []partition
	firstTerm  []int // of each partition
	response   []float64

	gram    [][]float64 // for two terms, how many rows have both; only the lower triangle
	sums    []float64   // of the response, over the rows that have each term
	squares float64     // of the response
}

func newEquations(partitions []partition, response []float64) *equations {
	e := &equations{partitions: partitions, response: response, squares: floats.Dot(response, response)}
	size := 1
	for _, p := range partitions {
		e.firstTerm = append(e.firstTerm, size)
		size += p.subsetCount
	}
	e.sums = make([]float64, size)
	for i := range size {
		e.gram = append(e.gram, make([]float64, i+1))
	}
	var terms []int
	for row, y := range response {
		terms = e.appendTerms(terms[:0], row)
		for i, term := range terms {
			e.sums[term] += y
			for _, other := range terms[:i+1] {
				e.gram[term][other]++
			}
		}
	}
	return e
}

// appendTerms appends the terms of a row, in ascending order.
func (e *equations) appendTerms(terms []int, row int) []int {
	terms = append(terms, 0)
	for i, p := range e.partitions {
		terms = append(terms, e.firstTerm[i]+p.subsetOf[row])
	}
	return terms
}

// factorize returns the Cholesky factor of a matrix. A term that earlier terms already determine, to within tolerance,
// gets a zero column, which leaves it out. Gonum's own factorization refuses such a singular matrix. The gram matrix
// always is one, since the columns of each partition add up to the constant's.
func factorize(matrix [][]float64, tolerance float64) [][]float64 {
	lower := make([][]float64, len(matrix))
	for i := range matrix {
		row := slices.Clone(matrix[i])
		for j := range i {
			if pivot := lower[j][j]; pivot > 0 {
				row[j] = (row[j] - floats.Dot(row[:j], lower[j][:j])) / pivot
			} else {
				row[j] = 0
			}
		}
		if rest := row[i] - floats.Dot(row[:i], row[:i]); rest > tolerance {
			row[i] = math.Sqrt(rest)
		} else {
			row[i] = 0
		}
		lower[i] = row
	}
	return lower
}

// dependenceTolerance is the pivot below which a term is linearly dependent on earlier ones.
// The matrix holds counts of rows, so an independent term's pivot is far larger.
const dependenceTolerance = 1e-6

// forwardSubstitute solves lower * x = sums.
func forwardSubstitute(lower [][]float64, sums []float64) []float64 {
	x := make([]float64, len(sums))
	for i, row := range lower {
		if row[i] > 0 {
			x[i] = (sums[i] - floats.Dot(row[:i], x[:i])) / row[i]
		}
	}
	return x
}

// independentTerms counts, for each partition, the terms that the partitions before it do not determine.
func (e *equations) independentTerms() []int {
	lower := factorize(e.gram, dependenceTolerance)
	counts := make([]int, len(e.partitions))
	for i, p := range e.partitions {
		for term := e.firstTerm[i]; term < e.firstTerm[i]+p.subsetCount; term++ {
			if lower[term][term] > 0 {
				counts[i]++
			}
		}
	}
	return counts
}

// A variation is a sum of squares with its degrees of freedom.
type variation struct {
	squares float64
	freedom int
}

func (v variation) minus(other variation) variation {
	return variation{max(v.squares-other.squares, 0), max(v.freedom-other.freedom, 0)}
}

func (v variation) variance() float64 { return v.squares / float64(v.freedom) }

// residual is what the best fit leaves unexplained.
func (e *equations) residual() variation {
	return unexplained(e.gram, e.sums, variation{e.squares, len(e.response)})
}

// unexplained returns total less the variation that a fit to gram and sums explains.
func unexplained(gram [][]float64, sums []float64, total variation) variation {
	lower := factorize(gram, dependenceTolerance)
	projection := forwardSubstitute(lower, sums)
	explained := variation{squares: floats.Dot(projection, projection)}
	for i, row := range lower {
		if row[i] > 0 {
			explained.freedom++
		}
	}
	return total.minus(explained)
}

// residualWith is the residual if each subset of one more partition had a term too. It subtracts the
// subsets' means from the equations instead of adding terms to them, so any number of subsets is cheap.
func (e *equations) residualWith(extra partition) variation {
	gram := make([][]float64, len(e.gram))
	for i := range gram {
		gram[i] = slices.Clone(e.gram[i])
	}
	sums := slices.Clone(e.sums)
	total := variation{e.squares, len(e.response) - extra.subsetCount}
	members := make([][]int, extra.subsetCount)
	for row, subset := range extra.subsetOf {
		members[subset] = append(members[subset], row)
	}
	counts := make([]float64, len(sums))
	var terms, present []int
	for _, rows := range members {
		sum := 0.0
		present = present[:0]
		for _, row := range rows {
			sum += e.response[row]
			terms = e.appendTerms(terms[:0], row)
			for _, term := range terms {
				if counts[term] == 0 {
					present = append(present, term)
				}
				counts[term]++
			}
		}
		slices.Sort(present)
		size := float64(len(rows))
		total.squares -= sum * sum / size
		for i, term := range present {
			sums[term] -= counts[term] * sum / size
			for _, other := range present[:i+1] {
				gram[term][other] -= counts[term] * counts[other] / size
			}
		}
		for _, term := range present {
			counts[term] = 0
		}
	}
	return unexplained(gram, sums, total)
}

// solve returns the constant, and the terms of each partition. Where several solutions fit
// equally well, it prefers small terms in the partitions with the larger penalties.
func (e *equations) solve(penalties []float64) (constant float64, terms [][]float64) {
	gram := slices.Clone(e.gram)
	for i, p := range e.partitions {
		for term := e.firstTerm[i]; term < e.firstTerm[i]+p.subsetCount; term++ {
			gram[term] = slices.Clone(gram[term])
			gram[term][term] += penalties[i]
		}
	}
	lower := factorize(gram, 0)
	x := forwardSubstitute(lower, e.sums)
	for i, row := range slices.Backward(lower) { // back substitution
		if row[i] > 0 {
			x[i] /= row[i]
			floats.AddScaled(x[:i], -x[i], row[:i])
		}
	}
	for i, p := range e.partitions {
		terms = append(terms, x[e.firstTerm[i]:e.firstTerm[i]+p.subsetCount])
	}
	return x[0], terms
}
