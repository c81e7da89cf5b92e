package sweep

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"sweeptui/model"
	"sweeptui/model/yamltree"
)

// readSettings reads the settings that apply to the whole sweep. No matrix value is known yet, so their expressions cannot use any.
// x.Name.node, for example, is the YAML of the key name. x.fail and x.check record the first error, and the work carries on.
func (x *expander) readSettings() {
	p := x.plan
	p.Name = cmp.Or(x.text(x.Name.node, "name", nil), strings.TrimSuffix(filepath.Base(x.path), filepath.Ext(x.path)))
	p.MaxParallel = x.wholeNumber(x.MaxParallel.node, "max-parallel", nil, 1, 0)
	p.Retries = x.wholeNumber(x.Retries.node, "retries", nil, 0, 2)
	p.Canary = x.boolean(x.Canary.node, "canary") // the other jobs wait until the first has a valid trial
	p.Simulated = x.boolean(x.Simulated.node, "simulated")
	if n := x.FailFast.node; n != nil && n.Tag == "!!int" {
		p.FailFast = x.wholeNumber(n, "fail-fast", nil, 0, 0)
	} else if x.boolean(n, "fail-fast") {
		p.FailFast = 1
	}
	p.Trials = x.trialCount()
	p.Margin = x.margin()
	p.Confirm = yamltree.IsNull(x.Confirm.node) || x.boolean(x.Confirm.node, "confirm")
	p.Tune = x.tune()
	p.StopEarly = p.Tune != nil
	if n := x.StopEarly.node; !yamltree.IsNull(n) {
		p.StopEarly = x.boolean(n, "stop-early")
	}
	p.Slurm = model.Slurm{
		Partition: x.text(x.Slurm.Partition.node, "slurm.partition", nil),
		Account:   x.text(x.Slurm.Account.node, "slurm.account", nil),
		QOS:       x.text(x.Slurm.QOS.node, "slurm.qos", nil),
		Binary:    x.text(x.Slurm.Binary.node, "slurm.binary", nil),
	}
	for _, n := range yamltree.Items(x.Slurm.Args.node) {
		p.Slurm.Args = append(p.Slurm.Args, x.text(n, "slurm.args", nil))
	}
	if n := x.Slurm.Args.node; n != nil {
		x.refuseSecretsUnder("", n)
	}
	p.Executor = model.ExecutorLocal
	if x.Slurm.node != nil {
		p.Executor = model.ExecutorSlurm
	}
	if n := x.Executor.node; !yamltree.IsNull(n) {
		x.check(n, "executor", model.OneOf(&p.Executor, x.value(n, settingScope("executor"), nil), x.executors...))
	}
	p.Local = x.local()
}

// local reads the local executor's settings: its GPUs, and the variable that makes them visible, such as CUDA_VISIBLE_DEVICES.
func (x *expander) local() model.Local {
	l := model.Local{Variable: cmp.Or(x.text(x.Local.Variable.node, "local.variable", nil), model.DefaultDeviceVariable)}
	if !variableForm().MatchString(l.Variable) {
		x.fail(x.Local.Variable.node, "%q cannot name a variable", l.Variable)
	}
	for _, n := range yamltree.Items(x.Local.Devices.node) {
		for id := range strings.SplitSeq(x.text(n, "local.devices", nil), ",") {
			id = strings.TrimSpace(id)
			if id == "" || slices.Contains(l.Devices, id) {
				x.fail(n, "local.devices must list each id once, as in [0, 1, 2, 3]")
			}
			l.Devices = append(l.Devices, id)
		}
	}
	return l
}

// trialCount reads the trials key: a fixed number, or a range within which a config is measured until its verdict is clear.
func (x *expander) trialCount() model.TrialCount {
	n := x.Trials.node
	var count model.TrialCount
	if n != nil && n.Kind == yaml.MappingNode {
		given := decode[trialRange](x, n, "trials")
		count.Min = x.wholeNumber(given.Min.node, "trials.min", nil, 2, 2)
		count.Max = x.wholeNumber(given.Max.node, "trials.max", nil, count.Min, max(count.Min, 10))
	} else {
		count.Min = x.wholeNumber(n, "trials", nil, 1, 3)
		count.Max = count.Min
	}
	if count.Max > model.MaxTrials {
		x.fail(n, "trials must be at most %d", model.MaxTrials)
	}
	return count
}

