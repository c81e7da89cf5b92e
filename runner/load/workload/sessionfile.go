package workload

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
)

// A session is a conversation as a trace file records it. Such a file is read a record at a time, so it may be
// of any size, and only what is kept of it is limited.
const (
	maxSessionBytes = 2 << 30 // kept in memory: each request, its text and its new hash ids
	bytesPerTurn    = 160     // about what a Turn takes, without text and ids
	sniffBytes      = 1 << 20 // of a file's start, searched for sessionKeys
)

var (
	sessionKeys = lazy.Regexp(`"(session_id|parent_chat_id|turns|requests)"\s*:`)
	// errNoSessions stops the reading of a trace that turns out to hold only single requests.
	errNoSessions = errors.New("has no sessions")
)

// A sessionReader gathers sessions from records in the formats of four public sources of traces: Weka, AIPerf, Mooncake and
// Bailian. A request may have hash ids, each of which names one block of its prompt's tokens.
type sessionReader struct {
	Sessions
	gathered  gatheredSessions // sessions read line by line (all formats but Weka's), until finishGathered adds them to Sessions
	shapes    []blockShape     // each request's length and count of hash ids, for inferring the block size
	bytesHeld int              // the bytes of memory that the sessions take so far

	texts      PromptFile // used only to parse lists of messages, and to name the parts of them that are left out
	emptyTurns int        // requests without input or output tokens, which had failed when they were recorded
	otherFiles int        // files of a folder that hold no sessions
}

// ReadSessions reads a file of sessions, or a folder with a session in each .json file, which is how Weka publishes its traces.
// It returns nil for a trace of single requests, which is for [ReadTrace].
func ReadSessions(path string) (*Sessions, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	r := &sessionReader{}
	if info.IsDir() {
		err = r.readFolder(path)
	} else if info.Mode().IsRegular() {
		err = r.readFile(path)
	}
	return r.finish(err)
}

func (r *sessionReader) readFolder(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	for _, entry := range entries {
		file := filepath.Join(path, entry.Name())
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || filepath.Ext(file) != ".json" {
			continue
		}
		if err := r.readFile(file); errors.Is(err, errNoSessions) {
			r.otherFiles++
		} else if err != nil {
			return fmt.Errorf("%s: %w", entry.Name(), err)
		}
	}
	return nil
}

func (r *sessionReader) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	return r.read(file)
}

func (r *sessionReader) read(file io.Reader) error {
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), sniffBytes)
	start, _ := text.Peek(sniffBytes) // a short file is returned whole, and any other error recurs on the next read
	if !startsLikeJSON(start) || !sessionKeys().Match(start) {
		return errNoSessions
	}
	return eachRecordIn(text, r.add)
}

func (r *sessionReader) add(record gjson.Result) error {
	lookup := lookupIn(record)
	var err error
	if requests := lookup("requests"); requests.IsArray() {
		err = r.addAgentSession(lookup, requests) // Weka's format: a coding agent's whole session
	} else if turns := lookup("turns"); turns.IsArray() {
		r.addTextSession(turns) // AIPerf's format: a whole session as text
	} else {
		err = r.addRequest(lookup) // Mooncake's or Bailian's format: one request
	}
	if r.bytesHeld > maxSessionBytes {
		return fmt.Errorf("the sessions so far take over %d GB of memory; keep a part of the trace", maxSessionBytes>>30)
	}
	return err
}

// storeBlocks stores a turn's hash ids as the number of leading ones that it shares with the previous turn, plus the rest.
// Each turn of an agent repeats thousands of ids, which make up most of the file.
func (r *sessionReader) storeBlocks(turn *Turn, before, ids []int64) {
	for turn.SharedBlocks < min(len(before), len(ids)) && before[turn.SharedBlocks] == ids[turn.SharedBlocks] {
		turn.SharedBlocks++
	}
	turn.Blocks = slices.Clone(ids[turn.SharedBlocks:])
	r.bytesHeld += bytesPerTurn + len(turn.Text) + 8*len(turn.Blocks)
	if len(ids) > 0 {
		r.shapes = append(r.shapes, blockShape{turn.Input, len(ids)})
	}
}

func (r *sessionReader) finish(readErr error) (*Sessions, error) {
	if readErr != nil && !errors.Is(readErr, errNoSessions) {
		return nil, readErr
	}
	r.unit = model.InSeconds
	// So far r.all holds only Weka's agent sessions.
	agentsAndOthers := len(r.all) > 0 && len(r.gathered.all) > 0
	textsAndOthers := r.gathered.textSessions > 0 && r.gathered.textSessions < len(r.gathered.all)
	if agentsAndOthers || textsAndOthers {
		return nil, errors.New("has records of several formats side by side; keep one kind")
	}
	r.finishGathered()
	if len(r.all) == 0 {
		return nil, nil //nolint:nilnil // as ReadSessions says
	}
	sizeIsStated := r.blocks.tokens > 0 // the file says how many tokens a block has
	r.blocks.infer(slices.Values(r.shapes), r.gathered.usualBlockSize)
	if sizeIsStated {
		r.blocks.largest = math.MaxInt // trust the stated size; ids beyond a prompt's length are just not sent
	}
	for i := range r.all {
		r.addToTotals(r.all[i].Turns)
		r.sendsHistory = r.sendsHistory || !r.all[i].WholePrompts
	}
	r.omittedParts = r.leftOut()
	return new(r.Sessions), nil
}

// leftOut names what the file holds and the load does not send.
func (r *sessionReader) leftOut() (unsent []string) {
	if r.emptyTurns > 0 {
		unsent = append(unsent, display.Plural(r.emptyTurns, "request")+" without input or output tokens")
	}
	if r.otherFiles > 0 {
		unsent = append(unsent, display.Plural(r.otherFiles, ".json file")+" without sessions")
	}
	return append(unsent, r.texts.omittedParts...)
}

// addToTotals adds turns to the totals of requests, output lengths and sub-agents.
func (r *sessionReader) addToTotals(turns []Turn) {
	for i := range turns {
		r.requests++
		r.outputs.add(turns[i].Output)
		for _, agent := range turns[i].SubAgents {
			r.agents++
			r.addToTotals(agent.Turns)
		}
	}
}

// wholeNumber reads a count of tokens. A missing one is 0.
func wholeNumber(value gjson.Result, name string) (int, error) {
	n, ok := number(value)
	if value.Exists() && (!ok || n != math.Trunc(n) || n < 0 || n > model.MaxTokens) {
		return 0, fmt.Errorf("%q must be a whole number from 0 to %d, not %.40s", name, model.MaxTokens, display.Printable(value.Raw))
	}
	return int(n), nil
}

// optionalNumber reads a time or a pause, if there is one.
func optionalNumber(value gjson.Result, name string) (model.Optional[float64], error) {
	n, ok := number(value)
	if value.Exists() && !ok {
		return model.Optional[float64]{}, fmt.Errorf("%q must be a number, not %.40s", name, display.Printable(value.Raw))
	}
	return model.Optional[float64]{Value: n, Known: ok}, nil
}

// readLengths reads the tokens of a request under the given names.
func readLengths(lookup lookup, input, output string) (Turn, error) {
	in, inputErr := wholeNumber(lookup(input), input)
	out, outputErr := wholeNumber(lookup(output), output)
	return Turn{Input: in, Output: out}, cmp.Or(inputErr, outputErr)
}
