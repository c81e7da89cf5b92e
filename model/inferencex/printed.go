package inferencex

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/redact"
)

// This file reads a CI matrix that InferenceX's own generator script printed: a JSON list of entries, each a benchmark to run.
// An entry is either fixed-length or agentic (a replay of coding agents' traces). A Dialect is a version of InferenceX.
// A multi-node entry describes its prefill and decode workers separately, under those two keys. conc is the concurrency.

// The JSON keys that an [Entry] has fields for. Any other key becomes an environment variable of the job's launch script.
var (
	commonEntryKeys = []string{"image", "model", "model-prefix", "precision", "framework", "runner", "conc", "exp-name"}
	lengthsKeys     = []string{"isl", "osl", "max-model-len"}
	agenticKeys     = []string{"scenario-type", "kv-offloading", "total-cpu-dram-gb", "duration"}
	knownEntryKeys  = slices.Concat(commonEntryKeys, lengthsKeys, agenticKeys, parallelismKeys, extraParallelismKeys, prefillDecodeKeys, routingKeys,
		[]string{"kv-offload-backend", "spec-decoding", "disagg", "run-eval", "eval-only", "eval-conc", "eval-all-concs"})
	knownWorkerKeys = slices.Concat(workerKeys, parallelismKeys, extraParallelismKeys, []string{"hardware"})
)

// ReadMatrix parses a printed matrix. d is the dialect of the InferenceX checkout that read reads from, and name is the
// matrix's file name, for errors.
func ReadMatrix(d Dialect, name string, printed []byte, read ReadFile) (*Matrix, error) {
	entries, err := d.readEntries(name, printed)
	if err != nil {
		return nil, err
	}
	if !read.has(d.RunnersFile()) {
		return nil, fmt.Errorf("this is not the root of an InferenceX checkout that sweeptui knows, since it has no %s; "+
			"run this from the root of one that has that file or %s", d.RunnersFile(), October.Path(PythonLauncher))
	}
	m := &Matrix{Dialect: d, Entries: entries, warned: map[string]bool{}}
	m.runners, err = d.readLabels(readDocument(d.RunnersFile(), read)) // the GitHub runners (machines) that have each label
	if err != nil {
		return nil, err
	}
	variables := map[string]bool{}
	for _, e := range entries {
		for _, p := range e.Extra {
			variables[p.Name+" as "+variableFor(p.Name)] = true
		}
	}
	// A checkout with a Python package gets its variables from its workflow files, so it needs no warning.
	if len(variables) > 0 && !d.HasPythonPackage() {
		m.warn("keys that sweeptui does not know go to the launchers as variables: %s",
			display.Printable(strings.Join(slices.Sorted(maps.Keys(variables)), ", ")))
	}
	return m, nil
}

func (d Dialect) readEntries(name string, printed []byte) ([]Entry, error) {
	if len(printed) > MaxFileSize {
		return nil, fmt.Errorf("%s: is larger than %d MB", name, MaxFileSize>>20)
	}
	text, err := display.Decode(printed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var items []model.Value
	if err := json.Unmarshal(text, &items); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line := 1 + bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n"))
			return nil, Place{File: name, Line: line}.errorf("%v; a matrix is the JSON list that upstream's generator prints", err)
		}
		return nil, fmt.Errorf("%s: a matrix is the JSON list that upstream's generator prints, and this is not a list", name)
	}
	entries := make([]Entry, len(items))
	for i, item := range items {
		at := Place{File: name, Entry: i + 1}
		entries[i], err = d.readEntry(item)
		if err != nil {
			return nil, at.errorf("%v", err)
		}
		entries[i].at = at
	}
	return entries, nil
}

