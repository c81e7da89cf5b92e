package summary

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"

	"sweeptui/model"
	"sweeptui/tui/source"
	"sweeptui/tui/ui"
)

// hashBudget is how long hashing goes on before the finished checksums are shown.
const hashBudget = 250 * time.Millisecond

// A fileList holds the result files of a run or of saved results. Only files that have been near the cursor are hashed.
type fileList struct {
	ctx    context.Context
	source source.Source

	files     []source.File
	nameWidth int // of the longest name
	err       error
	version   listVersion
	checksums map[string]checksum // by path
	busy      bool                // files are being listed or hashed in the background
}

// A listVersion is what the list of files depends on. The files are listed again when it changes.
type listVersion struct {
	results *model.Results
	live    bool // the run has not ended
}

type checksum struct {
	size   int64
	sha256 string
	err    error
}

// The messages that bring the results of background work.
type (
	listed struct {
		at    listVersion
		files []source.File
		err   error
	}
	hashed map[string]checksum
)

func (l *fileList) update(msg tea.Msg) {
	switch msg := msg.(type) {
	case listed:
		l.busy = false
		l.version = msg.at
		l.files = msg.files
		l.err = msg.err
		for _, file := range l.files {
			l.nameWidth = max(l.nameWidth, len(file.Name))
			if file.Rewritten { // such a file is written anew each time the run ends
				delete(l.checksums, file.Path)
			}
		}
	case hashed:
		l.busy = false
		for path, sum := range msg {
			l.checksums[path] = sum
		}
	}
}

// fetch lists the files if the list is out of date, and otherwise hashes the files in files[from:to] that lack a checksum.
func (l *fileList) fetch(snapshot *source.Snapshot, from, to int) []ui.Action {
	if l.busy {
		return nil
	}
	if now := (listVersion{snapshot.Results, snapshot.Run.Live()}); now != l.version {
		l.busy = true
		ctx, src := l.ctx, l.source
		return ui.Actions(ui.Background{Work: func() tea.Msg {
			files, err := src.Files(ctx, now.results)
			return listed{now, files, err}
		}})
	}
	var wanted []string
	for i := max(from, 0); i < min(to, len(l.files)); i++ {
		if _, ok := l.checksums[l.files[i].Path]; !ok {
			wanted = append(wanted, l.files[i].Path)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	l.busy = true
	return ui.Actions(ui.Background{Work: func() tea.Msg { return hashFiles(wanted) }})
}

func hashFiles(paths []string) hashed {
	sums := hashed{}
	start := time.Now()
	for _, path := range paths {
		sums[path] = hashFile(path)
		if time.Since(start) > hashBudget {
			break
		}
	}
	return sums
}

func hashFile(path string) checksum {
	// Opening a pipe or a device could block for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return checksum{err: errors.New("not a regular file")}
	}
	file, err := os.Open(path)
	if err != nil {
		return checksum{err: errors.Unwrap(err)} // drops the path, which the row already shows
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return checksum{size, hex.EncodeToString(hash.Sum(nil)), err}
}
