package sweep

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"sweeptui/model"
)

// Schema is the JSON Schema of a sweep file. serverAndLoad and anyServer are valid YAML that completes a file.
func TestTheSchemaAgreesWithTheParser(t *testing.T) {
	document, err := validator.UnmarshalJSON(bytes.NewReader(Schema(executors)))
	if err != nil {
		t.Fatal(err)
	}
	compiler := validator.NewCompiler()
	if err := compiler.AddResource("sweep.schema.json", document); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("sweep.schema.json")
	check := func(text string, valid bool) {
		t.Helper()
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		_, parseErr := Parse("sweep.yaml", []byte(text), executors...)
		if err := compiled.Validate(value); (err == nil) != valid || (parseErr == nil) != valid {
			t.Errorf("the schema says %v, and the parser %v, of:\n%s", err, parseErr, text)
		}
	}
	files, _ := filepath.Glob("../../demo/*/*.yaml")
	if len(files) < 10 {
		t.Errorf("the starters and examples are only %v", files)
	}
	for _, path := range files {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		check(string(text), true)
	}
	// Keys that begin with x- are free, and so are the keys of a load for a user's own client.
	check("x-anchors: [1]\ntrials: {min: 2, max: 4}\nmargin: 5%\nfail-fast: 2"+serverAndLoad, true)
	check("client: {command: c}\nload: {anything: goes}", true)
	// Each of these has a misspelt or unknown key, or a value that its key does not take.
	for _, bad := range []string{"trails: 3", "resources: {gpu: 1}", "resources: {gpus: two}", "rank: tpot.avg", "executor: k8s", "trials: {most: 3}", "canary: 3", "env: [A]"} {
		check(bad+serverAndLoad, false)
	}
	for _, bad := range []string{"concurency: 1", "concurrency: many", "rate: 1, api: rest", "rate: {serach: [1, 2]}", "rate: 1, extra: 1"} {
		check(anyServer+"load: {isl: 8, osl: 4, "+bad+"}", false)
		check(anyServer+"load: [{isl: 8, osl: 4, "+bad+"}]", false)
	}
	if !bytes.Contains(Schema(executors), []byte("GPUs on each node")) {
		t.Error("the schema describes no key")
	}
}

// keysOf lists the sweep-file keys that a struct's json tags declare, as dotted paths such as server.command.
func keysOf(t reflect.Type, prefix string) (keys []string) {
	for field := range t.Fields() {
		if key := field.Tag.Get("json"); key != "" {
			below := keysOf(field.Type, prefix+key+".")
			keys = append(keys, below...)
			if below == nil {
				keys = append(keys, prefix+key)
			}
		}
	}
	return keys
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/sweep-file.md")
	if err != nil {
		t.Fatal(err)
	}
	// file, trialRange and search are the structs that a sweep file is decoded into.
	keys := append(keysOf(reflect.TypeFor[file](), ""), keysOf(reflect.TypeFor[trialRange](), "trials.")...)
	keys = append(keys, keysOf(reflect.TypeFor[search](), "")...)
	// The names that sweeptui sets for expressions, such as port and out.
	keys = append(keys, attemptNames...)
	keys = append(keys, trialNames...)
	for _, key := range model.LoadKeys {
		keys = append(keys, "load."+key.Name)
	}
	for _, key := range keys {
		if !strings.Contains(string(page), "`"+key+"`") {
			t.Errorf("%s is not in the reference", key)
		}
	}
}
