package job

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"

	"sweeptui/runner/executor"
)

// Blocks lie below the ephemeral range, above Ray's worker ports and below PyTorch's 29500.
const (
	blockSize  = 16
	firstPort  = 20_100
	blockCount = 500
)

// With DP attention, SGLang also binds the ports from 233 to 239 above its own.
const (
	derivedOffset = 233
	derivedCount  = 7
)

// blockOrder lists all blocks in the order to try them. First come those in bands that lie so far apart
// that the derived ports of one band fall into the gap before the next.
func blockOrder() []int {
	const (
		stride = blockSize + 1
		band   = derivedOffset / stride
		gap    = (derivedOffset + derivedCount + blockSize + stride - 1) / stride
	)
	var inBands, inGaps []int
	for _, block := range rand.Perm(blockCount) {
		first := firstPort + block*stride
		if block%(band+gap) < band {
			inBands = append(inBands, first)
		} else {
			inGaps = append(inGaps, first)
		}
	}
	return append(inBands, inGaps...)
}

// holdPorts finds a block of free ports. Other jobs keep off it while lock, a listener on the port after it, is open.
func holdPorts() (port int, lock *os.File, err error) {
	for _, first := range blockOrder() {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: first + blockSize})
		if err != nil {
			continue
		}
		if !allFree(first, blockSize) || !allFree(first+derivedOffset, derivedCount) {
			listener.Close()
			continue
		}
		lock, err = listener.File()
		listener.Close()
		return first, lock, err
	}
	return 0, nil, errors.New("no block of 16 ports is free on this host")
}

func allFree(first, count int) bool {
	for port := first; port < first+count; port++ {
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
	return Fail(executor.CausePortTaken, fmt.Sprintf("a process that this job did not start listens on port %d", port))
}
