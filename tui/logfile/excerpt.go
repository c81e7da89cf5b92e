// Package logfile reads and searches logs of any size, a bounded piece at a time.
package logfile

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"sweeptui/model/display"
)

const (
	// ContextLines is how many lines an excerpt has on each side of the place that was asked for.
	ContextLines = 400
	// Tail stands for the end of a log, however long.
	Tail = math.MaxInt64

	contextBytes = 8 << 20 // bounds each side in bytes too, for logs with few newlines
	lineBytes    = 8 << 10 // of a longer line, only the last this many bytes are shown
	chunkBytes   = 64 << 10

	// maxFollowBytes is the most growth that Follow reads through. After more, it is cheaper to read the tail afresh.
	maxFollowBytes = contextBytes / 8
)

// A Line is the offset where a line starts, and its text as a terminal would show it after carriage returns and escape codes.
type Line struct {
	At   int64
	Text string
}

// An Excerpt is some consecutive lines of a log. It is immutable: Follow returns a new Excerpt.
type Excerpt struct {
	Path  string
	Lines []Line
	End   int64 // the offset after the last line
	Size  int64 // of the file, when the lines were read

	unfinished []byte // the last line, if it has not ended
}

// Read returns the lines around an offset.
func Read(path string, at int64) (Excerpt, error) {
	e := Excerpt{Path: path}
	file, err := e.open()
	if err != nil {
		return e, err
	}
	defer func() { _ = file.Close() }()
	at = min(at, e.Size)
	e.End, err = startBefore(file, at)
	if err != nil {
		return e, err
	}
	err = e.readForward(file, at)
	return e, err
}

// Follow returns the log's tail, and reads only what was appended to e.
func (e Excerpt) Follow() (Excerpt, error) {
	file, err := e.open()
	if err != nil {
		return e, err
	}
	defer func() { _ = file.Close() }()
	if e.Size < e.End || e.Size-e.End > maxFollowBytes {
		return Read(e.Path, Tail)
	}
	e.Lines = slices.Clone(e.Lines)
	e.unfinished = slices.Clone(e.unfinished)
	err = e.readForward(file, e.Size)
	e.Lines = e.Lines[max(len(e.Lines)-ContextLines, 0):]
	return e, err
}

// LineAt returns the index of the line that holds an offset, or of the nearest line.
func (e Excerpt) LineAt(at int64) int {
	i, found := slices.BinarySearchFunc(e.Lines, at, func(l Line, at int64) int { return cmp.Compare(l.At, at) })
	if found {
		return i
	}
	return max(i-1, 0)
}

// OffsetOf returns the offset of a line, or End for one past the last.
func (e Excerpt) OffsetOf(line int) int64 {
	if line < len(e.Lines) {
		return e.Lines[line].At
	}
	return e.End
}

func (e *Excerpt) open() (*os.File, error) {
	// Opening a pipe or a device could block for ever.
	if info, err := os.Stat(e.Path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New(e.Path + " is not a regular file")
	}
	file, err := os.Open(e.Path)
	if err != nil {
		return nil, err
	}
	e.Size, err = file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// startBefore returns the start of the line that lies ContextLines lines before an offset.
func startBefore(file *os.File, at int64) (int64, error) {
	buffer := make([]byte, chunkBytes)
	lines := 0
	for floor := max(at-contextBytes, 0); at > floor; {
		chunk := buffer[:min(at, chunkBytes)]
		at -= int64(len(chunk))
		if _, err := file.ReadAt(chunk, at); err != nil {
			return 0, err
		}
		for i := bytes.LastIndexByte(chunk, '\n'); i >= 0; i = bytes.LastIndexByte(chunk[:i], '\n') {
			lines++
			if lines > ContextLines {
				return at + int64(i) + 1, nil
			}
		}
	}
	return at, nil
}

// readForward adds lines until it is ContextLines lines past an offset.
func (e *Excerpt) readForward(file *os.File, at int64) error {
	buffer := make([]byte, min(e.Size-e.End, chunkBytes))
	beyond := 0 // whole lines past the offset
	for e.End < min(e.Size, at+contextBytes) && beyond < ContextLines {
		chunk := buffer[:min(e.Size-e.End, chunkBytes)]
		if _, err := file.ReadAt(chunk, e.End); err != nil {
			return err
		}
		for part := range bytes.Lines(chunk) {
			e.add(part)
			if e.End > at && len(e.unfinished) == 0 {
				beyond++
			}
		}
	}
	return nil
}

// add appends a line, or a piece of one, to the excerpt.
func (e *Excerpt) add(part []byte) {
	if len(e.unfinished) == 0 {
		e.Lines = append(e.Lines, Line{At: e.End})
	}
	e.End += int64(len(part))
	e.unfinished = append(e.unfinished, part...)
	e.unfinished = e.unfinished[max(len(e.unfinished)-lineBytes, 0):]
	e.Lines[len(e.Lines)-1].Text = display.LogLine(string(e.unfinished))
	if part[len(part)-1] == '\n' {
		e.unfinished = nil
	}
}
