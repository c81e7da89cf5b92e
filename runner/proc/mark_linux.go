package proc

import (
	"fmt"
	"hash/fnv"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"sweeptui/model/lazy"
)

// Mark tags this process with a name that its descendants inherit. Marked can then find them even after their parents have been
// killed.
//
// The mark is a value of the limit on file locks, which is inherited and which Linux has not enforced since 2.4.
// An environment variable would not do: vLLM and SGLang overwrite their environment's memory when they set a process title.
func Mark(uniqueName string) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil {
		return err
	}
	limit.Cur = markValue(uniqueName)
	if limit.Cur > limit.Max {
		return nil // the site's hard limit leaves no room, which is no reason to fail a job
	}
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
}

// markValue is far above any limit that a person would set, and below "unlimited".
func markValue(uniqueName string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(uniqueName))
	return 1<<62 | hash.Sum64()>>2
}

var lockLimit = lazy.Regexp(`Max file locks +(\d+)`)

func hasMark(pid int, uniqueName string) bool {
	limits, _ := os.ReadFile(fmt.Sprintf("/proc/%d/limits", pid)) // it may have gone
	match := lockLimit().FindSubmatch(limits)
	return match != nil && string(match[1]) == strconv.FormatUint(markValue(uniqueName), 10)
}
