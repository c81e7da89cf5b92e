package export

import (
	"fmt"
	"io"
	"strings"

	"sweeptui/model"
	"sweeptui/results/report"
)

// Sizes within a picture, in pixels unless noted.
const (
	lineHeight         = 20
	headingHeight      = 36
	sideMargin         = 24  // on either side of the legend and the notes
	legendEntryPadding = 34  // for the swatch and the gap after the name
	noteLength         = 105 // characters in a line of notes

	headingLength = noteLength * 3 / 4 // characters in a line of a heading, whose font is larger
)

// A picture is the data for the template page/frontier.svg: a panel for each workload, one below the other.
type picture struct {
	Title         string
	Width, Height float64
	Panels        []panel
}

// A panel is the Pareto plot (frontier) of one workload's configs, with its headings, legend and notes.
type panel struct {
	Headings []placedText
	PlotTop  float64
	Plot     *plot
	Key      []legendEntry // the legend
	Notes    []placedText
}

type placedText struct {
	Text string
	X, Y float64
}

// A legendEntry is one series in a plot's legend.
type legendEntry struct {
	placedText
	Series plotSeries
}

func writeSVG(w io.Writer, r *report.Ranking, o Options) error {
	frontiers := r.Frontiers(o.Frontier)
	if len(frontiers) == 0 {
		return fmt.Errorf("there is nothing to plot: no config has both %s and %s; choose others with --x and --y",
			o.Frontier.X.Or(model.UserTPS), o.Frontier.Y.Or(model.OutputTPS))
	}
	p := picture{Title: r.Name, Width: plotWidth}
	for _, f := range frontiers {
		p.addPanel(&f, r, o.Top)
	}
	return render(w, "frontier.svg", p)
}

// addPanel adds a panel at the bottom. If top is above 0, only that many of the best configs get labels.
func (p *picture) addPanel(f *report.Frontier, r *report.Ranking, top int) {
	next := panel{Plot: newPlot(f, top)}
	p.Height += headingHeight - lineHeight
	next.Headings = p.addLines(report.Join(r.Name, f.Workload), headingLength)
	next.PlotTop = p.Height + lineHeight/2
	p.Height = next.PlotTop + plotHeight
	next.Key = p.addLegend(next.Plot.Series)
	// The notes say how to read the plot, whether tuning left rows untried, and what the results were measured on.
	notes := []string{f.Legend(), next.Plot.labelsNote(), f.Note, r.CoverageNote(), report.MeasuredOn(r.Results)}
	if r.Simulated() {
		notes = append(notes, report.SimulatedNote)
	}
	next.Notes = p.addLines(strings.Join(notes, " "), noteLength)
	p.Height += lineHeight
	p.Panels = append(p.Panels, next)
}

// addLines wraps text to length characters, and places it at the bottom of the picture, which grows to hold it.
func (p *picture) addLines(text string, length int) []placedText {
	var lines []placedText
	for _, wrapped := range report.Wrap(text, length) {
		p.Height += lineHeight
		lines = append(lines, placedText{wrapped, sideMargin, p.Height})
	}
	return lines
}

// addLegend places a legend at the bottom of the picture, wrapping its entries into lines.
func (p *picture) addLegend(series []plotSeries) []legendEntry {
	var entries []legendEntry
	x := p.Width // past the end of a line, so that the first entry starts a new one
	for _, s := range series {
		width := textWidth(s.Label) + legendEntryPadding
		if x+width > p.Width-sideMargin {
			x = sideMargin
			p.Height += lineHeight
		}
		entries = append(entries, legendEntry{placedText{s.Label, x, p.Height}, s})
		x += width
	}
	return entries
}
