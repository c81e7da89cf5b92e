// Package stream sends one prepared request at a time over a connection, and times the events of the answer.
//
// It speaks HTTP/1.1 on the socket itself. net/http's transport connects after a request's clock has
// started, and passes every read between goroutines, which at thousands of streams shows up as latency.
package stream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"
)

const dialTimeout = 2 * time.Minute

// An Endpoint is where completions are posted.
type Endpoint struct {
	URL           *url.URL
	Proxy         *url.URL // nil for a direct connection
	Authorization string
}

// Head returns the request line and headers, up to the value of Content-Length.
func (e Endpoint) Head() string {
	target := e.URL.RequestURI()
	credentials := ""
	if e.Proxy != nil && e.URL.Scheme == "http" {
		target = e.URL.String()
		credentials = e.proxyAuthorization()
	}
	if e.Authorization != "" {
		credentials += "Authorization: " + e.Authorization + "\r\n"
	}
	return "POST " + target + " HTTP/1.1\r\nHost: " + e.URL.Host + "\r\nUser-Agent: sweeptui\r\n" + credentials +
		"Accept: text/event-stream\r\nAccept-Encoding: identity\r\nContent-Type: application/json\r\nContent-Length: "
}

// WithHeader adds a header to what [Endpoint.Head] returns.
func WithHeader(head, name, value string) string {
	const last = "Content-Length: "
	return head[:len(head)-len(last)] + name + ": " + value + "\r\n" + last
}

// BasicAuthorization returns the header value for the user and password of a URL.
func BasicAuthorization(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

func (e Endpoint) proxyAuthorization() string {
	if e.Proxy.User == nil {
		return ""
	}
	return "Proxy-Authorization: " + BasicAuthorization(e.Proxy.User) + "\r\n"
}

// Dial opens a connection, handshakes included. It is closed when ctx ends.
func (e Endpoint) Dial(ctx context.Context) (*Conn, error) {
	firstHop := cmp.Or(e.Proxy, e.URL)
	if firstHop.Scheme != "http" && firstHop.Scheme != "https" {
		return nil, fmt.Errorf("the proxy is %s; only http and https proxies are supported", firstHop.Scheme)
	}
	dialer := net.Dialer{Timeout: dialTimeout, KeepAlive: -1}
	socket, err := dialer.DialContext(ctx, "tcp", address(firstHop))
	if err != nil {
		return nil, explainSocketLimit(err)
	}
	c := &Conn{socket: socket, unwatch: context.AfterFunc(ctx, func() { _ = socket.Close() })}
	c.link, err = e.handshake(socket, firstHop)
	if err != nil {
		c.Close()
		return nil, err
	}
	c.idleSince = time.Now()
	return c, nil
}

// handshake returns the connection that requests are written to: the socket, with TLS and a proxy's tunnel where they are needed.
func (e Endpoint) handshake(socket net.Conn, firstHop *url.URL) (net.Conn, error) {
	_ = socket.SetDeadline(time.Now().Add(dialTimeout)) // fails only on a closed socket, as will the next step
	link, err := secure(socket, firstHop)
	if err == nil && e.Proxy != nil && e.URL.Scheme == "https" {
		err = e.tunnel(link)
		if err == nil {
			link, err = secure(link, e.URL)
		}
	}
	return link, cmp.Or(err, socket.SetDeadline(time.Time{}))
}

func secure(link net.Conn, to *url.URL) (net.Conn, error) {
	if to.Scheme != "https" {
		return link, nil
	}
	secured := tls.Client(link, &tls.Config{ServerName: to.Hostname(), MinVersion: tls.VersionTLS12})
	return secured, secured.Handshake()
}

func (e Endpoint) tunnel(proxy net.Conn) error {
	if _, err := fmt.Fprintf(proxy, "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n%s\r\n", address(e.URL), e.proxyAuthorization()); err != nil {
		return err
	}
	answer, err := http.ReadResponse(bufio.NewReader(proxy), &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // its body is the tunnel
	if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy answered %s", strings.TrimSpace(answer.Status))
	}
	return err
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func address(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// ErrNoSockets means that this machine, and not the server, has run out of connections.
var ErrNoSockets = errors.New("the client cannot open more connections")

// explainSocketLimit turns a failure to connect that was caused by a limit on open files into ErrNoSockets, with advice.
func explainSocketLimit(err error) error {
	switch {
	case errors.Is(err, syscall.EMFILE):
		var limit syscall.Rlimit // Go has already raised it as far as it may
		_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
		return fmt.Errorf("%w: the limit on open files is %d, and each stream needs one; raise it (ulimit -n) or lower the load", ErrNoSockets, limit.Cur)
	case errors.Is(err, syscall.ENFILE):
		return fmt.Errorf("%w: the system's limit on open files (fs.file-max) is reached", ErrNoSockets)
	}
	return err
}
