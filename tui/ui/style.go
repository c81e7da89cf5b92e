package ui

import (
	"image/color"
	"math"

	"charm.land/bubbles/v2/progress"
	"charm.land/lipgloss/v2"

	"sweeptui/model"
)

// Colours are the terminal's own named ones, so they suit its theme, light or dark.
// Each stands beside a glyph or a word that says the same.
var (
	Plain    = lipgloss.NewStyle()
	Bold     = Plain.Bold(true)
	Faint    = Plain.Faint(true)
	Accent   = Plain.Foreground(lipgloss.Cyan)
	Good     = Plain.Foreground(lipgloss.Green)
	Warning  = Plain.Foreground(lipgloss.Yellow)
	Bad      = Plain.Foreground(lipgloss.Red)
	Special  = Plain.Foreground(lipgloss.Magenta)
	Selected = Accent.Bold(true)
)

// SimulatedTag marks figures that come from a simulated server.
var SimulatedTag = Special.Bold(true).Render("simulated")

// A Badge is how a state looks: a glyph in a colour.
type Badge struct {
	Glyph string
	Style *lipgloss.Style
}

func (b Badge) String() string { return b.Style.Render(b.Glyph) }

// With writes the glyph and the words that it stands for, made safe to show.
func (b Badge) With(words string) string {
	return b.Style.Render(b.Glyph + " " + model.Printable(words))
}

// Badges that are no job's state.
var (
	Problem = Badge{"!", &Bad}
	Caution = Badge{"!", &Warning}
	Done    = Badge{"✓", &Good}
	Failed  = Badge{"✗", &Bad}
)

var stateBadges = map[model.JobState]Badge{
	model.Queued:     {"○", &Faint},
	model.Starting:   {"◐", &Warning},
	model.Running:    {"●", &Accent},
	model.Cancelling: {"◌", &Warning},
	model.Succeeded:  Done,
	model.Failed:     Failed,
	model.Cancelled:  {"⊘", &Warning},
	model.Skipped:    {"–", &Faint},
}

// StateBadge is the badge of a job's or a run's state.
func StateBadge(state model.JobState) Badge {
	if badge, ok := stateBadges[state]; ok {
		return badge
	}
	return Badge{"?", &Faint}
}

// ProgressBar shows how many of some things are done. It is full only when all are.
func ProgressBar(done, total, width int, colour color.Color) string {
	bar := progress.New(progress.WithWidth(width), progress.WithoutPercentage(), progress.WithFillCharacters('━', '┄'))
	bar.FullColor = colour
	bar.EmptyColor = lipgloss.BrightBlack
	cells := math.Floor(float64(done*width) / float64(max(total, 1)))
	return bar.ViewAs(cells / float64(width))
}
