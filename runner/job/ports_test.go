package job

import (
	"io"
	"net"
	"testing"
)

func TestAPortWithClosedConnectionsIsNotUnused(t *testing.T) {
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
	if port := listener.Addr().(*net.TCPAddr).Port; isUnused(port) || portInUse(port) {
		t.Errorf("unused: %t, in use: %t; want neither", isUnused(port), portInUse(port))
	}
}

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
