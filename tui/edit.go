package tui

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"

	tea "charm.land/bubbletea/v2"

	"sweeptui/tui/action"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// Editing a run's sweep file takes four steps: openEditor, editorClosed, a previewTask and an applyTask.
// The two tasks run in the background, and each returns the dialog or notice to show next.

// openEditor is the action of handing the terminal to the user's editor.
type openEditor struct {
	editableRun source.Editor
	file        string
}

// editorClosed is the message that the user's editor has exited.
type editorClosed struct {
	opened openEditor
	editor string
	err    error
}

// command starts the editor through a shell: as with git, the variable may hold a command with arguments.
func (o openEditor) command(ctx context.Context) tea.Cmd {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	process := exec.CommandContext(ctx, "sh", "-c", editor+` "$1"`, "sh", o.file)
	return tea.ExecProcess(process, func(err error) tea.Msg { return editorClosed{o, editor, err} })
}

// nextAction returns the step that follows the editor: the preview, or an error dialog.
func (c editorClosed) nextAction() ui.Action {
	if c.err != nil {
		return ui.Error("Nothing was applied", fmt.Errorf("the editor (%s) failed: %w; $VISUAL or $EDITOR chooses another", c.editor, c.err))
	}
	return &previewTask{c.opened}
}

// A previewTask works out what an edit would change, and asks whether to apply it.
type previewTask struct{ opened openEditor }

func (t *previewTask) activity() string { return "checking the edit" }

func (t *previewTask) run(ctx context.Context) (ui.Action, error) {
	again := ui.Answer("e", "edit again", t.opened)
	edit, err := t.opened.editableRun.PreviewEdit(ctx, t.opened.file)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return ui.Error("The edit cannot be applied", fmt.Errorf("%w\n\nThe run is as it was", err), again), nil
	}
	apply := ui.Answer("y", "yes, apply", &applyTask{edit})
	return &ui.Message{Title: "Apply the edit?", Text: describeEdit(edit), Answers: []ui.Key{apply, again}, ClosedBy: "n"}, nil
}

// describeEdit lists the jobs under what the edit does to them, such as keeping or rerunning them, and then any warnings.
func describeEdit(edit source.Edit) (text []ui.Paragraph) {
	names := edit.ShortNames()
	for _, part := range edit.Changes().Parts() {
		text = append(text,
			ui.Paragraph{Text: part.Heading.String(), Style: *ui.StyleOf(part.Heading.Tone)},
			ui.Paragraph{Label: "  ", Text: action.ListNames(part.Jobs, names)},
		)
	}
	for _, warning := range edit.Warnings() {
		text = append(text, ui.Paragraph{Text: "! " + warning, Style: ui.Warning})
	}
	return text
}

// An applyTask applies an edit that the user has confirmed.
type applyTask struct{ edit source.Edit }

func (t *applyTask) activity() string { return "applying the edit" }

func (t *applyTask) run(context.Context) (ui.Action, error) {
	return successNotice("applied the edit"), t.edit.Apply()
}
