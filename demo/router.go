package demo

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
)

// A router is the simulated server's proxy to its workers, in one of two modes. With prefill and decode workers, it has a
// prefill worker compute each prompt and then streams the reply from a decode worker, choosing both round-robin. With plain
// workers, it passes each request to one of them (see workerFor).
type router struct {
	prefill, decode []*url.URL
	workers         []*url.URL
	affinity        string // the header that identifies a conversation
	requestNumber   atomic.Uint64
	transport       *http.Transport // without the environment's proxy
}

func newRouter(o options) *router {
	return &router{prefill: o.prefill, decode: o.decode, workers: o.workers, affinity: o.affinity, transport: &http.Transport{MaxIdleConnsPerHost: o.maxNumSeqs}}
}

// route serves the path of each completion API that the simulated server has.
func (rt *router) route(mux *http.ServeMux) {
	for _, a := range apis {
		mux.HandleFunc("POST "+a.path, rt.complete)
	}
}

func (rt *router) complete(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	requestNumber := rt.requestNumber.Add(1)
	if len(rt.workers) > 0 {
		rt.forward(w, r, body, rt.workerFor(r, requestNumber))
		return
	}
	pick := func(workers []*url.URL) *url.URL { return workers[requestNumber%uint64(len(workers))] }
	if err := rt.computePrompt(r, pick(rt.prefill), body); err != nil {
		refuse(w, http.StatusBadGateway, err.Error())
		return
	}
	rt.forward(w, r, body, pick(rt.decode))
}

// workerFor picks a worker by a hash of the affinity header, so that a conversation stays on one worker. Without that header
// it hashes the request's number. Round-robin would not do there: it keeps users who send in lockstep on one worker each,
// which would look like affinity.
func (rt *router) workerFor(r *http.Request, requestNumber uint64) *url.URL {
	key := cmp.Or(r.Header.Get(rt.affinity), fmt.Sprint(requestNumber))
	sum := sha256.Sum256([]byte(key))
	return rt.workers[int(binary.BigEndian.Uint32(sum[:])>>1)%len(rt.workers)] // >>1 keeps a 32-bit int positive
}

func (rt *router) forward(w http.ResponseWriter, r *http.Request, body []byte, worker *url.URL) {
	r.Body = io.NopCloser(bytes.NewReader(body))
	w.Header().Del("Content-Type") // the worker sets its own
	proxy := httputil.NewSingleHostReverseProxy(worker)
	proxy.Transport = rt.transport
	proxy.ServeHTTP(w, r)
}

func (rt *router) computePrompt(r *http.Request, worker *url.URL, body []byte) error {
	req, err := http.NewRequestWithContext(r.Context(), http.MethodPost, worker.JoinPath(r.URL.Path).String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	resp, err := rt.transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("prefill worker: %s: %s", resp.Status, reply)
	}
	return err
}
