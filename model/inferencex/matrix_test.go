package inferencex

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"sweeptui/model"
	_ "sweeptui/runner/testenv/seeded"
)

// aprilMaster is a master config file, the input of InferenceX's matrix generator, in the format of April 2026.
const aprilMaster = `tiny-fp8-box-sglang:
  image: registry/server:2
  model: lab/Tiny
  model-prefix: tiny
  precision: fp8
  framework: sglang
  runner: box
  multinode: false
  seq-len-configs:
  - isl: 8192
    osl: 1024
    search-space:
    - {tp: 4, ep: 4, conc-start: 4, conc-end: 24}
`

// augustMaster is in the format of August 2026. It has a multi-node config, and an agentic one (a replay of coding agents' traces).
const augustMaster = `tiny-fp4-rack-vllm:
  image: registry/server:3
  model: lab/Tiny
  model-prefix: tiny
  precision: fp4
  framework: vllm-disagg
  runner: cluster:rack
  multinode: true
  disagg: true
  kv-p2p-transfer: nixl
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - conc-list: [32, 8]
        prefill: {num-worker: 1, tp: 4, ep: 1, dp-attn: false, additional-settings: ["NODES=1", "ISL=7"]}
        decode: {num-worker: 2, tp: 8, ep: 8, dp-attn: true, additional-settings: ["NODES=a=$(b)", "IS_MULTINODE=no"]}
tiny-fp4-rack-sglang:
  image: registry/server:3
  model: lab/Tiny
  model-prefix: tiny
  precision: fp4
  framework: sglang
  runner: cluster:rack
  multinode: false
  router: {name: gate, version: "1.2"}
  scenarios:
    agentic-coding:
    - dram-utilization: 0.7
      search-space:
      - {tp: 2, pp: 2, kv-offloading: dram, kv-offload-backend: {name: cache}, conc-list: [2, 6]}
`

// A checkout is a fake InferenceX checkout: file contents by path.
type checkout map[string]string

