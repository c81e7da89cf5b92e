package tui

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sweeptui/model/lazy"
	"sweeptui/results/export"
	"sweeptui/results/report"
	"sweeptui/tui/ui"
)

// exportAs tags the prompt that asks for an export's path, so that the answer comes back with the chosen format.
type exportAs struct{ format export.Format }

var unfitForFileName = lazy.Regexp(`[^\pL\pN_-]+`)

// formatPicker offers the formats. Choosing one asks for a path, and suggests one made from name, that of the run or result file.
func formatPicker(name string) ui.Action {
	stem := unfitForFileName().ReplaceAllString(strings.TrimSuffix(name, ".json"), "-")
	var options []ui.Option
	for _, format := range export.Formats {
		prompt := ui.Prompt{Label: "write to: ", Example: "a file", Text: stem + "-ranking" + format.Extension, For: exportAs{format}}
		options = append(options, ui.Option{Name: format.Name, About: format.Help, Action: prompt})
	}
	return ui.Pick("Export", options)
}

// exportTo returns the task that exports to the path that the user entered. If the path is unusable, it returns the prompt again.
func exportTo(entered ui.Entered, format export.Format, ranking *report.Ranking) ui.Action {
	path := strings.TrimSpace(entered.Text)
	if path == "" {
		return entered.Refuse(errors.New("name a file, or press esc"))
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return entered.Refuse(err)
		}
		path = filepath.Join(home, rest)
	}
	return &exportTask{ranking: ranking, format: format, path: path}
}

// An exportTask writes a ranking to a file, in the background. It asks before it replaces an existing file.
type exportTask struct {
	ranking *report.Ranking
	format  export.Format
	path    string
	replace bool
}

func (t *exportTask) activity() string { return "exporting" }

func (t *exportTask) run(context.Context) (ui.Action, error) {
	if _, err := os.Lstat(t.path); !t.replace && !errors.Is(err, fs.ErrNotExist) {
		if err != nil {
			return nil, err
		}
		replacing := *t
		replacing.replace = true
		return ui.Confirm("Replace the file?", t.path+" exists.", "yes, replace it", &replacing), nil
	}
	return successNotice("wrote " + t.path), t.format.Save(t.path, t.ranking.Results, export.Options{Options: t.ranking.Options})
}
