package actions

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"sweeptui/model"
	"sweeptui/runner/github"
)

// recordFormat is the version of the saved record. A record of another version is discarded, and the run fetched anew.
const recordFormat = 1

// A record is what GitHub has told us of an Actions workflow run, and what we have asked it to do. It is saved as run.json.
// In this file, jobs and attempts are GitHub's: each re-run is a new attempt of the whole run.
type record struct {
	Format    int                                  `json:"format"`
	AsOf      time.Time                            `json:"as_of"`
	Finished  bool                                 `json:"finished"`
	Run       github.WithETag[github.Run]          `json:"run"`
	JobPages  []github.WithETag[github.JobPage]    `json:"job_pages"`
	Artifacts github.WithETag[github.ArtifactList] `json:"artifacts"`

	Cancel request `json:"cancel"`
	Rerun  request `json:"rerun"`

	Causes      map[int64]model.Outcome `json:"causes"` // why a job failed, by its id
	Unavailable map[int64]string        `json:"lost"`   // why an artifact can never be fetched, by its id
}

// A request is a cancel or re-run that we sent and GitHub accepted.
type request struct {
	Attempt int       `json:"attempt"` // the run's attempt at that time
	Time    time.Time `json:"time"`
}

// A cache is the folder of one run. Only its owner can read it, as the repository may be private.
// Every file is replaced whole, so several viewers can share it.
type cache struct {
	root string // the folder that holds every cached run
	dir  string
}

func cacheRoot() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder to keep Actions runs in: %w", err)
	}
	return filepath.Join(dir, "sweeptui", "actions"), nil
}

func cacheOf(root string, a github.Address) cache {
	return cache{root, filepath.Join(root, a.Host, strings.ToLower(a.Owner), strings.ToLower(a.Repo), strconv.FormatInt(a.Run, 10), attemptFolder(a))}
}

func attemptFolder(a github.Address) string {
	if a.Attempt == 0 {
		return "newest"
	}
	return fmt.Sprintf("attempt-%d", a.Attempt)
}

func (c cache) recordFile() string { return filepath.Join(c.dir, "run.json") }

// resultsDir has a symlink to each artifact that results are read from. A link has its artifact's name, because settings such
// as tp4 are parsed from file names.
func (c cache) resultsDir() string { return filepath.Join(c.dir, "artifacts") }

// Downloaded files are named by GitHub's ids, and all attempts of the run share them.
func (c cache) artifactFile(id int64) string {
	return c.downloadFile(fmt.Sprintf("artifact-%d.zip", id))
}
func (c cache) logFile(job int64) string { return c.downloadFile(fmt.Sprintf("job-%d.log", job)) }

func (c cache) downloadFile(name string) string {
	return filepath.Join(filepath.Dir(c.dir), "downloads", name)
}

// load gives an empty record in place of one that is missing or damaged.
func (c cache) load() record {
	var r record
	data, err := os.ReadFile(c.recordFile())
	if err != nil || json.Unmarshal(data, &r) != nil || r.Format != recordFormat || r.Causes == nil || r.Unavailable == nil {
		return record{Format: recordFormat, Causes: map[int64]model.Outcome{}, Unavailable: map[int64]string{}}
	}
	return r
}

func (c cache) save(r record) error {
	return writeFile(c.recordFile(), func(w io.Writer) error { return json.NewEncoder(w).Encode(r) })
}

// writeFile leaves no file unless write succeeds.
func writeFile(path string, write func(io.Writer) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("the cache cannot be written; XDG_CACHE_HOME moves it: %w", err)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // it does nothing after the rename
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// lockFolder makes a folder if need be, and waits for an exclusive lock on it. Closing the returned file releases the lock.
func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(dir+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX) // some clusters' file systems have no locks
	return lock, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
