// Package policy decides what a run measures next.
//
// Every decision is a pure function of the plan and of what has been measured, so a first
// attempt, a retry, an edited sweep and a restarted supervisor all get the same answer.
//
// A job calls [Trial] to learn its next trial: one of a fixed count, the next probe of a search,
// or another trial of a config whose verdict is still unsure. The supervisor calls [ExtraStarts] whenever
// jobs have ended, to learn which servers to start again to check the results.
package policy
