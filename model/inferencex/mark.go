package inferencex

import (
	"slices"

	"sweeptui/model"
)

// This file decides which entries of InferenceX's CI matrix also get an accuracy eval, by the rules of InferenceX's generator.
// To mark an entry is to set its RunEval. An entry is either fixed-length or agentic (a replay of coding agents' traces), and the
// Dialect is the version of InferenceX. Conc is InferenceX's word for concurrency; a multi-node entry has a list of them.

// markEvals marks the entries that get an eval. With the flag --evals-only or --all-evals, the matrix
// keeps only the marked entries, and runs only their evals.
func (m *Matrix) markEvals(evalsOnly, allEvals bool) {
	for i := range m.Entries {
		m.Entries[i].RunEval = model.Known(false)
	}
	m.markSingleNode()
	if m.Dialect.traits().multiNodeEvals {
		m.markMultiNode(func(e *Entry) bool { return e.is8k1k() || (evalsOnly || allEvals) && e.Agentic != nil })
	}
	if !evalsOnly && !allEvals {
		return
	}
	// Mark the highest concurrency of each single-node agentic setup. A Runner is a kind of machine, by its GitHub label.
	agentic := func(e *Entry) bool { return e.Agentic != nil && !e.Multinode() }
	for _, group := range groupBy(m.Entries, agentic, func(e *Entry) [4]string { return [4]string{e.Model, e.Runner, e.Framework, e.Precision} }) {
		withHighestConc(group).RunEval.Value = true
	}
	if allEvals {
		m.markAll()
	}
	m.Entries = slices.DeleteFunc(m.Entries, func(e Entry) bool { return !e.RunEval.Value })
	for i := range m.Entries {
		m.Entries[i].EvalOnly = true
	}
}

// markSingleNode marks the median and the highest concurrency of each server setup.
func (m *Matrix) markSingleNode() {
	type setup struct {
		model, runner, framework, precision, specDecoding string
		dpAttn                                            bool
	}
	eligible := func(e *Entry) bool {
		return e.is8k1k() && !e.Multinode() && e.Conc.highest() >= m.Dialect.traits().minEvalConc
	}
	for _, group := range groupBy(m.Entries, eligible, func(e *Entry) setup {
		return setup{e.Model, e.Runner, e.Framework, e.Precision, e.SpecDecoding, e.DPAttn}
	}) {
		concs := allConcs(group)
		for _, e := range group {
			conc := e.Conc.highest()
			e.RunEval.Value = conc == concs[len(concs)/2] || conc == concs[len(concs)-1]
		}
	}
}

// markMultiNode marks the highest concurrency of each multi-node server.
func (m *Matrix) markMultiNode(eligible func(*Entry) bool) {
	for _, sameServer := range groupBy(m.Entries, func(e *Entry) bool { return e.Multinode() && eligible(e) }, serverKey) {
		if e := withHighestConc(sameServer); e.Conc.highest() >= m.Dialect.traits().minEvalConc {
			e.RunEval.Value = true
			e.EvalConc = e.Conc.highest() // the one of its concurrencies at which the eval runs
		}
	}
}

// markAll marks every entry that can have an eval. Multi-node entries that start the same server are merged into the first of them.
func (m *Matrix) markAll() {
	for i := range m.Entries {
		e := &m.Entries[i]
		e.RunEval.Value = e.is8k1k() || e.Agentic != nil
	}
	for _, sameServer := range groupBy(m.Entries, func(e *Entry) bool { return e.Multinode() && e.RunEval.Value }, serverKey) {
		first := sameServer[0]
		first.Conc.Values = allConcs(sameServer)
		if first.Agentic != nil {
			first.EvalConc = first.Conc.highest()
		} else {
			first.EvalConc = 0
			first.EvalAllConcs = true
		}
		for _, e := range sameServer[1:] {
			e.RunEval.Value = false
		}
	}
}

// is8k1k reports whether the entry has 8192 input and 1024 output tokens, the only fixed lengths that get evals.
func (e *Entry) is8k1k() bool { return e.Lengths != nil && lengthName(e.ISL, e.OSL) == "8k1k" }

// serverKey is equal for multi-node entries that start the same server. It is the entry without its concurrencies,
// experiment name and eval marks.
func serverKey(e *Entry) model.Value {
	server := *e
	server.Conc = Concs{Listed: true}
	server.ExpName = ""
	server.RunEval = model.Optional[bool]{}
	server.EvalConc = 0
	return model.ValueOf(server)
}

// groupBy groups the eligible entries. Each group keeps the entries' order.
func groupBy[K comparable](entries []Entry, eligible func(*Entry) bool, key func(*Entry) K) map[K][]*Entry {
	groups := map[K][]*Entry{}
	for i := range entries {
		if e := &entries[i]; eligible(e) {
			k := key(e)
			groups[k] = append(groups[k], e)
		}
	}
	return groups
}

// withHighestConc returns the first entry with the highest concurrency.
func withHighestConc(group []*Entry) *Entry {
	return slices.MaxFunc(group, func(a, b *Entry) int { return a.Conc.highest() - b.Conc.highest() })
}

// allConcs returns the group's distinct concurrencies, ascending.
func allConcs(group []*Entry) (concs []int) {
	for _, e := range group {
		concs = append(concs, e.Conc.Values...)
	}
	return distinct(concs)
}
