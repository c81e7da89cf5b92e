package report

import (
	"fmt"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
)

// A Plan is what a sweep would run. It is also what `plan --json` prints.
type Plan struct {
	Name          string                  `json:"name"`
	Executor      string                  `json:"executor"`
	Simulated     bool                    `json:"simulated"`
	Rank          model.Metric            `json:"rank"`
	Configs       int                     `json:"configs"`
	Searches      int                     `json:"searches"`
	Trials        int                     `json:"trials"`             // the fewest that will run, not counting searches
	MaxTrials     int                     `json:"max_trials"`         // the most that will run, not counting searches
	ConfirmStarts int                     `json:"max_confirm_starts"` // the most extra server starts, to remeasure a narrow winner and its runner-up
	GPUHours      model.Optional[float64] `json:"worst_case_gpu_hours"`
	Tune          *PlannedTuning          `json:"tune,omitempty"` // if set, the totals above cover only the jobs that tuning may start
	Notes         []string                `json:"notes"`
	Jobs          []PlannedJob            `json:"jobs"`
}

// A PlannedJob is a job with its exact commands.
type PlannedJob struct {
	Name    string          `json:"name"`
	Group   string          `json:"group"` // the kind of job, such as single-node or eval
	Key     string          `json:"key"`
	Params  model.Params    `json:"params"`
	GPUs    int             `json:"gpus"`
	Nodes   int             `json:"nodes"`
	Env     model.Params    `json:"env"`
	Setup   string          `json:"setup,omitempty"`
	Command string          `json:"command,omitempty"`
	URL     string          `json:"url,omitempty"`
	Client  string          `json:"client,omitempty"`
	Eval    string          `json:"eval,omitempty"`
	Stop    string          `json:"stop,omitempty"` // the clean-up command, server.stop
	Configs []plannedConfig `json:"configs"`
}

type plannedConfig struct {
	Name     string        `json:"name"`
	Workload string        `json:"workload,omitempty"`
	Load     model.Params  `json:"load"`
	Search   *model.Search `json:"search,omitempty"`
	SLO      []model.Limit `json:"slo,omitempty"`
}

// A Field is a text with a label. The text may have several lines.
type Field struct{ Label, Text string }

// NewPlan describes a plan. notes are the remarks that the parser made about the sweep file.
func NewPlan(plan *model.Plan, notes []string) *Plan {
	p := &Plan{
		Name: plan.Name, Executor: plan.Executor, Simulated: plan.Simulated, Rank: plan.Rank,
		ConfirmStarts: len(confirmingJobs(plan)), GPUHours: worstGPUHours(plan), Notes: append([]string{}, notes...),
	}
	for i := range plan.Jobs {
		p.Jobs = append(p.Jobs, newPlannedJob(&plan.Jobs[i]))
	}
	p.Tune = newPlannedTuning(plan)
	for _, job := range jobsToRun(plan) {
		for _, point := range job.LoadPoints {
			if point.Search != nil {
				p.Searches++
			} else {
				p.Configs++
			}
		}
	}
	p.Trials = p.Configs * plan.Trials.Min
	p.MaxTrials = p.Configs * plan.Trials.Max
	return p
}

func newPlannedJob(job *model.Job) PlannedJob {
	j := PlannedJob{
		Name: job.Name, Group: job.Group, Key: job.Key, Params: job.Params, GPUs: job.Resources.GPUs, Nodes: job.Resources.Nodes,
		Env: model.EnvParams(job.Env), Setup: job.Setup.String(), Client: job.Client.String(), Stop: job.Stop.String(), Configs: []plannedConfig{},
	}
	if job.Server != nil {
		j.Command = job.Command()
		j.URL = job.Server.URL.String()
	}
	if job.Eval != nil {
		j.Eval = job.Eval.Command.String()
	}
	for i := range job.LoadPoints {
		j.Configs = append(j.Configs, newPlannedConfig(job, &job.LoadPoints[i]))
	}
	return j
}

