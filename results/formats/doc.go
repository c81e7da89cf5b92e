// Package formats reads the result files of other benchmark tools.
//
// [Read] lists the files under its paths (source.go, zip.go) and offers the contents of each (file.go, text.go) to
// the table of formats (format.go). A format turns what it knows into records: one trial each, with
// the settings that the file states (settings.go, keys.go) and its samples (samples.go), checked (validate.go). The path adds
// what the keys leave out (path.go, repeats.go). Records of one trial are then merged (duplicates.go),
// sorted into workloads (workload.go, lengths.go), pooled into configs (configs.go) and named (names.go).
// docs/formats.md gives the rules.
//
// To add a format, write a file that declares its tool and its format, and list the format in the table.
package formats
