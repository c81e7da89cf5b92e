// Package report decides what people are shown: rows, cells, shades, statuses and sentences.
// Screens, commands, markdown and HTML only lay these out, so they cannot disagree.
//
// [NewRanking] gives a [Table] for each group of configs, and from it come the [HeatMap] and the
// [Frontier]. [NewComparison] sets two runs side by side. [NewStatus] sums up a run, [NewPlan] a
// sweep that has not started, and [Edit] a change to one. The JSON of the commands is defined here too.
//
// Strings are plain text, and may quote users and servers. A renderer escapes them for its medium;
// for a terminal that is [display.Printable].
package report
