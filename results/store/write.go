package store

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// writeAtomically writes to a temporary file, syncs it and renames it to path, so that no reader sees part of it.
func writeAtomically(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // it does nothing after the rename
	buffered := bufio.NewWriterSize(file, 64<<10)
	if err := errors.Join(write(buffered), buffered.Flush()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// WriteFile writes a file atomically, so that no reader sees part of it.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	return writeAtomically(path, mode, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func writeJSON[T any](path string, v T) error {
	return writeAtomically(path, 0o666, func(w io.Writer) error { return encoder(w).Encode(v) })
}

func encoder(w io.Writer) *json.Encoder {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	return e
}

// publishDir fills a temporary directory and renames it to path, so that no reader sees it half filled. If path exists
// already, the error is fs.ErrExist.
func publishDir(path string, fill func(dir string) error) error {
	draft := filepath.Join(filepath.Dir(path), "."+NewID())
	if err := os.MkdirAll(draft, 0o777); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// claim tries to make a directory, and reports whether this process made it. mkdir is atomic on network file systems too, so
// exactly one process on any host wins.
func claim(path string) (bool, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return false, err
	}
	err := os.Mkdir(path, 0o777)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}
