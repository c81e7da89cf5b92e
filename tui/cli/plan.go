package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/runner"
	"sweeptui/runner/executor/slurm"
)

func planCommand() *cobra.Command {
	var asJSON bool
	var executor string
	cmd := &cobra.Command{
		Use:               "plan FILE",
		Short:             "Check a sweep, and show what it would run",
		Long:              "Check a sweep, and show its jobs, their exact commands, the count of trials and the most GPU-hours\nthat it can take. Nothing is started.",
		Example:           "  sweeptui plan sweep.yaml\n  sweeptui plan sweep.yaml --json | jq '.jobs[].command'",
		Args:              needs(1, 1),
		ValidArgsFunction: completeSweep,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := runner.Prepare(args[0], executor)
			if err != nil {
				return err
			}
			if found, err := runner.CheckHost(s.Plan); err != nil && !found {
				return err
			} else if err != nil {
				s.Notes = append(s.Notes, "it cannot run here: "+err.Error())
			}
			p := newPlanned(s.Plan, s.Notes)
			if asJSON {
				err = printJSON(p)
			} else {
				p.print()
			}
			sayNotes(s.Notes)
			return errors.Join(err, checkSlurm(cmd.Context(), s.Plan))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	addExecutorFlag(cmd, &executor)
	return cmd
}

// checkSlurm asks Slurm, where it is there, whether it would take the jobs.
func checkSlurm(ctx context.Context, plan *model.Plan) (err error) {
	if plan.Executor != model.ExecutorSlurm {
		return nil
	}
	var causes []string
	refused := map[string][]string{}
	for _, v := range slurm.Check(ctx, plan) {
		if refusal, ok := errors.AsType[*runner.Refused](v.Err); ok {
			if refused[refusal.Cause] == nil {
				causes = append(causes, refusal.Cause)
			}
			refused[refusal.Cause] = append(refused[refusal.Cause], v.Jobs...)
		} else if v.Err != nil {
			say("note: the request was not checked with Slurm: %v", v.Err)
		}
	}
	for _, cause := range causes {
		err = errors.Join(err, fmt.Errorf("Slurm refuses %s: %s (%s)", model.Plural(len(refused[cause]), "job"), cause, names(refused[cause]))) //nolint:staticcheck // a proper noun
	}
	return err
}

type planned struct {
	Name      string                  `json:"name"`
	Executor  string                  `json:"executor"`
	Simulated bool                    `json:"simulated"`
	Rank      model.Metric            `json:"rank"`
	Configs   int                     `json:"configs"`
	Searches  int                     `json:"searches"`
	Trials    int                     `json:"trials"`     // at least, and without those of searches
	MaxTrials int                     `json:"max_trials"` // likewise, at most
	GPUHours  model.Optional[float64] `json:"worst_case_gpu_hours"`
	Notes     []string                `json:"notes"`
	Jobs      []plannedJob            `json:"jobs"`
}

type plannedJob struct {
	Name    string          `json:"name"`
	Group   string          `json:"group"`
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
	Stop    string          `json:"stop,omitempty"`
	Configs []plannedConfig `json:"configs"`
}

type plannedConfig struct {
	Name     string        `json:"name"`
	Workload string        `json:"workload,omitempty"`
	Load     model.Params  `json:"load"`
	Search   *model.Search `json:"search,omitempty"`
	SLO      []model.Limit `json:"slo,omitempty"`
}

func newPlanned(plan *model.Plan, notes []string) planned {
	p := planned{Name: plan.Name, Executor: plan.Executor, Simulated: plan.Simulated, Rank: plan.Rank, Notes: append([]string{}, notes...), GPUHours: model.Known(0.0)}
	for i := range plan.Jobs {
		job := &plan.Jobs[i]
		j := plannedJob{
			Name: job.Name, Group: job.Group, Key: job.Key, Params: job.Params, GPUs: job.Resources.GPUs, Nodes: job.Resources.Nodes,
			Setup: job.Setup.String(), Client: job.Client.String(), Stop: job.Stop.String(), Configs: []plannedConfig{},
		}
		for _, v := range job.Env {
			if j.Env = append(j.Env, model.Param{Name: v.Name}); !v.Unset {
				j.Env[len(j.Env)-1].Value = model.ValueOf(v.Value.String())
			}
		}
		if job.Server != nil {
			j.Command, j.URL = job.Command(), job.Server.URL.String()
		}
		if job.Eval != nil {
			j.Eval = job.Eval.Command.String()
		}
		for _, point := range job.Points {
			c := plannedConfig{model.JoinNames(job.Name, point.Name), point.Workload, point.Values, point.Search, point.SLO}
			if s := point.Search; s != nil {
				p.Searches++
				c.Load = c.Load.With(s.Axis, model.ValueOf(fmt.Sprintf("search from %g to %g by %g", s.Low, s.High, s.Step)))
				for _, f := range point.PerProbe {
					c.Load = c.Load.With(f.Key, model.ValueOf("${{ "+f.Expr+" }}"))
				}
			} else {
				p.Configs++
			}
			j.Configs = append(j.Configs, c)
		}
		if gpus := float64(j.GPUs * j.Nodes); gpus > 0 {
			longest, bounded := job.Longest(plan.Trials)
			p.GPUHours.Value, p.GPUHours.Known = p.GPUHours.Value+gpus*longest.Hours(), p.GPUHours.Known && bounded
		}
		p.Jobs = append(p.Jobs, j)
	}
	p.Trials, p.MaxTrials = p.Configs*plan.Trials.Min, p.Configs*plan.Trials.Max
	return p
}

func (p planned) print() {
	out := bufio.NewWriter(&stdout)
	defer out.Flush()
	field := func(label, text string) {
		for each := range strings.Lines(strings.TrimSpace(text)) {
			fmt.Fprintf(out, "  %-7s %s\n", label, strings.TrimRight(model.Printable(each), " "))
			label = ""
		}
	}
	for _, j := range p.Jobs {
		head := j.Name + "  " + j.Group
		if j.GPUs > 0 {
			head += ", " + model.Plural(j.GPUs, "GPU")
		}
		if j.Nodes > 1 {
			head += fmt.Sprintf(" on each of %d nodes", j.Nodes)
		}
		fmt.Fprintln(out, head)
		field("setup", j.Setup)
		for _, v := range j.Env {
			if v.Value == "" {
				field("env", v.Name+" is unset")
			} else {
				field("env", v.Name+"="+v.Value.String())
			}
		}
		field("server", j.Command+j.URL)
		field("client", j.Client)
		field("eval", j.Eval)
		field("stop", j.Stop)
		for _, c := range j.Configs {
			var values []string
			for _, v := range c.Load {
				if v.Value != "" {
					values = append(values, v.Name+" "+v.Value.String())
				}
			}
			field("load", strings.Join(values, ", "))
		}
	}
	fmt.Fprintln(out, "\n"+model.Printable(p.summary()))
}

func (p planned) summary() string {
	text := fmt.Sprintf("%s: %s (%s)", p.Name, model.Plural(len(p.Jobs), "job"), p.Executor)
	if trials := model.Plural(p.MaxTrials, "trial"); p.MaxTrials > p.Trials {
		text += fmt.Sprintf(", %s, %d to %s", model.Plural(p.Configs, "config"), p.Trials, trials)
	} else if p.Configs > 0 {
		text += fmt.Sprintf(", %s, %s", model.Plural(p.Configs, "config"), trials)
	}
	if p.Searches > 0 {
		text += fmt.Sprintf(", %d searched, at about %d trials each", p.Searches, model.SearchTrials)
	}
	switch text += ", ranked by " + p.Rank.String() + "."; {
	case !p.GPUHours.Known:
		text += " Set resources.timeout to bound its GPU-hours."
	case p.GPUHours.Value > 0:
		text += fmt.Sprintf(" At worst %s GPU-hours, if every deadline is reached.", model.Figure(p.GPUHours.Value))
	}
	return text
}
