package inferencex

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
)

// This file turns InferenceX jobs into a sweeptui plan. Each job is one call of a launcher, the InferenceX script that starts a
// server and measures it, for one entry of InferenceX's CI matrix. The planned job's commands are calls of `sweeptui inferencex`.
// A Dialect is a version of InferenceX, and its traits say how that version behaves. An agentic job replays coding agents'
// traces; any other has fixed Lengths of prompt and reply.

// JobVariable carries a [Job], as JSON, to the commands that run it.
const JobVariable = "SWEEPTUI_INFERENCEX_JOB"

// Plan returns a plan of local jobs with no server, since each launcher starts its own. Each attempt copies the InferenceX
// checkout into the directory copies. The caller sets the plan's Dir and MaxParallel.
func (m *Matrix) Plan(jobs []*Job, copiesDir string) *model.Plan {
	plan := &model.Plan{
		Name: planName(jobs), Executor: model.ExecutorLocal, Trials: model.TrialCount{Min: 1, Max: 1},
		Rank: model.OutputTPSPerGPU, Margin: model.DefaultMargin,
		// Collect runs when the run ends, and writes InferenceX's artifacts, which count jobs by kind of machine.
		Collect: append(subcommand("collect", "run", "out"), model.Part{Text: " -- " + shellQuoted(m.MachineKinds())}),
	}
	for _, j := range jobs {
		plan.Jobs = append(plan.Jobs, j.toPlanJob(copiesDir))
	}
	return plan
}

func planName(jobs []*Job) string {
	if models := groupJobs(jobs, func(j *Job) string { return j.Entry.ModelPrefix }); len(models) == 1 {
		return model.Slug("inferencex-" + jobs[0].Entry.ModelPrefix)
	}
	return "inferencex"
}

// shellQuoted writes words as arguments of a shell command.
func shellQuoted(words []string) string {
	text, _ := model.Words.Quote(model.ValueOf(words)) // fails only on a NUL byte; the artifacts then omit kinds of machine without jobs
	return text
}

// subcommand returns the command `sweeptui inferencex NAME`. values name its arguments, which are filled in when an attempt runs.
func subcommand(name string, values ...string) model.Template {
	t := model.Template{{Expr: "sweeptui", Quoting: model.Words}, {Text: " inferencex " + name}}
	for _, value := range values {
		t = append(t, model.Part{Text: " "}, model.Part{Expr: value, Quoting: model.Words})
	}
	return t
}

// key is equal for jobs that run the same thing. eval picks the key of the entry's accuracy eval, or else of its benchmark.
// It clears the fields that do not change what runs, such as where the entry was read from (Source), and hashes the rest.
func (j Job) key(eval bool) string {
	j.Eval = eval
	j.Source = Source{}
	j.CheckoutCopiesDir = ""
	j.Variables = nil // Variables, Minutes and Runners follow from the other fields and the checkout
	j.Minutes = 0
	j.Runners = nil
	j.Entry.RunEval = model.Optional[bool]{}
	return model.Hash(j)
}

// toPlanJob converts the job to a job of a sweeptui plan.
func (j *Job) toPlanJob(copiesDir string) model.Job {
	masked := j.withoutSecrets()
	masked.CheckoutCopiesDir = copiesDir
	key := masked.key(j.Eval)
	planned := model.Job{
		ID: model.JobID(j.Name, model.Hash([]string{j.Name, key})), Name: j.Name, Key: key, Group: j.Group(), Title: display.Printable(j.Title),
		Runner: j.Entry.Runner, Params: j.params(), GPUs: j.Entry.gpus(),
		Resources: model.Resources{Nodes: 1, Timeout: j.Timeout()},
		Env:       []model.EnvVar{{Name: JobVariable, Value: model.Literal(string(model.ValueOf(masked)))}},
		Inputs:    []string{j.Script()},
		Stop:      subcommand("stop"), Launcher: model.Launcher{StopTimeout: j.Timeout()}, // long, so that stopping can wait out an outage of Slurm's controller
	}
	if j.Eval {
		planned.Eval = &model.Eval{Command: subcommand("launch", "out"), For: masked.key(false)} // For is the benchmark that it checks
		return planned
	}
	planned.Client = subcommand("launch", "out", "concurrency")
	planned.Batch = true // one call of the launcher measures all the points
	planned.LoadPoints = j.points()
	return planned
}

