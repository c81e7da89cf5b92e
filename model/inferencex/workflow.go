package inferencex

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// This file evaluates InferenceX's GitHub Actions workflow files, to give each job the environment variables and time limit that
// it has in InferenceX's CI. A job's entry is its item of the CI matrix.

// The reusable workflows that run one job. Their env says which variable each key of an entry becomes.
const (
	singleNodeWorkflow = ".github/workflows/benchmark-tmpl.yml"
	multiNodeWorkflow  = ".github/workflows/benchmark-multinode-tmpl.yml"
)

// checkoutPlaceholder stands, in a job's Variables, for the path of the attempt's own copy of the InferenceX checkout.
const checkoutPlaceholder = "${{ github.workspace }}"

var variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)

// A workflow is the inputs, variables and time limit that a reusable workflow file declares. Each value is a YAML node with its key.
type workflow struct {
	inputs  []value
	env     []value
	timeout value

	*evaluator // of ${{ }} expressions
}

// unsupportedWorkflow wraps the error of a workflow that sweeptui cannot evaluate as GitHub would.
func unsupportedWorkflow(err error) error {
	return fmt.Errorf("sweeptui cannot run this checkout as its CI would: %w\n"+
		"Update sweeptui, or edit that file in your checkout: jobs take it as it is, committed or not", err)
}

func readWorkflow(file string, read ReadFile) (*workflow, error) {
	doc := readDocument(file, read)
	job := doc.root.lookUp("jobs", "benchmark")
	w := &workflow{
		inputs:  doc.root.lookUp("on", "workflow_call", "inputs").entries(),
		env:     append(doc.root.lookUp("env").entries(), job.lookUp("env").entries()...),
		timeout: job.lookUp("timeout-minutes"),

		evaluator: newEvaluator(),
	}
	doc.root.failUnless(slices.ContainsFunc(w.inputs, func(input value) bool { return input.name == "config" }), "the workflow has no input named config")
	return w, doc.err
}

// applyWorkflows gives each job the variables and the time limit that the checkout's workflow would.
func applyWorkflows(jobs []*Job, read ReadFile) error {
	fileOf := func(j *Job) string {
		if j.Entry.Multinode() {
			return multiNodeWorkflow
		}
		return singleNodeWorkflow
	}
	for _, jobs := range groupJobs(jobs, fileOf) {
		w, err := readWorkflow(fileOf(jobs[0]), read)
		if err != nil {
			return unsupportedWorkflow(err)
		}
		for _, j := range jobs {
			if err := w.apply(j); err != nil {
				return unsupportedWorkflow(err)
			}
		}
	}
	return nil
}

// apply sets the job's Variables and Minutes. They are saved with the run, so they must hold no secret.
func (w *workflow) apply(j *Job) error {
	inputs := w.inputsOf(j)
	masker := j.Masker(nil) // knows the secrets in the entry's additional-settings, a list of NAME=value
	for _, v := range w.env {
		text, inherited, err := w.evaluate(v, inputs)
		switch {
		case err != nil:
			return err
		case !variableName().MatchString(v.name) || strings.ContainsRune(text, 0):
			return v.place().errorf("%.60q cannot be a variable", v.name)
		case masker.Mask(text) != text:
			return v.place().errorf("%s would hold a secret of additional-settings, and a run keeps none", v.name)
		case !inherited:
			j.Variables = append(j.Variables, v.name+"="+text)
		}
	}
	if !w.timeout.given() {
		return nil
	}
	text, _, err := w.evaluate(w.timeout, inputs)
	if err != nil {
		return err
	}
	j.Minutes, err = strconv.Atoi(text)
	if err != nil || j.Minutes <= 0 || j.Minutes > maxMinutes {
		return w.timeout.place().errorf("timeout-minutes is %.40q", text)
	}
	return nil
}

const maxMinutes = 365 * 24 * 60

// evaluate returns a value with its expressions filled in. inherited reports that the value uses a secret or variable
// of the GitHub repository; the job then inherits that variable from the user's shell.
func (w *workflow) evaluate(v value, inputs model.Params) (text string, inherited bool, err error) {
	text, err = w.interpolate(v.node.Value, func(context, name string) (model.Value, error) {
		switch {
		case context == "inputs":
			return inputs.Get(name), nil
		case context == "secrets" || context == "vars":
			inherited = true
			return "", nil
		case context == "github" && name == "workspace":
			return model.ValueOf(checkoutPlaceholder), nil
		}
		return "", fmt.Errorf("%s.%s is known only on GitHub", context, name)
	})
	if err != nil {
		return "", false, v.place().errorf("%s: %v", v.name, err)
	}
	return text, inherited, nil
}

// inputsOf returns the workflow's inputs for a job, as InferenceX's e2e-tests.yml passes them. A few are computed;
// any other input is the entry's key of the same name, or else the input's default.
func (w *workflow) inputsOf(j *Job) (inputs model.Params) {
	e := &j.Entry
	// The entry's "conc", its concurrencies, is computed below. An eval is not passed require-power, nor a benchmark the eval- keys.
	given := filtered(e.originalJSON, func(p model.Param) bool {
		if j.Eval {
			return p.Name != "conc" && p.Name != "require-power"
		}
		return p.Name != "conc" && !strings.HasPrefix(p.Name, "eval-")
	})
	computed := jsonObject{}
	add(&computed, "config", string(model.ValueOf(e.originalJSON)))
	add(&computed, "conc-list", string(model.ValueOf(e.Conc.Values)))
	add(&computed, "run-eval", j.Eval)
	add(&computed, "eval-only", j.Eval)
	if e.Agentic != nil { // a replay of coding agents' traces, which has one concurrency
		add(&computed, "conc", j.agenticConc())
	}
	for _, input := range w.inputs {
		fallback := model.Value("")
		switch v := input.lookUp("default"); {
		case !v.given():
		case kindOf(v.node) == aBoolean:
			fallback = model.ValueOf(v.boolean())
		default:
			fallback = model.ValueOf(v.node.Value)
		}
		v := cmp.Or(model.Params(computed).Get(input.name), model.Params(given).Get(input.name), fallback)
		if input.lookUp("type").text() == "string" {
			v = model.ValueOf(v.String())
		}
		inputs = append(inputs, model.Param{Name: input.name, Value: v})
	}
	return inputs
}
