package ui

import (
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
)

// A Prompt is the action of asking for a line of text in the footer.
type Prompt struct {
	// Label stands before the field, Example is shown while the field is empty, and Text is what it holds at first.
	Label, Example, Text string

	// For is a tag that comes back in Entered, so that a screen can tell its prompts apart.
	For tea.Msg
	// Filters makes the prompt filter a list as the user types: it sends a Filter after each change, and no Entered at the end.
	Filters bool
	// Problem says why the text was refused when it was last entered.
	Problem error
}

// Entered is the answer to a Prompt.
type Entered struct {
	Prompt Prompt
	Text   string
}

// Refuse asks again, with the text as it was entered.
func (e Entered) Refuse(problem error) Prompt {
	prompt := e.Prompt
	prompt.Text = e.Text
	prompt.Problem = problem
	return prompt
}

// An Input is an open Prompt.
type Input struct {
	prompt Prompt
	field  textinput.Model
}

// NewInput opens a prompt on a line of the given width.
func NewInput(prompt Prompt, width int) *Input {
	field := textinput.New()
	field.Prompt = prompt.Label
	field.Placeholder = prompt.Example
	field.CharLimit = 1000
	// These styles have a cursor that does not blink, and so needs no timer.
	style := textinput.StyleState{Prompt: widgetSelected, Placeholder: widgetFaint}
	field.SetStyles(textinput.Styles{Focused: style, Blurred: style})
	field.Focus()
	input := &Input{prompt: prompt, field: field}
	input.SetWidth(width)
	input.field.SetValue(prompt.Text)
	return input
}

// SetWidth gives the width of the whole line.
func (in *Input) SetWidth(width int) { in.field.SetWidth(max(width-Width(in.prompt.Label)-1, 1)) }

// Update takes a key or a paste. It returns the resulting action, which may be nil, and whether the prompt has closed.
func (in *Input) Update(msg tea.Msg) (action Action, done bool) {
	in.prompt.Problem = nil
	if press, ok := msg.(tea.KeyPressMsg); ok {
		switch press.String() {
		case "esc":
			return in.filter(in.prompt.Text), true // restores the filter from before the prompt opened
		case "up": // the arrows still move the cursor of the list behind the prompt
			return Move{Rows: -1}, false
		case "down":
			return Move{Rows: 1}, false
		case "enter":
			if in.prompt.Filters {
				return nil, true
			}
			return Entered{Prompt: in.prompt, Text: in.field.Value()}, true
		}
	}
	in.field, _ = in.field.Update(msg)
	return in.filter(in.field.Value()), false
}

func (in *Input) filter(text string) Action {
	if !in.prompt.Filters {
		return nil
	}
	return Filter(text)
}

// Draw puts the input on a line, and any problem with it on the line above.
func (in *Input) Draw(f *Frame, line Rect) {
	if in.prompt.Problem != nil {
		above := line.Row(-1)
		f.Clear(above)
		f.Text(above, Problem(in.prompt.Problem.Error()))
	}
	f.Text(line, in.field.View())
}
