// Package parallel shares work out among a few cores.
package parallel

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

// maxWorkers leaves most of a shared login node to others.
const maxWorkers = 8

// Workers is how many goroutines should compute at once.
func Workers() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

// ForEach calls do for each index below n, in no fixed order, and returns when all calls have.
func ForEach(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(Workers())
	const sharesPerWorker = 16 // enough to even out the work; a goroutine for each small item would cost more than the item
	share := max(1, n/(sharesPerWorker*Workers()))
	for start := 0; start < n; start += share {
		group.Go(func() error {
			for i := start; i < min(start+share, n); i++ {
				do(i)
			}
			return nil
		})
	}
	_ = group.Wait() // no call returns an error
}
