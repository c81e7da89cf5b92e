// Package report decides what people are shown: table rows and cells, heat map shades, statuses and sentences.
// Screens, commands, markdown and HTML only lay these out, so they cannot disagree.
//
// [NewRanking] gives a [Table] for each group of comparable configs, with a row for each config. A [HeatMap]
// and a [Frontier] (a Pareto plot) are drawn from those rows. [NewComparison] sets two runs side by side.
// [NewStatus] sums up a run, [NewPlan] a sweep that has not started, and [Edit] a change to a run's sweep.
// The JSON of the commands is defined here too.
//
// Strings are plain text, and may quote users and servers. A renderer escapes them for its medium;
// for a terminal that is [display.Printable].
package report
