package logfile

import "bytes"

// stepBytes is how much one step of a search reads.
const stepBytes = 8 << 20

// A Search looks for text in a log, in any ASCII letter case. It goes in steps, so that the caller can show
// its progress and cancel it.
type Search struct {
	Path, Text string
	At         int64 // the offset that the next step starts from or, once Found, the offset of the match
	Backward   bool
	Found      bool
	Done       bool
}

// Step searches the next piece of the log.
func (s Search) Step() (Search, error) {
	e := Excerpt{Path: s.Path} // used only to open the log, which also sets e.Size
	file, err := e.open()
	if err != nil {
		return s, err
	}
	defer func() { _ = file.Close() }()
	var from, to int64
	find := bytes.Index
	if s.Backward {
		find = bytes.LastIndex
		to = min(s.At, e.Size)
		from = max(to-stepBytes, 0)
		s.At = from
		s.Done = from == 0
	} else {
		from = min(s.At, e.Size)
		to = min(from+stepBytes, e.Size)
		s.At = to
		s.Done = to == e.Size
	}
	// A match that starts in this piece may end in the next.
	piece := make([]byte, min(to+int64(max(len(s.Text)-1, 0)), e.Size)-from)
	if _, err := file.ReadAt(piece, from); err != nil {
		return s, err
	}
	text := Lower([]byte(s.Text))
	piece = Lower(piece)
	if bytes.Contains(piece, text) { // checked first, as it is much faster than LastIndex
		s.At = from + int64(find(piece, text))
		s.Found = true
		s.Done = true
	}
	return s, nil
}

// Lower changes ASCII capitals in place. Unlike bytes.ToLower, it keeps every offset.
func Lower(text []byte) []byte {
	for i, b := range text {
		if 'A' <= b && b <= 'Z' {
			text[i] = b + 'a' - 'A'
		}
	}
	return text
}
