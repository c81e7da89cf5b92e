package store

import (
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Binary is the run's own copy of sweeptui.
func (r *Run) Binary() string { return r.path("bin", "sweeptui") }

// copyBinary keeps the program with the run, because `go run` and upgrades remove the original.
// A hard link would not do: `cp` onto the installed program would overwrite the run's copy too.
func (r *Run) copyBinary(binary string) error {
	from, err := os.Open(binary)
	if err != nil {
		return err
	}
	defer from.Close()
	return writeAtomically(r.Binary(), 0o777, func(w io.Writer) error {
		_, err := io.Copy(w, from)
		return err
	})
}

// HasBinary reports whether the run's binary is the same program as the one at a path.
func (r *Run) HasBinary(binary string) (bool, error) {
	own, err := hashFile(r.Binary())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	other, err := hashFile(binary)
	return own == other, err
}

var hashSeed = maphash.MakeSeed()

// hashFile returns a hash that is good within this process only.
func hashFile(path string) (uint64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var hash maphash.Hash
	hash.SetSeed(hashSeed)
	_, err = io.Copy(&hash, file)
	return hash.Sum64(), err
}

func (r *Run) hasThisBinary() bool {
	self, selfErr := os.Executable()
	same, err := r.HasBinary(self)
	return selfErr == nil && err == nil && same
}

// replacedPrefix begins the names of the run's earlier binaries.
const replacedPrefix = "replaced-"

// ReplaceBinary makes another program the one that the run's supervisors and jobs start from now on.
func (r *Run) ReplaceBinary(binary string) error {
	// Keep a link to the old binary. On NFS, removing its last link breaks the jobs that run it on other hosts.
	err := os.Link(r.Binary(), r.path("bin", replacedPrefix+NewID()))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return r.copyBinary(binary)
}

// BinaryReplacedAt returns when ReplaceBinary was last called, by the file system's clock. It is zero for never.
func (r *Run) BinaryReplacedAt() time.Time {
	earlier, _ := fs.Glob(os.DirFS(filepath.Dir(r.Binary())), replacedPrefix+"*") // the pattern is valid
	info, err := os.Stat(r.Binary())
	if len(earlier) == 0 || err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
