// Package demo is a simulated inference server, and sweeps to run on it.
//
// The server speaks the OpenAI protocol and holds no answers: its latencies
// come from a queue, a cap on running sequences, a KV cache, and steps whose cost depends
// on what is in the batch. They describe no real hardware.
package demo

import _ "embed"

var (
	//go:embed examples/demo.yaml
	plainSweep []byte
	//go:embed examples/demo-faults.yaml
	faultsSweep []byte
	//go:embed examples/demo-search.yaml
	searchSweep []byte
)

// Sweep returns the demo's sweep file: the plain one, the one with faulty
// jobs, or the search. Its commands leave files in the directory that it is
// saved in, so each demo needs a fresh one.
func Sweep(faults, search bool) []byte {
	switch {
	case search:
		return searchSweep
	case faults:
		return faultsSweep
	}
	return plainSweep
}
