package job

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"syscall"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/runner/load"
	"sweeptui/runner/load/stream"
)

// maxEmptyAnswers is how many answers without a token show that a server is up and its engine dead.
const maxEmptyAnswers = 10

// stillStarting matches the ways in which servers say "not yet".
var stillStarting = regexp.MustCompile(`(?i)\b(loading|starting|initiali[sz]ing|warming|not (yet )?ready|no (available|healthy) )`)

// A notReady is an answer after which it is worth asking again.
type notReady struct {
	answer error
	// patience is how long the same answer may go on, from a server that shows no other activity. 0 is no limit.
	patience time.Duration
	cause    string // of the failure after that
}

func (n *notReady) Error() string { return n.answer.Error() }

const causeRefused = "the server refused a test request"

// A readiness asks a starting server whether it is ready.
type readiness struct {
	server       *server
	load         model.Load
	activity     *activity
	stall        stallDetector
	emptyAnswers int
	lastAnswer   string
}

// awaitReady returns once the server is ready, or cannot become so. ctx is the attempt's.
func (s *server) awaitReady(ctx context.Context, l model.Load) error {
	timeout := s.job.Server.StartTimeout
	starting, cancel := context.WithTimeout(s.running, timeout)
	defer cancel()
	r := &readiness{server: s, load: l, activity: newActivity(s.commands)}
	for pause := 20 * time.Millisecond; starting.Err() == nil; pause = min(pause*5/4, 500*time.Millisecond) {
		err := r.check(starting)
		if starting.Err() != nil {
			break
		}
		waiting, again := errors.AsType[*notReady](err)
		if !again {
			return err
		}
		r.show(waiting.answer)
		if waiting.patience > 0 && r.activity.idleFor(waiting.patience) {
			return r.giveUp(waiting)
		}
		if r.hasStalled(waiting.answer) {
			return s.explained(hung("it does not listen, and has written no new line and used no CPU or disk", r.firstAnswerPatience()))
		}
		select {
		case <-time.After(pause):
		case <-starting.Done():
		}
	}
	if s.running.Err() != nil {
		return s.whyEnded(ctx)
	}
	return s.explained(Fail("the server was not ready within "+display.Span(timeout.Seconds()), r.lastAnswer))
}

// hasStalled reports whether a server has come to a halt before it listens. A stop command, or further nodes,
// suggest that some of it runs where it cannot be seen.
func (r *readiness) hasStalled(answer error) bool {
	s := r.server
	inSight := s.isOwn() && len(s.job.Stop) == 0 && len(s.shell.place.allocation.Hosts) == 1
	if !inSight || !errors.Is(answer, syscall.ECONNREFUSED) {
		return false
	}
	patience := r.firstAnswerPatience()
	return r.stall.stalledFor(patience) && r.activity.idleFor(patience)
}

// show tells the user of an answer that differs from the last.
func (r *readiness) show(answer error) {
	if wording(answer.Error()) == wording(r.lastAnswer) && statusIn(answer.Error()) == statusIn(r.lastAnswer) {
		return
	}
	r.lastAnswer = answer.Error()
	r.activity.restart()
	recorder := r.server.recorder
	recorder.note("not ready yet: %s", answer)
	progress := model.Progress{Phase: model.PhaseLoading}
	if !errors.Is(answer, syscall.ECONNREFUSED) { // which is no answer, and what every server gives at first
		progress.Answer = recorder.clean(answer.Error())
	}
	recorder.report(progress)
}

var statusIn = regexp.MustCompile(`HTTP \d+`).FindString

// giveUp ends the wait for a server that keeps giving the same answer.
func (r *readiness) giveUp(waiting *notReady) error {
	_, refused := errors.AsType[*load.Refused](waiting.answer)
	if refused && waiting.cause == causeRefused && r.hasOwnCommand() {
		return nil
	}
	f := requestFailure(waiting.cause, waiting.Error())
	f.Text += fmt.Sprintf(" (unchanged for %s; a longer server.hang-timeout waits longer)", display.Span(waiting.patience.Seconds()))
	return r.server.explained(f)
}

