package slurm

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
)

// deadline outlasts Slurm's own 10 s, so that an outage is reported in its words.
const deadline = 30 * time.Second

// A failure is a command that ran, exited by itself and said why.
type failure struct{ program, words string }

func (f *failure) Error() string { return f.program + ": " + f.words }

// call runs one of Slurm's commands. Warnings go to stderr with exit 0, so only stdout is returned.
func call(ctx context.Context, environment []string, program string, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.WaitDelay = scrub(environment), time.Second
	if program != "sbatch" { // which would pass it on to the job
		cmd.Env = append(cmd.Env, "SLURM_TIME_FORMAT=%s")
	}
	confine(cmd)
	out, err := cmd.Output()
	exit, _ := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return string(out), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s: no answer: %w", program, ctx.Err())
	case exit != nil && exit.Exited() && len(exit.Stderr) > 0:
		return "", &failure{program, oneLine(string(exit.Stderr))}
	}
	return "", fmt.Errorf("%s: %w", program, err)
}

var (
	// Inside an allocation these would shape the new job, and the rest hide jobs from a listing.
	steering = regexp.MustCompile(`^(SLURM|SLURMD|SBATCH|SQUEUE|SACCT|SCANCEL|SCONTROL|SINFO)_`)
	// These say where the cluster is, and who pays.
	kept = regexp.MustCompile(`^(SLURM_CONF|SLURM_CONF_SERVER|SLURM_JWT|SBATCH_ACCOUNT)=`)
)

func scrub(environment []string) []string {
	return slices.DeleteFunc(append([]string{}, environment...), func(v string) bool { return steering.MatchString(v) && !kept.MatchString(v) })
}

var preamble = regexp.MustCompile(`^(\S*s(batch|queue|acct|cancel|info): )?(error: )?(Batch job submission failed: |allocation failure: |slurm_load_\w+( error)?: )?`)

// oneLine joins Slurm's messages, less what is the same in all of them.
func oneLine(stderr string) string {
	var lines []string
	for line := range strings.Lines(stderr) {
		line = preamble.ReplaceAllString(strings.TrimSpace(line), "")
		if line != "" && !strings.HasPrefix(line, "Try \"") && !slices.Contains(lines, line) {
			lines = append(lines, model.Printable(line))
		}
	}
	return strings.Join(lines, "; ")
}

// rows splits a command's output into rows of n fields. The last takes what is left, so free text goes there.
func rows(out string, n int) (table [][]string) {
	for line := range strings.Lines(out) {
		if fields := strings.SplitN(strings.TrimSpace(line), "|", n); len(fields) == n {
			table = append(table, fields)
		}
	}
	return table
}
