package job

import (
	"fmt"

	"sweeptui/model"
)

// Causes of failure that any client may report.
const (
	CauseNoResult   = "no result"
	CauseUnreadable = "the client's result cannot be read"
)

const (
	causeRunGone = "the run was moved or deleted"
)

// A Failure is an error that ends an attempt with an outcome.
type Failure struct{ model.Outcome }

func (f *Failure) Error() string { return f.Cause }

// Fail returns a failure. The cause is short, and the same for jobs that failed alike; the text has the details.
func Fail(cause, text string) *Failure {
	return &Failure{model.Outcome{State: model.Failed, Cause: cause, Text: text}}
}

// requestFailure returns a failure whose cause is taken from the error of a request to the server. If the error
// has no known cause, such as lack of GPU memory, the cause is what plus the error without its times, ids and ports.
func requestFailure(what, requestError string) *Failure {
	cause := knownCause(requestError)
	if cause == "" {
		cause = fmt.Sprintf("%s: %.160s", what, variableParts().ReplaceAllString(requestError, ""))
	}
	return Fail(cause, requestError)
}
