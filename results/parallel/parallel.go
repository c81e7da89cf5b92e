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

// ForEach calls do for each index below n, in no fixed order, and returns when all calls have finished.
func ForEach(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(Workers())
	// Each goroutine takes a batch of indexes, because a goroutine for each small item would cost more than the item.
	const batchesPerWorker = 16 // enough to even out the work
	batchSize := max(1, n/(batchesPerWorker*Workers()))
	for start := 0; start < n; start += batchSize {
		group.Go(func() error {
			for i := start; i < min(start+batchSize, n); i++ {
				do(i)
			}
			return nil
		})
	}
	_ = group.Wait() // no call returns an error
}
