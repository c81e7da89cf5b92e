package inferencex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"sweeptui/model/inferencex"
	"sweeptui/model/redact"
	"sweeptui/results/store"
	"sweeptui/runner/job"
)

// launcherLog names the log of all that the launcher prints.
const launcherLog = "launcher"

// currentAttempt returns the job and the attempt that started this process, as its environment names them.
func currentAttempt() (j *inferencex.Job, attempt store.Attempt, err error) {
	j, err = inferencex.ParseJob(os.Getenv(inferencex.JobVariable))
	if err != nil {
		return nil, attempt, err
	}
	dir := os.Getenv(job.AttemptVariable)
	run, err := store.Open(filepath.Join(dir, "../../..")) // dir is RUN/jobs/JOB/NUMBER
	if err != nil {
		return nil, attempt, err
	}
	number, err := strconv.Atoi(filepath.Base(dir))
	return j, run.Attempt(filepath.Base(filepath.Dir(dir)), number), err
}

// A launch is one call of a launcher: the InferenceX script that starts a server and measures it.
type launch struct {
	job     *inferencex.Job // narrowed to the concurrencies that still need a trial
	runner  *ciRunner       // stands in for the GitHub runner that a launcher expects: a name, and a copy of the checkout
	attempt store.Attempt
	masker  redact.Masker
	out     string // the directory for results
	log     io.Writer
}

// Launch runs the current job's launcher at some of its concurrencies, in a copy of the current directory.
// Each result appears in out as soon as the launcher has it.
func Launch(ctx context.Context, out string, concs []int, log io.Writer) error {
	j, attempt, err := currentAttempt()
	if err != nil {
		return err
	}
	l := &launch{job: j, attempt: attempt, out: out, log: log}
	err = l.run(ctx, concs)
	if l.runner != nil && attempt.Run.Gone() {
		// The run directory was deleted or moved, with the runner's file that Stop reads. So only this process can still release what
		// the launcher allocated. Collect, which removes the snapshot, will not run either.
		return errors.Join(err, l.runner.cancelSlurmJobs(context.WithoutCancel(ctx), log), l.runner.remove(), removeIfUnused(j.CheckoutCopiesDir))
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	// Save the cause in a file, from which the job's process takes the attempt's outcome.
	f, explained := errors.AsType[*failure](err)
	if !explained {
		f = l.fail(err.Error(), err.Error())
	}
	return errors.Join(err, writeJSON(attempt.Path(job.CauseFile), f.Outcome))
}

func (l *launch) run(ctx context.Context, concs []int) error {
	if err := restoreSecrets(ctx, l.job); err != nil {
		return err
	}
	l.masker = l.job.Masker(os.Environ())
	if err := l.prepare(ctx); err != nil {
		return err
	}
	if l.job.Eval {
		return l.evaluate(ctx)
	}
	return newBenchmark(l, concs).run(ctx)
}

// prepare gives the launch a CI runner with a fresh copy of the checkout.
func (l *launch) prepare(ctx context.Context) error {
	// If more trials were asked for while the attempt ran, this is not its first launch. Clean up after the previous one.
	if err := Stop(ctx, l.log); err != nil {
		return err
	}
	runner, err := newCIRunner(l.job, l.attempt)
	if err != nil {
		return err
	}
	l.runner = runner
	fmt.Fprintf(l.log, "runner %s, in %s\n", runner.Name, runner.Workspace)
	copyErr := l.copyCheckout(ctx)
	if copyErr == nil && l.job.Dialect.HasPythonPackage() {
		copyErr = l.registerRunner()
	}
	runner.InitialFiles = runner.newFiles() // so that files from the checkout are not later taken for results
	return cmp.Or(copyErr, writeJSON(l.attempt.Path(ciRunnerFile), runner))
}

// copyCheckout gives a first attempt the checkout as it was saved when the run began. A retry gets the checkout as it is now, with
// any fix that the user has made.
func (l *launch) copyCheckout(ctx context.Context) error {
	if l.attempt.Number == 1 {
		return copySnapshot(ctx, filepath.Join(l.job.CheckoutCopiesDir, snapshot), l.runner.Checkout)
	}
	root, err := realPath(".")
	if err != nil {
		return err
	}
	return copyCheckout(ctx, root, l.runner.Checkout)
}

// registerRunner adds the runner's name to the list of CI runners in its copy of the checkout. Newer versions of InferenceX have a
// launcher in Python, which refuses a runner that is not listed.
func (l *launch) registerRunner() error {
	path := filepath.Join(l.runner.Checkout, l.job.Dialect.RunnersFile())
	listing, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil { // it may be a link to a file outside the copy
		return err
	}
	return writeFile(path, l.job.RunnersFileWith(listing, l.runner.CIRunner, l.runner.slot))
}

// call runs a program in the copy with the launcher's environment, and logs its output.
func (l *launch) call(ctx context.Context, program string, args ...string) (*os.ProcessState, error) {
	log, err := l.attempt.Run.OpenLog(l.attempt.LogPath(launcherLog))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	reader, writer := io.Pipe()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = l.runner.Workspace
	cmd.Stdout = writer
	cmd.Stderr = writer
	cmd.WaitDelay = 2 * time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	inherited := slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, inferencex.JobVariable+"=")
	})
	cmd.Env = l.job.Environment(l.runner.CIRunner, inherited)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // the result is in ProcessState
		writer.Close()
	}()
	if err := l.masker.Copy(log, reader); err != nil {
		return nil, err
	}
	return cmd.ProcessState, ctx.Err()
}

func (l *launch) callLauncher(ctx context.Context) (*os.ProcessState, error) {
	command := l.job.Command()
	return l.call(ctx, command[0], command[1:]...)
}
