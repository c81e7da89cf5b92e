package slurm

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sweeptui/runner/executor"
)

// jobScript runs the job process, and outlives it. If that is killed, the allocation is held until
// a second process has cleaned up. Its arguments are the job's command and executor.CleanUpVariable.
//
// The first lines pass the job's CPUs on to srun. Before Slurm 23.11, it would give each worker one. Since then it
// refuses to start if a site's limit on memory per CPU has raised the count in one variable and not the other.
const jobScript = `[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK="$SLURM_CPUS_PER_TASK"
case $SLURM_TRES_PER_TASK in *,*) ;; cpu[=:]*) unset SLURM_TRES_PER_TASK ;; esac
%[1]s &
job=$!
trap 'signalled=yes; kill -TERM $job 2>/dev/null' TERM INT HUP
trap 'signalled=yes' USR1 USR2
while signalled=; wait $job; code=$?; [ -n "$signalled" ] && [ $code -gt 128 ]; do :; done
[ $code -le 128 ] || %[2]s=1 %[1]s
exit $code`

func batchScript(launch executor.Launch) (string, error) {
	command, err := jobCommand(launch)
	return fmt.Sprintf(jobScript, command, executor.CleanUpVariable), err
}

// jobCommand returns the shell command that starts the job process.
func jobCommand(launch executor.Launch) (string, error) {
	binary := launch.Plan.Slurm.Binary
	if binary == "" {
		binary = launch.Attempt.Run.Binary()
	} else if !filepath.IsAbs(binary) {
		binary = filepath.Join(launch.Plan.Dir, binary)
	}
	return quote(slices.Concat([]string{binary}, launch.Args)...)
}

func quote(words ...string) (string, error) {
	var quoted []string
	for _, word := range words {
		text, err := syntax.Quote(word, syntax.LangPOSIX)
		if err != nil {
			return "", fmt.Errorf("%q cannot go into a batch script: %w", word, err)
		}
		quoted = append(quoted, text)
	}
	return strings.Join(quoted, " "), nil
}
