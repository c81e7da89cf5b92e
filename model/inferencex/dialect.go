package inferencex

import (
	"errors"
	"path"
	"time"
)

// A Dialect is a version of InferenceX, named by its date. Dialects differ in their config files, the flags of their matrix
// generator, their launchers (the scripts that start a server and measure it), and their result files.
// In this file a config is InferenceX's: an entry of its YAML files, which describes a server and its loads.
type Dialect string

const (
	April   Dialect = "2026-04" // configs list their loads under the key seq-len-configs
	August  Dialect = "2026-08" // configs list their loads under the key scenarios
	October Dialect = "2026-10" // the project is under ProjectDir, and its Python package infx launches the jobs
)

// ProjectDir is where October's checkouts keep their configs, scripts and Python package.
const ProjectDir = "inferencex-e2e"

// dialectTraits say how a dialect differs from the others. Other code tests a trait, never a dialect's name.
type dialectTraits struct {
	// The checkout. Paths are relative to projectDir, and empty for a file that the dialect lacks.
	projectDir     string
	runnersFile    string   // lists the GitHub runners, the machines that take jobs
	prioritiesFile string   // the rules for which jobs start first
	thresholdsFile string   // the lowest scores at which an eval passes
	scriptDirs     []string // what launchers call: server scripts, server configuration files and the benchmark client

	// Configs and the generator.
	scenarioKey         string // the YAML key under which a config lists its loads, which shows the config's dialect
	hasScenarios        bool   // configs may have agentic loads (replays of coding agents' traces) and routers, and the generator has flags for them
	hasExtraParallelism bool   // a server has pipeline and context parallelism (pp, dcp-size, pcp-size), and a worker has a hardware key
	hasClusterLabels    bool   // the list of GitHub runners has a labels key, with labels of the form cluster:NAME
	modelLenMargin      int    // max-model-len is this much above isl + osl
	minEvalConc         int    // the lowest concurrency at which an accuracy eval runs

	// Jobs.
	pythonPackage     bool // the infx package generates, launches and validates, and a job's variables come from the workflow files
	multiNodeEvals    bool // evals also run on multi-node servers
	agenticEvalOnly   bool // an agentic matrix entry that is marked for an eval runs only the eval
	singleNodeTimeout time.Duration
	maxFilename       int               // the variable RESULT_FILENAME is cut to this many bytes; 0 for no limit
	title             func(*Job) string // the job's name on GitHub's run page

	// Results.
	prefillMayDecode      bool     // prefill workers may decode too
	marksAggregateGPUs    bool     // a result row marks such workers with disagg: false and num_aggregate_gpu
	reportsRecipeAndPower bool     // a result row has a hash of the server's configuration (its recipe), and says whether power was measured
	modelThresholds       bool     // an eval's minimum scores may differ by model
	strictFilters         []string // lm-eval extracts answers by several filters; one with such a word in its name gives the strict score
}

var traitsByDialect = func() map[Dialect]*dialectTraits {
	april := dialectTraits{
		runnersFile:       ".github/configs/runners.yaml",
		thresholdsFile:    "utils/evals/thresholds.json",
		scriptDirs:        []string{"benchmarks", "utils/bench_serving"},
		scenarioKey:       "seq-len-configs",
		modelLenMargin:    200,
		singleNodeTimeout: 300 * time.Minute,
		title:             (*Job).longTitle,
		strictFilters:     []string{"strict"},
	}
	august := dialectTraits{
		runnersFile:           "configs/runners.yaml",
		prioritiesFile:        prioritiesFile,
		thresholdsFile:        "utils/evals/thresholds.yaml",
		scriptDirs:            april.scriptDirs,
		scenarioKey:           "scenarios",
		hasScenarios:          true,
		hasExtraParallelism:   true,
		hasClusterLabels:      true,
		modelLenMargin:        256,
		minEvalConc:           16,
		multiNodeEvals:        true,
		agenticEvalOnly:       true,
		singleNodeTimeout:     500 * time.Minute,
		title:                 (*Job).shortTitle,
		prefillMayDecode:      true,
		reportsRecipeAndPower: true,
		modelThresholds:       true,
		strictFilters:         []string{"strict", "resolved"},
	}
	october := august
	october.projectDir = ProjectDir
	october.thresholdsFile = ""
	october.scriptDirs = []string{"benchmarks", "configs/srt-recipes", "infx"}
	october.pythonPackage = true
	october.agenticEvalOnly = false
	october.maxFilename = 120
	october.marksAggregateGPUs = true
	return map[Dialect]*dialectTraits{April: &april, August: &august, October: &october}
}()

func (d Dialect) traits() *dialectTraits { return traitsByDialect[d] }

// HasPythonPackage reports whether the checkout's own package generates the matrix, launches and validates.
func (d Dialect) HasPythonPackage() bool { return d.traits().pythonPackage }

// Path returns where a file of the project lies, relative to the checkout's root.
func (d Dialect) Path(file string) string { return path.Join(d.traits().projectDir, file) }

// RunnersFile is relative to the checkout's root.
func (d Dialect) RunnersFile() string { return d.Path(d.traits().runnersFile) }

// ScriptDirs hold the scripts that launchers call. They are relative to the checkout's root.
func (d Dialect) ScriptDirs() (dirs []string) {
	for _, dir := range d.traits().scriptDirs {
		dirs = append(dirs, d.Path(dir))
	}
	return dirs
}

const (
	// PythonLauncher is the file of `python -m infx.launch`, within the project.
	PythonLauncher = "infx/launch/__main__.py"
	// runtimeSettings is sourced by the workflows of checkouts whose scripts have no defaults of their own.
	runtimeSettings = "benchmarks/runtime_settings.sh"
)

var errBetweenDialects = errors.New("this InferenceX checkout is from between two generations that sweeptui can run: " +
	"its scripts expect settings from its workflows, but it has no " + October.Path(PythonLauncher) + " yet. " +
	"Update it to a commit that has that file, or go back to one of 11-21 August 2026")

func (read ReadFile) has(path string) bool {
	_, err := read(path)
	return err == nil
}

// DialectOf finds a checkout's dialect from its files. It refuses a checkout from between August and October, whose launchers
// expect settings that sweeptui would not give them.
func DialectOf(read ReadFile) (Dialect, error) {
	switch {
	case read.has(October.Path(PythonLauncher)):
		return October, nil
	case read.has(runtimeSettings) || read.has(October.RunnersFile()):
		return "", errBetweenDialects
	case read.has(April.RunnersFile()) && !read.has(August.RunnersFile()):
		return April, nil
	}
	return August, nil
}
