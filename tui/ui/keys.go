package ui

import (
	"math"
	"slices"
	"strings"

	"charm.land/bubbles/v2/help"
	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
)

// A Key binds keystrokes to an action. Key handling, the footer's hints and the help are all made from the same list of Keys.
type Key struct {
	binding key.Binding
	hint    string // for the footer; empty if only the help lists the key
	off     string // why the key is off (disabled); empty if it is on
	action  Action
}

// keyLabels are how keys are written for people, where that is not their name.
// pgup is listed so that its "up" does not become an arrow.
var keyLabels = strings.NewReplacer("pgdown", "pgdn", "pgup", "pgup", "up", "↑", "down", "↓", "left", "←", "right", "→")

// NewKey binds keys, separated by spaces, to an action. The footer shows the first of them.
func NewKey(keys, description string, action Action) Key {
	binding := key.NewBinding(key.WithKeys(strings.Fields(keys)...), key.WithHelp(keyLabels.Replace(keys), description))
	return Key{binding: binding, action: action}
}

// WithHint lists the key in the footer.
func (k Key) WithHint(hint string) Key {
	k.hint = hint
	return k
}

// WithHintIfOn lists the key in the footer, unless it has been turned off.
func (k Key) WithHintIfOn(hint string) Key {
	if k.On() {
		k.hint = hint
	}
	return k
}

// Off disables the key, unless the reason is empty. A key that is already off keeps its first reason.
func (k Key) Off(reason string) Key {
	if k.On() {
		k.off = reason
	}
	return k
}

// OffIf turns the key off if the condition holds.
func (k Key) OffIf(condition bool, reason string) Key {
	if condition {
		return k.Off(reason)
	}
	return k
}

// On reports whether the key does something now.
func (k Key) On() bool { return k.off == "" }

// Action is what pressing the key gives. For a key that is off, it is a notice of the reason.
func (k Key) Action() Action {
	if !k.On() {
		return Notice{Text: Caution(k.off)}
	}
	return k.action
}

// Match returns the first of the keys that was pressed.
func Match(press tea.KeyPressMsg, keys []Key) (Key, bool) {
	for _, k := range keys {
		if key.Matches(press, k.binding) {
			return k, true
		}
	}
	return Key{}, false
}

// Reachable drops each Key whose first keystroke is already bound by an earlier Key.
func Reachable(keys []Key) (reachable []Key) {
	taken := map[string]bool{}
	for _, k := range keys {
		names := k.binding.Keys()
		if !taken[names[0]] {
			reachable = append(reachable, k)
		}
		for _, name := range names {
			taken[name] = true
		}
	}
	return reachable
}

// ToEnd is a number of rows that moves a cursor to the end of any list.
const ToEnd = math.MaxInt32

// MovementKeys are the same on every screen and dialog.
func MovementKeys(windowHeight int) []Key {
	halfPage := max(windowHeight/2-2, 1)
	return []Key{
		NewKey("down j", "move down", Move{Rows: 1}),
		NewKey("up k", "move up", Move{Rows: -1}),
		NewKey("pgdown ctrl+d", "half a page down", Move{Rows: halfPage}),
		NewKey("pgup ctrl+u", "half a page up", Move{Rows: -halfPage}),
		NewKey("home g", "go to the start", Move{Rows: -ToEnd}),
		NewKey("end G", "go to the end", Move{Rows: ToEnd}),
	}
}

var (
	hintsOn  = help.Model{Styles: help.Styles{ShortKey: widgetSelected}}
	hintsOff = help.Model{Styles: help.Styles{ShortKey: widgetFaint, ShortDesc: widgetFaint}}
)

func (k Key) firstLabel() string {
	label, _, _ := strings.Cut(k.binding.Help().Key, " ")
	return label
}

// hintWidth includes the gap before the next hint.
func (k Key) hintWidth() int { return Width(k.firstLabel()+" "+k.hint) + 2 }

// Hints draws the keys that have a hint, each as a button. When room is short it drops hints from the right: first those of keys
// that are off, and then the others. The last keepLast hints always stay.
func (f *Frame) Hints(r Rect, keys []Key, keepLast int) {
	keys = slices.DeleteFunc(slices.Clone(keys), func(k Key) bool { return k.hint == "" })
	room := r.W + 2 // the last hint needs no gap after it
	for _, k := range keys {
		room -= k.hintWidth()
	}
	for _, dropAny := range []bool{false, true} {
		for i := len(keys) - keepLast - 1; room < 0 && i >= 0; i-- {
			if dropAny || !keys[i].On() {
				room += keys[i].hintWidth()
				keys = slices.Delete(keys, i, i+1)
			}
		}
	}
	for _, k := range keys {
		view := &hintsOn
		if !k.On() {
			view = &hintsOff
		}
		hint := k.binding
		hint.SetHelp(k.firstLabel(), k.hint)
		place, rest := r.CutLeft(k.hintWidth())
		f.Text(place, view.ShortHelpView([]key.Binding{hint}))
		f.Button(place, k.Action())
		r = rest
	}
}

const (
	helpKeyWidth = 14
	mouseHelp    = "The wheel scrolls, and rows, tabs and hints can be clicked. To select text, hold shift (option on a Mac)."
)

// Help is a dialog that lists keys, with the reason beside each that is off, and then a legend.
func Help(keys []Key, legend string) *Message {
	var text []Paragraph
	for _, k := range keys {
		label := Fit(Selected.Render(k.binding.Help().Key), helpKeyWidth)
		paragraph := Paragraph{Label: label, Text: k.binding.Help().Desc}
		if !k.On() {
			paragraph.Text += " (off: " + k.off + ")"
			paragraph.Style = Faint
		}
		text = append(text, paragraph)
	}
	if legend != "" {
		text = append(text, Paragraph{Text: "\n" + legend})
	}
	text = append(text, Paragraph{Text: "\n" + mouseHelp, Style: Faint})
	return &Message{Title: "Keys", Text: text, ClosedBy: "? enter"}
}
