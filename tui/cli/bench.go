package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/model/sweep"
	"sweeptui/results/report"
	"sweeptui/results/stats"
	"sweeptui/results/store"
	"sweeptui/runner/load"
)

// benchJSON has the load beside the trial, so that `rank` and `compare` can read the file.
type benchJSON struct {
	report.TrialJSON
	Load model.Params `json:"load"`
}

// withoutExtra replaces the load's "extra" key, the user's own fields for each request's body, with its hash, since those
// fields can hold a secret.
func withoutExtra(values model.Params) model.Params {
	if extra := values.Get("extra"); extra != "" {
		values = values.With("extra", model.ValueOf(model.Hash(extra)))
	}
	if mix := values.Get("mix"); mix != "" {
		var classes []model.Params
		for _, class := range mix.Items() {
			classes = append(classes, withoutExtra(class.Fields()))
		}
		values = values.With("mix", model.ValueOf(classes))
	}
	return values
}

func benchCommand() *cobra.Command {
	var url string
	var asJSON bool
	var values model.Params
	cmd := &cobra.Command{
		Use:   "bench --url URL",
		Short: "Measure a server that is up, once",
		Long: "Measure an OpenAI-compatible server that is up, once, with the built-in client. OPENAI_API_KEY is sent if it\n" +
			"is set. Figures leave out ramp-up and drain, unless --window is whole. The exit code is 1 if the trial is invalid.",
		Example: "  sweeptui bench --url http://localhost:8000 --isl 1024 --osl 128 --concurrency 32\n" +
			"  sweeptui bench --url http://localhost:8000 --isl '{mean: 300, sd: 200}' --osl 128 --turns 8 --think 5s --concurrency 200\n" +
			"  sweeptui bench --url http://localhost:8000 --trace conversation.jsonl --json",
		Args:              argCount(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			l, limits, err := parseBenchLoad(values)
			if err != nil {
				return usageError(cmd, fmt.Errorf("--%w", err))
			}
			// The server may have cached the prompts of an earlier bench, so a random salt makes them new each time.
			client, err := load.New(load.Target{URL: url, APIKey: os.Getenv("OPENAI_API_KEY"), Salt: store.NewID()})
			if err != nil {
				return err
			}
			trial, err := bench(cmd.Context(), client, l, limits)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(benchJSON{report.NewTrialJSON(trial), withoutExtra(values)})
			} else {
				printTrial(trial, l, client.Workload(l))
				for _, limit := range limits {
					line("%s", report.TrialLimit(trial, l, limit))
				}
			}
			if trial.Invalid != "" {
				return exitError{exitFailed, errors.New("the trial is invalid: " + trial.Invalid)}
			}
			return err
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&url, "url", "", "the server's `URL`")
	cobra.CheckErr(cmd.MarkFlagRequired("url"))
	for _, key := range model.LoadKeys {
		cmd.Flags().Func(key.Name, key.Help, func(text string) error {
			values = values.With(key.Name, flagValue(text))
			return nil
		})
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// flagValue reads a flag as JSON, or a list or mapping as a sweep file would have it. Anything else is text.
func flagValue(text string) (v model.Value) {
	if json.Unmarshal([]byte(text), &v) == nil {
		return v
	}
	if v, err := sweep.ParseValue(text); err == nil && (v.IsList() || v.IsMapping()) {
		return v
	}
	return model.ValueOf(text)
}

// parseBenchLoad parses the flags into a load, and the limits of the request classes in its mix.
func parseBenchLoad(values model.Params) (model.Load, []model.Limit, error) {
	l, err := model.ParseLoad(values)
	if err != nil {
		return l, nil, err
	}
	_, limits, err := model.SplitMix(values.Get("mix"))
	if err := cmp.Or(err, l.CheckLimits(limits)); err != nil {
		return l, nil, fmt.Errorf("mix: %w", err)
	}
	return l, limits, nil
}

// bench runs one trial. If no request completed, the server may have refused the API path, or prompts of token ids. The client
// then looks for a form of request that the server accepts and, if it finds one, runs the trial again.
func bench(ctx context.Context, client *load.Client, l model.Load, limits []model.Limit) (model.Trial, error) {
	// The trace or prompts file must suffice for one trial, with no reset of the server's cache.
	if err := load.Check(l, 1, false); err != nil {
		return model.Trial{}, err
	}
	if description := load.DescribeFile(l, ""); description != "" {
		say("%s", description)
	}
	trial, err := benchOnce(ctx, client, l, limits)
	if trial.Completed.Value > 0 {
		return trial, err
	}
	adaptCtx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if client.Adapt(adaptCtx, l) {
		return benchOnce(ctx, client, l, limits)
	}
	return trial, err
}

// benchOnce warms the server up and runs one trial. A failed warm-up gives an invalid trial, not an error.
func benchOnce(ctx context.Context, client *load.Client, l model.Load, limits []model.Limit) (model.Trial, error) {
	var progress func(load.Progress)
	if term.IsTerminal(os.Stderr.Fd()) {
		progress = func(p load.Progress) { fmt.Fprintf(os.Stderr, "\rmeasuring: %.0f%%", 100*p.FractionDone) }
		fmt.Fprint(os.Stderr, "warming up")
		defer fmt.Fprint(os.Stderr, "\r"+ansi.EraseEntireLine)
	}
	if err := client.Warmup(ctx, l); err != nil {
		if ctx.Err() != nil {
			return model.Trial{}, exitError{exitFailed, err}
		}
		return model.Trial{
			Number:    1,
			Invalid:   "the warm-up failed: " + err.Error(),
			Completed: model.Known(0),
			Failed:    model.Known(l.WarmupRequests()),
		}, nil
	}
	recording, err := client.Trial(ctx, l, 1, progress)
	if err != nil {
		return model.Trial{}, exitError{exitFailed, err}
	}
	trial := stats.Summarize(recording)
	stats.CountGoodput(&trial, recording, limits)
	if l.Window == model.WholeTrial {
		trial.UseWhole()
	}
	trial.Number = 1
	trial.HasSamples = false // bench saves none
	return trial, nil
}

func printTrial(t model.Trial, l model.Load, workload model.Workload) {
	if t.Seconds == 0 {
		return
	}
	line("%s: %d completed and %d failed in %s", workload, t.Completed.Value, t.Failed.Value, time.Duration(t.Seconds*float64(time.Second)).Round(time.Millisecond))
	line("%s", report.TrialWindow(t))
	columns := []column{leftColumn("LATENCY")}
	for _, stat := range model.Stats {
		columns = append(columns, rightColumn(stat.String()))
	}
	rows := newTable(columns...)
	for _, latency := range append(model.Latencies[:], model.FirstTTFT, model.LaterTTFT) { // with the TTFT of first and of later turns
		cells := []string{latency.String()}
		for _, stat := range model.Stats {
			if v, ok := t.Metrics.Get(latency.At(stat)); ok {
				cells = append(cells, latency.At(stat).Format(v))
			}
		}
		if len(cells) == len(columns) {
			rows.add(cells...)
		}
	}
	rows.print()
	for m, v := range t.Metrics.All() {
		if m == model.RPS && l.Rate > 0 && !t.Breakdown.HasTurns() {
			line("%-14s %s, of %s offered", m, m.Format(v), m.Format(l.Rate))
		} else if !m.IsLatency() {
			line("%-14s %s", m, m.Format(v))
		}
	}
	printBreakdowns(report.BreakdownTables(t.Breakdown)) // the figures by class, by turn and by context length
	for _, warning := range report.TrialWarnings(t, l) {
		say("%s", warning)
	}
}
