// Package atomicfile replaces a user's file so that a full disk or a crash leaves the old one whole.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Write is an atomic os.WriteFile. Like os.WriteFile, it follows a symbolic link, keeps the permissions of an existing file,
// refuses a read-only file, and writes straight to a pipe or a device.
func Write(path string, data []byte) error {
	return Stream(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Stream is [Write] for what write produces, which need not fit in memory. If write fails, the old file stays.
func Stream(path string, write func(io.Writer) error) error {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || isDescriptor(path)) {
		return overwrite(path, write)
	}
	err = replace(followLinks(path), write)
	// Report only the cause, since the name of the temporary file means nothing to the user.
	if cause, ok := errors.AsType[unix.Errno](err); ok {
		return fmt.Errorf("%s was not written: %w", path, cause)
	}
	return err
}

func overwrite(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// isDescriptor reports whether path names a file that the shell has opened for us, as /dev/stdout does.
func isDescriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
}

func replace(path string, write func(io.Writer) error) error {
	if err := unix.Access(path, unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // it does nothing after the rename
	if err := write(file); err != nil {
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
