// These tests cover the two exports that can be read back as results: "audit", which is JSON, and "csv".
// Most use fullRun (fixture_test.go), whose configs are named for what is wrong with them: "short" has short replies, "queues"
// a long TTFT, and "probe4" is a load that a search tried. plain0 is the fastest without a problem. e2e is the metric e2e.mean.

package export_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/results"
	"sweeptui/results/export"
	"sweeptui/results/jsonout"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/runner/testenv"
	_ "sweeptui/runner/testenv/seeded"
)

// loadText saves text in a file named "saved", and loads that file as results.
func loadText(t *testing.T, text string) (*model.Results, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return results.Load([]string{path}, nil)
}

// rankingJSON returns the output of `rank --json`, one field to a line. It drops has_samples, since exports do not keep samples.
func rankingJSON(r *model.Results, o rank.Options) string {
	o.Goodput = true
	var written bytes.Buffer
	must(0, jsonout.Write(&written, must(report.NewRanking(r, o)).JSON(0)))
	text := must(json.MarshalIndent(json.RawMessage(written.Bytes()), "", " "))
	lines := strings.Split(strings.ReplaceAll(string(text), ",\n", "\n"), "\n")
	return strings.Join(slices.DeleteFunc(lines, func(l string) bool { return strings.Contains(l, "has_samples") }), "\n")
}

// wantSame fails at the first line of want that got does not match.
func wantSame(t *testing.T, what, got, want string) {
	t.Helper()
	a, b := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range b {
		if i >= len(a) || a[i] != b[i] {
			t.Fatalf("%s differs at line %d: %q, want %q", what, i, a[min(i, len(a)-1)], b[i])
		}
	}
}

// Loading a folder that holds both result files and exports of them must not count a trial twice.
func TestExportsBesideTheirResultsAddNothing(t *testing.T) {
	dir := t.TempDir()
	save := func(name string, ttft int) {
		must(0, os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, `{"completed": 5, "mean_ttft_ms": %d, "mean_e2el_ms": 90}`, ttft), 0o600))
	}
	save("tp1_run1.json", 10)
	save("tp2_run1.json", 20)
	for _, format := range []string{"audit", "csv"} {
		loaded := must(results.Load([]string{dir}, nil))
		path := filepath.Join(dir, "report."+format)
		must(0, must(export.Lookup(format)).Save(path, loaded, export.Options{Options: rank.Options{By: e2e}}))
	}
	save("tp2_run2.json", 21)
	if got := must(results.Load([]string{dir}, nil)).Configs; len(got) != 2 || len(got[1].Trials) != 2 {
		t.Errorf("configs: %+v", got)
	}
	save("tp1_run1.json", 11) // overwrites tp1's trial, which survives in the exports as a third config
	if got := must(results.Load([]string{dir}, nil)).Configs; len(got) != 3 {
		t.Errorf("%d configs, want 3", len(got))
	}
}

func TestAnExportRanksTheSameByEveryMetric(t *testing.T) {
	run := fullRun()
	flags := map[string]bool{} // the problems that the ranking finds; the fixture must show each kind
	for row := range must(rank.Rank(run, rank.Options{By: e2e})).Rows() {
		for _, name := range row.FlagNames() {
			flags[name] = true
		}
	}
	if got := fmt.Sprint(slices.Sorted(maps.Keys(flags))); got != "[errors eval invalid overloaded pending probe queueing replaced short slo]" {
		t.Fatalf("the run shows only %s", got)
	}
	for _, format := range []string{"audit", "csv"} {
		back := must(loadText(t, exported(t, format, run, rank.Options{By: model.RPS})))
		if back.Rank != model.RPS {
			t.Errorf("%s: ranked by %s", format, back.Rank)
		}
		for _, m := range model.AllMetrics {
			o := rank.Options{By: m, All: m%4 == 1} // for every fourth metric, rank the excluded configs too
			wantSame(t, format+" by "+m.String(), rankingJSON(back, o), rankingJSON(run, o))
		}
	}
}

