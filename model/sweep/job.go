package sweep

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"sweeptui/model"
	"sweeptui/model/lazy"
	"sweeptui/model/redact"
	"sweeptui/model/yamltree"
)

var (
	variableForm = lazy.Regexp(`^[A-Za-z_]\w*$`)
	memoryForm   = lazy.Regexp(`^(\d+) ?([KMGT])I?B?$|^0$`)
	logNames     = []string{"job", "setup", "stop", "client", "eval"} // logs that exist anyway, so no server command may take these names
)

// shellScope returns the scope of a shell command: what its ${{ }} expressions may read besides the matrix. That is what a
// running attempt knows, such as port (attemptNames), and the names in more. name is the command's key in the sweep file.
func shellScope(name string, more ...string) scope {
	return scope{name: name, names: slices.Concat(attemptNames, more), shell: true}
}

// textScope is for plain text, which may also read what a running attempt knows.
func textScope(name string) scope { return scope{name: name, names: attemptNames} }

// settingScope is for a value that is fixed in the plan, and so may read only the matrix.
func settingScope(name string) scope { return scope{name: name} }

// The methods of expander turn a sweep file into a plan. x.Server.GPUs.node, for example, is the YAML of the key server.gpus.
// x.fail and x.check record the first error, and the work carries on.

// job builds the job of one matrix row, without its load points.
func (x *expander) job(r row) model.Job {
	values := r.values
	job := model.Job{Name: r.name, Group: model.SingleNode, Params: values, Resources: x.resources(values)}
	if job.Resources.Nodes > 1 {
		job.Group = model.MultiNode
	}
	job.GPUs = x.wholeNumber(x.Server.GPUs.node, "server.gpus", values, 1, job.Resources.GPUs*job.Resources.Nodes)
	job.Price = x.price(values)
	job.Env = x.env(values)
	job.Setup = x.template(x.Setup.node, shellScope("setup"), values)
	job.Server = x.server(values)
	job.Stop = x.template(x.Server.Stop.node, shellScope("server.stop"), values)
	job.Client = x.template(x.Client.Command.node, shellScope("client.command", x.clientNames...), values)
	for _, input := range yamltree.Items(x.Inputs.node) {
		if path := x.text(input, "inputs", values); path != "" {
			job.Inputs = append(job.Inputs, path)
		}
	}
	setKeyAndID(&job)
	return job
}

func (x *expander) price(values model.Params) float64 {
	price, err := model.ParsePrice(x.value(x.Price.node, settingScope("price"), values))
	x.check(x.Price.node, "price", err)
	return price
}

// readEvalWhere compiles eval.where, which picks the rows that get an accuracy eval. It may be written with or without ${{ }}.
func (x *expander) readEvalWhere() {
	if n := x.Eval.Where.node; !yamltree.IsNull(n) {
		source := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(n.Value), "${{"), "}}")
		x.evalWhere = x.expression(n, source, scope{name: "eval.where", outsideJob: true})
	}
}

// evalJob returns the accuracy job that goes with a job, if its row has one.
func (x *expander) evalJob(job model.Job) (model.Job, bool) {
	if x.Eval.node == nil {
		return job, false
	}
	if n := x.Eval.Where.node; x.evalWhere != nil {
		if v := x.eval(n, x.evalWhere, job.Params); v != "true" {
			if v != "false" && v != "" {
				x.fail(n, "eval.where must be true or false for each row, not %s", string(v))
			}
			return job, false
		}
	}
	eval := &model.Eval{Command: x.template(x.Eval.Command.node, shellScope("eval.command", trialNames...), job.Params), For: job.Key}
	if n := x.Eval.MinScore.node; !yamltree.IsNull(n) {
		if score, ok := model.Numeric(x.value(n, settingScope("eval.min-score"), job.Params)); ok {
			eval.MinScore = model.Known(score)
		} else {
			x.fail(n, "eval.min-score must be a number, not %s", describe(n))
		}
	}
	job.Name = job.Name + "_eval"
	job.Group = model.EvalGroup
	job.Eval = eval
	job.Client = nil
	job.LoadPoints = nil
	setKeyAndID(&job)
	return job, true
}

// setKeyAndID gives a job its key and its ID. The key is a hash of what the job runs, without deadlines, secrets or what changes
// between attempts.
func setKeyAndID(job *model.Job) {
	job.Key = keyOf(job, model.Template.String)
	job.ID = model.JobID(job.Name, job.Key)
}

// KeyOf returns the key that a job of an earlier plan would have in this sweep.
// The result differs from earlier.Key if the earlier plan holds in plain text a value that is now recognized as a secret.
func (s *Sweep) KeyOf(earlier *model.Job) string {
	var secrets []string
	for _, variable := range s.Secrets {
		_, value, _ := strings.Cut(variable, "=")
		secrets = append(secrets, value)
	}
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return keyOf(earlier, func(t model.Template) string {
		text := t.String()
		for _, secret := range secrets {
			text = strings.ReplaceAll(text, secret, model.Masked)
		}
		return text
	})
}

// keyOf hashes what a job runs. textOf gives the text to hash for each template.
func keyOf(job *model.Job, textOf func(model.Template) string) string {
	var parts []string
	add := func(name string, t model.Template) {
		parts = append(parts, name, textOf(t))
		for _, p := range t {
			if len(p.With) > 0 { // the matrix values that this part's expression reads
				parts = append(parts, model.Hash(p.With))
			}
		}
	}
	resources := job.Resources
	resources.Timeout = 0
	add(model.Hash(resources), job.Setup)
	add("client", job.Client)
	for _, v := range slices.SortedFunc(slices.Values(job.Env), func(a, b model.EnvVar) int { return cmp.Compare(a.Name, b.Name) }) {
		add(v.Name+model.Hash(v.Unset), v.Value)
	}
	if s := job.Server; s != nil {
		add("url", s.URL)
		add(model.Hash(s.Restart), s.Reset)
		for _, c := range s.Commands {
			add(c.Name, c.Text)
		}
	}
	if job.Eval != nil {
		add("eval", job.Eval.Command)
	}
	return model.Hash(parts)
}

