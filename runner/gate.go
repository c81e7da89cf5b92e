package runner

import (
	"fmt"

	"sweeptui/model"
)

// A gate applies the sweep's rules on which jobs may start: max-parallel, turns on a server, canary and fail-fast.
type gate struct {
	plan     *model.Plan
	out      int
	gpuless  int             // jobs that are out and hold no device
	urls     map[string]bool // servers that are being loaded
	failures map[string]int  // by ask, so that a retry starts with a clean slate
	proven   bool            // some job has a valid trial
}

func newGate(state *model.State, out []live) *gate {
	g := &gate{plan: state.Plan, urls: map[string]bool{}, failures: map[string]int{}, proven: !state.Plan.Canary}
	for _, l := range out {
		g.add(l)
	}
	if g.plan.Canary || g.plan.FailFast > 0 {
		for _, t := range state.Current() {
			if t.State() == model.Failed {
				g.failures[t.Submission(t.Last())]++
			}
			if !g.proven {
				done, _ := t.Trials()
				g.proven = done > 0 || t.State() == model.Succeeded
			}
		}
	}
	return g
}

func (g *gate) add(l live) {
	if g.out++; l.job.Resources.GPUs == 0 {
		g.gpuless++
	}
	if url := sharedServer(l); url != "" {
		g.urls[url] = true
	}
}

func sharedServer(l live) string {
	if l.job.Server == nil {
		return ""
	}
	return l.job.Server.URL.String()
}

// skip says why an attempt is not to start at all.
func (g *gate) skip(l live) string {
	switch failures := g.failures[l.job.Submission(l.Attempt)]; {
	case !g.proven && failures > 0:
		return "the canary failed"
	case g.plan.FailFast > 0 && failures >= g.plan.FailFast:
		return fmt.Sprintf("fail-fast: %s failed", model.Plural(g.plan.FailFast, "job"))
	}
	return ""
}

// open reports whether an attempt may start now.
func (g *gate) open(l live) bool {
	switch {
	case !g.proven && g.out > 0, g.urls[sharedServer(l)]:
		return false
	case g.plan.MaxParallel > 0:
		return g.out < g.plan.MaxParallel
	}
	// With no devices to share out, local jobs would compete for the host and spoil each other's figures.
	return g.plan.Executor != model.ExecutorLocal || l.job.Resources.GPUs > 0 || g.gpuless == 0
}