// hasOwnCommand reports whether a command of the user's sends the requests. That knows better what the server takes.
func (r *readiness) hasOwnCommand() bool {
	job := r.server.job
	return len(job.Client) > 0 || job.Eval != nil
}

// check asks once, and returns nil if the server is ready. Any error but a *notReady is final.
func (r *readiness) check(ctx context.Context) error {
	hasHealth, err := r.checkPages(ctx)
	if err != nil {
		return err
	}
	if r.server.isOwn() {
		if err := r.server.ports.check(); err != nil {
			return err
		}
	}
	return r.judge(r.testRequest(ctx), hasHealth)
}

// checkPages asks for the pages of server.ready. hasHealth is false if the server turns out to have no /health.
func (r *readiness) checkPages(ctx context.Context) (hasHealth bool, err error) {
	s := r.server
	hasHealth = true
	for _, page := range s.job.Server.Ready {
		target, err := s.shell.place.render(page, nil)
		if err != nil {
			return false, Fail("server.ready: "+err.Error(), "")
		}
		err = s.api.Ready(ctx, target)
		if err == nil {
			continue
		}
		refused, isRefusal := errors.AsType[*load.Refused](err)
		// A hosted API may turn away a path that it does not know with any status.
		if target == "/health" && isRefusal && (refused.Status == http.StatusNotFound || !s.isOwn()) {
			hasHealth = false
			continue
		}
		waiting := &notReady{answer: fmt.Errorf("%s: %w", target, err)}
		wrongPage := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed}
		switch {
		case isRefusal && slices.Contains(wrongPage, refused.Status):
			waiting.patience = s.hangTimeout()
			waiting.cause = "the server refused a page of server.ready"
		case errors.Is(err, load.ErrNoAnswer):
			waiting.patience = r.firstAnswerPatience()
			waiting.cause = causeHung
		}
		return false, waiting
	}
	return hasHealth, nil
}

// firstAnswerPatience is longer than later in the job, since a server's first request can set off much work.
func (r *readiness) firstAnswerPatience() time.Duration { return 2 * r.server.hangTimeout() }

// testRequest asks for a completion, and waits for as long as the server shows activity.
func (r *readiness) testRequest(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	sent := time.Now()
	patience := r.firstAnswerPatience()
	go func() {
		stop(poll(ctx, watchInterval, func() error {
			if r.activity.idleFor(patience) && time.Since(sent) >= patience {
				return hung("it has not answered a test request", patience)
			}
			return nil
		}))
	}()
	err := r.server.api.TestCompletion(ctx, r.load)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// judge says what follows from the outcome of a test request, once the pages have passed.
func (r *readiness) judge(answer error, hasHealth bool) error {
	if answer == nil {
		return nil
	}
	if f, isHung := errors.AsType[*Failure](answer); isHung {
		return r.server.explained(f)
	}
	if errors.Is(answer, stream.ErrNoTokens) {
		r.emptyAnswers++
	}
	if r.emptyAnswers >= maxEmptyAnswers {
		return nil // a trial will record that the engine is dead, where waiting would only hold the GPUs
	}
	_, refused := errors.AsType[*load.Refused](answer)
	noModel := errors.Is(answer, load.ErrNoModel)
	waiting := &notReady{answer: answer, patience: r.server.hangTimeout(), cause: causeRefused}
	switch {
	case noModel && refused && !hasHealth:
		// It is no router, so a model will come only if a command is fetching one.
	case noModel:
		waiting.patience = 0
	case refused && hasHealth && r.hasOwnCommand():
		return nil
	case refused && hasHealth:
		return r.server.explained(requestFailure(causeRefused, answer.Error()))
	case stillStarting.MatchString(answer.Error()):
		waiting.patience = 0
	case refused:
		waiting.patience /= 6 // without /health this may mean "not yet", but seldom does
	case len(r.server.commands) > len(r.server.job.Server.Ready):
		waiting.patience = 0 // a router fails requests while a worker that we do not ask is starting
	}
	return waiting
}
