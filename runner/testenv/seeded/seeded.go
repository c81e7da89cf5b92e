// Package seeded, once imported, makes a package's property tests draw the same cases on every run.
// -rapid.seed=0 draws new ones.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // it defines the flag
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
