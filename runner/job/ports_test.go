package job

import "testing"

func TestSGLangsDerivedPortsFallIntoNoOtherJobsBlock(t *testing.T) {
	const jobs = 200
	owner := map[int]int{}
	blocks := blockOrder()[:jobs]
	for _, first := range blocks {
		for port := first; port <= first+blockSize; port++ {
			owner[port] = first
		}
	}
	for _, first := range blocks {
		for port := first + 233; port <= first+blockSize-1+239; port++ {
			if other, taken := owner[port]; taken {
				t.Fatalf("port %d, derived from the block at %d, lies in the block at %d", port, first, other)
			}
		}
	}
}
