// Package stats reduces measurements to figures, and says how exact the figures are.
//
// [Summarize] reduces the samples of a trial, and [Pool] the samples of all the trials
// of a config. An [Estimate] is what a config's trials say about one metric, and
// [LearnNoise] finds from all the estimates of a run how much server starts differ.
// That [Noise] then bounds the difference between two configs. [FindDrift] finds a
// server that changed speed as it served. Package rank decides which configs count,
// and which is best.
package stats