func TestAnExportOfATunedRunSaysHowManyRowsWereTried(t *testing.T) {
	const claim = "best of the 31 rows tried, of 4,320"
	run := fullRun()
	run.Coverage = &model.Coverage{Tried: 31, Rows: 4320}
	for _, format := range []string{"markdown", "html", "svg"} {
		text := regexp.MustCompile(`<[^>\n]*>`).ReplaceAllString(exported(t, format, run, rank.Options{By: e2e}), " ")
		if !strings.Contains(strings.Join(strings.Fields(text), " "), claim) {
			t.Errorf("%s does not say %q", format, claim)
		}
	}
	readBack := func(format string) *model.Results {
		return must(loadText(t, exported(t, format, run, rank.Options{By: e2e})))
	}
	untuned := &model.Results{Configs: []model.Config{{Name: "a_1", Job: "a"}, {Name: "a_2", Job: "a"}}}
	for name, c := range map[string]struct {
		results *model.Results
		want    string
	}{
		"audit":              {readBack("audit"), claim},
		"csv":                {readBack("csv"), claim},
		"both":               {results.Join([]*model.Results{readBack("audit"), readBack("csv")}), claim},
		"beside another run": {results.Join([]*model.Results{readBack("audit"), untuned}), "best of the 32 rows tried, of 4,321"},
	} {
		if note := must(report.NewRanking(c.results, rank.Options{By: e2e})).CoverageNote(); !strings.Contains(note, c.want) {
			t.Errorf("%s: the note is %q", name, note)
		}
	}
}

// Some configs are excluded only by comparison with other configs. The export must keep those exclusions, even if its filter drops
// the other configs.
func TestAFilteredExportKeepsExclusionsThatDependOnOtherConfigs(t *testing.T) {
	o := rank.Options{
		By: model.TPOT.At(model.Mean), Where: `name in ["short", "queues", "probe4"]`, SLO: []model.Limit{must(model.ParseLimit("tpot.mean < 25"))},
	}
	for _, format := range []string{"audit", "csv"} {
		back := must(loadText(t, exported(t, format, fullRun(), o)))
		var got []string
		for row := range must(rank.Rank(back, rank.Options{By: o.By})).Rows() {
			got = append(got, fmt.Sprint(row.Verdict, " ", row.FlagNames(), " ", row.Limits[0].Limit))
		}
		if want := "excluded [short] tpot.mean < 25ms, excluded [probe] tpot.mean < 25ms, excluded [queueing] tpot.mean < 25ms"; strings.Join(got, ", ") != want {
			t.Errorf("%s: %q", format, got)
		}
	}
}

func TestCSVKeepsTheTypeOfAnyParam(t *testing.T) {
	awkward := []string{"", " x", "4", "1,5", "1e3", "-3", "TRUE", "null", "NaN", "inf", "=A1", "'x", `"q"`, "[1]", "{a}", "1p3d", "0x10", "a\nb", "#x"}
	values := rapid.OneOf(
		rapid.Map(rapid.OneOf(rapid.SampledFrom(awkward), rapid.StringMatching(`[ -~]{0,5}`)), model.ValueOf[string]),
		rapid.Map(rapid.Float64().Filter(func(v float64) bool { return v != 0 }), model.ValueOf[float64]),
		rapid.SampledFrom([]model.Value{"", "0", "true", "1.125", "-0.5", `[1,"a"]`, `{"tp":2}`}),
	)
	run := fullRun()
	run.Configs = run.Configs[:1]
	rapid.Check(t, func(rt *rapid.T) {
		run.Configs[0].Params = model.Params{{Name: "a", Value: values.Draw(rt, "a")}, {Name: "A", Value: values.Draw(rt, "A")}}
		back, err := loadText(t, exported(t, "csv", run, rank.Options{By: e2e}))
		if err != nil {
			rt.Fatal(err)
		}
		if !slices.Equal(back.Configs[0].Params, run.Configs[0].Params) {
			rt.Fatalf("read %q", back.Configs[0].Params)
		}
	})
}

func TestNoCellIsAFormula(t *testing.T) {
	for _, text := range []string{`=HYPERLINK("x")`, "+1+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1"} {
		out := exported(t, "csv", runWithText(text), rank.Options{By: e2e})
		for _, row := range must(csv.NewReader(strings.NewReader(out)).ReadAll()) {
			for _, cell := range row {
				if strings.IndexAny(cell, "=+-@\t\r ") == 0 {
					t.Errorf("the cell %q is a formula", cell)
				}
			}
		}
		if got := must(loadText(t, out)).Configs[0].Workload; got != strings.TrimSpace(text) {
			t.Errorf("%q came back as %q", text, got)
		}
	}
}

