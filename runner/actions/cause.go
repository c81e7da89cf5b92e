package actions

import (
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/runner/executor"
	"sweeptui/runner/github"
	runnerjob "sweeptui/runner/job"
)

// Marks that GitHub's runner writes into a log.
const (
	stepMark  = "##[group]Run " // the step's script follows, up to endMark
	endMark   = "##[endgroup]"
	errorMark = "##[error]"
	exitMark  = errorMark + "Process completed with exit code"
)

// longNumber matches what differs between jobs that failed alike, such as the id of a Slurm job.
var longNumber = lazy.Regexp(`\b\d{4,}\b`)

// causeWithoutLog describes a failure from the job's conclusion and steps alone.
func causeWithoutLog(j *github.Job) model.Outcome {
	outcome := model.Outcome{State: model.Failed, Cause: "GitHub ended it with: " + inWords(j.Conclusion)}
	if j.Conclusion == github.TimedOut {
		outcome.Cause = executor.CauseTimeLimit
		return outcome
	}
	for _, step := range j.Steps {
		if step.Conclusion == github.Failure {
			outcome.Cause = "step failed: " + display.Printable(step.Name)
			break
		}
	}
	return outcome
}

// findCause looks for the cause of a failure in the output of the step that failed. It prefers a line with a known cause, such
// as running out of memory, then the first error line, and then the last line.
func findCause(j *github.Job, log string) model.Outcome {
	// tidy masks what differs between jobs that failed alike, so that they are grouped under one cause.
	tidy := func(line string) string {
		if j.Runner != "" {
			line = strings.ReplaceAll(line, j.Runner, "RUNNER")
		}
		return longNumber().ReplaceAllString(line, "N")
	}
	output, linesBefore := failedStepOutput(log)
	clues := runnerjob.CluesIn(output, linesBefore, tidy)
	found := clues.Known // Line is 0 if the log has no such line
	if found.Line == 0 && j.Conclusion != github.TimedOut {
		found = clues.Error
		if found.Line == 0 {
			found = clues.Last
		}
	}
	if found.Cause == "" {
		return causeWithoutLog(j)
	}
	found.State = model.Failed
	found.Log = LogName
	found.Text = truncate(found.Text)
	return found
}

func truncate(text string) string {
	const most = 1000
	return strings.ToValidUTF8(text[:min(len(text), most)], "")
}

// failedStepOutput returns the output of the first step that reports an error, or else of all steps, and how many lines precede it.
// It blanks GitHub's own marks and its echo of each step's script, which may quote error messages that were never printed.
func failedStepOutput(log string) (output string, linesBefore int) {
	var lines []string
	stepStart := 0
	inScript, failed := false, false
	for line := range strings.Lines(log) {
		line = withoutTime(line)
		if strings.HasPrefix(line, stepMark) {
			if failed {
				break
			}
			stepStart = len(lines)
			inScript = true
		}
		isError := strings.HasPrefix(line, errorMark)
		if failed && strings.HasPrefix(line, "Post job cleanup") {
			break
		}
		failed = failed || isError
		if strings.HasPrefix(line, exitMark) {
			break
		}
		if inScript || strings.HasPrefix(line, "##[") && !isError {
			lines = append(lines, "\n")
		} else {
			lines = append(lines, strings.TrimPrefix(line, errorMark))
		}
		inScript = inScript && !strings.HasPrefix(line, endMark)
	}
	if !failed {
		stepStart = 0
	}
	const mostLines = 100_000
	stepStart = max(stepStart, len(lines)-mostLines)
	return strings.Join(lines[stepStart:], ""), stepStart
}
