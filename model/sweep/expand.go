package sweep

import (
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
)

// A Sweep is a sweep file that has been expanded into a plan.
type Sweep struct {
	Plan    *model.Plan // complete except for File, Dir and Commit, which the caller fills in
	Source  []byte      // the file, with its secrets masked
	Secrets []string    // the masked secrets, as NAME=value for the jobs' environment
	Notes   []string    // warnings about settings that are allowed, but probably do not measure what was meant
}

// An expander holds a sweep file while it is turned into a plan. Its methods record the first error in err, and carry on.
type expander struct {
	file      // the decoded YAML
	path      string
	source    []byte
	root      *yaml.Node
	executors []string
	plan      *model.Plan
	err       *Error

	secrets map[string]string // by name

	axes        []string // the matrix keys that have a list of values
	axisValues  [][]model.Value
	matrixKeys  []string // the axes, then the keys that matrix.include adds
	keyNodes    map[string]*yaml.Node
	fields      map[string][]string // for a matrix key whose values are mappings, their field names
	selectsRows map[string]bool     // the axes that matrix.include uses to pick the rows that get more keys

	compiled  map[scopedNode]*interpolation // each YAML scalar, split at its ${{ }} expressions
	used      map[string]bool               // the variables, such as matrix keys, that some expression reads
	usedByJob map[string]bool               // names that affect the job itself, not only its load
	usedIn    map[string][]string           // for each name, the places that read it, such as "server.command"
	textBytes int                           // bytes of text in the jobs so far

	evalWhere    *model.Expression // picks the rows that get an accuracy eval
	loadBlocks   []*loadBlock      // the entries of the file's load section
	clientNames  []string          // the variables that client.command may read: trialNames (trial, and the output folder out), then the load's keys
	configs      int               // how many configs have been made so far
	parsedLimits map[string]model.Limit
	loadsVary    bool // concurrency or rate is a list
}

// simulator matches a command that starts sweeptui's simulated server.
var simulator = lazy.Regexp(`sweeptui( }})?"? +simulate\b`)

// Parse expands a sweep file, whose `executor` may be any of executors. A mistake in the file gives an *Error.
func Parse(path string, data []byte, executors ...string) (*Sweep, error) {
	if len(data) > MaxBytes {
		return nil, &Error{File: path, Cause: fmt.Sprintf("a sweep file may be at most %d MiB", MaxBytes>>20)}
	}
	source, err := display.Decode(data)
	if err != nil {
		return nil, &Error{File: path, Cause: err.Error()}
	}
	x := &expander{
		path: path, executors: executors, source: source, plan: &model.Plan{}, secrets: map[string]string{}, parsedLimits: map[string]model.Limit{},
		keyNodes: map[string]*yaml.Node{}, fields: map[string][]string{}, selectsRows: map[string]bool{},
		compiled: map[scopedNode]*interpolation{}, used: map[string]bool{}, usedByJob: map[string]bool{}, usedIn: map[string][]string{},
	}
	for _, step := range []func(){
		func() { x.root = x.readYAML() },
		func() { x.file = decode[file](x, x.root, "the sweep") },
		x.findSecrets, x.checkSections, x.readSettings, x.expand,
	} {
		step()
		if x.err != nil {
			return nil, x.err
		}
	}
	x.plan.Secrets = slices.Sorted(maps.Keys(x.secrets))
	return &Sweep{x.plan, []byte(x.masker().Mask(string(source))), x.secretVariables(), x.notes()}, nil
}

// expand makes a job for each row of the matrix, adds the eval jobs, and checks the whole plan.
func (x *expander) expand() {
	rows := x.expandMatrix()
	x.readLoad()
	x.readEvalWhere()
	x.clientNames = slices.Clone(trialNames)
	for _, b := range x.loadBlocks {
		x.clientNames = append(x.clientNames, b.scope.names...)
	}
	x.checkConfigs(len(rows))
	x.plan.Jobs = make([]model.Job, 0, len(rows))
	var evals []model.Job
	// places holds, for each job, the node that errors about the job point to.
	var places []*yaml.Node
	for i, r := range rows {
		if x.err != nil {
			return
		}
		job := x.job(r)
		if eval, ok := x.evalJob(job); ok {
			evals = append(evals, eval)
		}
		job.LoadPoints = x.points(r)
		if len(job.LoadPoints) > 0 {
			// The client's command may read a key that only some entries of load have. Set it to null in the other points.
			for i := range job.LoadPoints {
				for _, name := range x.clientNames[len(trialNames):] {
					if _, has := job.LoadPoints[i].Values.Lookup(name); !has && job.Client != nil {
						job.LoadPoints[i].Values = job.LoadPoints[i].Values.With(name, "")
					}
				}
			}
			x.plan.Jobs = append(x.plan.Jobs, job)
			places = append(places, r.at)
		}
		x.checkSize(r.at, len(rows), x.textBytes/(i+1)) // projects the plan's size from the mean job so far
	}
	x.checkUse()            // refuses a key that nothing reads
	x.checkDistinct(places) // refuses two jobs that would run the same thing
	// Rows that differ only in load share a server setup, and so one eval.
	seen := map[string]bool{}
	names := map[string]bool{}
	for _, r := range rows {
		names[r.name] = true
	}
	for _, eval := range evals {
		if !seen[eval.Key] {
			eval.Name = unique(eval.Name, names)
			eval.ID = model.JobID(eval.Name, eval.Key)
			seen[eval.Key] = true
			x.plan.Jobs = append(x.plan.Jobs, eval)
		}
	}
	if len(x.plan.Jobs) == 0 {
		x.fail(x.root, "the sweep has no job to run")
	}
	x.checkContainers()    // refuses a container that is not given the job's GPUs or variables
	x.plan.Rank = x.rank() // the metric to rank by
	x.plan.Simulated = x.plan.Simulated || slices.ContainsFunc(x.plan.Jobs, func(j model.Job) bool { return simulator().MatchString(j.Command()) })
	x.checkMetrics()
}
