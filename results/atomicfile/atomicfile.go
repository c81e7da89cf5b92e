// Package atomicfile replaces a user's file so that a full disk or a crash leaves the old one whole.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Write is os.WriteFile, all or nothing. Like it, it follows a symbolic link, keeps the permissions of
// a file that is there, refuses one that is read-only, and writes straight to a pipe or a device.
func Write(path string, data []byte) error {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || isDescriptor(path)) {
		return os.WriteFile(path, data, 0o666)
	}
	if err := replace(followLinks(path), data); err != nil {
		// The cause alone, since the name of the temporary file means nothing to the user.
		if cause, ok := errors.AsType[unix.Errno](err); ok {
			err = cause
		}
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	return nil
}

// isDescriptor reports whether path names a file that the shell has opened for us, as /dev/stdout does.
func isDescriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
}

func replace(path string, data []byte) error {
	if err := unix.Access(path, unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // it does nothing after the rename
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// maxLinks is where Linux gives up on a chain of links.
const maxLinks = 40

// followLinks returns the file that path leads to, which need not exist yet.
func followLinks(path string) string {
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(path)) // the link was just read from it
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}