// params returns the settings that sweeptui would read from the job's rows in agg_bmk.json, the results file of InferenceX's CI,
// so that a run can be compared with a CI run.
// The image is left out, since a new image is the usual reason to compare.
func (j *Job) params() model.Params {
	var params jsonObject
	if j.Dialect.traits().prefillMayDecode && j.Entry.Multinode() && j.Entry.Decode.Count == 0 {
		j = j.withoutDecode() // the prefill workers decode too, and InferenceX then reports no decode parallelism
	}
	for _, p := range j.settingFields() {
		switch {
		case p.Name == "image" || p.Name == "infmax_model_prefix" || p.Name == "is_multinode":
		case p.Value.IsMapping():
			for _, field := range p.Value.Fields() {
				add(&params, p.Name+"."+field.Name, field.Value)
			}
		case strings.HasSuffix(p.Name, "dp_attention"):
			add(&params, p.Name, p.Value.String() == "true")
		default:
			params = append(params, p)
		}
	}
	if e := &j.Entry; e.Multinode() {
		add(&params, "num_prefill_gpu", e.Prefill.Count*e.Prefill.GPUs())
		add(&params, "num_decode_gpu", e.Decode.Count*e.Decode.GPUs())
	}
	if e := &j.Entry; e.Agentic != nil {
		add(&params, "kv_offloading", e.Offloading)
	}
	return model.Params(params)
}

// points returns a point for each concurrency. They are ForUserClient, as the launcher sends the load, not the built-in client.
func (j *Job) points() (points []model.LoadPoint) {
	e := &j.Entry
	concs := distinct(j.Entry.Conc.Values)
	for _, conc := range concs {
		// Like the params, these labels match what sweeptui reads from agg_bmk.json.
		p := model.LoadPoint{ForUserClient: true, Workload: e.Model + ", scenario " + agenticCoding, LoadGroup: fmt.Sprint("concurrency ", conc)}
		if e.Lengths != nil {
			p.Workload = fmt.Sprintf("%s, %d in, %d out, InferenceX lengths", e.Model, e.ISL, e.OSL)
			p.Values = p.Values.With("isl", model.ValueOf(e.ISL)).With("osl", model.ValueOf(e.OSL))
		}
		p.Values = p.Values.With("concurrency", model.ValueOf(conc))
		p.Key = model.Hash(p.Values)
		p.Workload = display.Printable(p.Workload)
		if len(concs) > 1 {
			p.Name = fmt.Sprint("concurrency", conc)
		}
		p.Load, _ = model.DecodeLoad(p.Values) // the built-in client's maximum values do not apply to a launcher
		p.Load.Concurrency = conc
		points = append(points, p)
	}
	return points
}

// ParseJob reads the value of JobVariable.
func ParseJob(text string) (*Job, error) {
	var j Job
	if err := json.Unmarshal([]byte(text), &j); err != nil {
		return nil, fmt.Errorf("this step is run by `sweeptui inferencex run`: %s: %w", JobVariable, err)
	}
	if j.Dialect.traits() == nil {
		return nil, fmt.Errorf("this sweeptui does not know InferenceX of %q; use the one that started the run", j.Dialect)
	}
	return &j, nil
}

// JobOf returns the job that a plan's job was made from.
func JobOf(planned *model.Job) (*Job, error) {
	i := slices.IndexFunc(planned.Env, func(v model.EnvVar) bool { return v.Name == JobVariable })
	if i < 0 {
		return nil, fmt.Errorf("%s is not an InferenceX job", planned.Name)
	}
	return ParseJob(planned.Env[i].Value.String())
}

// WithConcs returns a copy of the job with only the given concurrencies, which keep the job's order.
func (j Job) WithConcs(concs []int) *Job {
	j.Entry.Conc.Values = filtered(j.Entry.Conc.Values, func(conc int) bool { return slices.Contains(concs, conc) })
	return &j
}

// LogLineNormalizer returns a function that replaces job-specific paths, names and ids in a log line, so that equal failures read the same.
func (j *Job) LogLineNormalizer(runner CIRunner) func(line string) string {
	placeholders := strings.NewReplacer(runner.Workspace+"/", "", runner.Workspace, ".",
		j.ResultFilename(runner.Name), "$RESULT_FILENAME", runner.Name, "$RUNNER_NAME", j.Entry.ExpName, "$EXP_NAME")
	return func(line string) string { return slurmJobID().ReplaceAllString(placeholders.Replace(line), "${1}N") }
}

var slurmJobID = lazy.Regexp(`(?i)((?:job(?:[ _]?id)?|allocation|slurm|outputs)[ _=:#/-]+)\d+`)
