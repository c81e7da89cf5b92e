package sweep

import (
	"strings"
	"testing"

	"sweeptui/model"
)

// The first four cases are the examples in GitHub's documentation of matrix strategies.
func TestIncludeAndExcludeWorkAsInGitHubActions(t *testing.T) {
	for _, c := range []struct {
		matrix, reads string   // reads is an expression that the server's command gets as its arguments
		want          []string // those arguments, for each job
	}{
		{
			`{fruit: [apple, pear], animal: [cat, dog], include: [{color: green}, {color: pink, animal: cat}, {fruit: apple, shape: circle}, {fruit: banana}, {fruit: banana, animal: cat}]}`,
			"[fruit, animal, color, shape]",
			[]string{"apple cat pink circle", "apple dog green circle", "pear cat pink", "pear dog green", "banana", "banana cat"},
		},
		{
			`{os: [windows-latest, ubuntu-latest], node: [14, 16], include: [{os: windows-latest, node: 16, npm: 6}]}`,
			"[os, node, npm]",
			[]string{"windows-latest 14", "windows-latest 16 6", "ubuntu-latest 14", "ubuntu-latest 16"},
		},
		{
			`{include: [{site: production, datacenter: site-a}, {site: staging, datacenter: site-b}]}`,
			"[matrix.site, matrix.datacenter]",
			[]string{"production site-a", "staging site-b"},
		},
		{
			`{os: [mac, win], version: [12, 14, 16], environment: [staging, production], exclude: [{os: mac, version: 12, environment: production}, {os: win, version: 16}]}`,
			"[os, version, environment]",
			[]string{
				"mac 12 staging", "mac 14 staging", "mac 14 production", "mac 16 staging", "mac 16 production",
				"win 12 staging", "win 12 production", "win 14 staging", "win 14 production",
			},
		},
		{`{include: [{a: 1, b: 2}], a: [1, 2], exclude: [{a: 1}]}`, "[a, b]", []string{"2", "1 2"}},
		{`{s: [{tp: 1, pp: 2}, {tp: 2, pp: 1}], exclude: [{s: {tp: 1}}]}`, "[s.tp, s.pp]", []string{"2 1"}},
		{`{a: [1.0, 2.0], exclude: [{a: 1}]}`, "a", []string{"2.0"}},
		{`{version: [2.1, 2.10], exclude: [{version: 2.1}]}`, "version", []string{"2.10"}},
		{`{a: [null, x], exclude: [{a: null}]}`, "a", []string{"x"}},
	} {
		wantStrings(t, mapToStrings(jobsOf(t, "matrix: "+c.matrix+"\n"+serverWithArgs("${{ "+c.reads+" }}")), serverArgs), c.want...)
	}
}

// A job without values takes the name of the sweep, which jobsOf parses as study.yaml. A value with no usable letter becomes "x",
// and a name that is taken gets "-2".
func TestJobsAreNamedFromTheirValues(t *testing.T) {
	for _, c := range []struct {
		matrix string
		want   []string
	}{
		{`{a: [1, 2], b: [16]}`, []string{"a1_b16", "a2_b16"}},
		{`{b: [fp8], a: [0.9, null]}`, []string{"fp8_a0.9", "fp8_no-a"}},
		{`{a: [true, false], b: [Qwen/Qwen3-8B]}`, []string{"a-true_Qwen3-8B", "a-false_Qwen3-8B"}},
		{`{a: [{name: wide, tp: 8}, {tp: 1, pp: 2}], b: [[--x, 1]]}`, []string{"wide_x-1", "tp1_pp2_x-1"}},
		{`{a: [1, 2], include: [{a: 1, b: x}]}`, []string{"a1", "a2"}},
		{`{include: [{name: first try, a: 1}, {a: 2, b: 3}]}`, []string{"first-try", "a2_b3"}},
		{`{a: [one/model, two/model], b: ["../.."]}`, []string{"model_x", "model_x-2"}},
		{`{include: [{}, {a: 1, b: 1}]}`, []string{"study", "a1_b1"}},
	} {
		wantStrings(t, mapToStrings(jobsOf(t, "matrix: "+c.matrix+"\n"+serverWithArgs("${{ a }} ${{ b }}")), jobName), c.want...)
	}
	wantStrings(t, mapToStrings(jobsOf(t, anyServer+anyLoad), jobName), "study")
	wantStrings(t, mapToStrings(jobsOf(t, "matrix: {a: [x, x_eval]}\neval: {command: e}\n"+serverWithArgs("${{ a }}")), jobName), "x", "x_eval", "x_eval-2", "x_eval_eval")
}

// a and b fill the 80 characters at which a name is cut, so c, which tells the jobs apart, is lost. A job's ID names its folder.
func TestJobsWithLongNamesHaveFoldersOfTheirOwn(t *testing.T) {
	long := strings.Repeat("w", 40)
	found := jobsOf(t, "matrix: {a: ["+long+"], b: ["+long+"], c: [1, 2]}\nserver: {command: 'serve ${{ [port, a, b] }}'}\nload: {isl: 8, osl: 4, concurrency: '${{ c }}'}")
	if found[0].ID == found[1].ID || len(found[0].ID) > 100 {
		t.Errorf("folders %q and %q", found[0].ID, found[1].ID)
	}
}

func TestValuesKeepTheirSpelling(t *testing.T) {
	wantStrings(t, mapToStrings(jobsOf(t, "matrix: {v: [1.10, 007, 0x10, 1e3, no, 2025-01-02, '1', 12345678901234567890]}\n"+serverWithArgs("${{ v }}")), serverArgs),
		"1.10", "007", "0x10", "1e3", "no", "2025-01-02", "1", "12345678901234567890")
}

func TestAnchorsAndMergesAreFollowed(t *testing.T) {
	job := jobsOf(t, "x-base: &base {isl: 8, osl: 4, concurrency: 2}\n"+anyServer+"load: [*base, {osl: 9, <<: *base}]")[0]
	wantStrings(t, mapToStrings(job.LoadPoints, func(p model.LoadPoint) string { return p.Workload }), "completions, 8 in, 4 out", "completions, 8 in, 9 out")
}
