package inferencex

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

var frameworkNames = map[string]string{"sglang": "sgl", "dynamo-sglang": "dyn-sgl", "sglang-disagg": "sgl-disagg"}

// title is the job's name on upstream's run page.
func (j *Job) title() string {
	e := &j.Entry
	concs := joinInts(j.Entry.Conc.Values, "x")
	eval := ""
	if j.Eval {
		eval = " | eval-only"
	}
	if j.Dialect == April {
		return fmt.Sprintf("%s %s %s %s | %s | disagg-%t spec-%s conc-%s%s",
			e.ExpName, e.Precision, e.Runner, e.Framework, e.aprilTopology(), e.Disagg.Value, e.SpecDecoding, concs, eval)
	}
	offload := ""
	if e.Agentic != nil && e.Backend != nil {
		offload = "dram KV offload"
		if e.Backend.Name != none && e.Backend.Name != "default" {
			offload += " " + e.Backend.Name
		}
	}
	return words(" ", e.ModelPrefix, e.Precision, e.Runner, cmp.Or(frameworkNames[e.Framework], e.Framework),
		e.augustTopology(), e.speculation(), offload, "c"+concs) + eval
}

func (e *Entry) aprilTopology() string {
	if !e.Multinode() {
		return fmt.Sprintf("tp=%d ep=%d dpa=%t", e.TP, e.EP, e.DPAttn)
	}
	side := func(w *Worker) string { return fmt.Sprintf("tp%d/ep%d/dp%t/nw%d", w.TP, w.EP, w.DPAttn, w.Count) }
	return fmt.Sprintf("P(%s) D(%s)", side(e.Prefill), side(e.Decode))
}

func (e *Entry) augustTopology() string {
	side := func(s *Parallelism) string { return strings.ToUpper("tp" + strconv.Itoa(s.TP) + s.extras("/")) }
	switch {
	case !e.Multinode():
		return side(e.Parallelism)
	case !e.Disagg.Value:
		return "(" + side(&e.Prefill.Parallelism) + ")"
	}
	return fmt.Sprintf("%dP (%s) x %dD (%s)", e.Prefill.Count, side(&e.Prefill.Parallelism), e.Decode.Count, side(&e.Decode.Parallelism))
}

// extras lists the kinds of parallelism besides tensor parallelism, each after the separator.
func (s *Parallelism) extras(separator string) string {
	extras := ""
	addSize := func(name string, n int) {
		if n != 1 {
			extras += separator + name + strconv.Itoa(n)
		}
	}
	sizes := s.sizes()
	addSize("pp", sizes.PP)
	addSize("dcp", sizes.DCP)
	addSize("pcp", sizes.PCP)
	addSize("ep", s.EP)
	if s.DPAttn {
		extras += separator + "dpa"
	}
	return extras
}
