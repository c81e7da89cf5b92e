package job

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"time"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/runner/load"
	"sweeptui/runner/load/stream"
)

// maxEmptyAnswers is how many answers without a token show that a server is up and its engine dead.
const maxEmptyAnswers = 10

// stillStarting matches the ways in which servers say "not yet".
var stillStarting = lazy.Regexp(`(?i)\b(loading|starting|initiali[sz]ing|warming|not (yet )?ready|no (available|healthy) )`)

// A notReady is the error of a readiness check that is worth repeating.
type notReady struct {
	answer error // what the server replied, or why it could not be reached
	// idleLimit is how long the same answer may go on, from a server that shows no other activity. 0 is no limit.
	idleLimit time.Duration
	cause     string // of the job's failure once idleLimit has passed
}

func (n *notReady) Error() string { return n.answer.Error() }

const causeRefused = "the server refused a test request"

// A readinessCheck polls a starting server until it is ready: first the pages of server.ready, then a test completion.
type readinessCheck struct {
	server       *server
	load         model.Load
	activity     *activity     // watches the server's logs for new lines
	stall        stallDetector // watches its processes' use of CPU and disk
	emptyAnswers int
	lastAnswer   string
}

// awaitReady returns once the server is ready, or cannot become so. ctx is the attempt's.
func (s *server) awaitReady(ctx context.Context, l model.Load) error {
	suspension := detectSuspension()
	defer suspension.stop()
	err := s.pollUntilReady(ctx, l)
	if err != nil && s.runningCtx.Err() == nil && suspension.detected() {
		return s.awaitReady(ctx, l) // a deadline may have passed while the job was suspended, so the wait begins anew
	}
	return err
}

func (s *server) pollUntilReady(ctx context.Context, l model.Load) error {
	timeout := s.job.Server.StartTimeout
	starting, cancel := context.WithTimeout(s.runningCtx, timeout)
	defer cancel()
	r := &readinessCheck{server: s, load: l, activity: newActivity(s.commands)}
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
		if waiting.idleLimit > 0 && r.activity.idleFor(waiting.idleLimit) {
			return r.giveUp(waiting)
		}
		if r.hasStalled(waiting.answer) {
			return s.withLoggedCause(hangFailure("it does not listen, and has written no new line and used no CPU or disk", r.firstAnswerTimeout()))
		}
		select {
		case <-time.After(pause):
		case <-starting.Done():
		}
	}
	if s.runningCtx.Err() != nil {
		return s.whyEnded(ctx)
	}
	return s.withLoggedCause(Fail("the server was not ready within "+display.Span(timeout.Seconds()), r.lastAnswer))
}

// hasStalled reports whether the server has stopped working before it has opened its port. It never says so for a job with a
// server.stop command or several nodes, since part of that server probably runs where we cannot see it.
func (r *readinessCheck) hasStalled(answer error) bool {
	s := r.server
	observable := s.startedByJob() && len(s.job.Stop) == 0 && len(s.shell.env.allocation.Hosts) == 1
	if !observable || !errors.Is(answer, syscall.ECONNREFUSED) {
		return false
	}
	idleLimit := r.firstAnswerTimeout()
	return r.stall.stalledFor(idleLimit) && r.activity.idleFor(idleLimit)
}

// show logs and displays the server's answer, if it differs from the last one.
func (r *readinessCheck) show(answer error) {
	sameApartFromNumbers := linePattern(answer.Error()) == linePattern(r.lastAnswer)
	if sameApartFromNumbers && statusIn(answer.Error()) == statusIn(r.lastAnswer) {
		return
	}
	r.lastAnswer = answer.Error()
	r.activity.restart()
	recorder := r.server.recorder
	recorder.logf("not ready yet: %s", answer)
	progress := model.Progress{Phase: model.PhaseStarting}
	if !errors.Is(answer, syscall.ECONNREFUSED) { // every server refuses connections at first, so that is not shown
		progress.LastServerReply = recorder.sanitize(answer.Error())
	}
	recorder.reportProgress(progress)
}

var httpStatus = lazy.Regexp(`HTTP \d+`)

// statusIn returns the HTTP status in an error's text.
func statusIn(text string) string { return httpStatus().FindString(text) }

// giveUp ends the wait for a server that keeps giving the same answer.
func (r *readinessCheck) giveUp(waiting *notReady) error {
	_, refused := errors.AsType[*load.Refused](waiting.answer)
	if refused && waiting.cause == causeRefused && r.usesUserClient() { // count the server as ready
		return nil
	}
	f := requestFailure(waiting.cause, waiting.Error())
	f.Text += fmt.Sprintf(" (unchanged for %s; a longer server.hang-timeout waits longer)", display.Span(waiting.idleLimit.Seconds()))
	return r.server.withLoggedCause(f)
}

