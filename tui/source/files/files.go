// Package files is the source for saved results: any mix of runs, result files, folders, zips and Actions URLs, read once.
package files

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"

	"sweeptui/model"
	"sweeptui/runner"
	"sweeptui/tui/source"
)

// A Source reads results from paths.
type Source struct {
	paths       []string
	results     *model.Results
	done, total atomic.Int64
}

// New returns a source for at least one path. It reads nothing yet.
func New(paths ...string) *Source { return &Source{paths: paths} }

func (s *Source) Name() string { return filepath.Base(s.paths[0]) }

func (s *Source) Progress() (done, total int) { return int(s.done.Load()), int(s.total.Load()) }

func (s *Source) Read(ctx context.Context) (source.Contents, error) {
	if s.results == nil {
		loaded, err := runner.LoadResults(ctx, s.paths, func(done, total int) {
			s.done.Store(int64(done))
			s.total.Store(int64(total))
		})
		if err != nil {
			return source.Contents{}, err
		}
		s.results = loaded
	}
	return source.Contents{Name: s.results.Name, Locations: s.paths, Results: s.results}, nil
}

func (s *Source) Files(_ context.Context, results *model.Results) ([]source.File, error) {
	return List(results), nil
}

// List gives the files on this machine that results were read from.
func List(results *model.Results) []source.File {
	var files []source.File
	for _, path := range results.Files {
		path = onDisk(path)
		files = append(files, source.File{Name: path, Path: path})
	}
	return slices.Compact(files)
}

// onDisk returns the zip's path for a path that leads into a zip, such as a.zip/b.json. It returns any other path unchanged.
func onDisk(path string) string {
	if _, err := os.Stat(path); errors.Is(err, syscall.ENOTDIR) {
		return onDisk(filepath.Dir(path))
	}
	return path
}
