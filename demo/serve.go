package demo

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const modelName = "simulated"

// Serve runs the simulated server until ctx ends or a fault that args ask for occurs.
func Serve(ctx context.Context, args []string) error {
	o, err := parseOptions(args, os.Stdout)
	if errors.Is(err, flag.ErrHelp) {
		return nil
	}
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(o.host, strconv.Itoa(o.port)))
	if err != nil {
		return err
	}
	return serve(ctx, o, listener, log.New(os.Stdout, "", log.Ltime))
}

func serve(ctx context.Context, o options, listener net.Listener, logger *log.Logger) error {
	group, ctx := errgroup.WithContext(ctx)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"version":%q}`, modelName)
	})
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"object":"list","data":[{"id":%q,"object":"model","max_model_len":%d}]}`, modelName, maxModelLen)
	})

	var ready atomic.Bool
	if o.role == roleRouter {
		// Like a real router, this one is healthy before its workers are.
		ready.Store(true)
		newRouter(o).route(mux)
		logger.Printf("Simulated router for %d workers on %s", len(o.prefill)+len(o.decode)+len(o.workers), listener.Addr())
	} else {
		e := newEngine(o)
		e.route(mux)
		group.Go(func() error {
			if err := loadWeights(ctx, o, logger); err != nil {
				return err
			}
			ready.Store(true)
			logger.Printf("Ready on %s", listener.Addr())
			group.Go(func() error {
				logQueue(ctx, e, logger)
				return nil
			})
			return e.run(ctx)
		})
	}

	server := &http.Server{ReadHeaderTimeout: time.Hour, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !ready.Load() {
			refuse(w, http.StatusServiceUnavailable, "Loading model")
			return
		}
		w.Header().Set("Content-Type", "application/json")
		mux.ServeHTTP(w, r)
	})}
	group.Go(func() error {
		<-ctx.Done()
		return server.Close()
	})
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return group.Wait()
}

func loadWeights(ctx context.Context, o options, logger *log.Logger) error {
	logger.Printf("Simulated engine: tp=%d, max_num_seqs=%d", o.tp, o.maxNumSeqs)
	const shards = 4
	for shard := 1; shard <= shards; shard++ {
		select {
		case <-time.After(o.realTime(o.loadTime / shards)):
			logger.Printf("Loading weights: shard %d of %d", shard, shards)
		case <-ctx.Done():
			return nil
		}
	}
	if o.fault == faultOOM {
		return errOutOfMemory
	}
	return nil
}

// logQueue logs the numbers of running and waiting requests once a second, unless the engine is idle.
func logQueue(ctx context.Context, e *engine, logger *log.Logger) {
	tick := time.Tick(time.Second)
	for {
		select {
		case <-tick:
			if running, waiting, served := e.counts(); running+waiting > 0 {
				logger.Printf("Running: %d reqs, Waiting: %d reqs, Served: %d", running, waiting, served)
			}
		case <-ctx.Done():
			return
		}
	}
}

func refuse(w http.ResponseWriter, status int, message string) {
	quoted, _ := json.Marshal(message) // a string always encodes
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":{"message":%s,"code":%d}}`, quoted, status)
}
