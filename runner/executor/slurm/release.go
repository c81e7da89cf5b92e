package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Release cancels Slurm jobs that another program, such as a benchmark script, submitted for this user, and returns once Slurm has
// confirmed that they are gone. mine picks the jobs by name and working directory. If Slurm is down, Release writes that to log
// and keeps trying.
func (Driver) Release(ctx context.Context, log io.Writer, mine func(name, dir string) bool) error {
	const shortPause = 250 * time.Millisecond
	pause := shortPause
	// A submit that was cut short can still arrive, so one empty listing is not enough.
	wasEmpty := false
	for {
		found, err := cancelListed(ctx, log, mine)
		if isWithoutSlurm(err) {
			return nil
		}
		empty := err == nil && !found
		if empty && wasEmpty {
			return nil
		}
		wasEmpty = empty
		if err != nil {
			fmt.Fprintln(log, err)
		}
		if empty {
			pause = shortPause
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the allocation's release is not confirmed: %w", errors.Join(err, ctx.Err()))
		case <-time.After(pause):
		}
		pause = min(2*pause, 5*time.Second)
	}
}

// cancelListed cancels the live jobs that mine picks, and reports whether there were any.
func cancelListed(ctx context.Context, log io.Writer, mine func(name, dir string) bool) (bool, error) {
	listing, err := call(ctx, os.Environ(), "squeue", []string{"--me", "--noheader", "--all", "--format=%F|%Z|%j"})
	var ids []string
	for _, fields := range rows(listing, 3) {
		id, dir, name := fields[0], fields[1], fields[2]
		if mine(name, dir) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return false, err
	}
	fmt.Fprintln(log, "cancelling Slurm job", strings.Join(ids, ", "))
	_, err = call(ctx, os.Environ(), "scancel", ids)
	return true, err
}

// isWithoutSlurm reports whether an error shows that Slurm is not installed or not configured on this host.
func isWithoutSlurm(err error) bool {
	if err == nil {
		return false
	}
	return errors.Is(err, exec.ErrNotFound) || strings.Contains(err.Error(), "Could not establish a configuration source")
}
