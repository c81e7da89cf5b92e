package inferencex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
)

// A Job is one call of a launcher, the InferenceX script that starts a server and measures it.
// It runs a matrix entry's benchmark, or its eval.
type Job struct {
	Dialect  Dialect `json:"dialect"`
	Entry    Entry   `json:"entry"`
	Eval     bool    `json:"eval,omitempty"`
	Launcher string  `json:"launcher"` // what a runner's name has before its first _
	Bucket   string  `json:"bucket"`   // where run_stats.json counts it
	Source   Source  `json:"source"`
	Masked   bool    `json:"masked,omitempty"` // secrets were taken out of its additional-settings
	Copies   string  `json:"copies,omitempty"` // the directory for copies of the checkout

	// For a generation whose Python package launches.
	Variables []string `json:"variables,omitempty"` // NAME=value, from the checkout's workflow
	Minutes   int      `json:"minutes,omitempty"`   // the workflow's time limit
	Runners   []string `json:"runners,omitempty"`   // the listed runners that an attempt may stand in for

	Name  string `json:"-"` // short, and distinct within the matrix
	Title string `json:"-"` // as on upstream's run page

	priority float64
}

var groups = []string{
	model.SingleNode, model.MultiNode, model.EvalGroup, "multi-node eval",
	"agentic", "multi-node agentic", "agentic eval", "multi-node agentic eval",
}

// Group is the job's matrix group in upstream's workflow.
func (j *Job) Group() string {
	var traits []string
	if j.Entry.Multinode() {
		traits = append(traits, model.MultiNode)
	}
	if j.Entry.Agentic != nil {
		traits = append(traits, "agentic")
	}
	if j.Eval {
		traits = append(traits, model.EvalGroup)
	}
	return cmp.Or(strings.Join(traits, " "), model.SingleNode)
}

// joinNonEmpty joins the parts that are not empty.
func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(keep(parts, func(part string) bool { return part != "" }), separator)
}

// Jobs splits the entries into jobs, in the order that they should start. read gives the checkout's
// files, and launchers are the user's choices, each NAME or LABEL=NAME.
func (m *Matrix) Jobs(read ReadFile, launchers []string) ([]*Job, error) {
	jobs := m.split()
	for _, j := range jobs {
		if err := m.checkRunnable(&j.Entry); err != nil {
			return nil, err
		}
	}
	if err := m.chooseLaunchers(jobs, read, launchers); err != nil {
		return nil, err
	}
	if m.Dialect.HasPythonPackage() {
		if err := applyWorkflows(jobs, read); err != nil {
			return nil, err
		}
	}
	policy, err := m.Dialect.readPriorities(read)
	if err != nil {
		return nil, err
	}
	for _, j := range jobs {
		j.Bucket = m.bucket(j)
		j.Title = m.Dialect.traits().title(j)
		if policy != nil {
			j.priority = policy.score(&j.Entry)
			j.Title = fmt.Sprintf("p%.3f | %s", j.priority, j.Title)
		}
	}
	nameJobs(jobs)
	slices.SortStableFunc(jobs, func(a, b *Job) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), slices.Index(groups, a.Group())-slices.Index(groups, b.Group()))
	})
	return jobs, nil
}

// split makes a benchmark job of each entry, and an eval job of each that is marked for one. Some entries get only the eval.
func (m *Matrix) split() (jobs []*Job) {
	for _, e := range m.Entries {
		source := Source{Place: e.at, Key: e.configKey}
		evalIsSole := e.Agentic != nil && e.RunEval.Value && m.Dialect.traits().agenticEvalIsSole
		if !e.EvalOnly && !evalIsSole {
			jobs = append(jobs, &Job{Dialect: m.Dialect, Entry: e, Source: source})
		}
		if e.RunEval.Value {
			jobs = append(jobs, &Job{Dialect: m.Dialect, Entry: e, Source: source, Eval: true})
		}
	}
	return jobs
}

// checkRunnable refuses now what would otherwise fail once the GPU-hours are spent.
func (m *Matrix) checkRunnable(e *Entry) error {
	switch {
	case !e.Multinode() && e.Disagg.Value:
		return e.at.errorf("%s has disagg: true without multinode: true, so its results could not be converted", cmp.Or(e.configKey, e.ExpName))
	case e.gpus() <= 0 || slices.Min(e.Conc.Values) <= 0:
		return e.at.errorf("this row asks for no GPUs or no requests")
	}
	for _, setting := range e.settings() {
		switch name, _, found := strings.Cut(setting, "="); {
		case strings.ContainsRune(setting, 0):
			return e.at.errorf("an item of additional-settings has a NUL character, which no variable can hold")
		case m.Dialect.HasPythonPackage() && (!found || !variableName().MatchString(name)):
			return e.at.errorf("an item of additional-settings is not NAME=value")
		case !found || name == "":
			m.warn("%v", e.at.errorf("an item of additional-settings is not NAME=value, and is left out"))
		}
	}
	return nil
}

// GPUs is how many the job declares.
func (j *Job) GPUs() int { return j.Entry.gpus() }

// gpus is how many the entry declares.
func (e *Entry) gpus() int {
	if e.Multinode() {
		return e.Prefill.Count*e.Prefill.GPUs() + e.Decode.Count*e.Decode.GPUs()
	}
	return e.GPUs()
}

func (e *Entry) settings() []string {
	if !e.Multinode() {
		return nil
	}
	return slices.Concat(e.Prefill.Settings, e.Decode.Settings)
}

// Timeout includes the wait in Slurm's queue, as upstream's does.
func (j *Job) Timeout() time.Duration {
	switch {
	case j.Minutes > 0:
		return time.Duration(j.Minutes) * time.Minute
	case !j.Entry.Multinode():
		return j.Dialect.traits().singleNodeTimeout
	case j.Entry.Agentic != nil:
		return 780 * time.Minute
	}
	return 480 * time.Minute
}
