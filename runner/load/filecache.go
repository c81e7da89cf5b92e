package load

import (
	"os"
	"sync"

	"sweeptui/runner/load/workload"
)

// A fileCache holds parsed files, so that a file which many jobs name is parsed once.
type fileCache[T any] struct {
	parse func(path string) (T, error)

	mu     sync.Mutex
	parsed map[string]parsedFile[T]
}

type parsedFile[T any] struct {
	info  os.FileInfo
	value T
}

var (
	traceCache   = newFileCache(workload.ReadTrace)
	sessionCache = newFileCache(workload.ReadSessions) // traces, read as conversations
	promptCache  = newFileCache(workload.ReadPrompts)
)

func newFileCache[T any](parse func(path string) (T, error)) *fileCache[T] {
	return &fileCache[T]{parse: parse, parsed: map[string]parsedFile[T]{}}
}

// read returns the file's present contents, and parses it only if it has changed.
func (c *fileCache[T]) read(path string) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := c.parsed[path]
	info, err := os.Stat(path)
	if err == nil && unchanged(cached.info, info) {
		return cached.value, nil
	}
	value, err := c.parse(path) // if Stat failed, parse fails too, with a better message
	if err != nil {
		return value, err
	}
	c.parsed[path] = parsedFile[T]{info, value}
	return value, nil
}

// readOnce is read for a caller that must not see later edits to the file.
// The caller's map, seen, keeps the first version that the caller got of each path.
func (c *fileCache[T]) readOnce(seen map[string]T, path string) (T, error) {
	if value, ok := seen[path]; ok {
		return value, nil
	}
	value, err := c.read(path)
	if err == nil {
		seen[path] = value
	}
	return value, err
}

func unchanged(before, now os.FileInfo) bool {
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}
