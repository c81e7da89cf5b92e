package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"sweeptui/results/store"
	"sweeptui/runner/executor"
)

// A refusal answers for a while for all jobs with the same request, so that one mistake costs one sbatch.
type refusal struct {
	*executor.Refused
	until time.Time
}

// Submit hands an attempt to sbatch.
func (e *Executor) Submit(ctx context.Context, launch executor.Launch) (string, error) {
	request, err := e.request(ctx, launch.Plan.Slurm, launch.Job.Resources)
	if err != nil {
		return "", err
	}
	alike := fmt.Sprint(launch.Plan.Revision, launch.Attempt.Number, request)
	if r := e.refusals[alike]; time.Now().Before(r.until) {
		return "", r.Refused
	}
	command, err := jobCommand(launch)
	if err != nil {
		return "", &executor.Refused{Cause: err.Error()}
	}
	if err := makeLog(launch.Attempt); err != nil {
		return "", &executor.Refused{Cause: err.Error()}
	}
	if err := launch.Commit(); err != nil {
		return "", err
	}
	id, err := e.sbatch(ctx, launch, request, launch.Attempt.Token(), batchScript(command))
	if refused, ok := errors.AsType[*executor.Refused](err); ok {
		e.refusals[alike] = refusal{refused, time.Now().Add(10 * time.Second)}
	}
	return id, err
}

// makeLog makes the file that Slurm appends the job's output to. Left to itself, Slurm would let everybody read it.
func makeLog(attempt store.Attempt) error {
	if err := os.MkdirAll(attempt.Path(), 0o777); err != nil {
		return err
	}
	log, err := attempt.Run.OpenLog(attempt.LogPath(store.OwnLog))
	if err != nil {
		return err
	}
	return log.Close()
}

// sbatch submits a script that runs in the attempt's directory, and returns the job's id.
func (e *Executor) sbatch(ctx context.Context, launch executor.Launch, request []string, name, script string) (string, error) {
	log := outputPattern(launch.Attempt.LogPath(store.OwnLog))
	args := slices.Concat(request, []string{
		"--parsable", "--job-name=" + name, "--chdir=" + launch.Attempt.Path(), "--export=ALL",
		"--output=" + log, "--error=" + log, "--open-mode=append",
		"--no-requeue", // the supervisor starts the next attempt, and Slurm must not do so too
		"--wrap=" + script,
	})
	out, err := call(ctx, e.cluster.Environment(launch.Environment), "sbatch", args)
	if err != nil {
		return "", e.classify(err)
	}
	if match := jobID.FindStringSubmatch(out); match != nil {
		return match[1], nil
	}
	return "", fmt.Errorf("sbatch gave no job id: %q", out)
}

// jobID allows for a cluster's name after the id, and for a wrapper's banner.
var jobID = regexp.MustCompile(`(?m)^(\d+)(;\S+)?$`)

// jobCommand returns the shell command that starts the job process.
func jobCommand(launch executor.Launch) (string, error) {
	binary := launch.Plan.Slurm.Binary
	if binary == "" {
		binary = launch.Attempt.Run.Binary()
	} else if !filepath.IsAbs(binary) {
		binary = filepath.Join(launch.Plan.Dir, binary)
	}
	var quoted []string
	for _, word := range slices.Concat([]string{binary}, launch.Args) {
		text, err := syntax.Quote(word, syntax.LangPOSIX)
		if err != nil {
			return "", fmt.Errorf("%q cannot go into a batch script: %w", word, err)
		}
		quoted = append(quoted, text)
	}
	return strings.Join(quoted, " "), nil
}

func batchScript(command string) string { return stepCPUs + "exec " + command }

// stepCPUs passes a job's CPUs on to srun. Before Slurm 23.11, it would give each worker one. Since then it
// refuses to start if a site's limit on memory per CPU has raised the count in one variable and not the other.
const stepCPUs = `[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK="$SLURM_CPUS_PER_TASK"; ` +
	`case $SLURM_TRES_PER_TASK in *,*) ;; cpu[=:]*) unset SLURM_TRES_PER_TASK ;; esac; `

// outputPattern keeps sbatch from expanding anything in a path. A backslash turns all expansion off.
func outputPattern(path string) string {
	if strings.Contains(path, `\`) {
		return strings.ReplaceAll(path, `\`, `\\`)
	}
	return strings.ReplaceAll(path, "%", "%%")
}

var (
	// The controller heard the request and turned it down for now, or was never reached.
	submitLimit = regexp.MustCompile(`(Max|Grp)Submit`)
	notNow      = regexp.MustCompile(`(?i)temporarily unavailable|connect failure|standby mode|partition not available|system submissions disabled`)
	// The request may have arrived although the answer did not.
	unanswered = regexp.MustCompile(`(?i)timed out|zero bytes|unable to contact|connection|transport endpoint|broken pipe|unexpected message|communication|authentication|credential|I/O error|try again|busy`)
)

// classify tells what a failed sbatch means for the job. It leaves an error as it is if that is not known.
func (e *Executor) classify(err error) error {
	f, spoke := errors.AsType[*failure](err)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return &executor.Refused{Cause: "sbatch is not on PATH: run this on a login node, or with --executor local"}
	case !spoke:
		return err
	case submitLimit.MatchString(f.words):
		limit, _, _ := strings.Cut(f.words, "; ")
		return &executor.Busy{Reason: limit, After: e.Pace().Quiet}
	case notNow.MatchString(f.words):
		return &executor.Busy{Reason: f.Error(), After: e.Pace().Quiet}
	case unanswered.MatchString(f.words):
		return err
	}
	return &executor.Refused{Cause: f.Error()}
}
