package report

import (
	"slices"

	"sweeptui/model"
	"sweeptui/results/grid"
	"sweeptui/results/rank"
)

// A HeatMap lays a table's rows out over two settings.
type HeatMap struct {
	Table  *Table
	X, Y   string        // Y is empty if only one setting varies
	Xs, Ys []model.Value // ascending; see [ValueLabel]

	// Best and Worst are the values at the two ends of the shades. They lie at least
	// twice Table.Margin apart, so that noise gets nearly the same shade. Both are 0 if no row ranks.
	Best, Worst float64
	Shared      bool // some cell stands for several configs

	cells map[[2]int]HeatCell
}

// A HeatCell is the best of the configs that share both values.
type HeatCell struct {
	Row     *rank.Row // nil if there is none
	Configs int
	Shade   float64 // from 0, the worst, to 1; only for a row that ranks
}

// At returns the cell for Xs[x] and Ys[y].
func (h *HeatMap) At(x, y int) HeatCell { return h.cells[[2]int{x, y}] }

// HeatMap lays the table out over x and y. For one that is empty, or does not vary here, it chooses
// from [Table.Axes]. It returns nil if there is nothing to lay out.
func (t *Table) HeatMap(x, y string) *HeatMap {
	h := &HeatMap{Table: t, cells: map[[2]int]HeatCell{}}
	h.X, h.Y = chooseAxes(t.Axes(), x, y)
	rows := slices.DeleteFunc(slices.Clone(t.Rows), func(row *rank.Row) bool { return row.Config.Replaced })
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

// shade sets Best and Worst, and the Shade of each cell whose row ranks.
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
