package inferencex

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sweeptui/model/display"
	"sweeptui/model/lazy"
)

// This file chooses each job's launcher, the InferenceX script that starts a server and measures it. A matrix entry names a target:
// a GitHub runner label, or one runner. InferenceX's runners file lists the runners of each label, and a runner named NAME_3 uses
// the launcher NAME. A Dialect is a version of InferenceX. Newer ones have one Python launcher, in their package infx, in place of
// a shell script for each NAME.

// Script is the job's launcher, relative to the checkout's root.
func (j *Job) Script() string {
	if j.Dialect.HasPythonPackage() {
		return j.Dialect.Path(PythonLauncher)
	}
	return launchScript(j.Launcher)
}

// Command returns the command that starts the job's launcher, to be run in the attempt's copy of the checkout.
func (j *Job) Command() []string {
	if !j.Dialect.HasPythonPackage() {
		return []string{"bash", "./" + j.Script()}
	}
	lines := []string{"source " + runtimeSettings} // InferenceX's script of default variables
	if j.Entry.Multinode() {
		// The job's own variables arrive with settingPrefix before their names, so that the sourced scripts cannot overwrite them.
		// The loop then exports each one under its real name.
		lines = append(lines,
			"source benchmarks/multi_node/runtime_settings.sh",
			`for kept in "${!`+settingPrefix+`@}"; do export "${kept#`+settingPrefix+`}=${!kept}"; unset "$kept"; done`)
	}
	lines = append(lines, `exec "$`+PythonVariable+`" -m infx.launch run`)
	return []string{"bash", "-ec", strings.Join(lines, "; ")}
}

// ScoreValidator returns the arguments for python that run InferenceX's own check of the job's eval scores.
// For a multi-node job, it is also told the concurrencies ("concs") that must have a score.
func (j *Job) ScoreValidator() []string {
	args := []string{"-m", "infx.evals.validate_scores"}
	if j.Entry.Multinode() {
		args = append(args, "--expected-concs", joinInts(j.evalConcs(), " "))
	}
	return args
}

// RunnersFileWith returns a copy of the runners file that lists runner in place of one of the job's real runners. slot picks the real one
// round-robin. The Python launcher finds its cluster and Slurm partition by the runner's name.
func (j *Job) RunnersFileWith(runnersFile []byte, runner CIRunner, slot int) []byte {
	listed := j.Runners[slot%len(j.Runners)]
	return runnerWord().ReplaceAllFunc(runnersFile, func(word []byte) []byte {
		if string(word) == listed {
			return []byte(runner.Name)
		}
		return word
	})
}

var runnerWord = lazy.Regexp(`[\w./-]+`)

func launchScript(launcher string) string { return "runners/launch_" + launcher + ".sh" }

func launcherOf(runner string) string {
	launcher, _, _ := strings.Cut(runner, "_")
	return launcher
}

// namesFor returns the names of the runners that take a target's jobs.
func (rs *runners) namesFor(target string) []string {
	if names, isLabel := rs.names[target]; isLabel {
		return names
	}
	for _, names := range rs.names {
		if slices.Contains(names, target) {
			return []string{target}
		}
	}
	return nil
}

// launcherChoice is [LABEL=]NAME, where NAME may also be spelled as its script or as one of its runners.
var launcherChoice = lazy.Regexp(`^(?:(.+)=)?(?:(?:(?:\./)?runners/)?launch_([^_/]+)\.sh|([^_/]+)(?:_\d+)?)$`)

// hasLauncher reports whether the checkout has a launcher of this name.
func (m *Matrix) hasLauncher(launcher string, read ReadFile) bool {
	if m.Dialect.HasPythonPackage() {
		return len(m.runners.namesWithLauncher(launcher, m.runners.labels...)) > 0
	}
	return read.has(launchScript(launcher))
}