func TestACSVThatASpreadsheetSortedAndSavedRanksTheSame(t *testing.T) {
	o := rank.Options{By: e2e}
	rows := must(csv.NewReader(strings.NewReader(exported(t, "csv", fullRun(), o))).ReadAll())
	slices.Reverse(rows[1:])
	// Imitate a European spreadsheet: decimal commas, TRUE and FALSE, semicolons, a byte order mark and a title line.
	for _, row := range rows {
		for i, cell := range row {
			if _, ok := model.Value(cell).Number(); ok || cell == "true" || cell == "false" {
				row[i] = strings.ToUpper(strings.ReplaceAll(cell, ".", ","))
			}
		}
	}
	var saved strings.Builder
	w := csv.NewWriter(&saved)
	w.Comma = ';'
	if err := w.WriteAll(rows); err != nil {
		t.Fatal(err)
	}
	wantSame(t, "the ranking", rankingJSON(must(loadText(t, "\ufeffResults\n\n"+saved.String())), o), rankingJSON(fullRun(), o))
}

func TestADamagedExportNamesItsCause(t *testing.T) {
	o := rank.Options{By: e2e}
	table := exported(t, "csv", fullRun(), o)
	document := exported(t, "audit", fullRun(), o)
	lines := strings.SplitAfter(table, "\n") // the header, then each config's row followed by its trials' rows
	for cause, text := range map[string]string{
		"cut short":                 document[:len(document)/2],
		"use a newer one":           strings.Replace(document, "audit-v1", "audit-v9", 1),
		"gpus cannot be a JSON":     strings.Replace(document, `"gpus": 1`, `"gpus": "one"`, 1),
		"needs a step above 0":      strings.Replace(document, `"step": 4`, `"step": 0`, 1),
		"lists no config":           `{"schema": "sweeptui-audit-v1", "configs": {}}`,
		`column "grows" is missing`: strings.Replace(table, "grows", "other", 1),
		`line 2, column "margin"`:   strings.Replace(table, ",0.04,", ",wide,", 1), // 0.04 is fullRun's margin
		"is listed twice":           table + lines[1] + lines[2],
		"has no config row":         lines[0] + lines[3],
		"has 1 of its":              lines[0] + lines[1] + lines[2],
		"cut short or filtered":     strings.Join(lines[:len(lines)-2], ""),
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "saved") {
			t.Errorf("got %v, want the file's name and %q", err, cause)
		}
	}
}

// An auditFile is the part of the audit export that outside scripts read. The layout is that of latency-audit.json, the
// published results of a real sweep. A manifest identifies the requests of a trial by their hash.
type auditFile struct {
	Configs map[string]struct {
		Metrics map[string]map[string]float64
	}
	Winners map[string]struct {
		Winner  string
		Ranking []string
		Value   float64 `json:"winner_value_ms"`
	}
	Manifests map[string]struct {
		Requests int
		SHA256   string `json:"row_vector_sha256"`
	} `json:"trace_manifests"`
}

func decode[T any](text []byte) T {
	var v T
	err := json.Unmarshal(text, &v)
	return must(v, err)
}

func TestTheAuditListsWinnersAndManifests(t *testing.T) {
	file := decode[auditFile]([]byte(exported(t, "audit", fullRun(), rank.Options{By: e2e})))
	// The key is the metric, the workload and the load group. Each of fullRun's trials has 40 requests, and its index as their hash.
	won := file.Winners["tpot_ms:pooled_mean_ms:512 in, 100 out · rate 1.125 * tp"]
	if won.Winner != "plain0" || slices.Contains(won.Ranking, "overloaded") || file.Manifests[fmt.Sprintf("%064x", 2)].Requests != 40 {
		t.Errorf("%+v, %+v", won, file.Manifests)
	}
}

