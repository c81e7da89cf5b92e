package slurm

import (
	"errors"
	"os/exec"
	"strings"

	"sweeptui/model/lazy"
	"sweeptui/runner/executor"
)

var (
	submitLimit = lazy.Regexp(`(Max|Grp)Submit`)
	// The controller heard the request and turned it down for now, or was never reached.
	notNow = lazy.Regexp(`(?i)temporarily unavailable|connect failure|standby mode|partition not available|system submissions disabled`)
	// The request may have arrived although the answer did not.
	unanswered = lazy.Regexp(`(?i)timed out|zero bytes|unable to contact|connection|transport endpoint|broken pipe|unexpected message|communication|authentication|credential|I/O error`)
	// How a site's plugin, or Slurm's limit on the rate of calls, says "not now".
	tryAgain = lazy.Regexp(`(?i)try again|please retry|retry later|\bbusy\b`)
)

// classify tells what a failed sbatch means for the job. It leaves an error as it is if that is not known.
func (e *Executor) classify(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return &executor.Refused{Cause: "sbatch is not on PATH: run this on a login node, or with --executor local"}
	}
	f, spoke := errors.AsType[*failure](err)
	if !spoke {
		return err
	}
	// The last message is Slurm's own. Those before it may be a site's, and say anything.
	verdict := f.messages[len(f.messages)-1]
	all := strings.Join(f.messages, "\n")
	switch {
	case submitLimit().MatchString(all):
		return &executor.Busy{Reason: f.messages[0], After: e.Pace().Quiet}
	case notNow().MatchString(verdict):
		return &executor.Busy{Reason: f.Error(), After: e.Pace().Quiet}
	case unanswered().MatchString(verdict):
		return err
	case tryAgain().MatchString(all):
		return &executor.Busy{Reason: f.Error(), After: e.Pace().Quiet}
	}
	return &executor.Refused{Cause: f.Error()}
}
