package tune

import (
	"math"
	"slices"

	"sweeptui/model"
)

// A Space holds the settings of a matrix's rows, in the form that tuning's model, a Gaussian process, reads.
type Space struct {
	axes []axis
	rows [][]int // for each row, the index of its value on each axis
}

// An axis is a setting that varies.
type axis struct {
	values []model.Value
	// position places each value between 0 and 1, by rank. It is NaN for a value that is not a number,
	// and for all values if fewer than minOrdered are numbers.
	position []float64
}

// minOrdered is how many numbers an axis needs for their order to say anything.
const minOrdered = 3

// NewSpace takes each row's settings. A setting that a row lacks counts as one more value.
func NewSpace(rows []model.Params) *Space {
	s := &Space{rows: make([][]int, len(rows))}
	names := settingNames(rows)
	cells := make([]int, len(rows)*len(names)) // one allocation, of which each row gets an empty part to append to
	for i := range rows {
		s.rows[i] = cells[i*len(names) : i*len(names) : (i+1)*len(names)]
	}
	for _, name := range names {
		values, indexes := column(rows, name)
		if len(values) < 2 {
			continue
		}
		s.axes = append(s.axes, axis{values: values, position: positions(values)})
		for i, index := range indexes {
			s.rows[i] = append(s.rows[i], index)
		}
	}
	return s
}

// Rows is the size of the matrix.
func (s *Space) Rows() int { return len(s.rows) }

func settingNames(rows []model.Params) (names []string) {
	for _, row := range rows {
		for _, p := range row {
			if !slices.Contains(names, p.Name) {
				names = append(names, p.Name)
			}
		}
	}
	return names
}

// column returns a setting's distinct values, and which of them each row has.
func column(rows []model.Params, name string) (values []model.Value, indexes []int) {
	indexOf := map[model.Value]int{}
	indexes = make([]int, len(rows))
	for i, row := range rows {
		value := row.Get(name)
		index, seen := indexOf[value]
		if !seen {
			index = len(values)
			indexOf[value] = index
			values = append(values, value)
		}
		indexes[i] = index
	}
	return values, indexes
}

// positions spaces numbers evenly by rank, since people tend to list values in steps of about equal effect, such as 8, 16, 32.
func positions(values []model.Value) []float64 {
	var numbers []float64
	for _, value := range values {
		if n, ok := value.Number(); ok {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	position := make([]float64, len(values))
	for i, value := range values {
		position[i] = math.NaN()
		if n, ok := value.Number(); ok && len(numbers) >= minOrdered {
			rank, _ := slices.BinarySearch(numbers, n)
			position[i] = float64(rank) / float64(len(numbers)-1)
		}
	}
	return position
}

// similarity is 1 for equal values and 0 for unrelated ones. Between ordered values it falls in a straight line,
// which lets the model fit a sharp bend in a figure, as where a batch size stops being the bottleneck.
func (a *axis) similarity(i, j int) float64 {
	if i == j {
		return 1
	}
	distance := math.Abs(a.position[i] - a.position[j])
	if math.IsNaN(distance) {
		return 0
	}
	return 1 - distance
}

// differences counts the axes on which two rows have different values.
func (s *Space) differences(a, b int) (count int) {
	for i, value := range s.rows[a] {
		if s.rows[b][i] != value {
			count++
		}
	}
	return count
}
