// Package policy decides what a run measures next.
//
// Every decision is a pure function of the plan and of what has been measured, so a first
// attempt, a retry, an edited sweep and a restarted supervisor all get the same answer.
//
// A job asks [Trial] before each trial: for its count of trials, the next probe of a search,
// or another trial of a config whose verdict is open. The supervisor asks [Starts] whenever
// jobs have ended: for the server starts that the results call for, beyond those of the plan.
package policy
