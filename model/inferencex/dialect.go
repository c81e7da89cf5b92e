package inferencex

import (
	"errors"
	"path"
	"time"
)

// A Dialect names a generation of InferenceX's configs, flags, launchers and result files.
type Dialect string

const (
	April   Dialect = "2026-04" // configs have seq-len-configs
	August  Dialect = "2026-08" // configs have scenarios
	October Dialect = "2026-10" // the project is under ProjectDir, and its Python package infx launches the jobs
)

// ProjectDir is where October's checkouts keep their configs, scripts and Python package.
const ProjectDir = "inferencex-e2e"

// A generation lists the traits of a dialect. Other code tests a trait, never a dialect's name.
type generation struct {
	// The checkout. Paths are relative to projectDir, and empty for what the generation lacks.
	projectDir     string
	runnersFile    string
	prioritiesFile string
	thresholdsFile string
	scriptDirs     []string // what launchers go on to run: server scripts, recipes and the benchmark client

	// Configs and the generator.
	scenarioKey  string // the key by which a config shows its dialect
	scenarios    bool   // configs have agentic blocks and routing, and the generator has flags for them
	sizes        bool   // a server has pp, dcp-size and pcp-size, and a worker has hardware
	clusters     bool   // the runners file has its labels under a key, and cluster: labels among them
	lengthMargin int    // max-model-len is this much above isl + osl
	minEvalConc  int

	// Jobs.
	pythonPackage     bool // infx generates, launches and validates, and the workflows give the variables
	multiNodeEvals    bool
	agenticEvalIsSole bool // an agentic entry that has an eval has no benchmark
	singleNodeTimeout time.Duration
	maxFilename       int // RESULT_FILENAME is cut to this many bytes; 0 for no limit
	title             func(*Job) string

	// Results.
	sharedWorkers   bool // prefill workers may decode too
	aggregateGPUs   bool // a result row marks such workers by disagg and num_aggregate_gpu
	provenance      bool // a row has its recipe's fingerprint and says whether power was measured
	modelThresholds bool
	strictFilters   []string // words in the name of an eval's strict filter
}

var generations = func() map[Dialect]*generation {
	april := generation{
		runnersFile:       ".github/configs/runners.yaml",
		thresholdsFile:    "utils/evals/thresholds.json",
		scriptDirs:        []string{"benchmarks", "utils/bench_serving"},
		scenarioKey:       "seq-len-configs",
		lengthMargin:      200,
		singleNodeTimeout: 300 * time.Minute,
		title:             (*Job).longTitle,
		strictFilters:     []string{"strict"},
	}
	august := generation{
		runnersFile:       "configs/runners.yaml",
		prioritiesFile:    prioritiesFile,
		thresholdsFile:    "utils/evals/thresholds.yaml",
		scriptDirs:        april.scriptDirs,
		scenarioKey:       "scenarios",
		scenarios:         true,
		sizes:             true,
		clusters:          true,
		lengthMargin:      256,
		minEvalConc:       16,
		multiNodeEvals:    true,
		agenticEvalIsSole: true,
		singleNodeTimeout: 500 * time.Minute,
		title:             (*Job).shortTitle,
		sharedWorkers:     true,
		provenance:        true,
		modelThresholds:   true,
		strictFilters:     []string{"strict", "resolved"},
	}
	october := august
	october.projectDir = ProjectDir
	october.thresholdsFile = ""
	october.scriptDirs = []string{"benchmarks", "configs/srt-recipes", "infx"}
	october.pythonPackage = true
	october.agenticEvalIsSole = false
	october.maxFilename = 120
	october.aggregateGPUs = true
	return map[Dialect]*generation{April: &april, August: &august, October: &october}
}()

func (d Dialect) traits() *generation { return generations[d] }

// HasPythonPackage reports whether the checkout's own package generates the matrix, launches and validates.
func (d Dialect) HasPythonPackage() bool { return d.traits().pythonPackage }

// Path returns where a file of the project lies, relative to the checkout's root.
func (d Dialect) Path(file string) string { return path.Join(d.traits().projectDir, file) }

// RunnersFile is relative to the checkout's root.
func (d Dialect) RunnersFile() string { return d.Path(d.traits().runnersFile) }

// ScriptDirs hold what launchers go on to run. They are relative to the checkout's root.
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

var errBetweenGenerations = errors.New("this InferenceX checkout is from between two generations that sweeptui can run: " +
	"its scripts expect settings from its workflows, but it has no " + October.Path(PythonLauncher) + " yet. " +
	"Update it to a commit that has that file, or go back to one of 11-21 August 2026")

func (read ReadFile) has(path string) bool {
	_, err := read(path)
	return err == nil
}

// DialectOf tells a checkout's generation by its files. It refuses one whose launchers would not get what they expect.
func DialectOf(read ReadFile) (Dialect, error) {
	switch {
	case read.has(October.Path(PythonLauncher)):
		return October, nil
	case read.has(runtimeSettings) || read.has(October.RunnersFile()):
		return "", errBetweenGenerations
	case read.has(April.RunnersFile()) && !read.has(August.RunnersFile()):
		return April, nil
	}
	return August, nil
}