// The expected verdicts are in latency-audit.verdicts.json. The expected winners and figures are those that the file itself states.
func TestAPublishedAuditFileKeepsItsVerdictsWinnersAndFigures(t *testing.T) {
	path := testenv.Shared(t, "data", "latency-audit.json")
	loaded := must(results.Load([]string{path}, nil))
	stated := decode[auditFile](must(os.ReadFile(path)))
	verdicts := decode[map[model.Metric]map[string]rank.Verdict](must(os.ReadFile(testenv.Shared(t, "data", "latency-audit.verdicts.json"))))
	reexported := decode[auditFile]([]byte(exported(t, "audit", loaded, rank.Options{By: loaded.Rank, All: true})))
	if len(verdicts) != 6 || loaded.Rank != e2e {
		t.Fatalf("%d metrics, ranked by %s", len(verdicts), loaded.Rank)
	}
	for m, want := range verdicts {
		got := map[string]rank.Verdict{}
		for row := range must(rank.Rank(loaded, rank.Options{By: m})).Rows() {
			got[row.Config.Name] = row.Verdict
			if row.Has(rank.FlagOverloaded) != (row.Config.Name == "tp4_mns8") || row.Config.Approximate {
				t.Errorf("%s: flags %v, approximate %v", row.Config.Name, row.FlagNames(), row.Config.Approximate)
			}
		}
		// The expected verdicts allow only for noise between trials. The ranking also allows for noise between server starts, which may turn
		// "close" or "behind" into "unsure".
		agrees := func(got, want rank.Verdict) bool {
			return got == want || got == rank.Unsure && (want == rank.Close || want == rank.Behind)
		}
		if !maps.EqualFunc(got, want, agrees) {
			t.Errorf("by %s: %v, want %v", m, got, want)
		}
	}
	for key, want := range stated.Winners {
		if got := reexported.Winners[key]; got.Winner != want.Winner || got.Value != want.Value || !slices.Equal(got.Ranking, want.Ranking) {
			t.Errorf("%s: %+v, want %+v", key, got, want)
		}
	}
	for name, c := range stated.Configs {
		for latency, figures := range c.Metrics {
			for key, want := range figures {
				if got := reexported.Configs[name].Metrics[latency][key]; max(got-want, want-got) > 1e-9*want {
					t.Errorf("%s %s %s: %v, want %v", name, latency, key, got, want)
				}
			}
		}
	}
	best := must(rank.Rank(loaded, rank.Options{By: e2e})).Groups[0].Best()
	if params := string(model.ValueOf(best.Config.Params)); params != `{"tp":1,"mns":32}` || !strings.Contains(best.Sentence(), "within the noise") {
		t.Errorf("%s: %s", params, best.Sentence())
	}
}

func TestAnAuditFileWithMissingFiguresIsPooledFromItsTrials(t *testing.T) {
	loaded := must(loadText(t, `{"applicable_metrics": ["ttft_ms"], "prefill_only": true, "configs": {
		"tp1": {"trials": [
			{"trial": 1.0, "requests": 100.0, "metrics": {"ttft_ms": {"mean_ms": 10, "p90_ms": NaN, "samples": 100}}},
			{"trial": 2.0, "requests": 300.0, "metrics": {"ttft_ms": {"mean_ms": 20, "p90_ms": 30, "samples": 300}}}]},
		"tp2": {"metrics": {"ttft_ms": {"pooled_mean_ms": 1}}, "trials": [{"requests": 100, "metrics": {"ttft_ms": {"mean_ms": 1, "samples": 50}}}]}}}`))
	rows := must(rank.Rank(loaded, rank.Options{By: loaded.Rank})).Groups[0].Rows
	// 17.5 is the mean of 10 and 20, weighted 1 to 3. tp2 is invalid, as only half of its requests have a latency.
	if got := string(model.ValueOf(rows[0].Metrics())); got != `{"ttft.mean":17.5}` || !rows[1].Has(rank.FlagInvalid) {
		t.Errorf("%s, and then %s", got, rows[1].Sentence())
	}
}

func TestACSVWithOnlyTheFirstVersionsColumnsReads(t *testing.T) {
	rows := must(csv.NewReader(strings.NewReader(exported(t, "csv", runWithText("real"), rank.Options{By: e2e}))).ReadAll())
	lastOfTheFirstVersion := slices.Index(rows[0], "command")
	for i := range rows {
		rows[i] = rows[i][:lastOfTheFirstVersion+1]
	}
	var older strings.Builder
	must(0, csv.NewWriter(&older).WriteAll(rows))
	if got := must(loadText(t, older.String())).Configs; len(got) != 2 || len(got[0].Trials) != 3 || slices.Contains(rows[0], "cost_per_m_output") {
		t.Errorf("%d configs from the columns %v", len(got), rows[0])
	}
}

func TestAnExportKeepsAnExclusionThatOnlySamplesShow(t *testing.T) {
	// withContext builds a config whose server truncates prompts to the given number of tokens.
	withContext := func(name string, tokens int) model.Config {
		c := withTrials(model.Config{Name: name, Job: name, Concurrency: 1}, 10, func(i int, s *model.Sample) { s.Input = min(1000+20*i, tokens) })
		for i := range c.Trials {
			c.Trials[i].Window = model.WholeTrial
		}
		return c
	}
	results := &model.Results{Configs: []model.Config{withContext("cut", 1024), withContext("full", 1<<20)}}
	o := rank.Options{By: model.OutputTPS}
	for _, format := range []string{"audit", "csv"} {
		back := must(loadText(t, exported(t, format, results, o)))
		if last := must(rank.Rank(back, o)).Groups[0].Rows[1]; last.Config.Name != "cut" || !last.Has(rank.FlagTokens) {
			t.Errorf("%s: %s is last, with the flags %v", format, last.Config.Name, last.FlagNames())
		}
	}
}
