package stream

import (
	"bufio"
	"net"
	"net/http"
	"net/url"
	"testing"
)

// A proxy refuses a CONNECT whose port is not a number.
func TestATunnelIsAskedForWithANumericPort(t *testing.T) {
	for host, want := range map[string]string{"api.example": "api.example:443", "api.example:8443": "api.example:8443"} {
		client, proxy := net.Pipe()
		endpoint := Endpoint{URL: &url.URL{Scheme: "https", Host: host}, Proxy: &url.URL{}}
		go func() { _ = endpoint.tunnel(client) }() // it fails when the proxy's end is closed
		request, err := http.ReadRequest(bufio.NewReader(proxy))
		proxy.Close()
		if err != nil || request.RequestURI != want {
			t.Errorf("for %s the proxy got %+v, %v; want CONNECT %s", host, request, err, want)
		}
	}
}
