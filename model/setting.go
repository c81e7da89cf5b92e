package model

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// These functions read a setting from a sweep file or the command line. It comes as a Value, which is JSON text: string(v)
// is that text, and v.String() has no quotes. A function with a parameter named to stores its result there.

// Numeric reads a finite number, in quotes or not.
func Numeric(v Value) (float64, bool) {
	n, ok := Value(v.String()).Number()
	if !ok || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, false
	}
	return n, true
}

// Whole reads a whole number within bounds.
func Whole(to *int, v Value, least, most int) error {
	n, ok := Numeric(v)
	if !ok || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
		return fmt.Errorf("must be a whole number from %d to %d, not %s", least, most, string(v))
	}
	*to = int(n)
	return nil
}

func positive(to *float64, v Value, most float64) error {
	n, ok := Numeric(v)
	if !ok || n <= 0 || n > most {
		return fmt.Errorf("must be a number above 0 and at most %g, not %s", most, string(v))
	}
	*to = n
	return nil
}

func setText(to *string, v Value) error {
	if v.IsList() || v.IsMapping() {
		return fmt.Errorf("must be one value, not %s", string(v))
	}
	*to = v.String()
	return nil
}

// OneOf reads a word that must be one of choices, in any letter case.
func OneOf[T ~string](to *T, v Value, choices ...T) error {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
		if strings.EqualFold(v.String(), names[i]) {
			*to = choice
			return nil
		}
	}
	return fmt.Errorf("must be %s, not %s", strings.Join(names, " or "), string(v))
}

// Duration reads a length of time. It insists on a unit: a bare 30 means seconds to some tools and minutes to Slurm.
func Duration(to *time.Duration, v Value) error {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(v.String(), " ", "")))
	if err != nil || d <= 0 {
		return fmt.Errorf("must be a length of time with a unit, such as 90s, 20m or 2h, not %s", string(v))
	}
	*to = d
	return nil
}
