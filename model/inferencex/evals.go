package inferencex

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
)

// This file checks and tabulates the output of InferenceX's accuracy evals (lm-eval), as its CI does. The details depend on the
// Dialect, the version of InferenceX, whose traits say which features it has. "conc" is InferenceX's word for concurrency.

// EvalMeta names the file in which an eval job records its settings and concurrencies.
const EvalMeta = "meta_env.json"

// An EvalFile is a JSON file that an eval job wrote.
type EvalFile struct {
	Path   string
	Fields model.Params
}

// An EvalDir is the output directory of one eval job.
type EvalDir struct {
	Meta  model.Params // nil without an EvalMeta file
	Files []EvalFile   // the other JSON files, oldest first
}

// defaultThreshold is the minimum score for a task that InferenceX's thresholds file does not list.
const defaultThreshold = 0.85

// Thresholds returns the minimum score on each task for the job's model, from the InferenceX checkout's thresholds file.
func (j *Job) Thresholds(read ReadFile) (map[string]float64, error) {
	doc := readDocument(j.Dialect.traits().thresholdsFile, read)
	if errors.Is(doc.err, fs.ErrNotExist) {
		return nil, nil
	}
	root := doc.root.record()
	tasks := root.fields
	if j.Dialect.traits().modelThresholds {
		tasks = append(root.optional("default").entries(), root.optional("models").record().optional(j.Entry.ModelPrefix).entries()...)
	}
	thresholds := map[string]float64{}
	for _, task := range tasks {
		thresholds[task.name] = task.number()
	}
	return thresholds, doc.err
}

// A LowScore is the error for a score below its threshold.
type LowScore struct {
	Task, Metric     string
	Score, Threshold float64
}

func (s *LowScore) Error() string {
	return fmt.Sprintf("%s scored %.4g on %s, below its threshold of %g", s.Task, s.Score, s.Metric, s.Threshold)
}

// CheckEval says why an eval does not pass, or returns nil.
func (j *Job) CheckEval(dir EvalDir, thresholds map[string]float64) error {
	results := filtered(dir.Files, func(f EvalFile) bool { return strings.HasPrefix(path.Base(f.Path), "results") })
	scores := 0
	for _, file := range results {
		for _, task := range file.Fields.Get("results").Fields() {
			least, listed := thresholds[task.Name]
			if !listed {
				least = defaultThreshold
			}
			for _, metric := range task.Value.Fields() {
				score, isNumber := metric.Value.Number()
				if !isNumber || !strings.HasPrefix(metric.Name, "exact_match,") || strings.Contains(metric.Name, "stderr") {
					continue
				}
				scores++
				if score < least {
					return &LowScore{task.Name, metric.Name, score, least}
				}
			}
		}
	}
	switch {
	case scores == 0:
		return errors.New("the eval's results hold no exact_match score")
	case j.Dialect.traits().multiNodeEvals && j.Entry.Multinode():
		return checkEvalConcs(distinct(j.evalConcs()), dir.Meta, results)
	}
	return nil
}

// checkEvalConcs checks that the eval has a result for exactly the concurrencies that it was asked for.
func checkEvalConcs(asked []int, meta model.Params, results []EvalFile) error {
	if meta == nil {
		return errors.New("the eval left no " + EvalMeta)
	}
	if meta.Get("eval_concs") == "" {
		if conc := parseIntOr(meta.Get("conc"), 0); len(results) != 1 || !slices.Equal(asked, []int{conc}) {
			return fmt.Errorf("the eval was asked for concurrency %v, but left %s for %d", asked, display.Plural(len(results), "result"), conc)
		}
		return nil
	}
	var inFileNames []int
	for _, file := range results {
		inFileNames = append(inFileNames, concInName(file.Path))
	}
	for _, got := range [][]int{integers(meta.Get("completed_eval_concs")), integers(meta.Get("eval_concs")), inFileNames} {
		if !slices.Equal(distinct(got), asked) {
			return fmt.Errorf("the eval was asked for concurrencies %v, but has %v", asked, distinct(got))
		}
	}
	if failed := integers(meta.Get("failed_eval_concs")); len(failed) > 0 {
		return fmt.Errorf("the eval failed at concurrencies %v", failed)
	}
	return nil
}

