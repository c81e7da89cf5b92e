// Package inferencex computes what the CI workflows of the benchmark project SemiAnalysisAI/InferenceX do, without running anything.
//
// InferenceX lists its benchmarks in YAML files of "master configs", and its generator script expands them into a CI matrix.
// [Generate] does the same and gives a [Matrix]; [ReadMatrix] reads a matrix that the script itself printed. [Matrix.Jobs] splits
// the matrix's entries into jobs, and [Matrix.Plan] makes them a plan. A [Job] is one call of a launcher, the InferenceX script
// that starts a server and measures it. The job knows the launcher's environment, and how to convert and check its results.
// What differs between versions of InferenceX (dialects) is in the table in dialect.go.
package inferencex
