package formats

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"sweeptui/model"
	"sweeptui/model/display"
)

// A Score is the accuracy that lm-eval (EleutherAI's evaluation harness) found on one task.
type Score struct {
	Task   string
	Metric string // as lm-eval names it, with the filter that extracted the answers: "exact_match,strict-match"
	Value  float64
	Stderr model.Optional[float64]
}

// accuracyMetrics are the metrics that count as a score, in order of preference. Perplexity and its like, where lower wins, do not.
var accuracyMetrics = []string{"exact_match", "acc", "acc_norm", "pass@1", "pass_at_1", "prompt_level_strict_acc", "math_verify", "em", "f1"}

var errNotEval = fmt.Errorf("%w of lm-eval", ErrNotResult)

// ReadEval returns the score of each task in a results*.json of lm-eval. For a group of tasks it returns only the group's
// score, because those of its subtasks are too noisy to pass or fail a config. The error is [ErrNotResult] for any other
// kind of file.
func ReadEval(path string) ([]Score, error) {
	report, err := readEvalReport(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var scores []Score
	inGroup := map[string]bool{}
	report.Get("results").ForEach(func(task, figures gjson.Result) bool {
		if score, ok := scoreOf(figures); ok {
			score.Task = safeText(task.Str)
			scores = append(scores, score)
			markSubtasks(report.Get("group_subtasks"), task.Str, inGroup)
		}
		return true
	})
	scores = slices.DeleteFunc(scores, func(s Score) bool { return inGroup[s.Task] })
	if len(scores) == 0 {
		return nil, errors.New(path + ": no task has one of these scores: " + strings.Join(accuracyMetrics, ", "))
	}
	return scores, nil
}

func readEvalReport(path string) (gjson.Result, error) {
	var none gjson.Result
	f, err := os.Open(path)
	if err != nil {
		return none, withoutPath(err)
	}
	defer f.Close()
	data, err := readAll(f, 0)
	if err == nil {
		data, err = display.Decode(data)
	}
	switch {
	case err != nil:
		return none, err
	case len(data) == 0:
		return none, errEmpty
	case !isJSON(data):
		return none, errNotEval
	}
	report, err := firstValue(data)
	if err == nil && !report.Get("results").IsObject() {
		err = errNotEval
	}
	return report, err
}

// markSubtasks marks every task below a group, at any depth. groups maps each group to its tasks.
func markSubtasks(groups gjson.Result, group string, marked map[string]bool) {
	for _, task := range groups.Get(gjson.Escape(group)).Array() {
		if !marked[task.Str] && task.Str != group {
			marked[task.Str] = true
			markSubtasks(groups, task.Str, marked)
		}
	}
}

// scoreOf picks the first of accuracyMetrics that a task has. If lm-eval reports it under several answer filters, the strict
// filter wins.
func scoreOf(figures gjson.Result) (score Score, found bool) {
	var o object
	o.splitFields(figures)
	for _, accuracy := range accuracyMetrics {
		for _, f := range o.fields {
			metric, filter, _ := strings.Cut(f.name, ",")
			value := number(f.value)
			if metric != accuracy || math.IsNaN(value) || found && !strings.Contains(filter, "strict") {
				continue
			}
			found = true
			score = Score{Metric: safeText(f.name), Value: value}
			if stderr := number(o.get(strings.TrimSuffix(metric+"_stderr,"+filter, ","))); stderr >= 0 {
				score.Stderr = model.Known(stderr)
			}
		}
		if found {
			break
		}
	}
	return score, found
}