var concSuffix = lazy.Regexp(`_conc(\d+)(_\d+)?\.json$`)

// concInName returns the concurrency in a result file's name, or 0 if the name has none.
func concInName(file string) int {
	match := concSuffix().FindStringSubmatch(file)
	if match == nil {
		return 0
	}
	return parseIntOr(model.Value(match[1]), 0)
}

// parseIntOr reads a number that may be in quotes.
func parseIntOr(v model.Value, fallback int) int {
	if n, err := strconv.ParseFloat(v.String(), 64); err == nil {
		return int(n)
	}
	return fallback
}

func integers(list model.Value) (values []int) {
	for _, item := range list.Items() {
		values = append(values, parseIntOr(item, 0))
	}
	return values
}

// EvalRows returns the rows of agg_eval_all.json, the file in which InferenceX's CI collects all eval scores.
func (d Dialect) EvalRows(dirs []EvalDir) []model.Params {
	rows := []model.Params{}
	for _, dir := range dirs {
		if dir.Meta == nil {
			continue
		}
		sources := d.evalSources(dir)
		for _, conc := range slices.Sorted(maps.Keys(sources)) {
			for _, task := range sources[conc].Fields.Get("results").Fields() {
				rows = append(rows, d.evalRow(dir.Meta, conc, sources[conc], task))
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b model.Params) (order int) {
		for _, key := range []string{"model_prefix", "hw", "framework", "precision", "spec_decoding"} {
			order = cmp.Or(order, strings.Compare(a.Get(key).String(), b.Get(key).String()))
		}
		for _, key := range []string{"tp", "ep", "conc"} {
			order = cmp.Or(order, parseIntOr(a.Get(key), 0)-parseIntOr(b.Get(key), 0))
		}
		return order
	})
	return rows
}

// evalSources returns the newest lm-eval file for each concurrency that the eval completed.
func (d Dialect) evalSources(dir EvalDir) map[int]EvalFile {
	askedConcs := dir.Meta.Get("eval_concs")
	completed := integers(cmp.Or(dir.Meta.Get("completed_eval_concs"), askedConcs))
	sources := map[int]EvalFile{}
	for _, file := range dir.Files {
		_, isEval := file.Fields.Lookup("lm_eval_version")
		switch {
		case !isEval:
		case !d.traits().multiNodeEvals || !askedConcs.IsList():
			sources[parseIntOr(dir.Meta.Get("conc"), 0)] = file
		case slices.Contains(completed, concInName(file.Path)):
			sources[concInName(file.Path)] = file
		}
	}
	return sources
}

// nestedValue follows keys into nested objects, and gives null where one is missing.
func nestedValue(object model.Params, keys ...string) (v model.Value) {
	for _, key := range keys {
		v = object.Get(key)
		object = v.Fields()
	}
	return v
}

func (d Dialect) evalRow(meta model.Params, conc int, file EvalFile, task model.Param) model.Params {
	metaText := func(key string) string { return cmp.Or(meta.Get(key).String(), "unknown") }
	config := nestedValue(file.Fields, "configs", task.Name).Fields()
	// The keys are InferenceX's: hw is the kind of GPU, and n_eff the number of questions that were scored.
	var row jsonObject
	add(&row, "model_prefix", metaText("infmax_model_prefix"))
	add(&row, "model", cmp.Or(file.Fields.Get("model_name").String(), nestedValue(config, "metadata", "model").String(), metaText("model")))
	add(&row, "hw", strings.ToUpper(metaText("hw")))
	add(&row, "framework", strings.ToLower(metaText("framework")))
	add(&row, "precision", strings.ToLower(metaText("precision")))
	add(&row, "spec_decoding", metaText("spec_decoding"))
	d.addEvalParallelism(&row, meta)
	add(&row, "conc", conc)
	add(&row, "task", task.Name)
	d.addScores(&row, task.Value.Fields(), config)
	add(&row, "n_eff", nestedValue(file.Fields, "n-samples", task.Name, "effective"))
	add(&row, "source", file.Path)
	return model.Params(row)
}

// addEvalParallelism adds tp, ep and data-parallel attention: for the whole server and, in versions that have multi-node evals,
// for its prefill and decode workers.
func (d Dialect) addEvalParallelism(row *jsonObject, meta model.Params) {
	attention := func(prefix string) string {
		return strings.ToLower(cmp.Or(meta.Get(prefix+"dp_attention").String(), meta.Get("dp_attention").String(), none))
	}
	for _, key := range []string{"tp", "ep"} {
		size := meta.Get(key)
		if size == "" && d.traits().multiNodeEvals {
			size = meta.Get("prefill_" + key)
		}
		add(row, key, parseIntOr(size, 1))
	}
	multinode := d.traits().multiNodeEvals && strings.EqualFold(meta.Get("is_multinode").String(), "true")
	prefill := attention("prefill_")
	decode := attention("decode_")
	switch {
	case !multinode:
		add(row, "dp_attention", attention(""))
	case prefill == decode:
		add(row, "dp_attention", prefill)
	default:
		add(row, "dp_attention", "prefill="+prefill+",decode="+decode)
	}
	if !d.traits().multiNodeEvals {
		return
	}
	add(row, "is_multinode", multinode)
	add(row, "isl", parseIntOr(meta.Get("isl"), 0))
	add(row, "osl", parseIntOr(meta.Get("osl"), 0))
	for _, prefix := range workerPrefixes {
		for _, key := range []string{"tp", "ep"} {
			add(row, prefix+key, parseIntOr(cmp.Or(meta.Get(prefix+key), meta.Get(key)), 1))
		}
		add(row, prefix+"dp_attention", attention(prefix))
		add(row, prefix+"num_workers", parseIntOr(meta.Get(prefix+"num_workers"), 1))
	}
}

// addScores adds a task's exact-match (em) scores and their standard errors (se). lm-eval gives a score for each filter, which is
// a strict or flexible way to extract the answer from a reply. The main score is the strict exact match, or else the accuracy.
func (d Dialect) addScores(row *jsonObject, results, config model.Params) {
	type pair struct{ score, stderr model.Value }
	read := func(metric, filter string) pair {
		return pair{results.Get(metric + filter), results.Get(metric + "_stderr" + filter)}
	}
	metric := "exact_match"
	if listed := config.Get("metric_list").Items(); len(listed) > 0 {
		metric = cmp.Or(listed[0].Fields().Get("metric").String(), metric)
	}
	var strict, flexible, accuracy pair
	filters := config.Get("filter_list").Items()
	for _, filter := range filters {
		switch name := filter.Fields().Get("name").String(); {
		case slices.ContainsFunc(d.traits().strictFilters, func(word string) bool { return strings.Contains(name, word) }):
			strict = read(metric, ","+name)
		case strings.Contains(name, "flex") || strings.Contains(name, "extract"):
			flexible = read(metric, ","+name)
		}
	}
	if len(filters) == 0 {
		accuracy = read("acc", "")
		if accuracy.score == "" {
			strict = read(metric, "")
		}
	}
	var main pair
	var name model.Value
	switch {
	case strict.score != "":
		main = strict
		name = model.ValueOf("em_strict")
	case accuracy.score != "":
		main = accuracy
		name = model.ValueOf("accuracy")
	}
	add(row, "em_strict", strict.score)
	add(row, "em_strict_se", strict.stderr)
	add(row, "em_flexible", flexible.score)
	add(row, "em_flexible_se", flexible.stderr)
	add(row, "score", main.score)
	add(row, "score_se", main.stderr)
	add(row, "score_name", name)
}
