package job

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const collectInterval = 250 * time.Millisecond

// A FileVersion is a file's size and modification time, which show whether it has changed.
type FileVersion struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified_ns"`
}

// VersionOf returns a file's version.
func VersionOf(info fs.FileInfo) FileVersion {
	return FileVersion{Size: info.Size(), Modified: info.ModTime().UnixNano()}
}

// A Collector takes in result files while the program that writes them still runs, so that a cancel or a crash loses none.
// It polls, because a network file system sends no events.
type Collector struct {
	// Find lists the paths that may be results.
	Find func() []string
	// Take is given the paths that are new or have changed. A half-written file is given again once it has grown.
	Take func(paths []string) error

	seen map[string]FileVersion
}

// Skip makes the collector pass over a file for as long as it has this version.
func (c *Collector) Skip(path string, version FileVersion) {
	if c.seen == nil {
		c.seen = map[string]FileVersion{}
	}
	c.seen[path] = version
}

// Collect passes the files that are new or have changed since the last call to Take.
func (c *Collector) Collect() error {
	var changed []string
	for _, path := range c.Find() {
		info, err := os.Stat(path)
		if err != nil || c.seen[path] == VersionOf(info) {
			continue
		}
		c.Skip(path, VersionOf(info))
		changed = append(changed, path)
	}
	if len(changed) == 0 {
		return nil
	}
	return c.Take(changed)
}

// During calls run, and collects until it returns and once more after that. If collecting fails, run's context ends.
func (c *Collector) During(ctx context.Context, run func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	ticks := time.Tick(collectInterval)
	for {
		select {
		case err := <-done:
			return cmp.Or(err, c.Collect())
		case <-ticks:
			if err := c.Collect(); err != nil {
				stop(err)
				<-done
				return err
			}
		}
	}
}

// jsonFiles lists the .json files below a directory, except hidden ones.
func jsonFiles(dir string) []string {
	var paths []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".json" && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, path)
		}
		return nil // a directory that cannot be listed now is tried again on the next call
	})
	return paths
}
