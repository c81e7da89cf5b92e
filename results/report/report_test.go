package report_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"sweeptui/model"
	"sweeptui/results/jsonout"
	"sweeptui/results/rank"
	"sweeptui/results/report"
	"sweeptui/results/stats"
)

var (
	e2e    = model.E2E.At(model.Mean)
	e2eP90 = model.E2E.At(model.P90)
)

// config builds a config from params, a JSON object that is also its name. It gets a trial for each mean E2E latency, with a p90 of
// twice that. The trials have no samples, so the config's percentiles are only means of the trials' percentiles.
func config(params string, means ...float64) model.Config {
	c := model.Config{Name: params, Job: params, Params: model.Value(params).Fields()}
	for i, mean := range means {
		trial := model.Trial{Number: i + 1, Completed: model.Known(100), Failed: model.Known(0), Seconds: 10}
		trial.Metrics.Set(e2e, mean)
		trial.Metrics.Set(e2eP90, 2*mean)
		c.Trials = append(c.Trials, trial)
	}
	c.Pooled, c.Approximate = stats.PoolSummaries(c.Valid())
	return c
}

func mustRank(t *testing.T, o rank.Options, configs ...model.Config) *report.Ranking {
	t.Helper()
	r, err := report.NewRanking(&model.Results{Configs: configs}, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestOnlyAnAveragedPercentileIsMarked(t *testing.T) {
	exact := config(`{"tp":2}`, 300, 300)
	exact.Approximate = false
	r := mustRank(t, rank.Options{By: e2e}, config(`{"tp":1}`, 100, 110), exact)
	rows := r.Tables[0].Rows
	wantEqual(t, "the averaged percentile", report.Figure(rows[0], e2eP90), "≈210 ms")
	wantEqual(t, "the mean", report.Figure(rows[0], e2e), "105 ms")
	wantEqual(t, "the pooled percentile", report.Figure(rows[1], e2eP90), "600 ms")
	wantEqual(t, "a missing figure", report.Figure(rows[0], model.RPS), "")
	wantEqual(t, "the note on means", slices.Contains(r.Notes(), report.AveragedNote), false)
	byPercentile := mustRank(t, rank.Options{By: e2eP90}, config(`{"tp":1}`, 100, 110))
	wantEqual(t, "the note on percentiles", slices.Contains(byPercentile.Notes(), report.AveragedNote), true)
}

func TestALimitsMetricComesFirstAndNoColumnIsEmpty(t *testing.T) {
	c := config(`{"tp":1}`, 100)
	c.Pooled.Set(model.OutputTPS, 50)
	var limits []model.Limit
	for _, text := range []string{"e2e.p90 <= 1s", "itl.p99 <= 1s", "e2e.mean <= 1s"} {
		limit, _ := model.ParseLimit(text)
		limits = append(limits, limit)
	}
	table := mustRank(t, rank.Options{By: e2e, SLO: limits}, c).Tables[0]
	// Of the limited metrics, itl.p99 has no figure and e2e.mean is ranked by. That leaves 1, which comes first.
	wantEqual(t, "the metrics", fmt.Sprint(table.Metrics, table.LimitedMetrics), "[e2e.p90 output_tps] 1")
}

// fourConfigs builds four configs with these mean E2E latencies. tp, mns (max-num-seqs) and quant vary, isl is constant, and rate is
// computed from tp. No config has tp 1 with mns 16, and two have tp 2 with mns 16.
func fourConfigs(values ...float64) []model.Config {
	var configs []model.Config
	for i, at := range []struct {
		tp, mns int
		quant   string
	}{{2, 16, "a"}, {2, 16, "b"}, {1, 8, "a"}, {2, 8, "a"}} {
		configs = append(configs, config(fmt.Sprintf(`{"isl":1,"tp":%d,"rate":%d,"mns":%d,"quant":%q}`, at.tp, 3*at.tp, at.mns, at.quant), values[i]))
	}
	return configs
}

func TestSettingColumnsLeaveOutASettingComputedFromAnother(t *testing.T) {
	table := mustRank(t, rank.Options{By: e2e}, fourConfigs(5, 4, 7, 6)...).Tables[0]
	// Each column prints as its name, its values, and the width of the longest value.
	wantEqual(t, "the settings", fmt.Sprint(table.Settings().Columns), "[{tp [1 2] 1} {mns [8 16] 2} {quant [a b] 1}]")
	wantEqual(t, "whether rows are told apart", table.Settings().TellApart, true)
	wantEqual(t, "the axes", fmt.Sprint(table.Axes()), "[tp mns quant rate]")
	twin := config(`{"tp":1}`, 2)
	twin.Name += "-again"
	twins := mustRank(t, rank.Options{By: e2e}, config(`{"tp":1}`, 1), twin, config(`{"tp":2}`, 3)).Tables[0]
	wantEqual(t, "whether twins are told apart", twins.Settings().TellApart, false)
}

func TestAHeatMapShowsTheBestOfEachCell(t *testing.T) {
	h := mustRank(t, rank.Options{By: e2e}, fourConfigs(5, 4, 7, 6)...).Tables[0].HeatMap("mns", "tp")
	// The scale runs from the best latency, 4, to the worst, 7. Shared is true because two configs have one cell.
	wantEqual(t, "the map", fmt.Sprint(h.Xs, h.Ys, h.Best, h.Worst, h.Shared), "[8 16] [1 2] 4 7 true")
	best := h.At(1, 1)
	wantEqual(t, "the best cell", fmt.Sprint(best.Row.Value.Value, best.Configs, best.Shade), "4 2 1")
	wantEqual(t, "the worst shade", h.At(0, 0).Shade, 0)
	wantEqual(t, "the hole", h.At(1, 0).Row, nil)
}

func TestAHeatMapShowsNoiseAsFlat(t *testing.T) {
	configs := fourConfigs(1000.1, 1000, 1000.3, 1000.2)
	for i := range configs {
		mean, _ := configs[i].Pooled.Get(e2e)
		configs[i].Pooled.Set(model.OutputTPS, mean)
	}
	for _, by := range []model.Metric{e2e, model.OutputTPS} {
		h := mustRank(t, rank.Options{By: by}, configs...).Tables[0].HeatMap("mns", "tp")
		for _, cell := range []report.HeatCell{h.At(0, 0), h.At(0, 1), h.At(1, 1)} {
			if cell.Shade < 0.99 {
				t.Errorf("by %s, a difference of 0.03%% has the shade %g", by, cell.Shade)
			}
		}
	}
}

// The collect stage is a sweep's optional command that gathers artifacts after all jobs have ended.
func TestTheCollectStageShowsHowItWent(t *testing.T) {
	// The run's only job has ended.
	released := &model.Event{Kind: model.ResourcesFreed, Job: "a", Attempt: 1, Outcome: &model.Outcome{State: model.Succeeded}}
	ended := func(why string) *model.Event { return &model.Event{Kind: model.RunEnded, Revision: 1, Why: why} }
	for _, test := range []struct {
		collect model.Template
		events  []*model.Event
		want    string
	}{
		{nil, []*model.Event{released, ended("")}, "[{jobs succeeded 1/1}] []"},
		{model.Literal("x"), nil, "[{jobs queued 0/1} {collect queued }] []"},
		{model.Literal("x"), []*model.Event{released}, "[{jobs succeeded 1/1} {collect running }] []"},
		{model.Literal("x"), []*model.Event{released, ended("")}, "[{jobs succeeded 1/1} {collect succeeded }] []"},
		{model.Literal("x"), []*model.Event{released, ended("disk full")}, "[{jobs succeeded 1/1} {collect failed }] [disk full]"},
	} {
		var state model.State
		plan := &model.Plan{Revision: 1, Collect: test.collect, Jobs: []model.Job{{ID: "a", Group: "jobs"}}}
		state.Fold(model.Update{Plans: []*model.Plan{plan}, Events: test.events})
		status := report.NewStatus(&state, time.Now())
		wantEqual(t, "the pipeline", fmt.Sprint(status.Stages, " ", status.FailureLines()), test.want)
	}
}

// A recipe is the shell script that a report gives for starting a config's server.
func TestARecipeReproducesTheServerInAShell(t *testing.T) {
	c := &model.Config{
		Env: []model.EnvVar{
			{Name: "FLAGS", Value: model.Literal(`it's "$HOME" $(false)`)},
			{Name: "PORT", Value: model.Template{{Expr: "port"}}},
			{Name: "TOKEN", Value: model.Template{{Secret: "TOKEN"}}},
			{Name: "GONE", Unset: true},
		},
		Setup:   "ready=yes",
		Command: `echo "$FLAGS|$PORT|$TOKEN|${GONE-unset}|$ready" \` + "\n ${{ port }}",
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", report.Recipe(c))
	shell.Env = []string{"GONE=here"}
	out, err := shell.CombinedOutput()
	wantEqual(t, "the error", err, nil)
	// A recipe uses port 8000, and masks secrets.
	wantEqual(t, "the output", string(out), `it's "$HOME" $(false)|8000|***|unset|yes 8000`+"\n")
}

func TestAWinnerComesWithItsReasonsAndCost(t *testing.T) {
	winner := config(`{"tp":2,"kv":"fp8"}`, 100, 101)
	winner.GPUs = 2
	winner.Pooled.Set(model.OutputTPS, 2000)
	winner.Pooled.Derive(2)
	winner.SetPrice(3.6)                           // two GPUs cost 7.2 an hour, and make 7.2 million tokens in it
	wrong := config(`{"tp":4,"kv":"fp8"}`, 50, 50) // faster, but it fails its accuracy eval
	wrong.Eval = &model.EvalResult{Failed: true}
	runnerUp := config(`{"tp":2,"kv":"auto"}`, 200, 201)
	facts := fmt.Sprint(mustRank(t, rank.Options{By: e2e}, runnerUp, winner, wrong).Winners()[0].Facts)
	for _, part := range []string{"it has kv fp8 (not auto).", "shows 50.0 ms, but is excluded", "1.00 per million output tokens, on 2 GPUs at 3.6 per GPU-hour"} {
		if !strings.Contains(facts, part) {
			t.Errorf("no %q in %s", part, facts)
		}
	}
}

func TestAnInteractionIsDescribedByItsLargestContrast(t *testing.T) {
	r := mustRank(t, rank.Options{By: e2e},
		config(`{"tp":1,"kv":"auto"}`, 100, 100), config(`{"tp":2,"kv":"auto"}`, 50, 50),
		config(`{"tp":1,"kv":"fp8"}`, 100, 100), config(`{"tp":2,"kv":"fp8"}`, 120, 120))
	wantEqual(t, "the sentence", r.Explain().Interactions[0].Sentence,
		"tp and kv interact: taking tp from 1 to 2 changes e2e.mean by -50% at kv auto, but by +20% at kv fp8.")
}

func TestTheRankingsJSON(t *testing.T) {
	var text strings.Builder
	r := mustRank(t, rank.Options{By: e2e}, config(`{"arm":"none"}`), config(`{"arm":"a"}`, 1, 3)) // "none" has no trials
	if err := jsonout.Write(&text, r.JSON(0)); err != nil {
		t.Fatal(err)
	}
	var got struct {
		By      string
		Configs []struct {
			Verdict string
			Rank    *int
			Flags   []string
			Params  map[string]string
			Metrics map[string]float64
			Trials  []struct {
				Valid     bool
				Completed int
				Metrics   map[string]float64
			}
		}
	}
	if err := json.Unmarshal([]byte(text.String()), &got); err != nil {
		t.Fatal(err)
	}
	a, none := got.Configs[0], got.Configs[1]
	if got.By != "e2e.mean" || *a.Rank != 1 || a.Verdict != "best" || a.Flags == nil || a.Params["arm"] != "a" || a.Metrics["e2e.mean"] != 2 ||
		!a.Trials[1].Valid || a.Trials[1].Completed != 100 || a.Trials[1].Metrics["e2e.mean"] != 3 ||
		none.Rank != nil || none.Trials == nil || len(none.Metrics) > 0 {
		t.Error(text.String())
	}
}

func TestAChangeThatRoundsToZeroHasNoSign(t *testing.T) {
	wantEqual(t, "the changes", fmt.Sprint(report.Signed(0.0001), " ", report.Signed(-0.0001), " ", report.Signed(0.001)), "0% 0% +0.1%")
}
