// Package export writes results for other people and programs.
package export

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/atomicfile"
	"sweeptui/results/audit"
	"sweeptui/results/rank"
)

// A Format is one way of writing results.
type Format struct {
	Name      string
	Extension string
	Help      string

	write func(io.Writer, *model.Results, rank.Options) error
}

// Formats lists what [Write] can write.
var Formats = []Format{
	{"audit", ".json", "every trial, pooled figures and winners; can be read back", audit.WriteJSON},
	{"csv", ".csv", "a row for each config and each trial; can be read back", audit.WriteCSV},
	{"markdown", ".md", "the ranking, to paste into a pull request", writeMarkdown},
	{"html", ".html", "one offline page: sortable ranking, frontier and heat map", writeHTML},
	{"inferencex", ".json", "InferenceX's agg_bmk.json", writeInferenceX},
}

// Names lists the names of the formats.
func Names() []string {
	names := make([]string, len(Formats))
	for i, f := range Formats {
		names[i] = f.Name
	}
	return names
}

// Lookup finds a format by its name, in any letter case.
func Lookup(name string) (Format, error) {
	if i := slices.Index(Names(), strings.ToLower(name)); i >= 0 {
		return Formats[i], nil
	}
	return Format{}, fmt.Errorf("unknown format %q%s", name, model.Suggest(name, Names()))
}

// Write writes results as o ranks them. If the format or the options are at fault, it writes nothing.
func Write(w io.Writer, format string, results *model.Results, o rank.Options) error {
	f, err := Lookup(format)
	if err != nil {
		return err
	}
	return f.write(w, results, o)
}

// Save writes an export to a file. It is made whole first, so that a fault leaves an earlier one as it was.
func Save(path, format string, results *model.Results, o rank.Options) error {
	var text bytes.Buffer
	if err := Write(&text, format, results, o); err != nil {
		return err
	}
	return atomicfile.Write(path, text.Bytes())
}
