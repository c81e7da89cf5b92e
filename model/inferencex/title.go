package inferencex

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// This file gives a job the title that it has on GitHub's run page of InferenceX's CI, from the job's matrix entry.
// Titles use InferenceX's abbreviations: tp, ep and pp for tensor, expert and pipeline parallelism; dcp and pcp for decode and
// prefill context parallelism; dpa for data-parallel attention; P and D for prefill and decode; nw for the number of workers.

var frameworkNames = map[string]string{"sglang": "sgl", "dynamo-sglang": "dyn-sgl", "sglang-disagg": "sgl-disagg"}

// evalSuffix ends the title of an accuracy eval job.
func (j *Job) evalSuffix() string {
	if j.Eval {
		return " | eval-only"
	}
	return ""
}

// longTitle is a job's title in the InferenceX of April 2026.
func (j *Job) longTitle() string {
	e := &j.Entry
	return fmt.Sprintf("%s %s %s %s | %s | disagg-%t spec-%s conc-%s%s",
		e.ExpName, e.Precision, e.Runner, e.Framework, e.longTopology(), e.Disagg.Value, e.SpecDecoding, joinInts(e.Conc.Values, "x"), j.evalSuffix())
}

// shortTitle is a job's title in later versions of InferenceX.
func (j *Job) shortTitle() string {
	e := &j.Entry
	offload := ""
	if e.Agentic != nil && e.Backend != nil { // a replay of coding agents' traces, with a backend that offloads the KV cache
		offload = "dram KV offload"
		if e.Backend.Name != none && e.Backend.Name != "default" {
			offload += " " + e.Backend.Name
		}
	}
	return joinNonEmpty(" ", e.ModelPrefix, e.Precision, e.Runner, cmp.Or(frameworkNames[e.Framework], e.Framework),
		e.shortTopology(), e.speculation(), offload, "c"+joinInts(e.Conc.Values, "x")) + j.evalSuffix()
}

func (e *Entry) longTopology() string {
	if !e.Multinode() {
		return fmt.Sprintf("tp=%d ep=%d dpa=%t", e.TP, e.EP, e.DPAttn)
	}
	side := func(w *Worker) string { return fmt.Sprintf("tp%d/ep%d/dp%t/nw%d", w.TP, w.EP, w.DPAttn, w.Count) }
	return fmt.Sprintf("P(%s) D(%s)", side(e.Prefill), side(e.Decode))
}

func (e *Entry) shortTopology() string {
	side := func(s *Parallelism) string { return strings.ToUpper("tp" + strconv.Itoa(s.TP) + s.nonTPTag("/")) }
	switch {
	case !e.Multinode():
		return side(e.Parallelism)
	case !e.Disagg.Value:
		return "(" + side(&e.Prefill.Parallelism) + ")"
	}
	return fmt.Sprintf("%dP (%s) x %dD (%s)", e.Prefill.Count, side(&e.Prefill.Parallelism), e.Decode.Count, side(&e.Decode.Parallelism))
}

// nonTPTag lists the kinds of parallelism in use besides tensor parallelism, each after the separator: "/pp2/ep8/dpa".
func (s *Parallelism) nonTPTag(separator string) string {
	extras := ""
	addSize := func(name string, n int) {
		if n != 1 {
			extras += separator + name + strconv.Itoa(n)
		}
	}
	extra := s.extraOrDefault()
	addSize("pp", extra.PP)
	addSize("dcp", extra.DCP)
	addSize("pcp", extra.PCP)
	addSize("ep", s.EP)
	if s.DPAttn {
		extras += separator + "dpa"
	}
	return extras
}
