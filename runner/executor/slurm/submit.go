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

	"sweeptui/model"
	"sweeptui/results/store"
	"sweeptui/runner"
)

// A refusal answers for a while for all jobs with the same request, so that one mistake costs one sbatch.
type refusal struct {
	*runner.Refused
	until time.Time
}

// Submit hands an attempt to sbatch.
func (e *Executor) Submit(ctx context.Context, launch runner.Launch) (string, error) {
	request, err := e.request(ctx, launch.Plan.Slurm, launch.Job.Resources)
	if err != nil {
		return "", err
	}
	alike := fmt.Sprint(launch.Plan.Revision, launch.Attempt.Number, request)
	if r := e.refusals[alike]; time.Now().Before(r.until) {
		return "", r.Refused
	}
	script, err := batchScript(launch)
	if err != nil {
		return "", &runner.Refused{Cause: err.Error()}
	}
	// Slurm takes a job whose output directory is missing, and fails it without a word.
	if err := os.MkdirAll(launch.Attempt.Path(), 0o777); err != nil {
		return "", &runner.Refused{Cause: err.Error()}
	}
	if err := launch.Commit(); err != nil {
		return "", err
	}
	log := outputPattern(launch.Attempt.LogPath(store.OwnLog))
	out, err := call(ctx, e.cluster.Environment(launch.Environment), "sbatch", append(request,
		"--parsable", "--job-name="+launch.Attempt.Token(), "--chdir="+launch.Attempt.Path(), "--export=ALL",
		"--output="+log, "--error="+log, "--open-mode=append",
		"--no-requeue", // the supervisor starts the next attempt, and Slurm must not do so too
		"--wrap="+script))
	if err != nil {
		err = e.classify(err)
		if refused, ok := errors.AsType[*runner.Refused](err); ok {
			e.refusals[alike] = refusal{refused, time.Now().Add(10 * time.Second)}
		}
		return "", err
	}
	if match := jobID.FindStringSubmatch(out); match != nil {
		return match[1], nil
	}
	return "", fmt.Errorf("sbatch gave no job id: %q", out)
}

// jobID allows for a cluster's name after the id, and for a wrapper's banner.
var jobID = regexp.MustCompile(`(?m)^(\d+)(;\S+)?$`)

func batchScript(launch runner.Launch) (string, error) {
	binary := launch.Plan.Slurm.Binary
	if binary == "" {
		binary = launch.Attempt.Run.Binary()
	} else if !filepath.IsAbs(binary) {
		binary = filepath.Join(launch.Plan.Dir, binary)
	}
	words := slices.Concat([]string{binary}, launch.Args)
	for i, word := range words {
		var err error
		if words[i], err = syntax.Quote(word, syntax.LangPOSIX); err != nil {
			return "", fmt.Errorf("%q cannot go into a batch script: %w", word, err)
		}
	}
	return stepCPUs + "exec " + strings.Join(words, " "), nil
}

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
		return &runner.Refused{Cause: "sbatch is not on PATH: run this on a login node, or with --executor local"}
	case !spoke:
		return err
	case submitLimit.MatchString(f.words):
		limit, _, _ := strings.Cut(f.words, "; ")
		return &runner.Busy{Reason: limit, After: e.Pace().Quiet}
	case notNow.MatchString(f.words):
		return &runner.Busy{Reason: f.Error(), After: e.Pace().Quiet}
	case unanswered.MatchString(f.words):
		return err
	}
	return &runner.Refused{Cause: f.Error()}
}

// A Verdict is Slurm's word on the jobs of a plan that make the same request.
type Verdict struct {
	Jobs    []string
	Request []string
	Err     error // nil if Slurm would take them, and a *runner.Refused if it never will
}

// Check asks `sbatch --test-only` about each different request of a plan. It
// submits nothing, and stops at the first request that gets no answer.
func Check(ctx context.Context, plan *model.Plan) (verdicts []Verdict) {
	e := New(plan.Slurm, time.Now())
	index := map[model.Resources]int{}
	for _, job := range plan.Jobs {
		if i, asked := index[job.Resources]; asked {
			verdicts[i].Jobs = append(verdicts[i].Jobs, job.Name)
			continue
		}
		request, err := e.request(ctx, plan.Slurm, job.Resources)
		if err == nil {
			if _, err = call(ctx, os.Environ(), "sbatch", slices.Concat(request, []string{"--test-only", "--wrap=true"})); err != nil {
				err = e.classify(err)
			}
		}
		index[job.Resources] = len(verdicts)
		verdicts = append(verdicts, Verdict{[]string{job.Name}, request, err})
		if _, refused := errors.AsType[*runner.Refused](err); err != nil && !refused {
			break
		}
	}
	return verdicts
}
