package report

// A Tone is the part that a colour plays. Each renderer has its own colour for it.
type Tone uint8

const (
	Plain Tone = iota
	Faint
	Active
	Good
	Warning
	Bad
)

// A Badge shows a state. Its glyph and its word say as much as its tone, so that nothing is lost without colour.
type Badge struct {
	Glyph string // may be empty
	Word  string
	Tone  Tone
}

// With returns the badge with other words.
func (b Badge) With(words string) Badge {
	b.Word = words
	return b
}

func (b Badge) String() string {
	if b.Glyph == "" {
		return b.Word
	}
	return b.Glyph + " " + b.Word
}
