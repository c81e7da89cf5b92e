package stats

// An Interval is the range in which a true value lies, as far as the trials can tell.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Around returns the interval that reaches halfWidth to each side of middle.
func Around(middle, halfWidth float64) Interval {
	return Interval{Low: middle - halfWidth, High: middle + halfWidth}
}

// Over divides both ends by whole, which gives the interval as shares of that value.
func (i Interval) Over(whole float64) Interval {
	return Interval{Low: i.Low / whole, High: i.High / whole}
}
