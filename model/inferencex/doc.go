// Package inferencex computes what the workflows of SemiAnalysisAI/InferenceX ("upstream") do, without running anything.
//
// [Generate] reads master configs and expands them into a [Matrix], as upstream's generator does, and [ReadMatrix]
// reads one that the generator itself printed. [Matrix.Jobs] splits its entries into jobs, and [Matrix.Plan] makes
// them a plan. A [Job] knows its launcher's environment, and how to convert and check what the launcher leaves.
// What differs between generations of upstream is in the table of dialect.go.
package inferencex
