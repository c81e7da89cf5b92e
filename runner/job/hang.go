package job

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/load"
)

const causeHung = "the server hung"

// hangFailure returns the failure for a server that has shown a symptom of hanging for some time.
func hangFailure(symptom string, lasted time.Duration) *Failure {
	return Fail(causeHung, fmt.Sprintf("%s for %s; a longer server.hang-timeout waits longer", symptom, display.Span(lasted.Seconds())))
}

func (s *server) hangTimeout() time.Duration {
	return cmp.Or(s.job.Server.HangTimeout, model.DefaultHangTimeout)
}

// A hangGuard notices a server that hangs while a user's own client, whose requests we cannot see, is measuring it. The guard does
// nothing while any log grows. After a silence it sends one small request, and fails the job if that gets no answer.
type hangGuard struct {
	server *server
	load   model.Load
}

func (g hangGuard) watch(ctx context.Context) error {
	clientLog := g.server.recorder.attempt.LogPath(clientCommand)
	logs := []string{clientLog}
	for _, c := range g.server.commands {
		logs = append(logs, c.log)
	}
	timeout := g.server.hangTimeout()
	sizes := make([]int64, len(logs))
	logsGrew := func() (grew bool) {
		for i, log := range logs {
			size := fileSize(log)
			grew = grew || hasActivity(log, sizes[i], size)
			sizes[i] = size
		}
		return grew
	}
	logsGrew() // record the sizes at the start
	return poll(ctx, timeout, func() error {
		if logsGrew() {
			return nil
		}
		clientSize := fileSize(clientLog)
		// A server that is compiling kernels is silent, but not hung.
		if g.answers(ctx, timeout) || ctx.Err() != nil || fileSize(clientLog) != clientSize || isCompiling() {
			return nil
		}
		return g.server.withLoggedCause(hangFailure("no log has grown, and it has not answered a test request", timeout))
	})
}

// answers reports whether the server gives any answer in time, even an error.
func (g hangGuard) answers(ctx context.Context, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := g.server.client.TestCompletion(ctx, g.load)
	return ctx.Err() == nil && !errors.Is(err, load.ErrNoAnswer)
}

// review and watch make up the watcher interface. A hangGuard has nothing to add to a finished trial.
func (hangGuard) review(*model.Trial) error { return nil }

// hasActivity reports whether a part of a log has any line besides those from our own polling of the metrics page.
func hasActivity(path string, from, to int64) bool {
	log, err := os.Open(path)
	if err != nil {
		return false
	}
	defer log.Close()
	lines := bufio.NewScanner(io.NewSectionReader(log, from, to-from))
	for lines.Scan() {
		if !strings.Contains(lines.Text(), "metrics") {
			return true
		}
	}
	return lines.Err() != nil // an endless line, as of a progress bar
}

func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
