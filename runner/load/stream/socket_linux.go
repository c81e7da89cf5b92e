package stream

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// A close that arrives together with data raises no event of its own, so a silent socket is read again this often.
const recheck = time.Second

// A buffer is held only from a read to the end of its parsing, so a few serve all streams.
var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// read makes one system call for each event. net.Conn would make two, the second only to learn that the socket is empty.
// The whole response is read inside one call of RawConn.Read, since a new call forgets events that are pending.
func (c *Conn) read() error {
	tcp, plain := c.link.(*net.TCPConn)
	if !plain {
		return c.readLink()
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return err
	}
	r := &c.response
	var deadline time.Duration
	setDeadline := func(at time.Duration) {
		deadline = at
		_ = tcp.SetReadDeadline(r.sent.Add(at)) // the read reports a closed connection
	}
	var failure error
	readable := func(fd uintptr) (over bool) {
		buffer := buffers.Get().(*[64 << 10]byte)
		defer buffers.Put(buffer)
		for {
			// The socket never blocks, so the scheduler need not hear of the call. recvfrom skips read's file layer.
			n, _, errno := syscall.RawSyscall6(syscall.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(buffer)), uintptr(len(buffer)), 0, 0, 0)
			now := time.Since(r.sent)
			switch {
			case errno == syscall.EINTR:
				continue
			case errno == syscall.EAGAIN:
				return false
			case errno != 0:
				failure = errno
				return true
			case n == 0:
				failure = io.EOF
				return true
			case c.feed(buffer[:n], now):
				return true
			case r.events.done:
				setDeadline(r.events.doneAt + endGrace)
			case deadline-now < recheck/4:
				setDeadline(now + recheck)
			}
			if int(n) < len(buffer) && r.state != inUnframed {
				return false
			}
		}
	}
	for {
		setDeadline(time.Since(r.sent) + recheck)
		err := raw.Read(readable)
		if err == nil {
			return failure
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || r.events.done {
			return err
		}
	}
}

// write keeps its system calls from the scheduler, as read does. Each call that the scheduler hears of wakes Go's
// monitor thread for a millisecond, which with hundreds of requests a second costs more than sending them.
func (c *Conn) write(data []byte) error {
	tcp, plain := c.link.(*net.TCPConn)
	if !plain {
		return c.writeLink(data)
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = raw.Write(func(fd uintptr) (over bool) {
		for len(data) > 0 {
			n, _, errno := syscall.RawSyscall6(syscall.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), syscall.MSG_NOSIGNAL, 0, 0)
			switch errno {
			case 0:
				data = data[n:]
			case syscall.EINTR:
			case syscall.EAGAIN:
				return false
			default:
				failure = errno
				return true
			}
		}
		return true
	})
	return cmp.Or(err, failure)
}