func newPlannedConfig(job *model.Job, point *model.LoadPoint) plannedConfig {
	c := plannedConfig{Name: model.JoinNames(job.Name, point.Name), Workload: point.Workload, Load: point.Values, Search: point.Search, SLO: point.SLO}
	if s := point.Search; s != nil {
		c.Load = c.Load.With(s.Axis, model.ValueOf(fmt.Sprintf("search from %g to %g by %g", s.Low, s.High, s.Step)))
		for _, f := range point.PerProbe { // load values that are recomputed for each probe
			c.Load = c.Load.With(f.Key, model.ValueOf("${{ "+f.Expr+" }}"))
		}
	}
	return c
}

// Heading names the job, its group, and the GPUs and nodes that it asks for.
func (j *PlannedJob) Heading() string {
	heading := j.Name + "  " + j.Group
	if j.GPUs > 0 {
		heading += ", " + display.Plural(j.GPUs, "GPU")
	}
	if j.Nodes > 1 {
		heading += fmt.Sprintf(" on each of %d nodes", j.Nodes)
	}
	return heading
}

// Fields lists the job's commands, environment variables and loads, leaving out empty ones.
func (j *PlannedJob) Fields() []Field {
	var fields []Field
	add := func(label, text string) {
		if trimmed := strings.TrimSpace(text); trimmed != "" {
			fields = append(fields, Field{label, trimmed})
		}
	}
	add("setup", j.Setup)
	for _, v := range j.Env {
		if v.Value == "" {
			add("env", v.Name+" is unset")
		} else {
			add("env", v.Name+"="+v.Value.String())
		}
	}
	add("server", j.Command+j.URL) // a server has one or the other
	add("client", j.Client)
	add("eval", j.Eval)
	add("stop", j.Stop)
	for _, c := range j.Configs {
		add("load", ParamsText(c.Load))
	}
	return fields
}

// ParamsText lists the settings that have a value: "tp 4, concurrency 32".
func ParamsText(params model.Params) string {
	var parts []string
	for _, p := range params {
		if p.Value != "" {
			parts = append(parts, p.Name+" "+p.Value.String())
		}
	}
	return strings.Join(parts, ", ")
}

// Summary gives the plan's totals, in sentences.
func (p *Plan) Summary() []string {
	parts := []string{fmt.Sprintf("%s: %s (%s)", p.Name, display.Plural(len(p.Jobs), "job"), p.Executor)}
	if p.Tune != nil {
		parts[0] = fmt.Sprintf("%s: %s (%s)", p.Name, p.Tune.summary(), p.Executor)
	}
	if p.Configs > 0 {
		trials := display.Plural(p.MaxTrials, "trial")
		if p.MaxTrials > p.Trials {
			trials = fmt.Sprintf("%d to %s", p.Trials, trials)
		}
		parts = append(parts, display.Plural(p.Configs, "config"), trials)
	}
	if p.Searches > 0 {
		parts = append(parts, fmt.Sprintf("%d searched, at about %d trials each", p.Searches, model.SearchTrials))
	}
	summary := []string{strings.Join(parts, ", ") + ", ranked by " + p.Rank.String() + "."}
	if p.Tune != nil && p.Tune.MaxStarts == p.Tune.Rows { // no budget keeps tuning from trying every row
		summary = append(summary, "Tuning stops by itself, often after a few dozen starts; tune.budget bounds it.")
	}
	if p.ConfirmStarts > 0 {
		summary = append(summary, fmt.Sprintf("Up to %s to confirm the winner.", display.Plural(p.ConfirmStarts, "more server start")))
	}
	switch {
	case !p.GPUHours.Known:
		summary = append(summary, "Set resources.timeout to bound its GPU-hours.")
	case p.GPUHours.Value > 0:
		summary = append(summary, fmt.Sprintf("At worst %s GPU-hours, if every deadline is reached.", model.Figure(p.GPUHours.Value)))
	}
	return summary
}
