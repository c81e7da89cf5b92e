//go:build !linux

package stream

func (c *Conn) read() error { return c.readLink() }

func (c *Conn) write(data []byte) error { return c.writeLink(data) }
