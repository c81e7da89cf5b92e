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

// deadline outlasts Slurm's own 10 s, so that an outage is reported in its words.
const deadline = 30 * time.Second

// A failure is a command that ran, exited by itself and said why.
type failure struct {
	program  string
	messages []string // never empty
}

func (f *failure) Error() string { return f.program + ": " + strings.Join(f.messages, "; ") }

// call runs one of Slurm's commands. Warnings go to stderr with exit 0, so only stdout is returned.
func call(ctx context.Context, environment []string, program string, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = scrub(environment)
	cmd.WaitDelay = time.Second
	if program != "sbatch" { // which would pass it on to the job
		cmd.Env = append(cmd.Env, "SLURM_TIME_FORMAT=%s")
	}
	confine(cmd)
	out, err := cmd.Output()
	if err == nil {
		return string(out), nil
	}
	var said []string
	exit, exited := errors.AsType[*exec.ExitError](err)
	if exited {
		said = messages(string(exit.Stderr))
	}
	switch {
	case ctx.Err() != nil && len(said) > 0:
		// Told to try again, sbatch says so once and then does, for minutes. One of those tries may have got through.
		return "", fmt.Errorf("%s: %s", program, strings.Join(said, "; "))
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s: no answer: %w", program, ctx.Err())
	case len(said) > 0 && exit.Exited():
		return "", &failure{program, said}
	}
	return "", fmt.Errorf("%s: %w", program, err)
}

var (
	// Inside an allocation these would shape the new job, and the rest hide jobs from a listing.
	steering = lazy.Regexp(`^(SLURM|SLURMD|SBATCH|SQUEUE|SACCT|SCANCEL|SCONTROL|SINFO)_`)
	// These say where the cluster is, how to prove who we are, and who pays.
	kept = lazy.Regexp(`^(SLURM_CONF|SLURM_CONF_SERVER|SLURM_JWT|SLURM_SACK_SOCKET|SBATCH_ACCOUNT)=`)
)

func scrub(environment []string) []string {
	return slices.DeleteFunc(append([]string{}, environment...), func(v string) bool { return steering().MatchString(v) && !kept().MatchString(v) })
}

var preamble = lazy.Regexp(`^(\S*s(batch|queue|acct|cancel|info|control): )?(error: )?(Batch job submission failed: |allocation failure: |slurm_load_\w+( error)?: )?`)

// messages returns Slurm's messages, less what is the same in all of them.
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

// rows splits a command's output into rows of n fields. The last takes what is left, so free text goes there.
func rows(out string, n int) (table [][]string) {
	for line := range strings.Lines(out) {
		if fields := strings.SplitN(strings.TrimSpace(line), "|", n); len(fields) == n {
			table = append(table, fields)
		}
	}
	return table
}
