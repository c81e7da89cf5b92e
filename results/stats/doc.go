// Package stats reduces measurements to figures, and says how exact those are.
//
// [Summarize] reduces the samples of a trial, and [Pool] those of all the trials
// of a config. An [Interval] says how far a figure can be trusted. Which configs
// count, and which is best, is for package rank to say.
package stats
