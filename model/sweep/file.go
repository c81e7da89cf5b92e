// Package sweep turns a sweep file into a plan. docs/sweep-file.md describes the file.
package sweep

import "go.yaml.in/yaml/v3"

// file is the layout of a sweep file. Both the parser and the JSON Schema are made from it.
// Fields keep their YAML nodes, since most are evaluated once for each job, and errors need their place.
// The embedded section, and the field types such as text and toggle, are wrappers of a node; see the end of this file.
type file struct {
	section
	Name        text      `json:"name" help:"Names the run. Default: the file's name."`
	Matrix      matrix    `json:"matrix" help:"One job for each combination of these values. include and exclude work as in GitHub Actions."`
	Resources   resources `json:"resources" help:"What each job asks for."`
	Env         variables `json:"env" help:"Variables for the job's commands. null unsets one."`
	Setup       text      `json:"setup" help:"Runs in the same shell before each command."`
	Inputs      texts     `json:"inputs" help:"More files whose contents are part of the experiment."`
	Server      server    `json:"server" help:"The server to start, or to use."`
	Load        loads     `json:"load" help:"What to send: one block or a list of them. A list of values makes an axis."`
	Client      client    `json:"client" help:"Your own client, in place of the built-in one."`
	Eval        eval      `json:"eval" help:"An accuracy job for each matching row."`
	Trials      trials    `json:"trials" help:"Measurements of each config (default 3), or min and max to repeat only while the verdict is open."`
	Rank        metric    `json:"rank" help:"The metric to rank by."`
	Margin      text      `json:"margin" help:"How near the best counts as close. Default: 5%."`
	Confirm     toggle    `json:"confirm" help:"Start the leader and its nearest rival once more, where the lead could be a lucky start. Default: true."`
	Tune        tuning    `json:"tune" help:"Run only promising rows of the matrix: true, or a budget, a goal and a seed."`
	StopEarly   toggle    `json:"stop-early" help:"Leave out trials and heavier loads that can no longer change the answer. Default: true under tune."`
	Price       number    `json:"price" help:"Of a GPU-hour, for cost_per_m_output and cost_per_m_total. May be an expression."`
	SLO         texts     `json:"slo" help:"Limits, such as 'tpot.mean <= 50ms ~2%'."`
	Executor    executor  `json:"executor" help:"local or slurm. Default: slurm if there is a slurm block."`
	Slurm       slurm     `json:"slurm" help:"How to ask Slurm for allocations."`
	Local       local     `json:"local" help:"How local jobs share out devices."`
	MaxParallel number    `json:"max-parallel" help:"The most jobs at a time."`
	FailFast    threshold `json:"fail-fast" help:"Start no more jobs after this many have failed."`
	Canary      toggle    `json:"canary" help:"Hold the other jobs until the first has a valid trial."`
	Retries     number    `json:"retries" help:"Automatic attempts after preemption or node failure. Default: 2."`
	Simulated   toggle    `json:"simulated" help:"Marks every figure of the run as simulated."`
}

type resources struct {
	section
	GPUs    number `json:"gpus" help:"GPUs on each node. Default: 0."`
	Nodes   number `json:"nodes" help:"Default: 1."`
	CPUs    number `json:"cpus" help:"CPUs on each node, for Slurm. Default: the GPUs' share of the node."`
	Memory  text   `json:"memory" help:"Memory on each node, for Slurm, such as 200G."`
	Timeout text   `json:"timeout" help:"The longest that a job may run, such as 2h."`
}

type server struct {
	section
	Command      commands `json:"command" help:"Starts the server on ${{ port }}. May map names to several commands."`
	URL          text     `json:"url" help:"A server that is already up. Jobs take turns on it."`
	Ready        texts    `json:"ready" help:"A path (default /health), URLs that must all answer, or false for the test completion alone."`
	Metrics      texts    `json:"metrics" help:"The path of its Prometheus page, a list of URLs, or false. Default: found by itself."`
	StartTimeout text     `json:"start-timeout" help:"Default: 1h."`
	HangTimeout  text     `json:"hang-timeout" help:"How long the server may be silent, or keep refusing the test request. Default: 3m."`
	Reset        text     `json:"reset" help:"A path that empties the prefix cache; called before each trial."`
	Restart      restart  `json:"restart" help:"never (default) or each-trial."`
	Stop         text     `json:"stop" help:"Runs after every ending."`
	GPUs         number   `json:"gpus" help:"The divisor of per-GPU figures, if not nodes x gpus."`
}

type client struct {
	section
	Command text `json:"command" help:"Runs once for each trial, and writes a result file into ${{ out }}."`
}

type eval struct {
	section
	Command  text   `json:"command" help:"Writes lm-eval results into ${{ out }}."`
	MinScore number `json:"min-score" help:"A config that scores less cannot win."`
	Where    text   `json:"where" help:"An expression that picks the rows to evaluate."`
}

type slurm struct {
	section
	Partition text  `json:"partition" help:"As for sbatch."`
	Account   text  `json:"account" help:"As for sbatch."`
	QOS       text  `json:"qos" help:"As for sbatch."`
	Args      texts `json:"args" help:"More arguments, which go to sbatch as they are."`
	Binary    text  `json:"binary" help:"A sweeptui for compute nodes of another architecture."`
}

type local struct {
	section
	Devices  texts `json:"devices" help:"Ids to share out. Default: the inherited mask, else those found."`
	Variable text  `json:"variable" help:"Shows a job its devices. Default: CUDA_VISIBLE_DEVICES."`
}

type trialRange struct {
	section
	Min number `json:"min" help:"Trials of every config."`
	Max number `json:"max" help:"The most trials of a config whose verdict stays open."`
}

type tuneSettings struct {
	section
	Budget number `json:"budget" help:"The most server starts to spend on trying rows. Default: until more no longer pay."`
	Goal   goal   `json:"goal" help:"best (default) or frontier."`
	Seed   number `json:"seed" help:"Breaks ties between rows. Default: 0."`
}

type search struct {
	section
	Search texts  `json:"search" help:"The lowest and the highest value to try."`
	Step   number `json:"step" help:"The distance between values."`
}

// anchorPrefix begins the keys that are ignored, so that users have a place to define YAML anchors.
const anchorPrefix = "x-"

// Values of server.restart.
const (
	restartNever     = "never"
	restartEachTrial = "each-trial"
)

// A section is a mapping with fixed keys. A rawValue is any other value, kept as YAML to be parsed later.
// The node is nil if the file leaves the key out.
type (
	section  struct{ node *yaml.Node }
	rawValue struct{ node *yaml.Node }
)

func (s *section) setSection(n *yaml.Node)   { s.node = n }
func (v *rawValue) setRawValue(n *yaml.Node) { v.node = n }

// All raw values are parsed alike. They have separate types so that each can have its own JSON Schema, in schema.go.
type (
	text      struct{ rawValue }
	texts     struct{ rawValue }
	number    struct{ rawValue }
	toggle    struct{ rawValue }
	threshold struct{ rawValue }
	executor  struct{ rawValue }
	restart   struct{ rawValue }
	metric    struct{ rawValue }
	matrix    struct{ rawValue }
	variables struct{ rawValue }
	commands  struct{ rawValue }
	loads     struct{ rawValue }
	trials    struct{ rawValue }
	tuning    struct{ rawValue }
	goal      struct{ rawValue }
)
