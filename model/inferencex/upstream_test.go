package inferencex

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/runner/testenv"
)

// These tests compare this package's output with the recorded output of InferenceX's own scripts ("upstream"). The shared test
// data has a folder for each InferenceX version (2026-04, 2026-08) and for some real CI runs (qwen-1408, dsr1-1409).
// The first case in a version's folder generates its whole matrix.

func readFrom(dir string) ReadFile {
	return func(path string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, path)) }
}

func mustRead(t testing.TB, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode[T any](t testing.TB, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// reparse encodes v as JSON and decodes it into a T.
func reparse[T any](t testing.TB, v any) T {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return decode[T](t, data)
}

// An object is a decoded JSON object: one row of a matrix or of a results file.
type object = map[string]any

func sameRows(t *testing.T, got, want []object) {
	t.Helper()
	if len(got) != len(want) || got == nil {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("row %d:\n got %v\nwant %v", i, got[i], want[i])
		}
	}
}

// A matrixCase is one recorded call of an InferenceX script.
type matrixCase struct {
	Name, Expected, Why string // Expected names the file with the script's output; Why is the reason for an error
	Args                []string
	Error               bool // the script failed
}

// upstreamCases returns a folder's path and its recorded calls of the matrix generator.
func upstreamCases(t testing.TB, folder string) (dir string, cases []matrixCase) {
	dir = testenv.Shared(t, "data", "inferencex", folder)
	return dir, decode[[]matrixCase](t, mustRead(t, dir, "cases.json"))
}

func TestMatrixIsUpstreams(t *testing.T) {
	for _, folder := range []string{"2026-04", "2026-08", "qwen-1408", "qwen-1408/reconstructed", "dsr1-1409"} {
		dir, cases := upstreamCases(t, folder)
		for _, c := range cases {
			t.Run(folder+"/"+c.Name, func(t *testing.T) {
				m, err := Generate(c.Args, readFrom(dir))
				switch {
				case c.Error && err == nil:
					t.Fatalf("accepted, although %s", c.Why)
				case c.Error:
					t.Logf("%s: %v", c.Why, err)
				case err != nil:
					t.Fatal(err)
				default:
					sameRows(t, reparse[[]object](t, m.Entries), decode[[]object](t, mustRead(t, dir, c.Expected)))
				}
			})
		}
	}
}

func BenchmarkFullMatrix(b *testing.B) {
	for _, folder := range []string{"2026-04", "2026-08"} {
		dir, cases := upstreamCases(b, folder)
		b.Run(folder, func(b *testing.B) {
			for b.Loop() {
				m, err := Generate(cases[0].Args, readFrom(dir))
				if err == nil {
					_, err = json.Marshal(m.Entries)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// anyLauncher wraps read so that every launch script under runners/ exists, as an empty file.
func anyLauncher(read ReadFile) ReadFile {
	return func(path string) ([]byte, error) {
		if strings.HasPrefix(path, "runners/") {
			return nil, nil
		}
		return read(path)
	}
}

// names.txt has the titles that GitHub showed for the jobs of each real CI run.
func TestTitlesAreThoseOfTheRunPages(t *testing.T) {
	for _, folder := range []string{"qwen-1408", "qwen-1408/reconstructed", "dsr1-1409"} {
		dir, cases := upstreamCases(t, folder)
		var titles []string
		for _, j := range mustJobs(t, anyLauncher(readFrom(dir)), cases[0].Args...) {
			titles = append(titles, j.Title)
		}
		if got, want := strings.Join(titles, "\n")+"\n", string(mustRead(t, dir, "names.txt")); got != want {
			t.Errorf("%s:\n%s\nwant\n%s", folder, got, want)
		}
	}
}

func TestEveryShippedConfigMakesDistinctJobs(t *testing.T) {
	for _, folder := range []string{"2026-04", "2026-08"} {
		dir, cases := upstreamCases(t, folder)
		read := anyLauncher(readFrom(dir))
		m, err := Generate(cases[0].Args, read)
		if err != nil {
			t.Fatal(err)
		}
		jobs := jobsOnOneLauncher(t, m, read)
		names := map[string]bool{}
		for _, j := range jobs {
			names[j.Name] = true
		}
		// There are more jobs than entries, since some entries are split into several jobs.
		if len(names) != len(jobs) || len(jobs) <= len(m.Entries) || len(m.Warnings) > 0 {
			t.Errorf("%s: %d entries, %d jobs, %d names, warnings %q", folder, len(m.Entries), len(jobs), len(names), m.Warnings)
		}
	}
}

// jobFrom rebuilds a job from the environment variables that InferenceX's CI gave it. d is the version of InferenceX.
func jobFrom(t *testing.T, d Dialect, env map[string]string) *Job {
	number := func(name string) int { return parseIntOr(model.Value(env[name]), 0) }
	parallelism := func(prefix, ep, dpAttn string) Parallelism {
		var extra *ExtraParallelism
		if d.traits().hasExtraParallelism {
			extra = &ExtraParallelism{number(prefix + "PP_SIZE"), number(prefix + "DCP_SIZE"), number(prefix + "PCP_SIZE")}
		}
		return Parallelism{number(prefix + "TP"), number(prefix + ep), env[prefix+dpAttn] == "true", extra}
	}
	worker := func(prefix string) *Worker {
		return &Worker{Count: number(prefix + "NUM_WORKERS"), Parallelism: parallelism(prefix, "EP", "DP_ATTN"), Hardware: env[prefix+"HARDWARE"]}
	}
	// The file name holds the experiment's name and the concurrency, as in tiny_8k1k_..._conc16_...
	name := regexp.MustCompile(`^([^_]+_[^_]+)_.*_conc(\d+)_`).FindStringSubmatch(env["RESULT_FILENAME"])
	e := Entry{
		Setup:   Setup{Image: env["IMAGE"], ModelPrefix: env["MODEL_PREFIX"], Precision: env["PRECISION"], Framework: env["FRAMEWORK"], Runner: env["RUNNER_TYPE"]},
		Lengths: &Lengths{ISL: number("ISL"), OSL: number("OSL")}, SpecDecoding: env["SPEC_DECODING"], Disagg: model.Known(env["DISAGG"] == "true"),
		Transfer: env["KV_P2P_TRANSFER"], ExpName: name[1], Conc: Concs{Values: []int{parseIntOr(model.Value(name[2]), 0)}},
	}
	if router := env["ROUTER_METADATA"]; router != "" {
		e.Router = decode[*Component](t, []byte(router))
	}
	if env["IS_MULTINODE"] == "true" {
		e.Prefill = worker("PREFILL_")
		e.Decode = worker("DECODE_")
	} else {
		e.Parallelism = new(parallelism("", "EP_SIZE", "DP_ATTENTION"))
	}
	return &Job{Dialect: d, Entry: e}
}

// Convert turns a benchmark client's result file into a row of InferenceX's results, with throughput per GPU.
func TestConversionIsUpstreams(t *testing.T) {
	dir := testenv.Shared(t, "data", "inferencex", "process")
	type conversionCase struct {
		matrixCase
		Dialect Dialect
		Env     map[string]string
		Raw     string // the file with the benchmark client's result
		RawName string `json:"raw_name"` // that file's name in the CI, which holds GPU counts
	}
	for _, c := range decode[[]conversionCase](t, mustRead(t, dir, "cases.json")) {
		t.Run(c.Name, func(t *testing.T) {
			j := jobFrom(t, c.Dialect, c.Env)
			if got := j.ResultFilename("mi355x-amds_0"); got != c.Env["RESULT_FILENAME"] { // the runner in the recorded calls
				t.Errorf("RESULT_FILENAME is %s, want %s", got, c.Env["RESULT_FILENAME"])
			}
			row, err := j.Convert(c.RawName, decode[model.Params](t, mustRead(t, dir, c.Raw)))
			if (err != nil) != c.Error {
				t.Fatalf("error %v; upstream's: %q", err, c.Why)
			}
			if !c.Error {
				sameRows(t, []object{reparse[object](t, row)}, []object{decode[object](t, mustRead(t, dir, c.Expected))})
			}
		})
	}
}

func TestEvalRowsAreUpstreams(t *testing.T) {
	for d, folder := range map[Dialect]string{April: "evals-04", August: "evals-08"} {
		root := testenv.Shared(t, "data", "inferencex", "process", folder)
		metas, _ := fs.Glob(os.DirFS(root), "eval_results/*/"+EvalMeta)
		var dirs []EvalDir
		for _, meta := range metas {
			dir := EvalDir{Meta: decode[model.Params](t, mustRead(t, root, meta))}
			files, _ := fs.Glob(os.DirFS(root), filepath.Dir(meta)+"/results*.json")
			for _, file := range files {
				dir.Files = append(dir.Files, EvalFile{file, decode[model.Params](t, mustRead(t, root, file))})
			}
			dirs = append(dirs, dir)
		}
		got := reparse[[]object](t, d.EvalRows(dirs))
		want := decode[[]object](t, mustRead(t, root, "agg_eval_all.json"))
		if d == August { // this version lists rows in the file system's order
			for _, rows := range [][]object{got, want} {
				slices.SortFunc(rows, func(a, b object) int { return strings.Compare(a["source"].(string), b["source"].(string)) })
			}
		}
		sameRows(t, got, want)
	}
}