// namesWithLauncher returns the names of the targets' runners that use the launcher.
func (rs *runners) namesWithLauncher(launcher string, targets ...string) (names []string) {
	for _, target := range targets {
		names = append(names, filtered(rs.namesFor(target), func(name string) bool { return launcherOf(name) == launcher })...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// parseChoices parses the --launcher flags into launchers by label. Launchers given without a label are under "".
func (m *Matrix) parseChoices(choices []string, jobs []*Job, read ReadFile) (map[string][]string, error) {
	chosen := map[string][]string{}
	for _, choice := range choices {
		parts := launcherChoice().FindStringSubmatch(choice)
		if parts == nil {
			return nil, usagef("--launcher takes NAME or LABEL=NAME for a script %s, not %q", launchScript("NAME"), choice)
		}
		label := parts[1]
		launcher := parts[2] + parts[3] // only one of the two is set
		exists := m.hasLauncher(launcher, read)
		switch {
		case !exists && m.Dialect.HasPythonPackage():
			return nil, usagef("--launcher %s: %s lists no runner named %s_N", choice, m.runners.file, launcher)
		case !exists:
			return nil, usagef("--launcher %s: this checkout has no %s", choice, launchScript(launcher))
		case label != "" && !slices.ContainsFunc(jobs, func(j *Job) bool { return j.Entry.Runner == label }):
			return nil, usagef("--launcher %s: no job has the runner %s", choice, label)
		case !slices.Contains(chosen[label], launcher):
			chosen[label] = append(chosen[label], launcher)
		}
	}
	return chosen, nil
}

// chooseLaunchers gives each job a launcher. Its error lists every label for which the user still has to choose one.
func (m *Matrix) chooseLaunchers(jobs []*Job, read ReadFile, choices []string) error {
	chosen, err := m.parseChoices(choices, jobs, read)
	if err != nil {
		return err
	}
	byTarget := groupJobs(jobs, func(j *Job) string { return j.Entry.Runner })
	var undecided []string
	for _, jobs := range byTarget {
		target := jobs[0].Entry.Runner
		listed := m.runners.launchers(target)
		candidates := filtered(listed, func(launcher string) bool { return m.hasLauncher(launcher, read) })
		// A choice without a label must not send jobs to the launcher of another kind of GPU.
		fitting := filtered(chosen[""], func(launcher string) bool {
			return slices.Contains(candidates, launcher) || len(candidates) == 0 || len(byTarget) == 1
		})
		if len(fitting) > 0 {
			candidates = fitting
		}
		if len(chosen[target]) > 0 {
			candidates = chosen[target]
		}
		if len(candidates) == 1 {
			m.assign(jobs, candidates[0])
		} else {
			undecided = append(undecided, fmt.Sprintf("  --launcher %s=NAME  (%s) %s", target, display.Plural(len(jobs), "job"), m.whyUndecided(target, listed, candidates)))
		}
	}
	if len(undecided) > 0 {
		// The generator is InferenceX's script that expands its config files into the matrix.
		return usagef("pick a launcher for %s, or leave their jobs out with the generator's filters:\n%s",
			display.Plural(len(undecided), "runner label"), strings.Join(undecided, "\n"))
	}
	return nil
}

// launchers returns the launchers of a target's runners, each once.
func (rs *runners) launchers(target string) (launchers []string) {
	for _, name := range rs.namesFor(target) {
		if launcher := launcherOf(name); !slices.Contains(launchers, launcher) {
			launchers = append(launchers, launcher)
		}
	}
	return launchers
}

func (m *Matrix) whyUndecided(target string, listed, candidates []string) string {
	switch {
	case len(candidates) > 1:
		return "one of " + strings.Join(candidates, ", ")
	case len(listed) == 0:
		return fmt.Sprintf("%s lists no runner for %s", m.runners.file, target)
	}
	return launchScript(listed[0]) + " is not here; is this the root of an InferenceX checkout?"
}

// assign gives a launcher to jobs of one target.
func (m *Matrix) assign(jobs []*Job, launcher string) {
	var listed []string
	if m.Dialect.HasPythonPackage() {
		listed = m.runners.namesWithLauncher(launcher, jobs[0].Entry.Runner)
		if len(listed) == 0 {
			listed = m.runners.namesWithLauncher(launcher, m.runners.labels...)
		}
	}
	for _, j := range jobs {
		j.Launcher = launcher
		j.Runners = listed
	}
}

var (
	usesDocker = lazy.Regexp(`(?m)^[^#\n]*\bdocker run\b`)
	usesSlurm  = lazy.Regexp(`(?m)^[^#\n]*\b(salloc|sbatch|srun|squeue|srtctl)\b`)
)

// Slots is how many jobs InferenceX would run at once: one on each runner. It is 1 if a launcher
// starts its containers on this very host, where jobs would share the GPUs.
func (m *Matrix) Slots(jobs []*Job, read ReadFile) int {
	names := map[string]bool{}
	for _, jobs := range groupJobs(jobs, func(j *Job) string { return j.Entry.Runner }) {
		j := jobs[0]
		text, _ := read(j.Script()) // chooseLaunchers has checked that the script can be read
		if usesDocker().Match(text) && !usesSlurm().Match(text) {
			return 1
		}
		for _, name := range m.runners.namesWithLauncher(j.Launcher, j.Entry.Runner) {
			names[name] = true
		}
	}
	return max(len(names), 1)
}

// MachineKinds returns the kinds of machine by which InferenceX's run_stats.json counts successful jobs, whether or not a job ran on them.
// A kind is the NAME of a runner label cluster:NAME or, in versions without such labels, the part of a label before its first dash.
func (m *Matrix) MachineKinds() (kinds []string) {
	if !m.Dialect.traits().hasClusterLabels {
		for _, label := range m.runners.labels {
			if kind, _, _ := strings.Cut(label, "-"); !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
		return kinds
	}
	isCluster := func(label string) bool { return strings.HasPrefix(label, clusterPrefix) }
	labels := filtered(m.runners.labels, isCluster)
	if len(labels) == 0 {
		labels = filtered(slices.Collect(maps.Keys(m.runners.hardware)), isCluster)
	}
	for _, label := range slices.Sorted(slices.Values(labels)) {
		kinds = append(kinds, strings.TrimPrefix(label, clusterPrefix))
	}
	return kinds
}

// machineKind returns the kind of machine under which run_stats.json counts the job, judged by the job's runners.
// InferenceX judges by the job's name, and so leaves many jobs uncounted.
func (m *Matrix) machineKind(j *Job) string {
	if !m.Dialect.traits().hasClusterLabels {
		kind, _, _ := strings.Cut(launcherOf(j.Entry.Runner), "-")
		return kind
	}
	label, isCluster := strings.CutPrefix(j.Entry.Runner, clusterPrefix)
	if isCluster {
		return label
	}
	for _, kind := range m.MachineKinds() {
		usesLauncher := func(runner string) bool { return launcherOf(runner) == j.Launcher }
		if strings.HasPrefix(j.Launcher+"-", kind+"-") || slices.ContainsFunc(m.runners.names[clusterPrefix+kind], usesLauncher) {
			return kind
		}
	}
	return label
}
