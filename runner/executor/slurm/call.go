package slurm

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"sweeptui/model/display"
	"sweeptui/model/lazy"
)

// commandTimeout outlasts Slurm's own timeout of 10 s, so that an outage is reported with Slurm's own message.
const commandTimeout = 30 * time.Second

// A commandError is the error of a Slurm command that exited by itself and printed why.
type commandError struct {
	program  string
	messages []string // never empty
}

func (f *commandError) Error() string { return f.program + ": " + strings.Join(f.messages, "; ") }

// call runs one of Slurm's commands. Warnings go to stderr with exit 0, so only stdout is returned.
func call(ctx context.Context, environment []string, program string, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = withoutSlurmVariables(environment)
	cmd.WaitDelay = time.Second
	// Ask for times as Unix seconds, except of sbatch, which would pass the variable on to the job.
	if program != "sbatch" {
		cmd.Env = append(cmd.Env, "SLURM_TIME_FORMAT=%s")
	}
	killWithCaller(cmd)
	out, err := cmd.Output()
	if err == nil {
		return string(out), nil
	}
	var printed []string
	exit, exited := errors.AsType[*exec.ExitError](err)
	if exited {
		printed = messages(string(exit.Stderr))
	}
	switch {
	case ctx.Err() != nil && len(printed) > 0:
		// When the controller is busy, sbatch prints one message and retries for minutes. A retry may have got through.
		return "", fmt.Errorf("%s: %s", program, strings.Join(printed, "; "))
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s: no answer: %w", program, ctx.Err())
	case len(printed) > 0 && exit.Exited():
		return "", &commandError{program, printed}
	}
	return "", fmt.Errorf("%s: %w", program, err)
}

var (
	// slurmVariable matches variables that would change a new job's options, as inside an allocation, or hide jobs from a listing.
	slurmVariable = lazy.Regexp(`^(SLURM|SLURMD|SBATCH|SQUEUE|SACCT|SCANCEL|SCONTROL|SINFO)_`)
	// keptVariable matches the exceptions, which locate the cluster, authenticate the user and name the account.
	keptVariable = lazy.Regexp(`^(SLURM_CONF|SLURM_CONF_SERVER|SLURM_JWT|SLURM_SACK_SOCKET|SBATCH_ACCOUNT)=`)
)

// withoutSlurmVariables returns a copy of an environment without the variables that would change what Slurm's commands do.
func withoutSlurmVariables(environment []string) []string {
	return slices.DeleteFunc(append([]string{}, environment...), func(v string) bool { return slurmVariable().MatchString(v) && !keptVariable().MatchString(v) })
}

var preamble = lazy.Regexp(`^(\S*s(batch|queue|acct|cancel|info|control): )?(error: )?(Batch job submission failed: |allocation failure: |slurm_load_\w+( error)?: )?`)

// messages returns the distinct lines of a command's stderr, without Slurm's standard prefixes.
func messages(stderr string) []string {
	var lines []string
	for line := range strings.Lines(stderr) {
		line = preamble().ReplaceAllString(strings.TrimSpace(line), "")
		if line != "" && !strings.HasPrefix(line, "Try \"") && !slices.Contains(lines, line) {
			lines = append(lines, display.Printable(line))
		}
	}
	return lines
}

// rows splits a command's output into rows of n fields, separated by |. The last field takes the rest of the line, so free text goes there.
func rows(out string, n int) (table [][]string) {
	for line := range strings.Lines(out) {
		if fields := strings.SplitN(strings.TrimSpace(line), "|", n); len(fields) == n {
			table = append(table, fields)
		}
	}
	return table
}
