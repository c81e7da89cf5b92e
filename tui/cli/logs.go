package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/store"
)

type logsOptions struct {
	follow  bool
	attempt int
	only    string
}

func logsCommand() *cobra.Command {
	var o logsOptions
	cmd := &cobra.Command{
		Use:               "logs RUN JOB...",
		Short:             "Print a job's logs",
		Example:           "  sweeptui logs my-sweep tp4_mns8 -f\n  sweeptui logs my-sweep tp4_mns8 --attempt 1 --log server",
		Args:              argCount(2, -1),
		ValidArgsFunction: completeRun(completeJobs),
		RunE:              func(cmd *cobra.Command, args []string) error { return o.print(cmd.Context(), args[0], args[1:]) },
	}
	cmd.Flags().BoolVarP(&o.follow, "follow", "f", false, "keep printing until the job ends")
	cmd.Flags().IntVar(&o.attempt, "attempt", 0, "print only the attempt with this `number` (default: all)")
	cmd.Flags().StringVar(&o.only, "log", "", "print only the log with this `name`, such as server or client")
	return cmd
}

func (o logsOptions) print(ctx context.Context, arg string, patterns []string) error {
	run, err := findTarget(arg) // a run directory, or a GitHub Actions run
	if err != nil {
		return err
	}
	state, ids, err := pickJobs(ctx, run, patterns)
	if err != nil {
		return err
	}
	p := logPrinter{offsets: map[string]int64{}, explained: map[string]bool{}}
	for {
		var jobs []*model.JobWithAttempts
		for _, id := range ids {
			if job := state.Job(id); job != nil {
				jobs = append(jobs, job)
			}
		}
		lastPass := !o.follow || !slices.ContainsFunc(jobs, run.MayLog) // MayLog: the job's logs may still grow
		for _, job := range jobs {
			if err := o.printJob(ctx, &p, run, job, lastPass); err != nil {
				return err
			}
		}
		if lastPass {
			if p.current == "" && len(p.explained) == 0 && len(jobs) > 0 {
				say("There is no such log: %s is %s.", jobs[0].Name, jobs[0].State())
			}
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
		state, err = run.State(ctx)
		if err != nil {
			return err
		}
	}
}

// logNotReady is the error for a log that cannot be read until its job has ended, as on GitHub Actions. The command prints the
// reason and goes on.
type logNotReady struct{ error }

// printJob prints the new lines of a job's logs, or of the ones that --attempt and --log choose.
func (o logsOptions) printJob(ctx context.Context, p *logPrinter, run target, job *model.JobWithAttempts, lastPass bool) error {
	for _, a := range job.Attempts {
		if o.attempt != 0 && o.attempt != a.Number {
			continue
		}
		logs, err := run.Logs(ctx, job, a)
		if later, ok := errors.AsType[logNotReady](err); ok {
			p.explain(job, later)
			continue
		}
		if err != nil {
			return fmt.Errorf("%s, attempt %d: %w", job.Name, a.Number, err)
		}
		for _, log := range logs {
			if o.only != "" && o.only != log.Name {
				continue
			}
			heading := fmt.Sprintf("%s, attempt %d, %s", job.Name, a.Number, log.Name)
			if err := p.print(ctx, log.Path, heading, lastPass || a.Over()); err != nil {
				return err
			}
		}
	}
	return nil
}

// A logPrinter prints what has been added to logs, with a heading on stderr whenever it switches to another log.
type logPrinter struct {
	offsets   map[string]int64 // by path: how many bytes have been printed
	current   string           // the path of the log that was printed last
	explained map[string]bool  // by job id: the reason that it has no log yet has been printed
}

func (p *logPrinter) explain(job *model.JobWithAttempts, why logNotReady) {
	if !p.explained[job.ID] {
		p.explained[job.ID] = true
		say("%s: %v", job.Name, why)
	}
}

// print prints what is new in a log. A last line without a newline is held back, unless the log is complete.
func (p *logPrinter) print(ctx context.Context, path, heading string, complete bool) error {
	file, err := os.Open(path)
	if err != nil {
		return store.ExplainLogError(err)
	}
	defer file.Close()
	const toTheEnd, longestLine = 1 << 62, 1 << 20 // bytes; a longer line is printed in pieces
	in := bufio.NewReaderSize(io.NewSectionReader(file, p.offsets[path], toTheEnd), longestLine)
	out := bufio.NewWriterSize(&stdout, 64<<10)
	defer out.Flush()
	for ctx.Err() == nil {
		text, err := in.ReadSlice('\n')
		if errors.Is(err, io.EOF) && (len(text) == 0 || !complete) {
			return nil
		}
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if p.current != path {
			p.current = path
			say("==> %s <==", heading)
		}
		p.offsets[path] += int64(len(text))
		if _, err := out.WriteString(display.LogLine(string(text)) + "\n"); err != nil {
			return err
		}
	}
	return ctx.Err()
}