// tune reads the tune key. It returns nil if tuning is off, so that every row of the matrix runs.
func (x *expander) tune() *model.Tune {
	n := x.Tune.node
	if yamltree.IsNull(n) {
		return nil
	}
	tune := &model.Tune{Goal: model.GoalBest}
	if n.Kind != yaml.MappingNode {
		var on bool
		if n.Decode(&on) != nil {
			x.fail(n, "tune must be true, false or a mapping such as {budget: 40}, not %s", describe(n))
		}
		if !on {
			return nil
		}
		return tune
	}
	given := decode[tuneSettings](x, n, "tune")
	tune.Budget = x.wholeNumber(given.Budget.node, "tune.budget", nil, 1, 0)
	if v := x.value(given.Seed.node, settingScope("tune.seed"), nil); v != "" {
		var seed int
		x.check(given.Seed.node, "tune.seed", model.Whole(&seed, v, 0, math.MaxInt32))
		tune.Seed = uint64(seed)
	}
	if v := x.value(given.Goal.node, settingScope("tune.goal"), nil); v != "" {
		x.check(given.Goal.node, "tune.goal", model.OneOf(&tune.Goal, v, model.GoalBest, model.GoalFrontier))
	}
	return tune
}

func (x *expander) margin() float64 {
	text := x.text(x.Margin.node, "margin", nil)
	if text == "" {
		return model.DefaultMargin
	}
	digits, percent := strings.CutSuffix(text, "%")
	margin, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if percent {
		margin /= 100
	}
	// Without a % sign, values above 0.25 are refused: 0.5 could mean half, or half a percent.
	if inRange := margin >= 0 && margin < 1; err != nil || !inRange || !percent && margin > 0.25 {
		x.fail(x.Margin.node, "margin must be a share of the best value, such as 5%%, not %q", text)
	}
	return margin
}

// rank returns the metric to rank by. The default is throughput if loads differ, since the lightest load always has the best
// latency.
func (x *expander) rank() model.Metric {
	if n := x.Rank.node; !yamltree.IsNull(n) {
		metric, err := model.ParseMetric(x.text(n, "rank", nil))
		x.check(n, "rank:", err)
		return metric
	}
	groups := map[string]bool{} // the distinct load intensities, such as "concurrency 8"
	withGPUs := true
	for _, job := range x.plan.Jobs {
		withGPUs = withGPUs && job.GPUs > 0
		for _, p := range job.LoadPoints {
			groups[p.LoadGroup] = true
			x.loadsVary = x.loadsVary || p.Search != nil
		}
	}
	switch {
	case !x.loadsVary && len(groups) < 2:
		return model.E2E.At(model.Mean)
	case withGPUs:
		return model.OutputTPSPerGPU
	}
	return model.OutputTPS
}

// text reads a scalar. Here and below, name is the key, for errors, and values are the matrix values that ${{ }} may read.
func (x *expander) text(n *yaml.Node, name string, values model.Params) string {
	if !yamltree.IsNull(n) && n.Kind != yaml.ScalarNode {
		x.fail(n, "%s must be one value, not %s", name, describe(n))
	}
	return x.value(n, settingScope(name), values).String()
}

// wholeNumber reads an integer of at least least, or returns fallback if the key is absent.
func (x *expander) wholeNumber(n *yaml.Node, name string, values model.Params, least, fallback int) int {
	if v := x.value(n, settingScope(name), values); v != "" {
		x.check(n, name, model.Whole(&fallback, v, least, MaxJobs))
	}
	return fallback
}

func (x *expander) duration(n *yaml.Node, name string, values model.Params, fallback time.Duration) time.Duration {
	if v := x.value(n, settingScope(name), values); v != "" {
		x.check(n, name, model.Duration(&fallback, v))
	}
	return fallback
}

func (x *expander) boolean(n *yaml.Node, name string) (on bool) {
	if !yamltree.IsNull(n) && n.Decode(&on) != nil {
		x.fail(n, "%s must be true or false, not %s", name, describe(n))
	}
	return on
}
