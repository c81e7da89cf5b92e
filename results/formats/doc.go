// Package formats reads the result files of other benchmark tools.
//
// Its unit is the record: one trial as one file states it, with its figures (what was measured) and its settings (what was
// chosen beforehand). [Read] works in these steps, whose rules are in docs/formats.md:
//
//  1. List the files under the given paths (source.go, zip.go).
//  2. Find the format of each file (file.go, text.go) in the table of formats (format.go).
//  3. Let that format make records, with their settings (settings.go, keys.go) and samples (samples.go).
//  4. Check each record (validate.go), and add the settings in its file's path, such as tp4 (path.go, repeats.go).
//  5. Merge the records that describe the same trial (duplicates.go).
//  6. Group the records into workloads (workload.go, lengths.go) and configs (configs.go), and name the configs (names.go).
//
// To add a format, write a file that declares its tool and its format, and list the format in the table.
package formats
