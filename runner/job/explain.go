package job

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/runner/executor"
)

// knownCauses map what engines print for their commonest failures (signs) to the cause that users are shown.
var knownCauses = []struct {
	cause string
	signs []string
}{
	{"out of GPU memory", []string{"CUDA out of memory", "HIP out of memory", "NPU out of memory", "cudaMalloc failed: out of memory", "CUDA error: out of memory", "is less than desired GPU memory utilization", "due to insufficient GPU memory"}},
	{"no room for the KV cache", []string{"No available memory for the cache blocks", "To serve at least one request with the model", "Not enough memory. Please try to increase --mem-fraction-static", "leave no GPU memory for the KV cache"}},
	{"context too long", []string{"is greater than the derived max_model_len", "This model's maximum context length is", "exceeds the available context size", "is longer than the model's context length", "set the env var SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN"}},
	{"NCCL timeout", []string{"Watchdog caught collective operation timeout"}},
	// "atchdog" matches with either case of W.
	{"a worker hung", []string{"RPC call to sample_tokens timed out", "atchdog timeout ("}},
	{executor.CausePortTaken, []string{"Address already in use", "address already in use", "EADDRINUSE", "couldn't bind HTTP server socket"}},
	{"the model is gated", []string{"GatedRepoError", "Cannot access gated repo", "You are trying to access a gated repo"}},
	{executor.CauseHostMemory, []string{"oom_kill event", "oom-kill event", "model requires more system memory"}},
	{executor.CauseTimeLimit, []string{"DUE TO TIME LIMIT"}},
	{executor.CauseDiskFull, []string{"No space left on device", "Disk quota exceeded"}},
}

var (
	// errorLine finds where the message of an error line begins, past the prefixes that loggers add.
	errorLine = lazy.Regexp(`\b[A-Za-z_.]*(Error|Exception): .*|\b(?i:error|fatal|panic)( \w+)?: .*|\S+: (command not found|No such file or directory|Permission denied)$|Segmentation fault.*|flag provided but not defined.*|unknown (flag|option|argument).*`)
	// notCause matches error lines to pass over: warnings, and symptoms of an earlier error.
	notCause = lazy.Regexp(`Engine core initialization failed|EngineDeadError|Received sigquit from a child process|\b(WARN|WARNING|INFO|DEBUG)\b|Warning\b|[Ii]gnore|^\s+(raise|except|File) |^srun: error: .*(Exited with|Terminat|Killed)`)
	// variableParts matches what differs between jobs that failed alike: times, process ids, ports and addresses.
	variableParts = lazy.Regexp(`^(\([^)]*\)|\[[^]]*\]:?|[\d:./TZ+-]{8,}|ERROR|[EF]\b|\s)+|\b0x[0-9a-f]+\b|(:|\bport |\bpid[ =]|\bPID )\d{4,7}\b`)
)

// knownCause returns the cause that a log line is a sign of, or "" if there is none.
func knownCause(line string) string {
	for _, known := range knownCauses {
		for _, sign := range known.signs {
			if strings.Contains(line, sign) {
				return known.cause
			}
		}
	}
	return ""
}

// scanLimit is how much of a log's end is searched.
const scanLimit = 8 << 20

// Clues are the lines of a log that may say why the program failed. A clue that was not found has Line 0.
type Clues struct {
	Known model.Outcome // the first line with a known cause
	Error model.Outcome // the first real error line before that
	Last  model.Outcome // the last line that is neither blank nor from a shell's set -x

	KilledItself bool // the log has the line that SGLang prints before it kills its own processes with signal 9
}

// FindClues searches a log from an offset on. tidy removes job-specific text from a line, so that jobs that failed the same way
// get the same cause.
func FindClues(path string, from int64, tidy func(line string) string) Clues {
	file, err := os.Open(path)
	if err != nil {
		return Clues{}
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd) // a regular file
	start := max(from, size-scanLimit)
	linesBefore := countLines(io.NewSectionReader(file, 0, start))
	text, _ := io.ReadAll(io.NewSectionReader(file, start, size-start)) // what could be read will do
	return CluesIn(string(text), linesBefore, tidy)
}

// CluesIn is FindClues for a part of a log that is in memory. linesBefore counts the lines that precede the part.
func CluesIn(text string, linesBefore int, tidy func(line string) string) (clues Clues) {
	number := linesBefore
	for raw := range strings.Lines(text) {
		number++
		line := display.LogLine(raw)
		here := model.Outcome{Text: strings.TrimSpace(line), Line: number}
		if here.Text == "" || isShellTrace(line) {
			continue
		}
		here.Cause = knownCause(raw)
		if here.Cause != "" && !strings.Contains(line, "WARN") {
			clues.Known = here
			break
		}
		clues.Last = here
		clues.KilledItself = clues.KilledItself || strings.Contains(line, "Received sigquit from a child process")
		if clues.Error.Line == 0 && errorLine().MatchString(line) && !notCause().MatchString(line) {
			clues.Error = here
			clues.Error.Cause = fmt.Sprintf("%.160s", variableParts().ReplaceAllString(tidy(errorLine().FindString(line)), ""))
		}
	}
	clues.Last.Cause = fmt.Sprintf("%.120s", variableParts().ReplaceAllString(tidy(clues.Last.Text), ""))
	return clues
}

// countLines counts the newlines in r.
func countLines(r io.Reader) int {
	lines := 0
	buffer := make([]byte, 1<<20)
	for {
		n, err := r.Read(buffer)
		lines += bytes.Count(buffer[:n], []byte{'\n'})
		if err != nil {
			return lines
		}
	}
}

// isShellTrace reports whether a line comes from a shell's set -x.
func isShellTrace(line string) bool {
	return strings.HasPrefix(line, "+") && strings.HasPrefix(strings.TrimLeft(line, "+"), " ")
}