func (c checkout) read(path string) ([]byte, error) {
	text, found := c[path]
	if !found {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return []byte(text), nil
}

func (c checkout) with(path, text string) checkout {
	c = maps.Clone(c)
	c[path] = text
	return c
}

// checkoutWith returns a checkout that has master as m.yaml, a list of GitHub runners in each format, and their launch scripts.
func checkoutWith(master string) checkout {
	return checkout{
		"m.yaml":                       master,
		".github/configs/runners.yaml": "box: [box-a_0, box-a_1]\nbox-big: [box-a_1, box-b_0]\n",
		"configs/runners.yaml":         "labels:\n  cluster:rack: [rack-x_0]\n  plain: [rack-x_0]\nhardware:\n  cluster:rack: {available-cpu-dram-mib: 1_000_000, gpus-per-node: 8}\n",
		"runners/launch_box-a.sh":      "salloc --no-shell\n",
		"runners/launch_box-b.sh":      "docker run server\n",
		"runners/launch_rack-x.sh":     "sbatch job\n",
	}
}

// sweepArgs returns the generator's arguments for a full sweep of m.yaml.
func sweepArgs(more ...string) []string {
	return append([]string{"full-sweep", "--config-files", "m.yaml"}, more...)
}

func mustGenerate(t *testing.T, read ReadFile, args ...string) *Matrix {
	t.Helper()
	m, err := Generate(args, read)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// outline lists each entry's concurrencies, joined by x, with a star if the entry has an accuracy eval.
func outline(m *Matrix) string {
	var entries []string
	for _, e := range m.Entries {
		entry := joinInts(e.Conc.Values, "x")
		if e.RunEval.Value {
			entry += "*"
		}
		entries = append(entries, entry)
	}
	return strings.Join(entries, " ")
}

func TestFilters(t *testing.T) {
	// want is the matrix's outline, and warning a part of its warnings. Flags may be shortened to any unique prefix.
	// Concurrency doubles from conc-start, and stops at conc-end. Evals go to the median and the highest concurrency of a
	// single-node server, and to the highest of a multi-node one. Agentic entries get them only with --evals-only or --all-evals.
	for _, c := range []struct{ master, args, want, warning string }{
		{aprilMaster, "", "4 8 16* 24*", ""},
		{aprilMaster, "--step=3 --no-e", "4 12 24", ""},
		{aprilMaster, "--evals-only", "16* 24*", ""},
		{aprilMaster, "--min-conc 5", "5 10 20* 24*", "do not list"},
		{aprilMaster, "--max-conc 8 --max-conc 2", "2*", "do not list"},
		{aprilMaster, "--max-ep 2 --max-conc 4", "4*", "lowers"},
		{aprilMaster, "--max-tp -4", "", ""},
		{aprilMaster, "--multi-node", "", ""},
		{aprilMaster, "--runner-node-filter a_ --max-conc 4", "4* 4*", ""},
		{strings.Replace(aprilMaster, "tiny-fp8", "other", 1), "--model-prefix tiny", "", "leaves out other-box-sglang"},
		{strings.Replace(aprilMaster, "conc-end: 24", "conc-end: 9, conc-end: 4", 1), "", "4*", "m.yaml:13: conc-end is repeated"},
		{augustMaster, "", "32x8* 2 6", ""},
		{augustMaster, "--evals-only", "32x8* 6*", ""},
		{augustMaster, "--all-evals", "8x32* 2* 6*", ""},
		{augustMaster, "--seq-lens 1k1k", "2 6", "leaves agentic entries in"},
		{augustMaster, "--max-conc 3", "3 2", "do not list"},
	} {
		m := mustGenerate(t, checkoutWith(c.master).read, sweepArgs(strings.Fields(c.args)...)...)
		warnings := strings.Join(m.Warnings, "\n")
		if got := outline(m); got != c.want || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s: got %q and warnings %q, want %q and %q", c.args, got, warnings, c.want, c.warning)
		}
	}
}

func TestUsageErrors(t *testing.T) {
	for args, want := range map[string]string{
		"":                                 "a subcommand is needed",
		"full":                             `did you mean "full-sweep"`,
		"--no-evals full-sweep":            "must come before --no-evals",
		"full-sweep":                       "needs --config-files",
		"test-config --config m.yaml":      "--config is ambiguous",
		"test-config --config-f m.yaml":    "needs --config-keys",
		"full-sweep --c=m.yaml other.yaml": `unexpected argument "other.yaml"`,
		"full-sweep --c m.yaml --max-tp":   "--max-tp needs a value",
		"full-sweep --c m.yaml --max-tp x": "takes an integer",
		"full-sweep --c m.yaml --no-e=1":   "takes no value",
		"full-sweep --c m.yaml --step 0":   "must be above 1",
		"full-sweep --c m.yaml --all-e":    "no flag --all-e for these configs",
		"runner-model-sweep --conf m.yaml": "needs --runner-type",
	} {
		_, err := Generate(strings.Fields(args), checkoutWith(aprilMaster).read)
		if !errors.As(err, new(UsageError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want a usage error with %q", args, err, want)
		}
	}
}

func TestFaultsNameFileLineAndCause(t *testing.T) {
	// Each case replaces old by new in a valid file. want is a part of the error, from its line number on.
	for _, c := range []struct{ master, old, new, want string }{
		{aprilMaster, "tp: 4", `tp: "4"`, `13: tp must be an integer, not a string ("4")`},
		{aprilMaster, "tp: 4", "tp: 4.0", "13: tp must be an integer, not a number"},
		{aprilMaster, "tp: 4", "tp: 99999999999", "13: tp is out of range"},
		{aprilMaster, "ep: 4", "ep: ", "13: ep has no value"},
		{aprilMaster, "ep: 4", "dp_attn: true", `13: unknown key "dp_attn"; did you mean "dp-attn"?`},
		{aprilMaster, "ep: 4", "spec-decoding: eagle", `13: spec-decoding cannot be "eagle"`},
		{aprilMaster, "tp: 4, ", "", "13: a row of a single-node config needs the key tp"},
		{aprilMaster, "start: 4", "start: 0", "13: conc-start must be above 0"},
		{aprilMaster, "start: 4", "start: 40", "13: conc-start (40) is above conc-end (24)"},
		{aprilMaster, "conc-start: 4", "conc-list: []", "13: a row needs a conc-list"},
		{aprilMaster, "fp8\n", "8\n", "5: precision must be a string, but YAML reads 8 as an integer"},
		{aprilMaster, "fp8\n", "2026-04-01\n", "5: precision must be a string, but YAML reads 2026-04-01 as a date"},
		{aprilMaster, "multinode: false", "multinode: 'no'", "8: multinode must be true or false"},
		{aprilMaster, "  runner: box\n", "", "1: tiny-fp8-box-sglang needs the key runner"},
		{aprilMaster, "tiny-fp8", "tiny*", "1: a config key cannot contain *"},
		{aprilMaster, "    osl", "\tosl", "not valid YAML"},
		{aprilMaster, aprilMaster, "", "1: the file is empty"},
		{aprilMaster, aprilMaster, "- a\n", "1: the top level must be a mapping, not a list"},
		{aprilMaster, "24}\n", "24}\n---\na: b\n", "15: a file holds one YAML document"},
		{aprilMaster, "24}\n", "24}\n" + augustMaster, "24: tiny-fp4-rack-vllm has scenarios, but earlier configs have seq-len-configs"},
		{aprilMaster, aprilMaster, "a: &a {<<: *a}\n", "1: nested more than 32 deep"},
		{augustMaster, "  kv-p2p-transfer: nixl\n", "", "9: disagg: true needs kv-p2p-transfer"},
		{augustMaster, "[32, 8]\n", "[32, 8]\n        kv-p2p-transfer: mori\n", "17: kv-p2p-transfer is already on the config"},
		{augustMaster, "tp: 4,", "tp: 4, dcp-size: 3,", "17: tp (4) must be a multiple of dcp-size (3)"},
		{augustMaster, "tp: 4,", "tp: 4, hardware: h,", "16: hardware must be given on both"},
		{augustMaster, `"1.2"`, "1.2", "27: version must be a string"},
		{augustMaster, `"1.2"`, "image:x", "27: version must be the component's own"},
		{augustMaster, `, version: "1.2"`, "", "27: router needs the key version"},
		{augustMaster, "0.7", "1.5", "30: dram-utilization must be above 0"},
		{augustMaster, "kv-offloading: dram", "kv-offloading: none", "32: kv-offload-backend is needed with kv-offloading: dram, and allowed only"},
		{augustMaster, "multinode: false", "multinode: true", "32: tiny-fp4-rack-sglang has multinode: true, but this row has tp"},
		{augustMaster, "pp: 2", "pp: 8", "32: tp x pp x pcp-size is 16"},
	} {
		_, err := Generate(sweepArgs(), checkoutWith(strings.Replace(c.master, c.old, c.new, 1)).read)
		if err == nil || !regexp.MustCompile(`^m\.yaml:\d+: `).MatchString(err.Error()) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30q for %.30q: got %v, want %q", c.new, c.old, err, c.want)
		}
	}
}

func TestEncodingAndYAMLSyntaxDoNotChangeTheMatrix(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(aprilMaster)
	want := model.ValueOf(mustGenerate(t, checkoutWith(aprilMaster).read, sweepArgs()...).Entries)
	for name, master := range map[string]string{
		"BOM":    "\ufeff" + aprilMaster,
		"UTF-16": utf16,
		"CRLF":   strings.ReplaceAll(aprilMaster, "\n", "\r\n"),
		// In YAML 1.1, 17:04 is 1024 in base 60, and 030 is 24 in octal.
		"YAML 1.1": strings.NewReplacer("8192", "8_192", "1024", "17:04", "false", "Off", "24}", "030}", "tp: 4", "tp: 0x4").Replace(aprilMaster),
		"merges":   strings.Replace(aprilMaster, "tp: 4, ep: 4", "<<: [{tp: &four 4}, {tp: 1, ep: *four, conc-end: 99}]", 1),
	} {
		if got := model.ValueOf(mustGenerate(t, checkoutWith(master).read, sweepArgs()...).Entries); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAliasesCannotMultiplyWithoutBound(t *testing.T) {
	master := "a0: &a0 {image: x}\n"
	for i := range 25 {
		master += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	doc := parseDocument("m.yaml", []byte(master))
	if doc.err == nil || !strings.Contains(doc.err.Error(), "aliases expand to more than") {
		t.Errorf("got %v", doc.err)
	}
}

func TestKeyGlobs(t *testing.T) {
	// A pattern of --config-keys, and the config names that it matches.
	for pattern, want := range map[string]string{
		"a*":      "a/b a[1] a-1",
		"a[1]":    "a[1]",
		"?[!/[]?": "a-1",
		"*[0-9]":  "a-1",
		"a[*":     "a[1]",
		"[z-a]*":  "",
		"A*":      "",
	} {
		if got := strings.Join(filtered([]string{"a/b", "a[1]", "a-1"}, keyMatcher(pattern)), " "); got != want {
			t.Errorf("%s matches %q, want %q", pattern, got, want)
		}
	}
}

func TestDamagedConfigsGiveJobsOrAnError(t *testing.T) {
	token := regexp.MustCompile(`[\w.-]+|.|\n`)
	rapid.Check(t, func(t *rapid.T) {
		tokens := token.FindAllString(rapid.SampledFrom([]string{aprilMaster, augustMaster}).Draw(t, "master"), -1)
		replacement := rapid.SampledFrom(append([]string{"", "0", "-1", "[]", "{}", "~", "&a x", "2147483647"}, tokens...))
		for range rapid.IntRange(1, 3).Draw(t, "edits") {
			tokens[rapid.IntRange(0, len(tokens)-1).Draw(t, "at")] = replacement.Draw(t, "token")
		}
		read := checkoutWith(strings.Join(tokens, "")).read
		m, err := Generate(sweepArgs(), read)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "m.yaml:") {
				t.Fatalf("the error names no line: %v", err)
			}
			return
		}
		jobs, _ := m.Jobs(read, []string{"box-a"})
		for _, j := range jobs {
			if env := j.Environment(CIRunner{Name: "box-a_1"}, nil); !slices.Contains(env, "RUNNER_NAME=box-a_1") {
				t.Fatalf("environment %q", env)
			}
		}
	})
}
