package job

import (
	"io"
	"net"
	"testing"
)

// A port in TIME_WAIT cannot be bound without SO_REUSEADDR, yet is not in use, since nothing listens on it.
func TestAPortInTimeWaitIsNeitherFreeNorInUse(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	served, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	served.Close() // the side that closes first keeps the port
	_, _ = io.ReadAll(client)
	client.Close()
	listener.Close()
	if port := listener.Addr().(*net.TCPAddr).Port; canListenWithoutReuse(port) || portInUse(port) {
		t.Errorf("unused: %t, in use: %t; want neither", canListenWithoutReuse(port), portInUse(port))
	}
}

// Each job gets a block of consecutive ports. With DP attention, SGLang also binds ports that it derives by adding 233 to 239 to
// its own.
func TestSGLangsDerivedPortsFallIntoNoOtherJobsBlock(t *testing.T) {
	const jobs = 200
	owner := map[int]int{}
	blocks := blockOrder()[:jobs] // the first port of each block, in the order in which jobs try them
	for _, first := range blocks {
		for port := first; port <= first+blockSize; port++ { // a job also holds the port after its block, as a lock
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
