package model

import (
	"math"
	"strconv"
)

// A Unit is the unit of a metric. Its string is the symbol that is printed after a value.
type Unit string

const (
	Milliseconds      Unit = "ms"
	TokensPerSecond   Unit = "tok/s"
	RequestsPerSecond Unit = "req/s"
	Watts             Unit = "W"
	Joules            Unit = "J"
	Share             Unit = "%" // kept from 0 to 1, and shown as a percentage
	Unitless          Unit = ""  // a count, or money in the user's own currency
)

// Format writes a value for people, with its unit.
func (u Unit) Format(v float64) string {
	switch {
	case u == Milliseconds && v >= 10_000:
		return Figure(v/1000) + " s"
	case u == Share:
		return Figure(100*v) + "%"
	case u == Unitless:
		return Figure(v)
	}
	return Figure(v) + " " + string(u)
}

// Figure writes v with about three significant digits and no exponent.
func Figure(v float64) string {
	size := math.Abs(v)
	switch {
	case size >= 100 || size == 0:
		return strconv.FormatFloat(v, 'f', 0, 64)
	case size >= 10:
		return strconv.FormatFloat(v, 'f', 1, 64)
	case size >= 0.1:
		return strconv.FormatFloat(v, 'f', 2, 64)
	}
	return strconv.FormatFloat(v, 'f', 3, 64)
}
