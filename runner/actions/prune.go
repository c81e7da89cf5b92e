package actions

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// This file limits the size of the cache of downloaded Actions runs.

const (
	// maxCacheBytes is a limit of size and not of age, since the cache may hold the only copy of an expired artifact.
	maxCacheBytes = 10 << 30
	// pruneEvery is the least time between two prunings. A run opened within that time is kept, as a viewer may still show it.
	pruneEvery = 24 * time.Hour
	// pruneStamp is an empty file with the time of the last pruning.
	pruneStamp = ".pruned"
)

// markUsed sets the time of the run's folder, so that the run is the last to be pruned.
func (c cache) markUsed(now time.Time) {
	_ = os.Chtimes(filepath.Dir(c.dir), now, now) // the run may be new, or the cache read-only
}

// prune removes the runs that were opened longest ago, until the cache is within limit bytes.
// It is housekeeping: what it cannot read or remove, it leaves for the next time.
func prune(root string, limit int64, now time.Time) {
	stamp := filepath.Join(root, pruneStamp)
	if info, err := os.Stat(stamp); err == nil && now.Sub(info.ModTime()) < pruneEvery {
		return
	}
	if os.WriteFile(stamp, nil, 0o600) != nil || os.Chtimes(stamp, now, now) != nil {
		return
	}
	runs := cachedRuns(root)
	var total int64
	for _, run := range runs {
		total += run.bytes
	}
	slices.SortFunc(runs, func(a, b cachedRun) int { return a.used.Compare(b.used) })
	for _, run := range runs {
		if total <= limit || now.Sub(run.used) < pruneEvery {
			return
		}
		if os.RemoveAll(run.dir) == nil {
			total -= run.bytes
		}
	}
}

type cachedRun struct {
	dir   string
	used  time.Time
	bytes int64
}

func cachedRuns(root string) (runs []cachedRun) {
	const hostOwnerRepoRun = "*/*/*/*"
	files := os.DirFS(root)
	dirs, _ := fs.Glob(files, hostOwnerRepoRun) // the pattern is valid
	for _, dir := range dirs {
		info, err := fs.Lstat(files, dir)
		if err == nil && info.IsDir() {
			runs = append(runs, cachedRun{dir: filepath.Join(root, dir), used: info.ModTime(), bytes: bytesIn(files, dir)})
		}
	}
	return runs
}

func bytesIn(files fs.FS, dir string) (bytes int64) {
	_ = fs.WalkDir(files, dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
