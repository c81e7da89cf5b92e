package inferencex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sweeptui/model"
	"sweeptui/model/inferencex"
	"sweeptui/results/formats"
	"sweeptui/runner/job"
)

// A benchmark is one call of a launcher (InferenceX's script that starts a server and measures it) for performance rather than
// accuracy. The launcher runs in a private copy of the InferenceX checkout, runner.Workspace. The benchmark takes each
// concurrency's result out of that copy while the launcher still runs. job.Entry is the job's row of InferenceX's matrix, and an
// "agentic" row replays traces of coding agents in place of requests of fixed lengths.
type benchmark struct {
	*launch                       // the job, the copy of the checkout, and the directory for results (out)
	collector    *job.Collector   // polls for new result files, and passes them to publishNewResults
	missing      []int            // concurrencies that this call must measure, and that have no result yet
	hasResult    map[int]bool     // concurrencies with a result, even from an earlier attempt; some launchers repeat them
	resultErrors map[string]error // by path in the copy
}

// newBenchmark narrows the launch to the concurrencies in due, which are still to be measured.
func newBenchmark(l *launch, due []int) *benchmark {
	b := &benchmark{launch: l, missing: slices.Clone(due), hasResult: map[int]bool{}, resultErrors: map[string]error{}}
	for _, conc := range l.job.Entry.Conc.Values {
		b.hasResult[conc] = !slices.Contains(due, conc)
	}
	l.job = l.job.WithConcs(due)
	b.collector = &job.Collector{Find: b.candidates, Take: b.publishNewResults}
	for path, version := range l.runner.InitialFiles { // files that came with the checkout are not results
		b.collector.Skip(filepath.Join(l.runner.Workspace, path), version)
	}
	return b
}

func (b *benchmark) run(ctx context.Context) error {
	exit, err := b.launchAndCollect(ctx)
	if err != nil {
		return err
	}
	if exit.Success() && !b.job.Entry.Multinode() {
		if err := b.awaitLateResults(ctx); err != nil {
			return err
		}
	}
	if exit.Success() && len(b.missing) == 0 {
		return nil
	}
	if len(b.missing) > 0 {
		fmt.Fprintln(b.log, "no result for concurrency", b.missing)
	}
	var resultErr error
	for _, path := range slices.Sorted(maps.Keys(b.resultErrors)) {
		fmt.Fprintf(b.log, "%s: %v\n", path, b.resultErrors[path])
		resultErr = cmp.Or(resultErr, b.resultErrors[path])
	}
	return b.explain(exit, cmp.Or(resultErr, errMissing))
}

func (b *benchmark) launchAndCollect(ctx context.Context) (*os.ProcessState, error) {
	if b.job.Entry.Agentic != nil && !b.job.Entry.Multinode() {
		return b.launchAndValidate(ctx)
	}
	var exit *os.ProcessState
	err := b.collector.During(ctx, func(ctx context.Context) (err error) {
		exit, err = b.callLauncher(ctx)
		return err
	})
	return exit, err
}

// launchAndValidate is for a single-node agentic job, whose result counts only once InferenceX's own validator has passed it.
func (b *benchmark) launchAndValidate(ctx context.Context) (*os.ProcessState, error) {
	exit, err := b.callLauncher(ctx)
	if err != nil || !exit.Success() {
		return exit, err
	}
	if err := b.validate(ctx); err != nil {
		return nil, err
	}
	return exit, b.collector.Collect()
}

// awaitLateResults allows for a network file system, which may be slow to show what the compute node wrote.
func (b *benchmark) awaitLateResults(ctx context.Context) error {
	const maxPolls = 9
	for range maxPolls {
		if len(b.missing) == 0 || len(b.resultErrors) > 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
		if err := b.collector.Collect(); err != nil {
			return err
		}
	}
	return nil
}

var errMissing = errors.New("the launcher exited 0 with results missing")

// validators are the names that the validator's Python module has had in different versions of InferenceX.
var validators = []string{"utils.agentic.validation.validate_agentic_result", "infx.results.agentic.validate_agentic_result"}

