package ui

// A Rect is a part of the window, in cells. Cutting one never gives a negative size.
type Rect struct{ X, Y, W, H int }

// CutTop splits off the first h rows.
func (r Rect) CutTop(h int) (top, rest Rect) {
	h = min(max(h, 0), r.H)
	return Rect{r.X, r.Y, r.W, h}, Rect{r.X, r.Y + h, r.W, r.H - h}
}

// CutBottom splits off the last h rows.
func (r Rect) CutBottom(h int) (rest, bottom Rect) { return r.CutTop(r.H - h) }

// CutLeft splits off the first w columns.
func (r Rect) CutLeft(w int) (left, rest Rect) {
	w = min(max(w, 0), r.W)
	return Rect{r.X, r.Y, w, r.H}, Rect{r.X + w, r.Y, r.W - w, r.H}
}

// Inset takes x columns off each side, and y rows off the top and the bottom.
func (r Rect) Inset(x, y int) Rect {
	return Rect{r.X + x, r.Y + y, max(r.W-2*x, 0), max(r.H-2*y, 0)}
}

// Inside is the room within a pane that is drawn in r. It is empty if only the title fits.
func (r Rect) Inside() Rect {
	if r.H < minPaneHeight || r.W < minPaneWidth {
		return Rect{}
	}
	return r.Inset(2, 1)
}

// Row is row i of r.
func (r Rect) Row(i int) Rect { return Rect{r.X, r.Y + i, r.W, 1} }

// Contains reports whether a cell lies in r.
func (r Rect) Contains(x, y int) bool {
	return x >= r.X && x < r.X+r.W && y >= r.Y && y < r.Y+r.H
}
