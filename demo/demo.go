// Package demo is a simulated inference server, and sweeps to run on it.
//
// The server speaks the OpenAI protocol and runs no model: its latencies
// come from a queue, a cap on running sequences, a KV cache, and steps whose cost depends
// on what is in the batch. They describe no real hardware.
package demo

import "embed"

//go:embed examples/demo*.yaml
var sweeps embed.FS

// Sweep returns a demo's sweep file: the plain one for "", or "faults", "search", "tune" or "bottlenecks".
// Its commands leave files in the directory that it is saved in, so each demo needs a fresh one.
func Sweep(variant string) ([]byte, error) {
	if variant == "" {
		return sweeps.ReadFile("examples/demo.yaml")
	}
	return sweeps.ReadFile("examples/demo-" + variant + ".yaml")
}