func (b *benchmark) validate(ctx context.Context) error {
	for _, module := range validators {
		source := filepath.Join(b.runner.Workspace, strings.ReplaceAll(module, ".", "/")+".py")
		if _, err := os.Stat(source); err != nil {
			continue
		}
		exit, err := b.call(ctx, inferencex.Python(os.Environ()), "-m", module, "results/aiperf_artifacts", "--failed-request-threshold", inferencex.FailedShare)
		if err != nil || exit.Success() {
			return err
		}
		return b.explain(nil, errors.New("the checkout's validator refuses the agentic result"))
	}
	return nil
}

// candidates lists the files that may be results: where the benchmark writes them, and where the launcher copies them at its end.
func (b *benchmark) candidates() []string {
	entry := &b.job.Entry
	stem := b.job.ResultFilename(b.runner.Name)
	if !entry.Multinode() {
		return []string{filepath.Join(b.runner.Workspace, stem+".json")}
	}
	patterns := []string{"*.json"}
	if entry.Lengths != nil {
		// Requests of fixed lengths: launchers differ in where the benchmark client writes its results.
		inOutputs := "outputs/*/logs/*isl*osl*/results_concurrency_*.json"
		patterns = append(patterns, fmt.Sprintf("benchmark_logs/logs/*/*_isl_%d_osl_%d/concurrency_*.json", entry.ISL, entry.OSL), inOutputs, "*/"+inOutputs)
	} else {
		stem += "_conc" // agentic: a file for each concurrency
	}
	var paths []string
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(b.runner.Workspace), pattern) // it is well formed
		for _, match := range matches {
			// At the top of the checkout, only a file that is named after this job is a result.
			if filepath.Dir(match) != "." || strings.HasPrefix(match, stem) {
				paths = append(paths, filepath.Join(b.runner.Workspace, match))
			}
		}
	}
	return paths
}

func (b *benchmark) publishNewResults(paths []string) error {
	for _, path := range paths {
		name := strings.TrimPrefix(path, b.runner.Workspace+"/")
		conc, files, err := b.convert(path)
		if err != nil {
			b.resultErrors[name] = err
			continue
		}
		delete(b.resultErrors, name)
		if b.hasResult[conc] {
			continue
		}
		if err := b.publish(conc, files); err != nil {
			return err
		}
	}
	return nil
}

// convert returns the files to keep for a result, by name: the benchmark client's own file, and that result converted to a row of
// InferenceX's agg_bmk.json. Both are kept, since only the client's file counts failed requests.
func (b *benchmark) convert(path string) (conc int, files map[string][]byte, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, nil, err
	}
	data = b.masker.MaskResult(data)
	raw, err := formats.ReadObject(bytes.Clone(data))
	if err != nil {
		return 0, nil, fmt.Errorf("the result cannot be read: %w", err)
	}
	files = map[string][]byte{"result.json": data}
	e := &b.job.Entry
	if e.Agentic != nil {
		successes, _ := raw.Get("num_requests_successful").Number()
		if e.Multinode() && successes <= 0 {
			return 0, nil, errors.New("no request succeeded")
		}
		return e.Conc.Values[0], files, nil
	}
	row, err := b.job.Convert(filepath.Base(path), raw)
	files["agg_result.json"] = []byte(model.ValueOf(row))
	stated, _ := row.Get("conc").Number()
	return int(stated), files, err
}

// publish moves a result's files into the out directory atomically, where the job's client (client.go) picks them up.
func (b *benchmark) publish(conc int, files map[string][]byte) error {
	name := fmt.Sprint("conc", conc)
	draft := filepath.Join(b.out, "."+name)
	if err := os.Mkdir(draft, 0o777); err != nil {
		return err
	}
	for file, data := range files {
		if err := writeFile(filepath.Join(draft, file), data); err != nil {
			return err
		}
	}
	b.hasResult[conc] = true
	b.missing = slices.DeleteFunc(b.missing, func(due int) bool { return due == conc })
	fmt.Fprintln(b.log, "concurrency", conc, "has its result")
	return os.Rename(draft, filepath.Join(b.out, name))
}
