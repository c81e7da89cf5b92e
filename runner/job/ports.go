package job

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
)

// Blocks lie below the ephemeral range, above Ray's worker ports and below PyTorch's 29500.
const (
	blockSize  = 16
	firstPort  = 20_100
	blockCount = 500
)

// holdPorts finds a block of free ports. Other jobs keep off it while lock, a listener on the port after it, is open.
func holdPorts() (first int, lock *os.File, err error) {
	for _, block := range rand.Perm(blockCount) {
		first = firstPort + block*(blockSize+1)
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: first + blockSize})
		if err != nil {
			continue
		}
		if !blockFree(first) {
			listener.Close()
			continue
		}
		lock, err = listener.File()
		listener.Close()
		return first, lock, err
	}
	return 0, nil, errors.New("no block of 16 ports is free on this host")
}

func blockFree(first int) bool {
	for port := first; port < first+blockSize; port++ {
		if !canBind(port) {
			return false
		}
	}
	return true
}

func canBind(port int) bool {
	listener, err := net.Listen("tcp", fmt.Sprint(":", port))
	if err != nil {
		return false
	}
	return listener.Close() == nil
}

// portInUse reports whether something listens on a port. A failed bind does not prove that: the closed
// connections of a server that set SO_REUSEPORT alone block it for a minute, though not for that server.
func portInUse(port int) bool {
	if canBind(port) {
		return false
	}
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return false
	}
	conn.Close()
	return true
}

func portTaken(port int) *Failure {
	return Fail(causePortTaken, fmt.Sprintf("a process that this job did not start listens on port %d", port))
}
