package report

import (
	"slices"

	"sweeptui/model"
	"sweeptui/results/grid"
	"sweeptui/results/rank"
)

// A HeatMap arranges a ranking table's rows (configs) in a grid over two settings, shaded by the metric that is ranked by.
type HeatMap struct {
	Table  *Table
	X, Y   string        // Y is empty if only one setting varies
	Xs, Ys []model.Value // ascending; see [ValueLabel]

	// Best and Worst are the metric's values at the two ends of the colour scale. They lie at least twice Table.Margin (the relative
	// difference that counts as a tie) apart, so that noise gets nearly one shade. Both are 0 if every row is excluded from the ranking.
	Best, Worst float64
	Shared      bool // some cell stands for several configs

	cells map[[2]int]HeatCell
}

// A HeatCell holds the best of the configs that have one value of X and one value of Y.
type HeatCell struct {
	Row     *rank.Row // nil if there is none
	Configs int
	Shade   float64 // from 0, the worst, to 1; not set for an excluded row, whose Rank is 0
}

// At returns the cell for Xs[x] and Ys[y].
func (h *HeatMap) At(x, y int) HeatCell { return h.cells[[2]int{x, y}] }

// HeatMap lays the table out over the settings x and y. If either is empty, or does not vary in this table, another is chosen from
// [Table.Axes]. It returns nil if there is nothing to lay out.
func (t *Table) HeatMap(x, y string) *HeatMap {
	h := &HeatMap{Table: t, cells: map[[2]int]HeatCell{}}
	h.X, h.Y = chooseAxes(t.Axes(), x, y)
	rows := slices.DeleteFunc(slices.Clone(t.Rows), func(row *rank.Row) bool { return row.Config.RemovedByEdit })
	if h.X == "" || len(rows) == 0 {
		return nil
	}
	across, down := axisOver(rows, h.X), axisOver(rows, h.Y)
	h.Xs, h.Ys = across.Values, down.Values
	// Rows come best first, so the first in a cell is its best.
	for i, row := range rows {
		at := [2]int{across.Index[i], down.Index[i]}
		cell := h.cells[at]
		if cell.Row == nil {
			cell.Row = row
		}
		cell.Configs++
		h.cells[at] = cell
		h.Shared = h.Shared || cell.Configs > 1
	}
	h.shade()
	return h
}

// chooseAxes returns two different settings from axes, preferring x and y. With only one setting, down is empty.
func chooseAxes(axes []string, x, y string) (across, down string) {
	choose := func(wanted, taken string) string {
		if wanted != taken && slices.Contains(axes, wanted) {
			return wanted
		}
		for _, name := range axes {
			if name != taken {
				return name
			}
		}
		return ""
	}
	if len(axes) > 1 {
		down = choose(y, x)
	}
	return choose(x, down), down
}

func axisOver(rows []*rank.Row, name string) grid.Axis {
	values := make([]model.Value, len(rows))
	for i, row := range rows {
		values[i] = row.Config.Params.Get(name)
	}
	return grid.NewAxis(name, values)
}

// shade sets Best and Worst, and the Shade of each cell whose row is not excluded.
func (h *HeatMap) shade() {
	var values []float64
	for _, cell := range h.cells {
		if cell.Row.Rank > 0 {
			values = append(values, cell.Row.Value.Value)
		}
	}
	if len(values) == 0 {
		return
	}
	lowerWins := h.Table.By.LowerWins()
	leastSpan := 2 * h.Table.Margin
	scale := Scale{Min: slices.Min(values), Max: slices.Max(values)}
	if lowerWins {
		scale.Max = max(scale.Max, scale.Min*(1+leastSpan))
		h.Best, h.Worst = scale.Min, scale.Max
	} else {
		scale.Min = min(scale.Min, scale.Max*max(1-leastSpan, 0))
		h.Best, h.Worst = scale.Max, scale.Min
	}
	scale.Log = scale.Min > 0 && scale.Max > logRatio*scale.Min
	for at, cell := range h.cells {
		if cell.Row.Rank == 0 {
			continue
		}
		cell.Shade = scale.Share(cell.Row.Value.Value)
		if lowerWins {
			cell.Shade = 1 - cell.Shade
		}
		h.cells[at] = cell
	}
}

// Title says what the map shows.
func (h *HeatMap) Title() string {
	if h.Y == "" {
		return h.Table.By.String() + " over " + h.X
	}
	return h.Table.By.String() + " over " + h.Y + " and " + h.X
}
