package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"sweeptui/model"
	"sweeptui/runner/load"
)

const causeHung = "the server hung"

func hung(sign string, after time.Duration) *Failure {
	return Fail(causeHung, fmt.Sprintf("%s for %s; a longer server.hang-timeout waits longer", sign, model.Span(after.Seconds())))
}

func (s *server) hangTimeout() time.Duration {
	return cmp.Or(s.job.Server.HangTimeout, model.DefaultHangTimeout)
}

// A hangGuard notices a server that has hung under a client whose requests we cannot see. It leaves the server alone
// while any log grows. After a silence it sends one small request, and fails if that is not answered either.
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
	limit := g.server.hangTimeout()
	size := totalSize(logs...)
	return poll(ctx, limit, func() error {
		before := size
		size = totalSize(logs...)
		if size != before {
			return nil
		}
		clientSize := totalSize(clientLog)
		if g.answers(ctx, limit) || ctx.Err() != nil || totalSize(clientLog) != clientSize || isCompiling() {
			return nil
		}
		return g.server.explained(hung("no log has grown, and it has not answered a test request", limit))
	})
}

// answers reports whether the server gives any answer in time, be it a refusal.
func (g hangGuard) answers(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := g.server.api.TestCompletion(ctx, g.load)
	return ctx.Err() == nil && !errors.Is(err, load.ErrNoAnswer)
}

func (hangGuard) review(*model.Trial) error { return nil }

func totalSize(paths ...string) int64 {
	var total int64
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			total += info.Size()
		}
	}
	return total
}
