package ui

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/report"
	"sweeptui/tui/paint"
)

// Join puts a dot between the parts, and leaves out those that show nothing.
func Join(parts ...string) string {
	var line strings.Builder
	for _, part := range parts {
		if Width(part) == 0 {
			continue
		}
		if line.Len() > 0 {
			line.WriteString(" · ")
		}
		line.WriteString(part)
	}
	return line.String()
}

// Wrap removes control codes from text, and breaks it into styled lines.
func Wrap(text string, width int, style paint.Style) (lines []string) {
	// ansi.Wrap would break a flag such as --max-num-seqs at a plain hyphen.
	const nonBreakingHyphen = "\u2011"
	for paragraph := range strings.SplitSeq(text, "\n") {
		paragraph = strings.ReplaceAll(display.Printable(paragraph), "-", nonBreakingHyphen)
		for line := range strings.SplitSeq(ansi.Wrap(paragraph, max(width, 1), ""), "\n") {
			lines = append(lines, style.Render(strings.ReplaceAll(line, nonBreakingHyphen, "-")))
		}
	}
	return lines
}

// Fit pads or cuts styled text to exactly width cells.
func Fit(text string, width int) string {
	size := Width(text)
	if size > width {
		text = ansi.Truncate(text, width, "…")
		size = Width(text)
	}
	return text + strings.Repeat(" ", max(width-size, 0))
}

// Centre puts text in the middle of width cells.
func Centre(text string, width int) string {
	return Fit(strings.Repeat(" ", max(width-Width(text), 0)/2)+text, width)
}

// Spread puts two texts at the ends of a line. If they do not fit, the left one is cut.
func Spread(left, right string, width int) string {
	if right == "" {
		return left
	}
	return Fit(left, max(width-Width(right)-1, 0)) + " " + right
}

// Shorten removes control codes from a name, and fits it in width by cutting out its middle, since names tend to differ at both ends.
func Shorten(name string, width int) string {
	name = display.Printable(name)
	size := Width(name)
	const narrowest = 5 // in fewer cells, too little of a name would be left
	if size <= width || width < narrowest {
		return name
	}
	head := (width - 1) / 2
	tail := width - 1 - head
	return ansi.Truncate(name, head, "") + "…" + ansi.TruncateLeft(name, size-tail, "")
}

// FitName fits the name of a config or job in width. It abbreviates the settings in it before it cuts anything.
func FitName(name string, params model.Params, width int) string {
	if len(name) > width {
		name = report.ShortName(name, params)
	}
	return Shorten(name, width)
}

// Bytes writes the size of a file, to about three significant digits.
func Bytes(n int64) string {
	if n < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	size := float64(n) / 1000
	for _, unit := range []string{"kB", "MB", "GB"} {
		if size < 1000 {
			return model.Figure(size) + " " + unit
		}
		size /= 1000
	}
	return model.Figure(size) + " TB"
}

// PositionSuffix writes " (2/5)" for the second of five things, and nothing if there is only one.
func PositionSuffix(index, count int) string {
	if count < 2 {
		return ""
	}
	return fmt.Sprintf(" (%d/%d)", index+1, count)
}
