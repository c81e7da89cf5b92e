package sweep

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/model/yamltree"
)

// This file refuses sweeps that are well formed but cannot measure what they seem to. An axis is a matrix key with a list of values.
// x holds the sweep file being expanded, and x.fail records an error at a YAML node. To "read" a name is to use it in a
// ${{ }} expression, and a scope is the place of such an expression in the file, with the names that it may read there.

// checkSections refuses a sweep that lacks a command that it needs.
func (x *expander) checkSections() {
	hasServer := !yamltree.IsNull(x.Server.Command.node) || !yamltree.IsNull(x.Server.URL.node)
	switch {
	case x.Client.node != nil && yamltree.IsNull(x.Client.Command.node):
		x.fail(x.Client.node, "client needs a command")
	case x.Eval.node != nil && yamltree.IsNull(x.Eval.Command.node):
		x.fail(x.Eval.node, "eval needs a command")
	case !hasServer && x.Client.node == nil:
		x.fail(cmp.Or(x.Server.node, x.root), "server needs a command that starts it, or the url of one that is up")
	}
}

// checkUse refuses a sweep with a value that would have no effect, such as a matrix key that nothing reads.
func (x *expander) checkUse() {
	for _, key := range x.matrixKeys {
		isLabel := key == "name" && !slices.Contains(x.axes, key)
		// x.selectsRows has the axes by which matrix.include picks the rows that get further keys.
		if !x.used[key] && !x.selectsRows[key] && !isLabel {
			x.fail(x.keyNodes[key], "nothing uses the matrix key %q, so it would change nothing; use ${{ %s }} in a command, env or load, or remove it", key, key)
		}
	}
	if n := x.Server.Command.node; !yamltree.IsNull(n) && !x.serverReads("port") && !x.serverReads("url") {
		x.fail(n, "the server is never told its port; give it ${{ port }}, in its command or in env")
	}
	for key := range yamltree.Entries(x.mapping(x.Env.node, "env")) {
		if key.Value == x.plan.Local.Variable && slices.ContainsFunc(x.plan.Jobs, func(j model.Job) bool { return j.Resources.GPUs > 0 }) {
			x.fail(key, "%s is set for each job from resources.gpus, so that no two share a device; list the ids under local.devices", key.Value)
		}
	}
	x.checkEnvReachesSomething()
	for _, b := range x.loadBlocks {
		for _, k := range b.keys {
			varies := k.search != nil || len(yamltree.Items(k.value)) > 1
			if x.Client.node != nil && varies && !x.used[k.name] {
				x.fail(k.key, "nothing uses load.%s, so its points would all be the same; use ${{ %s }} in the client's command", k.name, k.name)
			}
		}
	}
}

// checkEnvReachesSomething refuses an axis that only env reads when the sweep runs no command, so that no process would get it.
func (x *expander) checkEnvReachesSomething() {
	commands := []*yaml.Node{x.Server.Command.node, x.Setup.node, x.Client.Command.node, x.Eval.Command.node}
	if slices.ContainsFunc(commands, func(n *yaml.Node) bool { return !yamltree.IsNull(n) }) {
		return
	}
	for key, value := range yamltree.Entries(x.Env.node) {
		// The built-in client uses these variables itself.
		usedByClient := key.Value == "OPENAI_API_KEY" || key.Value == "SSL_CERT_FILE" || strings.HasSuffix(strings.ToLower(key.Value), "_proxy")
		for _, name := range x.namesRead(value, textScope("env."+key.Value)) {
			if !usedByClient && x.isOnlyReadUnder(name, "env.") {
				x.fail(key, "the server is up already, so the axis %s would never reach it through env; give server a command", name)
			}
		}
	}
}

// isOnlyReadUnder reports whether name is an axis with several values that is read only under one path of the sweep file, such as "env.".
func (x *expander) isOnlyReadUnder(name, prefix string) bool {
	axis := slices.Index(x.axes, name)
	scopes := x.usedIn[name]
	varies := axis >= 0 && len(x.axisValues[axis]) > 1
	readElsewhere := slices.ContainsFunc(scopes, func(scope string) bool { return !strings.HasPrefix(scope, prefix) })
	return varies && len(scopes) > 0 && !readElsewhere && !x.selectsRows[name]
}

