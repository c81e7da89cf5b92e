package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// open opens one of the run's files, on disk or in its zip.
func (r *Run) open(path string) (fs.File, error) {
	if r.archive == nil {
		return os.Open(path)
	}
	name, _ := filepath.Rel(r.Dir, path) // it was made from Dir
	return r.archive.Open(name)
}

// list returns the entries of one of the run's directories, or none if it has not been made yet.
func (r *Run) list(dir string) ([]fs.DirEntry, error) {
	file, err := r.open(r.path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if entries, ok := file.(fs.ReadDirFile); ok {
		return entries.ReadDir(-1)
	}
	return nil, fmt.Errorf("%s is damaged: %s is not a directory", r.Dir, dir)
}

func readJSON[T any](r *Run, path string, to *T) error {
	file, err := r.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, to); err != nil {
		return damaged(path, err)
	}
	return nil
}
