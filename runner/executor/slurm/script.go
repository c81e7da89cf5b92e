package slurm

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sweeptui/runner/executor"
)

// jobScript runs the job process, and outlives it. If that is killed, the allocation is held until
// a second process has cleaned up. Its arguments are the binary, the job's arguments and executor.CleanUpVariable.
// The binary is kept open, so that it can be run again even if the run has been moved or deleted.
// The clean-up gets a second try, since the TERM of a cancel ends it if that comes before it can catch signals.
//
// The first lines pass the job's CPUs on to srun. Before Slurm 23.11, it would give each worker one. Since then it
// refuses to start if a site's limit on memory per CPU has raised the count in one variable and not the other.
const jobScript = `[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK="$SLURM_CPUS_PER_TASK"
case $SLURM_TRES_PER_TASK in *,*) ;; cpu[=:]*) unset SLURM_TRES_PER_TASK ;; esac
binary=%[1]s
[ ! -r "$binary" ] || exec 8<"$binary"
"$binary" %[2]s 8<&- &
job=$!
trap 'signalled=yes; kill -TERM $job 2>/dev/null' TERM INT HUP
trap 'signalled=yes' USR1 USR2
while signalled=; wait $job; code=$?; [ -n "$signalled" ] && [ $code -gt 128 ]; do :; done
[ -x "$binary" ] || binary=/proc/$$/fd/8
clean_up() { %[3]s=1 "$binary" %[2]s; }
[ $code -le 128 ] || clean_up || clean_up
exit $code`

func batchScript(launch executor.Launch) (string, error) {
	binary, binaryErr := quote(jobBinary(launch))
	args, argsErr := quote(launch.Args...)
	return fmt.Sprintf(jobScript, binary, args, executor.CleanUpVariable), cmp.Or(binaryErr, argsErr)
}

// jobCommand returns the shell command that starts the job process.
func jobCommand(launch executor.Launch) (string, error) {
	return quote(slices.Concat([]string{jobBinary(launch)}, launch.Args)...)
}

func jobBinary(launch executor.Launch) string {
	binary := launch.Plan.Slurm.Binary
	switch {
	case binary == "":
		return launch.Attempt.Run.Binary()
	case filepath.IsAbs(binary):
		return binary
	}
	return filepath.Join(launch.Plan.Dir, binary)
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