func (x *expander) resources(values model.Params) model.Resources {
	r := model.Resources{
		GPUs:    x.wholeNumber(x.Resources.GPUs.node, "resources.gpus", values, 0, 0),
		Nodes:   x.wholeNumber(x.Resources.Nodes.node, "resources.nodes", values, 1, 1),
		CPUs:    x.wholeNumber(x.Resources.CPUs.node, "resources.cpus", values, 1, 0),
		Timeout: x.duration(x.Resources.Timeout.node, "resources.timeout", values, 0),
	}
	if memory := x.text(x.Resources.Memory.node, "resources.memory", values); memory != "" {
		parts := memoryForm().FindStringSubmatch(strings.ToUpper(memory))
		if parts == nil {
			x.fail(x.Resources.Memory.node, "resources.memory must be a whole number with a unit, such as 200G, not %q", memory)
			return r
		}
		r.Memory = cmp.Or(parts[1]+parts[2], "0")
	}
	return r
}

func (x *expander) env(values model.Params) (env []model.EnvVar) {
	for key, n := range yamltree.Entries(x.mapping(x.Env.node, "env")) {
		if !variableForm().MatchString(key.Value) {
			x.fail(key, "%q cannot name a variable", key.Value)
		}
		in := textScope("env." + key.Value)
		v := model.EnvVar{Name: key.Value, Value: x.template(n, in, values), Unset: yamltree.IsNull(n)}
		// A value that is one ${{ }} expression also unsets the variable, if that expression is null for this row.
		if !v.Unset && len(v.Value) == 0 {
			e := x.compile(n, in).loneExpression()
			v.Unset = e != nil && x.eval(n, e, values) == ""
		}
		if len(v.Value) == 1 && redact.IsSecret(v.Name, v.Value[0].Text) {
			x.refuseSecrets(n, redact.Secret{Name: v.Name, Value: v.Value[0].Text})
		}
		env = append(env, v)
	}
	return env
}

// endpoints reads server.ready or server.metrics, which take a path on the server, a list of URLs, or false (off).
func (x *expander) endpoints(node *yaml.Node, key, example string, values model.Params) (endpoints []model.Template, off bool) {
	for _, n := range yamltree.Items(node) {
		endpoint := x.template(n, textScope(key), values)
		switch text := endpoint.String(); {
		case strings.HasPrefix(text, "/") || strings.HasPrefix(text, "http") || strings.HasPrefix(text, "${{"):
			endpoints = append(endpoints, endpoint)
		case strings.EqualFold(text, "false"):
			off = true
		case text != "":
			x.fail(n, "%s must be a path such as %s, a list of URLs, or false; not %q", key, example, text)
		}
	}
	return endpoints, off && len(endpoints) == 0
}

func (x *expander) server(values model.Params) *model.Server {
	f := x.Server
	if yamltree.IsNull(f.Command.node) && yamltree.IsNull(f.URL.node) {
		return nil
	}
	s := &model.Server{
		URL:          x.template(f.URL.node, settingScope("server.url"), values),
		StartTimeout: x.duration(f.StartTimeout.node, "server.start-timeout", values, time.Hour),
		HangTimeout:  x.duration(f.HangTimeout.node, "server.hang-timeout", values, 0),
		Reset:        x.template(f.Reset.node, textScope("server.reset"), values),
	}
	if n := f.Command.node; n != nil && n.Kind == yaml.MappingNode {
		for key, command := range yamltree.Entries(n) {
			if key.Value != model.Slug(key.Value) || slices.Contains(logNames, key.Value) {
				x.fail(key, "%q cannot name a server command: use letters, digits and -, and none of %s", key.Value, strings.Join(logNames, ", "))
			}
			s.Commands = x.addCommand(s.Commands, key.Value, command, values)
		}
	} else {
		s.Commands = x.addCommand(s.Commands, "server", n, values)
	}
	switch url := s.URL.String(); {
	case len(s.Commands) > 0 && url != "":
		x.fail(f.URL.node, "server has both a command and a url; keep one")
	case len(s.Commands) == 0 && !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://"):
		x.fail(cmp.Or(f.URL.node, f.Command.node), "server needs a command, or a url that begins with http:// or https://")
	}
	s.Ready, _ = x.endpoints(f.Ready.node, "server.ready", "/health", values)
	if yamltree.IsNull(f.Ready.node) && len(s.Commands) > 0 {
		s.Ready = []model.Template{model.Literal("/health")}
	}
	s.Metrics, s.NoMetrics = x.endpoints(f.Metrics.node, "server.metrics", "/metrics", values)
	if v := x.value(f.Restart.node, settingScope("server.restart"), values); v != "" {
		var when string
		x.check(f.Restart.node, "server.restart", model.OneOf(&when, v, restartNever, restartEachTrial))
		s.Restart = when == restartEachTrial
		if s.Restart && len(s.Commands) == 0 {
			x.fail(f.Restart.node, "only a server with a command can be restarted")
		}
	}
	return s
}

// addCommand leaves out a command that is empty for this row, so that the matrix can vary the number of workers.
func (x *expander) addCommand(commands []model.Command, name string, n *yaml.Node, values model.Params) []model.Command {
	if text := x.template(n, shellScope("server.command"), values); strings.TrimSpace(text.String()) != "" {
		return append(commands, model.Command{Name: name, Text: text})
	}
	return commands
}
