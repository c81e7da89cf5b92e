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
// It runs the benchmark, or the accuracy eval, of one entry of InferenceX's CI matrix.
type Job struct {
	Dialect           Dialect `json:"dialect"` // the version of InferenceX
	Entry             Entry   `json:"entry"`
	Eval              bool    `json:"eval,omitempty"`
	Launcher          string  `json:"launcher"` // the launcher's name: a GitHub runner's name up to its first _
	MachineKind       string  `json:"bucket"`   // the kind of machine under which InferenceX's run_stats.json counts the job
	Source            Source  `json:"source"`
	Masked            bool    `json:"masked,omitempty"` // secrets were taken out of its workers' additional-settings variables
	CheckoutCopiesDir string  `json:"copies,omitempty"` // the directory for each attempt's copy of the InferenceX checkout

	// These are set only for a dialect that launches jobs through its Python package, not through a shell script.
	Variables []string `json:"variables,omitempty"` // NAME=value, from the checkout's workflow
	Minutes   int      `json:"minutes,omitempty"`   // the workflow's time limit
	Runners   []string `json:"runners,omitempty"`   // the GitHub runners whose place an attempt may take

	Name  string `json:"-"` // short, and distinct within the matrix
	Title string `json:"-"` // as on InferenceX's run page

	priority float64 // from InferenceX's rules for its CI queue; higher starts first
}

// groups are the values of [Job.Group], in the order in which jobs of equal priority start.
var groups = []string{
	model.SingleNode, model.MultiNode, model.EvalGroup, "multi-node eval",
	"agentic", "multi-node agentic", "agentic eval", "multi-node agentic eval",
}

// Group is the job's matrix group in InferenceX's workflow. An agentic job replays the traces of coding agents.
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
	return strings.Join(filtered(parts, func(part string) bool { return part != "" }), separator)
}

// Jobs splits the entries into jobs, in the order that they should start. read gives the checkout's
// files. launchers are the values of the user's --launcher flags: NAME, or LABEL=NAME for one runner label.
func (m *Matrix) Jobs(read ReadFile, launchers []string) ([]*Job, error) {
	jobs := m.jobsOfEntries()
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
	rules, err := m.Dialect.readPriorities(read)
	if err != nil {
		return nil, err
	}
	for _, j := range jobs {
		j.MachineKind = m.machineKind(j)
		j.Title = m.Dialect.traits().title(j) // traits holds what differs between versions of InferenceX
		if rules != nil {
			j.priority = rules.score(&j.Entry)
			j.Title = fmt.Sprintf("p%.3f | %s", j.priority, j.Title)
		}
	}
	nameJobs(jobs)
	slices.SortStableFunc(jobs, func(a, b *Job) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), slices.Index(groups, a.Group())-slices.Index(groups, b.Group()))
	})
	return jobs, nil
}

// jobsOfEntries makes a benchmark job of each entry, and an eval job of each entry with RunEval set. Some entries get only the eval.
func (m *Matrix) jobsOfEntries() (jobs []*Job) {
	for _, e := range m.Entries {
		source := Source{Place: e.at, Key: e.configKey}
		skipsBenchmark := e.Agentic != nil && e.RunEval.Value && m.Dialect.traits().agenticEvalOnly
		if !e.EvalOnly && !skipsBenchmark {
			jobs = append(jobs, &Job{Dialect: m.Dialect, Entry: e, Source: source})
		}
		if e.RunEval.Value {
			jobs = append(jobs, &Job{Dialect: m.Dialect, Entry: e, Source: source, Eval: true})
		}
	}
	return jobs
}

// checkRunnable refuses an entry that would otherwise fail only after its GPU-hours are spent.
// Errors begin with e.at, the entry's place in its file.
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

// GPUs is how many GPUs the job declares.
func (j *Job) GPUs() int { return j.Entry.gpus() }

// gpus is how many GPUs the entry declares, over all its workers.
func (e *Entry) gpus() int {
	if e.Multinode() {
		return e.Prefill.Count*e.Prefill.GPUs() + e.Decode.Count*e.Decode.GPUs()
	}
	return e.GPUs()
}

// settings returns the workers' additional-settings: extra variables for the launcher, as NAME=value.
func (e *Entry) settings() []string {
	if !e.Multinode() {
		return nil
	}
	return slices.Concat(e.Prefill.Settings, e.Decode.Settings)
}

// The time limits that InferenceX's CI gives multi-node jobs.
const (
	multiNodeTimeout        = 480 * time.Minute
	multiNodeAgenticTimeout = 780 * time.Minute
)

// Timeout is the job's time limit. As in InferenceX's CI, it includes the wait in Slurm's queue.
func (j *Job) Timeout() time.Duration {
	switch {
	case j.Minutes > 0:
		return time.Duration(j.Minutes) * time.Minute
	case !j.Entry.Multinode():
		return j.Dialect.traits().singleNodeTimeout
	case j.Entry.Agentic != nil:
		return multiNodeAgenticTimeout
	}
	return multiNodeTimeout
}
