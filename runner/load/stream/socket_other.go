//go:build !linux

package stream

// Outside Linux there is no fast path of raw system calls, so read and write go through net.Conn.

func (c *Conn) read() error { return c.readLink() }

func (c *Conn) write(data []byte) error { return c.writeLink(data) }
