package fakegithub

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"sweeptui/runner/testenv"
)

// The default is where .ci/run puts it.
var descriptionFile = flag.String("openapi", "/opt/sweeptui-ci/share/octokit-openapi-24.0.0/api.github.com.json",
	"generated/api.github.com.json of the npm package @octokit/openapi")

// A description is GitHub's OpenAPI description of its REST API, with a compiler for the JSON Schemas in it.
type description struct {
	document map[string]any
	compiler *jsonschema.Compiler
}

func readDescription(t *testing.T) description {
	file, err := os.Open(*descriptionFile)
	if errors.Is(err, fs.ErrNotExist) {
		testenv.Skip(t, "GitHub's OpenAPI description is not installed (.ci/run installs it): "+err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	document, err := jsonschema.UnmarshalJSON(file)
	if err != nil {
		t.Fatal(err)
	}
	allowNulls(document)
	d := description{document.(map[string]any), jsonschema.NewCompiler()}
	d.compiler.DefaultDraft(jsonschema.Draft7)
	d.compiler.AssertFormat()
	if err := d.compiler.AddResource("github.json", document); err != nil {
		t.Fatal(err)
	}
	return d
}

// allowNulls turns OpenAPI 3.0's "nullable: true", which JSON Schema lacks, into a type that includes null.
func allowNulls(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			allowNulls(item)
		}
	case map[string]any:
		if kind, ok := node["type"].(string); ok && node["nullable"] == true {
			node["type"] = []any{kind, "null"}
			if values, ok := node["enum"].([]any); ok {
				node["enum"] = append(values, nil)
			}
		}
		for _, value := range node {
			allowNulls(value)
		}
	}
}

// at follows a path of keys, and any $ref on the way. It returns the node there, or nil, and the node's JSON pointer.
func (d description) at(keys ...string) (node map[string]any, pointer string) {
	node = d.document
	for _, key := range keys {
		node, _ = node[key].(map[string]any)
		pointer += "/" + strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(key)
		if reference, ok := node["$ref"].(string); ok {
			node, pointer = d.at(strings.Split(reference, "/")[1:]...)
		}
	}
	return node, pointer
}

// check requests path, and validates the response against the schema of the operation, which is the path with placeholders.
func (d description) check(t *testing.T, s *Server, method, operation, path string, code int) {
	t.Helper()
	request, _ := http.NewRequest(method, s.URL+"/repos/"+Repository+"/actions/"+path, nil)
	request.Header.Set("Authorization", "Bearer "+Token)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	keys := []string{"paths", "/repos/{owner}/{repo}/actions/" + operation, strings.ToLower(method), "responses", strconv.Itoa(code)}
	if described, _ := d.at(keys...); described == nil || response.StatusCode != code {
		t.Fatalf("%s %s gave %d, want %d; described: %t", method, path, response.StatusCode, code, described != nil)
	}
	if code == http.StatusFound {
		if response.Header.Get("Location") == "" {
			t.Errorf("%s has no Location", path)
		}
		return
	}
	_, pointer := d.at(append(keys, "content", "application/json", "schema")...)
	schema, err := d.compiler.Compile("github.json#" + pointer)
	if err != nil {
		t.Fatal(err)
	}
	body, err := jsonschema.UnmarshalJSON(response.Body)
	if err == nil {
		err = schema.Validate(body)
	}
	if err != nil {
		t.Errorf("%s %s: %v", method, path, err)
	}
	if schema.Validate(map[string]any{"id": "text", "total_count": "text", "message": 1.0}) == nil {
		t.Errorf("the schema of %s accepts anything", operation)
	}
}

func TestAnswersFollowGitHubsDescription(t *testing.T) {
	d := readDescription(t)
	s := Start(t)
	run := s.NewRun(1)
	runPath := fmt.Sprintf("runs/%d", run.id)
	checkLists := func() {
		t.Helper()
		d.check(t, s, "GET", "runs/{run_id}", runPath, 200)
		d.check(t, s, "GET", "runs/{run_id}/attempts/{attempt_number}", runPath+"/attempts/1", 200)
		d.check(t, s, "GET", "runs/{run_id}/jobs", runPath+"/jobs?filter=all&per_page=100&page=1", 200)
		d.check(t, s, "GET", "runs/{run_id}/artifacts", runPath+"/artifacts?per_page=100&page=1", 200)
	}
	checkLists()

	run.Queue("waits", "gpu")
	run.Queue("runs", "gpu").Start("gpu_0")
	run.Queue("is skipped", "gpu").End("skipped", "")
	run.Queue("succeeds", "gpu").Start("gpu_1").End("success", "")
	failed := run.Queue("fails", "gpu").Start("gpu_2")
	failed.End("failure", "")
	artifact := run.Upload("results", map[string]string{"a.json": "{}"})
	checkLists()

	const download = "artifacts/{artifact_id}/{archive_format}"
	zipPath := fmt.Sprintf("artifacts/%d/zip", artifact.id)
	d.check(t, s, "GET", download, zipPath, 302)
	artifact.Expire()
	d.check(t, s, "GET", download, zipPath, 410)
	d.check(t, s, "GET", "jobs/{job_id}/logs", fmt.Sprintf("jobs/%d/logs", failed.id), 302)

	d.check(t, s, "POST", "jobs/{job_id}/rerun", fmt.Sprintf("jobs/%d/rerun", failed.id), 403)
	d.check(t, s, "POST", "runs/{run_id}/cancel", runPath+"/cancel", 202)
	run.Finish()
	d.check(t, s, "POST", "runs/{run_id}/cancel", runPath+"/cancel", 409)
	checkLists()
	d.check(t, s, "POST", "jobs/{job_id}/rerun", fmt.Sprintf("jobs/%d/rerun", failed.id), 201)
	run.Finish()
	d.check(t, s, "POST", "runs/{run_id}/rerun-failed-jobs", runPath+"/rerun-failed-jobs", 201)
	checkLists()
}
