package cli

import (
	"fmt"
	"strconv"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/inferencex"
	launchers "sweeptui/runner/inferencex"
)

// maxListedJobs is the most jobs that a dry run gives a line each.
const maxListedJobs = 100

// printDryRun lists the jobs that `inferencex run` would start, and their cost for each runner, which is InferenceX's label
// for a kind of machine. A launcher is its script that runs a job there, and an eval is an accuracy check.
// The totals come last, so that they stay on the screen after a long list.
func printDryRun(s *launchers.Sweep, verbose bool) {
	switch {
	case verbose:
		s.Describe(&stdout)
	case len(s.Jobs) <= maxListedJobs:
		jobs := newTable(leftColumn("job"), leftColumn("group"), rightColumn("GPUs"), rightColumn("time limit"))
		for _, j := range s.Jobs {
			jobs.add(j.Name, j.Group(), strconv.Itoa(j.GPUs()), fmt.Sprintf("%.0f min", j.Timeout().Minutes()))
		}
		jobs.print()
		line("")
	}
	byRunner, total := inferencex.Costs(s.Jobs)
	runners := newTable(leftColumn("runner"), leftColumn("launcher"), rightColumn("jobs"), rightColumn("evals"), rightColumn("most GPUs"), rightColumn("GPU-hours"))
	for _, c := range byRunner {
		runners.add(c.Runner, c.Launcher, strconv.Itoa(c.Jobs), strconv.Itoa(c.Evals), strconv.Itoa(c.MostGPUs), model.Figure(c.GPUHours))
	}
	runners.print()
	line("")
	line("%s, %d at a time. At worst %s GPU-hours, if every time limit is reached.",
		display.Plural(total.Jobs, "job"), s.Slots, model.Figure(total.GPUHours))
	if total.ReplayGPUHours > 0 { // replays of an agent's requests last a fixed time, so their cost is certain
		line("The agentic replays alone take %s GPU-hours.", model.Figure(total.ReplayGPUHours))
	}
	if verbose {
		line("Nothing was started.")
	} else {
		line("Nothing was started. --verbose prints each job's command and variables.")
	}
}
