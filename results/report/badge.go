package report

// A Tone is the meaning of a colour, such as good or bad. Each renderer maps it to a colour of its own.
type Tone uint8

const (
	Plain Tone = iota
	Faint
	Active
	Good
	Warning
	Bad
)

// A Badge is a text (one word, or a whole sentence) with an optional symbol and a tone. The text and symbol carry the whole meaning,
// for output without colour.
type Badge struct {
	Glyph string // may be empty
	Text  string
	Tone  Tone
}

// With returns a copy of the badge with its text replaced.
func (b Badge) With(words string) Badge {
	b.Text = words
	return b
}

func (b Badge) String() string {
	if b.Glyph == "" {
		return b.Text
	}
	return b.Glyph + " " + b.Text
}
