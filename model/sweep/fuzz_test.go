package sweep

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"sweeptui/model"
	_ "sweeptui/runner/testenv/seeded"
)

// checkErrorOrValidPlan checks that a sweep file gives either an *Error or a plan that can be run.
func checkErrorOrValidPlan(t rapid.TB, data []byte) {
	s, err := Parse("fuzz.yaml", data)
	if _, isSweepError := errors.AsType[*Error](err); isSweepError {
		return
	} else if err != nil {
		t.Fatal(err)
	}
	// Jobs run from the saved plan, so it must come back as it was.
	var saved model.Plan
	text, err := json.Marshal(s.Plan)
	if err := errors.Join(err, json.Unmarshal(text, &saved)); err != nil || model.Hash(saved) != model.Hash(s.Plan) {
		t.Fatalf("the plan does not survive saving: %v", err)
	}
	// taken holds job names, and job IDs after a "/". The empty name is not allowed.
	taken := map[string]bool{"": true}
	for _, job := range s.Plan.Jobs {
		if taken[job.Name] || taken["/"+job.ID] {
			t.Fatalf("job %q in %q is not unique", job.Name, job.ID)
		}
		taken[job.Name] = true
		taken["/"+job.ID] = true
	}
}

// goodFiles returns valid sweep files: the tests' own, and the examples.
func goodFiles(t testing.TB) [][]byte {
	files := [][]byte{[]byte(fullSweep)}
	paths, _ := filepath.Glob("../../demo/examples/*.yaml")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, data)
	}
	return files
}

func FuzzParse(f *testing.F) {
	for _, data := range goodFiles(f) {
		f.Add(data)
	}
	// Seeds for rarer paths: YAML tags that do not fit their values, a user's own client with an eval, and ${{ }} expressions
	// inside shell quotes and a here-document.
	for _, text := range []string{
		"matrix: {a: [!!int null, !!float '[1 ]', !!int '\"x\"']}\n" + serverWithArgs("${{ a }}"),
		"client: {command: 'c ${{ k }}'}\nload: [{k: [1, 2]}, {j: {a: b}}]\neval: {command: e, where: 'true'}",
		serverWithArgs("${{ let x = 1; x }} \"$A${{ port }}\" <<E\n    ${{ job }}\n    E"),
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkErrorOrValidPlan(t, data) })
}

// Fuzzing bytes seldom gives valid YAML, so this test replaces or adds whole keys and values.
func TestAnyValueInAnyPlace(t *testing.T) {
	files := goodFiles(t)
	values := []string{
		"null", "''", "[]", "{}", "[null]", "[[]]", "[{}]", "0", "-1", "0.5", "1e308", "1e-9", ".inf", ".nan", "true", "[1, 2]", "{a: 1}", "1ns", "'${{'", "'${{ }}'",
		"'${{ port }}'", "'${{ tp }}'", "'${{ [tp, 2] }}'", "'${{ concurrency }}'", "'${{ null }}'", "'${{ [] }}'", "'${{ {a: 1} }}'", "'${{ 1 }}${{ isl }}'",
		"{search: [1, 9]}", "{search: null}", "{search: [1, 1e308], step: 1e303}", "{search: ['${{ isl }}', 9999]}", "{min: null}", "[{tp: null}]",
	}
	// Every key of a sweep file (keysOf gives dotted paths, such as server.command), a few others, and the empty key.
	keys := append(keysOf(reflect.TypeFor[file](), ""), "include", "exclude", "url", "tp", "")
	for _, key := range model.LoadKeys {
		keys = append(keys, key.Name)
	}
	rapid.Check(t, func(t *rapid.T) {
		var root yaml.Node
		if err := yaml.Unmarshal(rapid.SampledFrom(files).Draw(t, "file"), &root); err != nil {
			t.Fatal(err)
		}
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			n := root.Content[0]
			at := rapid.IntRange(0, len(n.Content)/2-1).Draw(t, "entry")
			inner := n.Content[2*at+1] // a mapping's Content alternates keys and values
			isFilledMapping := inner.Kind == yaml.MappingNode && len(inner.Content) > 0
			if isFilledMapping && rapid.IntRange(0, 3).Draw(t, "deeper") > 0 {
				n = inner
				at = rapid.IntRange(0, len(inner.Content)/2-1).Draw(t, "entry")
			}
			var value yaml.Node
			if err := yaml.Unmarshal([]byte(rapid.SampledFrom(values).Draw(t, "value")), &value); err != nil {
				t.Fatal(err)
			}
			if rapid.Bool().Draw(t, "add") {
				key := rapid.SampledFrom(keys).Draw(t, "key")
				n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key[strings.LastIndex(key, ".")+1:]}, value.Content[0])
			} else {
				n.Content[2*at+1] = value.Content[0]
			}
		}
		data, err := yaml.Marshal(&root)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("%s", data)
		checkErrorOrValidPlan(t, data)
	})
}
