package devices

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/proc"
)

// lockDir is the same for every user of the host, whatever their TMPDIR.
const lockDir = "/tmp/sweeptui-devices"

// A Claim is exclusive use of some devices, through a file lock on each. It lasts as long as any process has the locks open.
type Claim struct {
	IDs   []string
	Locks []*os.File // each holds the unique name of the attempt that claimed the device last
}

// Close closes this process's copies of the locks.
func (c Claim) Close() {
	for _, lock := range c.Locks {
		lock.Close()
	}
}

func (c *Claim) add(id string, lock *os.File) {
	c.IDs = append(c.IDs, id)
	c.Locks = append(c.Locks, lock)
}

// A Shortage is the error for a claim that has to wait, because too few devices are free.
type Shortage struct {
	Need  int
	InUse string // describes a device that no job has claimed but a process still uses, if there is one
}

func (s *Shortage) Error() string {
	if s.InUse != "" {
		return "waiting for " + s.InUse
	}
	return "waiting for " + display.Plural(s.Need, "GPU")
}

// Claim takes the n lowest-numbered free devices for an attempt. If too few are free, it takes none and returns a *Shortage. p is
// the set of devices that the run may use.
func (p Pool) Claim(n int, uniqueName string, environment []string) (Claim, error) {
	if n == 0 {
		return Claim{}, nil
	}
	unclaimed, err := p.lockUnclaimed()
	if err != nil {
		return Claim{}, err
	}
	shortage := &Shortage{Need: n}
	if len(unclaimed.IDs) < n {
		unclaimed.Close()
		return Claim{}, shortage
	}
	pidByDevice := leftoverProcesses(unclaimed)
	if p.Detected { // they were not assigned to the run, so other programs may be using some
		for id, pid := range computeProcesses(p.Variable, environment) {
			pidByDevice[id] = pid
		}
	}
	var claim Claim
	for i, id := range unclaimed.IDs {
		pid, inUse := pidByDevice[id]
		if inUse {
			shortage.InUse = fmt.Sprintf("GPU %s, which process %s is using", id, pid)
		}
		if inUse || len(claim.IDs) == n {
			unclaimed.Locks[i].Close()
			continue
		}
		claim.add(id, unclaimed.Locks[i])
	}
	if len(claim.IDs) < n {
		claim.Close()
		return Claim{}, shortage
	}
	claim.recordHolder(uniqueName)
	return claim, nil
}

// recordHolder records in each lock file which attempt holds the device. Errors are ignored: a file that another user has made
// read-only still works as a lock.
func (c Claim) recordHolder(uniqueName string) {
	for _, lock := range c.Locks {
		if lock.Truncate(0) == nil {
			_, _ = lock.WriteAt([]byte(uniqueName), 0)
		}
	}
}

// leftoverProcesses returns, by device id, the pid of a process that has outlived the job that claimed the device last.
// A device can be unlocked and still in use: killing a job's own two processes releases its locks, but may leave its server running.
func leftoverProcesses(unclaimed Claim) map[string]string {
	const longestName = 1024
	pidByDevice := map[string]string{}
	byAttempt := map[string][]proc.Process{}
	for i, id := range unclaimed.IDs {
		text, _ := io.ReadAll(io.NewSectionReader(unclaimed.Locks[i], 0, longestName)) // it is empty until the first claim
		uniqueName := string(text)
		if _, looked := byAttempt[uniqueName]; !looked && uniqueName != "" {
			byAttempt[uniqueName] = proc.Marked(uniqueName)
		}
		if left := byAttempt[uniqueName]; len(left) > 0 {
			pidByDevice[id] = strconv.Itoa(left[0].PID)
		}
	}
	return pidByDevice
}

// lockUnclaimed locks every device of the pool that no job holds.
func (p Pool) lockUnclaimed() (Claim, error) {
	var unclaimed Claim
	for _, id := range p.IDs {
		lock, err := openLock(filepath.Join(lockDir, p.scope+p.Variable+"-"+model.Slug(id)))
		if err != nil {
			unclaimed.Close()
			return Claim{}, err
		}
		err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			unclaimed.add(id, lock)
			continue
		}
		lock.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			unclaimed.Close()
			return Claim{}, err
		}
	}
	return unclaimed, nil
}

// openLock opens a device's lock file, for writing too if that is allowed.
func openLock(path string) (*os.File, error) {
	// Linux refuses O_CREAT on another user's file in a sticky directory, even if the file exists.
	file, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrPermission) {
		return os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW, 0)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	// Modes are set afterwards, to get past the umask.
	if os.Mkdir(lockDir, 0o777) == nil {
		_ = os.Chmod(lockDir, 0o777|fs.ModeSticky)
	}
	file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o666)
	if err != nil {
		return nil, err
	}
	_ = file.Chmod(0o666)
	return file, nil
}
