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

// recheckInterval is how often a silent socket is read again.
// epoll gives no separate wake-up for a close that arrives together with data, so such a close could otherwise go unnoticed.
const recheckInterval = time.Second

type readBuffer [32 << 10]byte

// A buffer is held only from a read to the end of its parsing, so a few serve all streams.
var buffers = sync.Pool{New: func() any { return new(readBuffer) }}

// read reads a whole response, with one system call for each wake-up. net.Conn would make a second, only to learn that the socket is empty.
// It stays inside one call of RawConn.Read, since a new call would discard a pending wake-up.
func (c *Conn) read() error {
	tcp, plain := c.link.(*net.TCPConn)
	if !plain {
		return c.readLink() // TLS, through net.Conn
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
		buffer := buffers.Get().(*readBuffer)
		defer buffers.Put(buffer)
		for {
			// The socket never blocks, so a raw call, which bypasses Go's scheduler, is safe. recvfrom skips the kernel's file layer.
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
			case c.feed(buffer[:n], now): // parses the bytes, and reports whether the response is over
				return true
			case r.events.done: // [DONE] has come, so wait only briefly for the end of the HTTP response
				setDeadline(r.events.doneAt + endGrace)
			case deadline-now < recheckInterval/4: // move the deadline only when it is near, not on every read
				setDeadline(now + recheckInterval)
			}
			// A short read has emptied the socket. But if only a close ends the body (inUnframedBody), read again to see that close.
			if int(n) < len(buffer) && r.state != inUnframedBody {
				return false
			}
		}
	}
	for {
		setDeadline(time.Since(r.sent) + recheckInterval)
		err := raw.Read(readable)
		if err == nil {
			return failure
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || r.events.done {
			return err
		}
	}
}

// write uses raw system calls, as read does. An ordinary call wakes Go's sysmon thread for a millisecond,
// which with hundreds of requests a second costs more than sending them.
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
