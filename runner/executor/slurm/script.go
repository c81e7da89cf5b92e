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

// jobScript is the batch script. It runs the job process (sweeptui itself) as a child. If that process is killed, the script runs
// sweeptui again to clean up, while it still holds the allocation. The format's arguments are the binary, the job's arguments and
// executor.CleanUpVariable, which tells sweeptui only to clean up. The binary is kept open as descriptor 8, so that it can be run
// again even if the run has been moved or deleted.
//
// A trapped signal interrupts `wait`, so the loop waits again until the job itself has ended. A code above 128 then means that it was
// killed. The clean-up gets a second try, since scancel's TERM may kill the first before it has set up its signal handler.
//
// The first lines pass the job's CPU count on to srun. Before Slurm 23.11, srun would give each task one CPU. Later versions
// refuse to start if SLURM_CPUS_PER_TASK and SLURM_TRES_PER_TASK disagree, as they do when a site's limit on memory per CPU has
// raised the count.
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

// jobBinary returns the sweeptui that compute nodes run: the sweep's slurm.binary, or else the run's own copy.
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
