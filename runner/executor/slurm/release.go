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

// Release cancels jobs that some other program submitted for this user, and returns once Slurm has confirmed
// that they are gone. mine picks them by name and working directory. An outage is waited out, and told to log.
func (Driver) Release(ctx context.Context, log io.Writer, mine func(name, dir string) bool) error {
	// A submit that was cut short can still arrive, so one empty listing is not enough.
	for pause, empty := 250*time.Millisecond, 0; ; pause = min(2*pause, 5*time.Second) {
		listing, err := call(ctx, os.Environ(), "squeue", []string{"--me", "--noheader", "--all", "--format=%F|%Z|%j"})
		if errors.Is(err, exec.ErrNotFound) || err != nil && strings.Contains(err.Error(), "Could not establish a configuration source") {
			return nil // this host has no Slurm
		}
		var ids []string
		for _, row := range rows(listing, 3) {
			if mine(row[2], row[1]) {
				ids = append(ids, row[0])
			}
		}
		if len(ids) > 0 {
			fmt.Fprintln(log, "cancelling Slurm job", strings.Join(ids, ", "))
			_, err = call(ctx, os.Environ(), "scancel", ids)
		}
		if empty++; err != nil || len(ids) > 0 {
			empty = 0
		}
		if empty == 2 {
			return nil
		}
		if err != nil {
			fmt.Fprintln(log, err)
		} else if empty == 1 {
			pause = 250 * time.Millisecond
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the allocation's release is not confirmed: %w", errors.Join(err, ctx.Err()))
		case <-time.After(pause):
		}
	}
}
