package slurm

import (
	"errors"
	"os/exec"
	"strings"

	"sweeptui/model/lazy"
	"sweeptui/runner/executor"
)

var (
	// The user or account has as many jobs in the queue as it may.
	submitLimit = lazy.Regexp(`(Max|Grp)Submit`)
	// The controller heard the request and turned it down for now, or was never reached.
	notNow = lazy.Regexp(`(?i)temporarily unavailable|connect failure|standby mode|partition not available|system submissions disabled`)
	// The request may have arrived although the answer did not.
	unanswered = lazy.Regexp(`(?i)timed out|zero bytes|unable to contact|connection|transport endpoint|broken pipe|unexpected message|communication|authentication|credential|I/O error`)
	// How a site's plugin, or Slurm's limit on the rate of calls, says "not now".
	tryAgain = lazy.Regexp(`(?i)try again|please retry|retry later|\bbusy\b`)
)

// classify turns the error of a failed sbatch into a Busy (nothing was submitted; try again later) or a Refused (the job can never
// be submitted). It returns the error unchanged if the job may have been submitted.
func (e *Executor) classify(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return &executor.Refused{Cause: "sbatch is not on PATH: run this on a login node, or with --executor local"}
	}
	failure, hasMessages := errors.AsType[*commandError](err)
	if !hasMessages {
		return err
	}
	// The last message is Slurm's own. Earlier ones may come from a site's plugin, and can say anything.
	last := failure.messages[len(failure.messages)-1]
	all := strings.Join(failure.messages, "\n")
	switch {
	case submitLimit().MatchString(all):
		return &executor.Busy{Reason: failure.messages[0], After: e.Pace().MaxPollGap}
	case notNow().MatchString(last):
		return &executor.Busy{Reason: failure.Error(), After: e.Pace().MaxPollGap}
	case unanswered().MatchString(last):
		return err
	case tryAgain().MatchString(all):
		return &executor.Busy{Reason: failure.Error(), After: e.Pace().MaxPollGap}
	}
	return &executor.Refused{Cause: failure.Error()}
}