// checkMetrics refuses a metric that no trial of the sweep could have.
func (x *expander) checkMetrics() {
	hasGPUs := slices.ContainsFunc(x.plan.Jobs, func(j model.Job) bool { return j.GPUs > 0 })
	hasPrice := slices.ContainsFunc(x.plan.Jobs, func(j model.Job) bool { return j.Price > 0 })
	hasLimit := x.Client.node != nil // a user's client may report goodput without any limit in the sweep
	for _, limit := range x.parsedLimits {
		hasLimit = hasLimit || limit.Metric.IsLatency()
	}
	check := func(at *yaml.Node, metric model.Metric) {
		if !hasGPUs && (metric == model.OutputTPSPerGPU || metric == model.TotalTPSPerGPU || metric.IsCost()) {
			x.fail(at, "%s needs a count of GPUs; set resources.gpus or server.gpus", metric)
		} else if !hasPrice && metric.IsCost() {
			x.fail(at, "%s needs the price of a GPU-hour, as in price: 2.5", metric)
		} else if !hasLimit && metric == model.Goodput {
			x.fail(at, "goodput needs a latency limit to count requests by, as in slo: [ttft.p90 <= 2s]")
		}
	}
	check(x.Rank.node, x.plan.Rank)
	for _, text := range slices.Sorted(maps.Keys(x.parsedLimits)) {
		check(cmp.Or(x.SLO.node, x.Load.node), x.parsedLimits[text].Metric)
	}
}

// serverReads reports whether a value reaches the server: through its command, setup or env.
func (x *expander) serverReads(name string) bool {
	names := slices.Concat(x.namesRead(x.Server.Command.node, shellScope("server.command")), x.namesRead(x.Setup.node, shellScope("setup")))
	for key, n := range yamltree.Entries(x.Env.node) {
		names = append(names, x.namesRead(n, textScope("env."+key.Value))...)
	}
	return slices.Contains(names, name)
}

// checkDistinct refuses two jobs that would run the same thing at the same load. places has each job's node, for the error.
func (x *expander) checkDistinct(places []*yaml.Node) {
	first := map[string]string{}
	for i, job := range x.plan.Jobs {
		for _, p := range job.LoadPoints {
			if other, taken := first[job.Key+p.Key]; taken {
				x.fail(places[i], "jobs %s and %s resolve to the same commands, env, resources and load; exclude one", other, job.Name)
			}
			first[job.Key+p.Key] = job.Name
		}
	}
}

var containerRun = lazy.Regexp(`(?m)^[^#\n]*\b(docker|podman|nerdctl) +(container +)?run\b`)

// checkContainers refuses a command that runs a container without passing in the job's GPUs, or a variable that depends on the
// matrix. A container inherits no environment variables, not even CUDA_VISIBLE_DEVICES.
func (x *expander) checkContainers() {
	holdsGPUs := slices.ContainsFunc(x.plan.Jobs, func(j model.Job) bool { return j.Resources.GPUs > 0 })
	check := func(n *yaml.Node, in scope) {
		if !containerRun().MatchString(n.Value) {
			return
		}
		// A variable gets into a container by its name alone (-e NAME), or by its value ($NAME).
		passes := func(name string) bool {
			return regexp.MustCompile(`\$\{?` + name + `\b|[\s="']` + name + `(\s|["']|$)`).MatchString(n.Value)
		}
		read := x.namesRead(n, in)
		passesDevices := slices.Contains(read, "devices") || passes(x.plan.Local.Variable)
		for key, value := range yamltree.Entries(x.Env.node) {
			names := x.namesRead(value, textScope("env."+key.Value))
			passesDevices = passesDevices || slices.Contains(names, "devices") && passes(key.Value)
			readsMatrix := slices.ContainsFunc(names, func(name string) bool { return slices.Contains(x.matrixKeys, name) })
			if readsMatrix && !passes(key.Value) && !strings.Contains(n.Value, key.Value+"=${{") {
				x.fail(n, "a container does not inherit env, so the axis in %s would not reach the server; add -e %s", key.Value, key.Value)
			}
		}
		if holdsGPUs && !passesDevices {
			x.fail(n, `a container does not inherit %s, so jobs would share GPUs; add --gpus '"device=${{ devices }}"'`, x.plan.Local.Variable)
		}
	}
	walk(x.Server.Command.node, func(n *yaml.Node) { check(n, shellScope("server.command")) })
	if yamltree.IsNull(x.Server.Command.node) && yamltree.IsNull(x.Server.URL.node) {
		walk(x.Client.Command.node, func(n *yaml.Node) { check(n, shellScope("client.command", x.clientNames...)) })
	}
}
