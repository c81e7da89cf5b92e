package store

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"sweeptui/model"
	"sweeptui/model/display"
)

// A position says how much of a journal has been read.
type position struct {
	Offset int64
	Lines  int
}

// progressPrefix begins the line of a progress event, so that one can be recognized without decoding it.
var progressPrefix = []byte(`{"kind":"` + model.Progressed + `"`)

// readJournal adds the events of the complete lines after at to u, and advances at. Of the progress events it decodes only
// the last.
func (r *Run) readJournal(path string, at *position, u *model.Update) error {
	file, err := r.open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := skip(file, at.Offset); err != nil {
		return err
	}

	var progress []byte
	var bad []badLine
	lines := bufio.NewReader(file)
	for {
		var line []byte
		line, err = lines.ReadBytes('\n')
		if err != nil {
			break
		}
		at.Offset += int64(len(line))
		at.Lines++
		line = bytes.TrimSpace(line)
		if bytes.HasPrefix(line, progressPrefix) {
			progress = line
			continue
		}
		if len(line) == 0 {
			continue
		}
		e, cause := decodeEvent(line)
		if cause != nil {
			bad = append(bad, badLine{at.Lines, line, cause})
			continue
		}
		u.Events = e.appendTo(u.Events) // one line may hold the same event for many jobs
		bad = withoutRewritten(bad, line)
	}

	// The next progress event supersedes this one, so an unreadable one is not reported.
	if progress != nil {
		if e, cause := decodeEvent(progress); cause == nil {
			u.Events = append(u.Events, e.Event)
		}
	}
	for _, line := range bad {
		name, _ := filepath.Rel(r.Dir, path) // it was made from Dir
		why := fmt.Sprintf("%s:%d cannot be read, so what it recorded is left out: %.200v", name, line.number, line.cause)
		u.Events = append(u.Events, &model.Event{Kind: model.Unreadable, Why: display.Printable(why)})
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// skip moves to an offset, also in a file of a zip, which cannot seek.
func skip(file fs.File, offset int64) error {
	if onDisk, ok := file.(io.Seeker); ok {
		_, err := onDisk.Seek(offset, io.SeekStart)
		return err
	}
	if _, err := io.CopyN(io.Discard, file, offset); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

type badLine struct {
	number int
	text   []byte
	cause  error
}

// withoutRewritten drops the last bad line if it is a prefix of the good line. That means a full disk cut the line short, and it was
// written again in full.
func withoutRewritten(bad []badLine, good []byte) []badLine {
	last := len(bad) - 1
	if last >= 0 && bytes.HasPrefix(good, bad[last].text) {
		return slices.Delete(bad, last, last+1)
	}
	return bad
}

// decodeEvent accepts fields, kinds and metrics that it does not know, since a newer version may have written them.
func decodeEvent(line []byte) (journalLine, error) {
	e := journalLine{Event: new(model.Event)}
	if err := json.Unmarshal(line, &e); err != nil {
		return e, err
	}
	switch {
	case e.Kind == "":
		return e, errors.New("it has no kind")
	case e.Kind == model.Measured && (e.Measurement == nil || e.Job == "" || e.Attempt < 1):
		return e, errors.New("the trial lacks its job, attempt or measurement")
	}
	return e, nil
}
