package runner

import "testing"

// A run keeps a copy of sweeptui (theirs). The test checks when the program that the user now runs (ours) replaces that copy.
func TestABuildSupersedesAnotherUnlessItIsOlderOrForAnotherPlatform(t *testing.T) {
	const march, april = "2026-03-01T00:00:00Z", "2026-04-01T00:00:00Z"
	for _, c := range []struct {
		ours, theirs build
		want         bool
	}{
		{build{"linux/amd64", april}, build{"linux/amd64", march}, true},
		{build{"linux/amd64", march}, build{"linux/amd64", april}, false},
		{build{"linux/amd64", april}, build{"linux/amd64", april}, true}, // with changes that are not committed
		{build{"linux/amd64", ""}, build{"linux/amd64", april}, true},
		{build{"linux/arm64", april}, build{"linux/amd64", march}, false},
		{build{"linux/amd64", april}, build{}, true}, // the run's copy is missing or damaged
	} {
		if got := supersedes(c.ours, c.theirs); got != c.want {
			t.Errorf("%+v over %+v: got %v", c.ours, c.theirs, got)
		}
	}
}
