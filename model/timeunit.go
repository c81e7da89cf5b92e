package model

// A TimeUnit is the unit of a trace's times.
type TimeUnit string

const (
	InSeconds      TimeUnit = "s"
	InMilliseconds TimeUnit = "ms"
	InMicroseconds TimeUnit = "us"
	InNanoseconds  TimeUnit = "ns"
)

// TimeUnits lists every unit.
var TimeUnits = []TimeUnit{InSeconds, InMilliseconds, InMicroseconds, InNanoseconds}

// Seconds returns the length of the unit.
func (u TimeUnit) Seconds() float64 {
	switch u {
	case InMilliseconds:
		return 1e-3
	case InMicroseconds:
		return 1e-6
	case InNanoseconds:
		return 1e-9
	}
	return 1
}
