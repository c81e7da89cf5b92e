package formats

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Limits on a zip's unpacked size.
const (
	maxZipBytes = 4 << 30
	maxZipRatio = 200      // unpacked size over packed size; logs reach about 50
	smallZip    = 32 << 20 // a zip that unpacks to less than this may have any ratio
)

func isZip(path string) bool { return strings.EqualFold(filepath.Ext(path), ".zip") }

// appendZip adds the files in the zip s to the sources, which are the files to be read. It skips the folders for which claim
// returns true, because the caller of [Read] reads those itself.
func appendZip(sources []source, s source, claim Claim) []source {
	archive, err := openZip(s.path)
	if err != nil {
		s.err = err
		return append(sources, s)
	}
	if s.relativePath != "." { // settings such as tp4 are read from this path, so the zip counts as a folder of its name
		s.relativePath = strings.TrimSuffix(s.relativePath, filepath.Ext(s.relativePath))
	}
	claims := zipClaims{zip: s, archive: archive, claim: claim, answers: map[string]bool{}}
	for _, entry := range archive.File {
		name := filepath.Clean("/" + strings.ReplaceAll(entry.Name, `\`, "/"))[1:] // without any leading ../
		if !entry.Mode().IsRegular() || slices.ContainsFunc(strings.Split(name, "/"), hidden) || claims.covers(filepath.Dir(name)) {
			continue
		}
		inside := s.child(name)
		inside.entry = entry
		if isZip(name) {
			inside.err = errors.New("a zip inside a zip is not opened; unpack the outer one")
		}
		sources = append(sources, inside)
	}
	return sources
}

// zipClaims asks a [Claim] about each folder of a zip only once, and remembers the answers.
type zipClaims struct {
	zip     source
	archive fs.FS
	claim   Claim
	answers map[string]bool
}

// covers reports whether a folder, or one above it, is claimed.
func (z zipClaims) covers(dir string) bool {
	claimed, answered := z.answers[dir]
	if answered || z.claim == nil {
		return claimed
	}
	claimed = dir != "." && z.covers(filepath.Dir(dir))
	if !claimed {
		files, err := fs.Sub(z.archive, dir)
		claimed = err == nil && z.claim(filepath.Join(z.zip.path, dir), files)
	}
	if claimed {
		z.zip.root.claimed = true // root is the path, given by the user, under which the zip was found
	}
	z.answers[dir] = claimed
	return claimed
}

// openZip leaves the zip open for as long as a trial may read its samples; the garbage collector closes it.
// The sizes that a zip declares can be trusted, because archive/zip fails on a file that unpacks to more.
func openZip(path string) (*zip.ReadCloser, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("the zip is empty, cut short or damaged; download it again")
	}
	if err != nil {
		return nil, withoutPath(err)
	}
	var unpacked float64 // a sum of declared sizes could overflow an integer
	for _, entry := range archive.File {
		unpacked += float64(entry.UncompressedSize64)
	}
	limit := float64(min(maxZipBytes, max(smallZip, maxZipRatio*info.Size())))
	if unpacked > limit {
		err := fmt.Errorf("the zip unpacks to %.0f MiB, over the limit of %.0f MiB for its size; if you trust it, unpack it and name the folder",
			unpacked/(1<<20), limit/(1<<20))
		return nil, errors.Join(err, archive.Close())
	}
	return archive, nil
}
