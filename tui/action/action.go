// Package action has the actions by which a screen opens another screen or a dialog, and the key bindings that several
// screens share. An action is plain data that a screen returns, and that the root Bubble Tea model carries out.
package action

import (
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
	"sweeptui/tui/ui/logpane"
)

type (
	// OpenRuns opens one run, or the results of several together.
	OpenRuns struct{ Locations []string }
	// CompareRuns sets two runs side by side.
	CompareRuns struct{ Old, New string }
	// OpenHistory shows how the figures have changed over several runs.
	OpenHistory struct{ Locations []string }
	// CloseWithError closes a screen that cannot show what it was opened for. If it is the only one, the program ends with the error.
	CloseWithError struct {
		Title string
		Err   error
	}

	// OpenLog shows a log on the whole screen, starting from what a pane has read.
	OpenLog struct{ Pane *logpane.Pane }
	// CloseLog goes back to the tab under the log.
	CloseLog struct{}
	// ShowConfig opens a config's detail on the Ranking tab.
	ShowConfig struct{ Name string }
	// PickMetric asks which metric to rank by.
	PickMetric struct{}
	// EditSweep opens the run's sweep file in the user's editor.
	EditSweep struct{}
)

// MetricKey is the key binding that chooses the metric that all tabs rank and plot by. A hint is a key's label in the footer.
func MetricKey() ui.Key {
	return ui.NewKey("m", "choose the metric to rank and plot by", PickMetric{}).WithHint("metric")
}

// EditKey edits a run's sweep. The key is off, with the reason, if the run does not allow edits.
func EditKey(run *source.Run) ui.Key {
	return ui.NewKey("e", "edit the sweep in $EDITOR; it shows what would change, and asks first", EditSweep{}).
		Off(run.Refusal(source.EditSweep))
}

const noConfig = "no config is selected"

// nameWidth is the most cells that a name takes in a message.
const nameWidth = 48

// DetailKey opens a row's detail on the Ranking tab. The key is off if row is nil.
func DetailKey(row *rank.Row) ui.Key {
	var show ShowConfig
	if row != nil {
		show.Name = row.Config.Name
	}
	return ui.NewKey("enter", "all about the config, on Ranking", show).WithHint("detail").OffIf(row == nil, noConfig)
}

// CopyKey copies the server command of a row, which may be nil.
func CopyKey(row *rank.Row) ui.Key {
	var command ui.Copy
	if row != nil {
		command = copyCommand(row.Config)
	}
	return ui.NewKey("y", "copy the env, setup and command of the config, at first the winner", command).WithHint("copy").
		OffIf(row == nil, noConfig).
		OffIf(command.Text == "", "its command is not known")
}

func copyCommand(c *model.Config) ui.Copy {
	script := report.Recipe(c) // a shell script that starts the config's server
	notice := "copied the command of " + ui.FitName(c.Name, c.Params, nameWidth)
	// Tell the user if the script has filled in a default port.
	if strings.Count(script, report.UsualPort) > strings.Count(c.Command, report.UsualPort) {
		notice += ", with port " + report.UsualPort
	}
	return ui.Copy{Text: script, Notice: ui.Done(notice)}
}

// NameJobs returns the name of a single job, or a count such as "3 jobs".
func NameJobs(jobs []*model.JobWithAttempts) string {
	if len(jobs) == 1 {
		return ui.FitName(jobs[0].Name, jobs[0].Params, nameWidth)
	}
	return display.Plural(len(jobs), "job")
}

// ListNames lists as many names as fit a dialog, with the long ones abbreviated.
func ListNames(names []string, short report.ShortNames) string {
	most := 12
	if slices.ContainsFunc(names, func(name string) bool { return len(name) > report.LongName }) {
		most = 4 // a long name takes a whole line
	}
	return display.Printable(short.ShortenText(report.SomeOf(names, most)))
}
