package job

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"syscall"

	"sweeptui/runner/executor"
)

// Each job gets a block of consecutive ports. Blocks lie below the ephemeral range, above Ray's worker ports and below PyTorch's 29500.
const (
	blockSize  = 16
	firstPort  = 20_100
	blockCount = 500
)

// With DP attention, SGLang also binds the ports from 233 to 239 above its own. Those are a block's "derived" ports.
const (
	derivedOffset = 233
	derivedCount  = 7
)

// blockOrder returns the first port of every block, in the order to try them. The blocks are grouped into bands with gaps
// between, sized so that the derived ports of a band's blocks fall into the next gap. Blocks in gaps are tried last.
func blockOrder() []int {
	const (
		stride = blockSize + 1                                                    // a block, and the port that locks it
		band   = derivedOffset / stride                                           // blocks in a band
		gap    = (derivedOffset + derivedCount + blockSize + stride - 1) / stride // blocks in a gap, rounded up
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

// holdPorts reserves a block of free ports, and returns the first. lock is a listener on the port after the block, and other jobs
// skip the block while it is open.
func holdPorts() (port int, lock *os.File, err error) {
	// Closed connections linger on a port for a minute, and stop any server that does not set SO_REUSEADDR.
	port, lock, err = holdBlock(canListenWithoutReuse)
	if err != nil {
		return holdBlock(canListenWithReuse)
	}
	return port, lock, nil
}

// holdBlock reserves the first block whose ports, and derived ports, all pass isFree.
func holdBlock(isFree func(port int) bool) (port int, lock *os.File, err error) {
	for _, first := range blockOrder() {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: first + blockSize})
		if err != nil {
			continue
		}
		if !allFree(first, blockSize, isFree) || !allFree(first+derivedOffset, derivedCount, isFree) {
			listener.Close()
			continue
		}
		lock, err = listener.File()
		listener.Close()
		return first, lock, err
	}
	return 0, nil, errors.New("no block of 16 ports is free on this host")
}

func allFree(first, count int, isFree func(port int) bool) bool {
	for port := first; port < first+count; port++ {
		if !isFree(port) {
			return false
		}
	}
	return true
}

// canListenWithReuse reports whether a server that sets SO_REUSEADDR, as most do, could listen on a port.
func canListenWithReuse(port int) bool { return canListen(net.ListenConfig{}, port) }

// canListenWithoutReuse reports whether any server could listen on a port.
func canListenWithoutReuse(port int) bool {
	withoutReuse := func(_, _ string, conn syscall.RawConn) error {
		var optionErr error
		err := conn.Control(func(fd uintptr) {
			optionErr = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 0)
		})
		return errors.Join(err, optionErr)
	}
	return canListen(net.ListenConfig{Control: withoutReuse}, port)
}

func canListen(config net.ListenConfig, port int) bool {
	listener, err := config.Listen(context.Background(), "tcp", fmt.Sprint(":", port))
	if err != nil {
		return false
	}
	return listener.Close() == nil
}

// portInUse reports whether something listens on a port. A failed bind does not prove that: the closed
// connections of a server that set SO_REUSEPORT alone block it for a minute, though not for that server.
func portInUse(port int) bool {
	if canListenWithReuse(port) {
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