// usesUserClient reports whether a user's command sends the job's requests. If so, the server may refuse our test request
// and still accept that command's.
func (r *readinessCheck) usesUserClient() bool {
	job := r.server.job
	return len(job.Client) > 0 || job.Eval != nil
}

// check asks once, and returns nil if the server is ready. Any error but a *notReady is final.
func (r *readinessCheck) check(ctx context.Context) error {
	hasHealth, err := r.checkPages(ctx)
	if err != nil {
		return err
	}
	if r.server.startedByJob() {
		if err := r.server.ports.check(); err != nil {
			return err
		}
	}
	return r.classifyAnswer(r.testRequest(ctx), hasHealth)
}

// checkPages asks for the pages of server.ready. hasHealth is false if the server turns out to have no /health.
func (r *readinessCheck) checkPages(ctx context.Context) (hasHealth bool, err error) {
	s := r.server
	hasHealth = true
	for _, page := range s.job.Server.Ready {
		target, err := s.shell.env.render(page, nil)
		if err != nil {
			return false, Fail("server.ready: "+err.Error(), "")
		}
		err = s.client.Ready(ctx, target)
		if err == nil {
			continue
		}
		refused, isRefusal := errors.AsType[*load.Refused](err)
		// A hosted API may turn away a path that it does not know with any status.
		if target == "/health" && isRefusal && (refused.Status == http.StatusNotFound || !s.startedByJob()) {
			hasHealth = false
			continue
		}
		waiting := &notReady{answer: fmt.Errorf("%s: %w", target, err)}
		wrongPage := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed}
		switch {
		case isRefusal && slices.Contains(wrongPage, refused.Status):
			waiting.idleLimit = s.hangTimeout()
			waiting.cause = "the server refused a page of server.ready"
		case errors.Is(err, load.ErrNoAnswer):
			waiting.idleLimit = r.firstAnswerTimeout()
			waiting.cause = causeHung
		}
		return false, waiting
	}
	return hasHealth, nil
}

// firstAnswerTimeout is twice the hang timeout, since a server's first request can set off slow work such as compiling.
func (r *readinessCheck) firstAnswerTimeout() time.Duration { return 2 * r.server.hangTimeout() }

// testRequest asks for a completion, and waits for as long as the server shows activity.
func (r *readinessCheck) testRequest(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	sent := time.Now()
	idleLimit := r.firstAnswerTimeout()
	go func() {
		stop(poll(ctx, watchInterval, func() error {
			if r.activity.idleFor(idleLimit) && time.Since(sent) >= idleLimit {
				return hangFailure("it has not answered a test request", idleLimit)
			}
			return nil
		}))
	}()
	err := r.server.client.TestCompletion(ctx, r.load)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// classifyAnswer turns the result of a test request into nil (ready), a *notReady (try again) or a final failure.
// A refusal is an error reply that a retry would not cure. hasHealth is false if the server has turned out to have no /health.
func (r *readinessCheck) classifyAnswer(answer error, hasHealth bool) error {
	if answer == nil {
		return nil
	}
	if f, isHung := errors.AsType[*Failure](answer); isHung {
		return r.server.withLoggedCause(f)
	}
	if errors.Is(answer, stream.ErrNoTokens) {
		r.emptyAnswers++
	}
	if r.emptyAnswers >= maxEmptyAnswers {
		return nil // a trial will record that the engine is dead, where waiting would only hold the GPUs
	}
	_, refused := errors.AsType[*load.Refused](answer)
	noModel := errors.Is(answer, load.ErrNoModel)
	waiting := &notReady{answer: answer, idleLimit: r.server.hangTimeout(), cause: causeRefused}
	switch {
	case noModel && refused && !hasHealth:
		// A router would have /health, so this server may be downloading its model. Keep the default: wait while its logs grow.
	case noModel: // probably a router whose backends have yet to start
		waiting.idleLimit = 0
	case refused && hasHealth && r.usesUserClient():
		return nil
	case refused && hasHealth:
		return r.server.withLoggedCause(requestFailure(causeRefused, answer.Error()))
	case stillStarting().MatchString(answer.Error()):
		waiting.idleLimit = 0
	case refused:
		waiting.idleLimit /= 6 // wait, but briefly: on a server without /health a refusal may mean "not yet", but seldom does
	case len(r.server.commands) > len(r.server.job.Server.Ready): // some command has no page of its own
		waiting.idleLimit = 0 // a router fails requests while a backend that server.ready does not list is starting
	}
	return waiting
}
