package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sweeptui/model"
	"sweeptui/runner/load"
	"sweeptui/runner/load/stream"
)

// maxEmptyAnswers is how many answers without a token show that a server is up and its engine dead.
const maxEmptyAnswers = 10

// A readiness asks a starting server whether it is ready.
type readiness struct {
	server       *server
	load         model.Load
	emptyAnswers int
	lastAnswer   string
}

// awaitReady returns once the server is ready, or cannot become so. ctx is the attempt's.
func (s *server) awaitReady(ctx context.Context, l model.Load) error {
	timeout := s.job.Server.StartTimeout
	starting, cancel := context.WithTimeout(s.running, timeout)
	defer cancel()
	r := &readiness{server: s, load: l}
	for pause := 20 * time.Millisecond; starting.Err() == nil; pause = min(pause*5/4, 500*time.Millisecond) {
		err := r.check(starting)
		if _, final := errors.AsType[*Failure](err); final || err == nil {
			return err
		}
		if starting.Err() == nil {
			r.show(err.Error())
		}
		select {
		case <-time.After(pause):
		case <-starting.Done():
		}
	}
	if s.running.Err() != nil {
		return s.whyEnded(ctx)
	}
	return s.explained(Fail("the server was not ready within "+model.Span(timeout.Seconds()), r.lastAnswer))
}

// show tells the user of an answer that differs from the last.
func (r *readiness) show(answer string) {
	if answer != r.lastAnswer {
		r.lastAnswer = answer
		r.server.recorder.note("not ready yet: %s", answer)
	}
}

// check asks once. A *Failure means that asking again will not help.
func (r *readiness) check(ctx context.Context) error {
	s := r.server
	var noHealth error
	for _, page := range s.job.Server.Ready {
		target, err := s.shell.place.render(page, nil)
		if err != nil {
			return Fail("server.ready: "+err.Error(), "")
		}
		err = s.api.Ready(ctx, target)
		if target == "/health" && load.NotFound(err) {
			noHealth = err
		} else if err != nil {
			return err
		}
	}
	if s.isOwn() {
		if err := s.ports.check(); err != nil {
			return err
		}
	}
	err := s.api.TestCompletion(ctx, r.load)
	refused, isRefusal := errors.AsType[*load.Refused](err)
	if errors.Is(err, stream.ErrNoTokens) {
		r.emptyAnswers++
	}
	switch {
	case r.emptyAnswers >= maxEmptyAnswers:
		// A trial will record that the engine is dead, where waiting would only hold the GPUs.
	case err != nil && noHealth != nil:
		// Without that page a completion alone shows readiness, and a refusal may only mean "not yet".
		return fmt.Errorf("/health: %v; test request: %v", noHealth, err) //nolint:errorlint // neither is final
	case isRefusal && (len(s.job.Client) > 0 || s.job.Eval != nil):
		// The user's own command knows what this server takes.
	case isRefusal:
		return s.explained(requestFailure("the server refused a test request", refused.Error()))
	case err != nil:
		return err
	}
	return ctx.Err()
}
