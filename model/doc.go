// Package model holds sweeptui's core types and the pure functions on them.
//
// A sweep file is expanded into a [Plan] of jobs. Running it yields events,
// which fold into a [State]. A state, like a folder of another tool's files,
// becomes [Results]: configs with their trials, which is all that ranking,
// screens and exports know. Nothing here starts a process, opens a socket or
// reads a clock.
package model