func (d Dialect) readEntry(item model.Value) (Entry, error) {
	e := Entry{SpecDecoding: none, originalJSON: item.Fields()}
	if !item.IsMapping() {
		return e, errors.New("an entry must be a JSON object")
	}
	known := filtered(e.originalJSON, func(p model.Param) bool { return slices.Contains(knownEntryKeys, p.Name) && p.Value != "" })
	if err := checkKeys(known); err != nil {
		return e, err
	}
	if err := json.Unmarshal([]byte(model.ValueOf(model.Params(known))), &e); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			// path.Ext takes the last part of a dotted field name.
			return e, fmt.Errorf("%s cannot be a %s", path.Ext("." + wrong.Field)[1:], wrong.Value)
		}
		return e, err
	}
	if len(e.Conc.Values) == 0 || !e.Multinode() && len(e.Conc.Values) > 1 {
		return e, errors.New("conc must be one number, or for a multi-node entry a list that is not empty")
	}
	if e.Multinode() {
		e.Parallelism = nil
		d.fillExtraParallelism(&e.Prefill.Parallelism)
		d.fillExtraParallelism(&e.Decode.Parallelism)
	} else {
		d.fillExtraParallelism(e.Parallelism)
	}
	if e.Agentic != nil && e.Scenario == agenticCoding {
		e.Lengths = nil
	} else {
		e.Agentic = nil
	}
	// Jobs that would get the same name are told apart by the words of configKey. The JSON has no such field, so use the
	// key srt-recipe, the path of the server's configuration file.
	serverFile := e.originalJSON.Get("srt-recipe").String()
	e.configKey = strings.NewReplacer(".yaml", "", "/", "-", ":", "-", "_", "-").Replace(serverFile)
	return e, e.keepUnknownKeys()
}

// checkKeys refuses an entry that lacks a required key, or has a scenario-type whose results sweeptui cannot check.
func checkKeys(entry model.Params) error {
	required := slices.Clone(commonEntryKeys)
	switch scenario := entry.Get("scenario-type").String(); scenario {
	case agenticCoding:
		required = append(required, agenticKeys...)
	case "", fixedSeqLen:
		required = append(required, lengthsKeys...)
	default:
		return fmt.Errorf("sweeptui cannot check the results of scenario-type %.40q; generate the matrix with --scenario-type %s",
			scenario, strings.Join(scenarioTypes, " "))
	}
	if entry.Get("prefill") == "" && entry.Get("decode") == "" {
		return requireKeys("the entry", entry, slices.Concat(required, parallelismKeys))
	}
	if err := requireKeys("the entry", entry, slices.Concat(required, prefillDecodeKeys)); err != nil {
		return err
	}
	for _, side := range prefillDecodeKeys {
		if err := requireKeys(side, entry.Get(side).Fields(), slices.Concat([]string{"num-worker"}, parallelismKeys)); err != nil {
			return err
		}
	}
	return nil
}

func requireKeys(what string, object model.Params, keys []string) error {
	if missing := filtered(keys, func(key string) bool { return object.Get(key) == "" }); len(missing) > 0 {
		return fmt.Errorf("%s lacks %s", what, strings.Join(missing, ", "))
	}
	return nil
}

// fillExtraParallelism sets any missing degree of pipeline or context parallelism (pp, dcp-size, pcp-size) to 1. It does nothing
// if the entry gives none of them and the dialect predates them.
func (d Dialect) fillExtraParallelism(s *Parallelism) {
	if s.ExtraParallelism != nil || d.traits().hasExtraParallelism {
		given := s.extraOrDefault()
		s.ExtraParallelism = &ExtraParallelism{PP: max(given.PP, 1), DCP: max(given.DCP, 1), PCP: max(given.PCP, 1)}
	}
}

// keepUnknownKeys copies the unknown keys into e.Extra. A key inside prefill or decode gets a name such as prefill.batch-size.
func (e *Entry) keepUnknownKeys() error {
	collect := func(prefix string, object model.Params, known []string) {
		for _, p := range object {
			if !slices.Contains(known, p.Name) {
				e.Extra = append(e.Extra, model.Param{Name: prefix + p.Name, Value: p.Value})
			}
		}
	}
	collect("", e.originalJSON, knownEntryKeys)
	for _, side := range prefillDecodeKeys {
		collect(side+".", e.originalJSON.Get(side).Fields(), knownWorkerKeys)
	}
	slices.SortStableFunc(e.Extra, func(a, b model.Param) int { return strings.Compare(a.Name, b.Name) })
	for _, p := range e.Extra {
		name := variableFor(p.Name)
		text := p.Value.String()
		switch {
		case !variableName().MatchString(name) || strings.ContainsRune(text, 0):
			return fmt.Errorf("the key %.60q cannot be passed on as a variable", p.Name)
		case redact.IsSecret(name, text) || len(redact.SecretsIn(text)) > 0:
			return fmt.Errorf("%s holds a secret, and a run keeps none; take it out of the matrix and export %s", p.Name, name)
		}
	}
	return nil
}

// variableFor returns the environment variable for a key, as InferenceX's workflows mostly name it: SRT_RECIPE for srt-recipe.
func variableFor(key string) string {
	return strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(key))
}
