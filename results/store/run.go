// Package store reads and writes run directories.
//
// A run may lie on a network file system and be used from several hosts, so
// only three things are relied on: mkdir, rename, and appending to a file that
// nobody else writes. docs/run-directory.md describes the files.
package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Format is the version of the run directory that this program writes.
const Format = 1

const headerFile = "run.json"

// A Header says what a run is and where it was made. It never changes.
type Header struct {
	Format  int       `json:"sweeptui_format"`
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Host    string    `json:"host"`
	Origin  string    `json:"origin"` // the original directory; with Inode, it tells the run from a copy
	Inode   uint64    `json:"inode"`
	Private string    `json:"private"` // a directory outside the run for its saved environment variables, which hold secrets
}

// A Run is a run directory.
type Run struct {
	Dir string // absolute, without symbolic links
	Header

	archive fs.FS // its files, if it lies in a zip
	madeDir bool  // this process made the directory, in Create
}

// IsRun reports whether dir is a run directory.
func IsRun(dir string) bool { return HoldsRun(os.DirFS(dir)) }

// HoldsRun reports whether files are those of a run.
func HoldsRun(files fs.FS) bool {
	data, err := fs.ReadFile(files, headerFile)
	return err == nil && strings.Contains(string(data), `"sweeptui_format"`)
}

// Open finds a run by its directory or its name.
func Open(arg string) (*Run, error) {
	dir := Resolve(arg)
	if !IsRun(dir) {
		return nil, fmt.Errorf("%s is not a run directory, nor a run in %s/; `sweeptui ls` lists them", arg, Root())
	}
	return openDir(dir)
}

func openDir(dir string) (*Run, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	return OpenArchived(dir, nil)
}

// OpenArchived opens a run that lies in a zip, for its results, and dir then only names it. With a nil archive, it reads dir.
func OpenArchived(dir string, archive fs.FS) (*Run, error) {
	run := &Run{Dir: dir, archive: archive}
	if err := readJSON(run, run.path(headerFile), &run.Header); err != nil {
		return nil, err
	}
	if run.Format > Format {
		return nil, fmt.Errorf("%s has format %d, and this sweeptui reads up to %d; upgrade it", dir, run.Format, Format)
	}
	return run, nil
}

// Name is the name of the run's directory.
func (r *Run) Name() string { return filepath.Base(r.Dir) }

// ReadOnly says why nothing in the run may be changed or executed. It is empty for the user's own run, if it is still
// in the directory where it was made.
func (r *Run) ReadOnly() string {
	var stat syscall.Stat_t
	switch err := syscall.Stat(r.Dir, &stat); {
	case err != nil:
		return err.Error()
	case int(stat.Uid) != os.Getuid():
		return "it belongs to another user"
	case r.Dir != r.Origin || stat.Ino != r.Inode:
		return "it was copied or moved from " + r.Origin
	}
	return ""
}

// Writable returns an error that says why, if the run is read-only.
func (r *Run) Writable() error {
	if why := r.ReadOnly(); why != "" {
		return fmt.Errorf("%s is read-only: %s", r.Name(), why)
	}
	return nil
}

// Gone reports whether the run has been deleted or moved since it was opened, even if another has taken its place.
// Any error other than a missing file counts as not gone, since a network file system may fail for a while.
func (r *Run) Gone() bool {
	var header Header
	if err := readJSON(r, r.path(headerFile), &header); err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return header.ID != r.ID
}

// ArtifactsDir is where the plan's collect command, if it has one, writes its files when the run ends.
func (r *Run) ArtifactsDir() string { return r.path("artifacts") }

// Artifacts lists the files in ArtifactsDir.
func (r *Run) Artifacts() (paths []string) {
	entries, _ := os.ReadDir(r.ArtifactsDir()) // most runs have none
	for _, entry := range entries {
		if entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(r.ArtifactsDir(), entry.Name()))
		}
	}
	return paths
}

// path names a file in the run. Names come from journals, which may be untrusted, so it lets no ".." lead outside the run.
func (r *Run) path(names ...string) string {
	return filepath.Join(r.Dir, filepath.Clean("/"+filepath.Join(names...)))
}

// NewID returns a short random name.
func NewID() string { return strings.ToLower(rand.Text()[:8]) }

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
