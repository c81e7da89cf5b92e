// Package export writes results for other people and programs. The formats for people only lay out what package report decides.
package export

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/atomicfile"
	"sweeptui/results/audit"
	"sweeptui/results/rank"
	"sweeptui/results/report"
)

// Options say how to rank, and what to show of the ranking.
type Options struct {
	rank.Options
	Top      int                    // how many configs of each table to list or label; 0 for all
	Frontier report.FrontierOptions // the axes and series of the Pareto plot
}

// A Format is one way of writing results.
type Format struct {
	Name      string
	Extension string
	Help      string

	// A format sets one of the two writers: writeData for programs to read, or writeView for people.
	writeData func(io.Writer, *model.Results, rank.Options) error
	writeView func(io.Writer, *report.Ranking, Options) error
	plots     bool // it draws a Pareto plot, and so takes Options.Frontier
}

// InferenceX is the format in which the InferenceX benchmark project gathers its results.
var InferenceX = Format{Name: "inferencex", Extension: ".json", Help: "InferenceX's agg_bmk.json", writeData: writeInferenceX}

// Formats lists all that can be written.
var Formats = []Format{
	{Name: "audit", Extension: ".json", Help: "every trial, pooled figures and winners; can be read back", writeData: audit.WriteJSON},
	{Name: "csv", Extension: ".csv", Help: "a row for each config and each trial; can be read back", writeData: audit.WriteCSV},
	{Name: "markdown", Extension: ".md", Help: "the winner and the ranking, to paste into a pull request", writeView: writeMarkdown},
	{Name: "html", Extension: ".html", Help: "one offline page: winner, ranking, frontier and heat map", writeView: writeHTML, plots: true},
	{Name: "svg", Extension: ".svg", Help: "a picture of the frontier, with labelled points", writeView: writeSVG, plots: true},
	InferenceX,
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
	return Format{}, fmt.Errorf("unknown format %q%s", name, display.Suggest(name, Names()))
}

// Write ranks results according to o, and writes them in this format. If the options are invalid, it writes nothing.
func (f Format) Write(w io.Writer, results *model.Results, o Options) error {
	if !f.plots && o.Frontier != (report.FrontierOptions{}) {
		return fmt.Errorf("--x, --y and --series are for the plots of svg and html, and %s has none", f.Name)
	}
	if f.writeData != nil {
		if o.Top > 0 {
			return fmt.Errorf("--top is for markdown, html and svg; leave configs out of %s with --where", f.Name)
		}
		return f.writeData(w, results, o.Options)
	}
	o.Goodput = o.Goodput || o.Frontier.Uses(model.Goodput)
	ranking, err := report.NewRanking(results, o.Options)
	if err != nil {
		return err
	}
	if err := ranking.CheckFrontier(o.Frontier); err != nil {
		return err
	}
	return f.writeView(w, ranking, o)
}

// Save writes an export to a file. If anything fails, an earlier file stays as it was.
func (f Format) Save(path string, results *model.Results, o Options) error {
	return atomicfile.Stream(path, func(w io.Writer) error { return f.Write(w, results, o) })
}
