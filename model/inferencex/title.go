package inferencex

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

var frameworkNames = map[string]string{"sglang": "sgl", "dynamo-sglang": "dyn-sgl", "sglang-disagg": "sgl-disagg"}

// evalMark ends the title of an eval job.
func (j *Job) evalMark() string {
	if j.Eval {
		return " | eval-only"
	}
	return ""
}

// longTitle is a job's name on GitHub's run page, in the April dialect.
func (j *Job) longTitle() string {
	e := &j.Entry
	return fmt.Sprintf("%s %s %s %s | %s | disagg-%t spec-%s conc-%s%s",
		e.ExpName, e.Precision, e.Runner, e.Framework, e.longTopology(), e.Disagg.Value, e.SpecDecoding, joinInts(e.Conc.Values, "x"), j.evalMark())
}

// shortTitle is a job's name on GitHub's run page, in the later dialects.
func (j *Job) shortTitle() string {
	e := &j.Entry
	offload := ""
	if e.Agentic != nil && e.Backend != nil {
		offload = "dram KV offload"
		if e.Backend.Name != none && e.Backend.Name != "default" {
			offload += " " + e.Backend.Name
		}
	}
	return joinNonEmpty(" ", e.ModelPrefix, e.Precision, e.Runner, cmp.Or(frameworkNames[e.Framework], e.Framework),
		e.shortTopology(), e.speculation(), offload, "c"+joinInts(e.Conc.Values, "x")) + j.evalMark()
}

func (e *Entry) longTopology() string {
	if !e.Multinode() {
		return fmt.Sprintf("tp=%d ep=%d dpa=%t", e.TP, e.EP, e.DPAttn)
	}
	side := func(w *Worker) string { return fmt.Sprintf("tp%d/ep%d/dp%t/nw%d", w.TP, w.EP, w.DPAttn, w.Count) }
	return fmt.Sprintf("P(%s) D(%s)", side(e.Prefill), side(e.Decode))
}

func (e *Entry) shortTopology() string {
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
