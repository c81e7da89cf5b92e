package formats

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"sweeptui/results/parallel"
)

// Limits on what is read. JSON may nest 10,000 deep, which is its decoder's limit.
const (
	maxFileBytes = 1 << 30
	maxFiles     = 1_000_000

	// These keep a small file, or one that compresses well, from taking gigabytes of memory.
	maxTrialsInFile    = 200_000
	maxRequestsInTrial = 2_000_000
	maxTableCells      = 20_000_000
)

// A source is a file that may hold results, on disk or in a zip.
type source struct {
	root         *root     // the path given by the user that the file was found under
	path         string    // as shown to the user
	relativePath string    // relative to the folder that holds all roots; settings such as tp4 are read from it
	entry        *zip.File // nil on disk
	err          error     // why it could not be listed
}

func (s *source) open() (io.ReadCloser, error) {
	if s.entry != nil {
		return s.entry.Open()
	}
	return os.Open(s.path)
}

// openStream is like open, but cheaper for a regular file. The result can only be read from start to end.
func (s *source) openStream() (io.ReadCloser, error) {
	if s.entry != nil || s.isNamedByUser() { // a named file may be a pipe
		return s.open()
	}
	return openRegular(s.path)
}

// size is 0 for a pipe.
func (s *source) size() int64 {
	if s.entry != nil {
		return int64(s.entry.UncompressedSize64)
	}
	info, err := os.Stat(s.path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// isNamedByUser reports whether the user named this very file, and not a folder or zip that holds it.
func (s *source) isNamedByUser() bool { return s.path == s.root.path }

func (s *source) child(name string) source {
	join := func(dir string) string { // filepath.Join would clean each path again
		if dir == "." {
			return name
		}
		return strings.TrimSuffix(dir, "/") + "/" + name
	}
	return source{root: s.root, path: join(s.path), relativePath: join(s.relativePath)}
}

// A root is a path that the user gave.
type root struct {
	path, absolute string
	isDir          bool
	name           string // shown as the source of its configs
	claimed        bool   // it is or holds a folder that Read's caller reads itself, such as a sweeptui run

	sampleCacheBudget atomic.Int64 // bytes of samples that may still stay in memory
}

// sampleCacheBudget is how many bytes of parsed samples may stay in memory, divided equally among the roots.
const sampleCacheBudget = 32 << 20

// findRoots checks the paths, and returns them with the deepest folder that holds them all.
func findRoots(paths []string) (roots []*root, top string, err error) {
	seen := map[string]bool{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", path, withoutPath(err))
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, "", err
		}
		if seen[absolute] {
			continue
		}
		seen[absolute] = true
		roots = append(roots, &root{path: filepath.Clean(path), absolute: absolute, isDir: info.IsDir()})
		dir := absolute
		if !info.IsDir() {
			dir = filepath.Dir(absolute)
		}
		top = commonFolder(top, dir)
	}
	return roots, top, nil
}

// commonFolder returns the deepest folder that holds both. An empty top stands for no folder yet.
func commonFolder(top, dir string) string {
	if top == "" {
		return dir
	}
	for top != "/" && !strings.HasPrefix(dir+"/", top+"/") {
		top = filepath.Dir(top)
	}
	return top
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// listSources returns every file under the roots, except those in folders for which claim returns true: the caller reads those itself.
func listSources(roots []*root, top string, claim Claim) (sources []source, err error) {
	alone := len(roots) == 1
	for _, r := range roots {
		r.sampleCacheBudget.Store(sampleCacheBudget / int64(len(roots)))
		rel, _ := filepath.Rel(top, r.absolute) // cannot fail, since top holds every root
		r.name = safeText(r.sourceName(top, rel, alone))
		s := source{root: r, path: r.path, relativePath: rel}
		if alone && isZip(s.path) {
			s.relativePath = "."
		}
		if r.isDir {
			sources = walk(sources, s, claim)
		} else {
			sources = appendFile(sources, s, claim)
		}
		if len(sources) > maxFiles {
			return nil, fmt.Errorf("%s: over the limit of %d files; name the folder that holds the results", r.path, maxFiles)
		}
	}
	return sources, nil
}

// sourceName returns the name that is shown as the source of a root's configs. alone means that there is no other root.
// Roots that are files in one folder share the folder's name.
func (r *root) sourceName(top, rel string, alone bool) string {
	switch {
	case alone || rel == ".":
		return filepath.Base(r.absolute)
	case r.isDir || isZip(rel):
		return rel
	case strings.Contains(rel, "/"):
		return filepath.Dir(rel)
	}
	return filepath.Base(top)
}

// hidden reports whether a file or folder is skipped when listing: a dot file, macOS metadata or installed packages.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || name == "__MACOSX" || name == "node_modules" || name == "site-packages"
}

type inode struct{ device, number uint64 }

// A listing is the contents of one folder.
type listing struct {
	inode   inode
	entries []fs.DirEntry
	err     error
}

func listFolder(path string) listing {
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return listing{err: err}
	}
	entries, err := os.ReadDir(path)
	return listing{inode{uint64(stat.Dev), stat.Ino}, entries, withoutPath(err)} //nolint:unconvert // Dev is narrower on macOS
}

// walk appends the files below a folder to sources. It goes a level at a time, so that a slow file system is asked for many
// folders at once.
func walk(sources []source, top source, claim Claim) []source {
	seen := map[inode]bool{} // links can make a loop
	level := []source{top}
	for len(level) > 0 && len(sources) <= maxFiles {
		listings := make([]listing, len(level))
		parallel.ForEach(len(level), func(i int) { listings[i] = listFolder(level[i].path) })
		var next []source
		for i, dir := range level {
			l := listings[i]
			if l.err != nil {
				dir.err = l.err
				sources = append(sources, dir)
				continue
			}
			if seen[l.inode] {
				continue
			}
			seen[l.inode] = true
			if claim != nil && claim(dir.path, nil) {
				dir.root.claimed = true
				continue
			}
			sources = slices.Grow(sources, len(l.entries))
			for _, entry := range l.entries {
				if hidden(entry.Name()) {
					continue
				}
				child := dir.child(entry.Name())
				kind := typeBehindLink(entry, child.path)
				if kind.IsDir() {
					next = append(next, child)
				} else if kind.IsRegular() {
					sources = appendFile(sources, child, claim)
				}
			}
		}
		level = next
	}
	return sources
}

func typeBehindLink(entry fs.DirEntry, path string) fs.FileMode {
	if entry.Type() == fs.ModeSymlink {
		if info, err := os.Stat(path); err == nil {
			return info.Mode().Type()
		}
	}
	return entry.Type()
}

// appendFile adds a file or, for a zip, the files in it.
func appendFile(sources []source, s source, claim Claim) []source {
	if isZip(s.path) {
		return appendZip(sources, s, claim)
	}
	return append(sources, s)
}
