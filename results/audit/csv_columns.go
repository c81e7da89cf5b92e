package audit

import (
	"slices"

	"sweeptui/model"
)

// A column is a column of the CSV export. Each line of that file is a config or a trial, and cell returns the converter
// between the line's field and its text, for writing or for reading. The fields are documented in model.Config and
// model.Trial.
type column struct {
	name string
	cell func(*line) cell
}

// leadingColumns come first, before the columns of params and metrics.
var leadingColumns = []column{
	{"name", func(l *line) cell { return textCell(&l.name) }},
	{"row", func(l *line) cell { return textCell(&l.kind) }}, // whether the line is a config or a trial
	{"trial", func(l *line) cell { return zeroAsEmpty(&l.trial.Number, countCell) }},
	{"rank", func(l *line) cell { return writeOnly(zeroAsEmpty(&l.ranked.Rank, countCell).write) }},
	{"verdict", func(l *line) cell { return writeOnly(l.verdict) }},
	{"flags", func(l *line) cell { return writeOnly(l.flags) }},
	{"simulated", func(l *line) cell { return zeroAsEmpty(&l.Simulated, boolCell) }},
	{"workload", func(l *line) cell { return textCell(&l.Workload) }},
	{"load_group", func(l *line) cell { return textCell(&l.LoadGroup) }},
}

// trailingColumns follow the columns of params and metrics.
var trailingColumns = []column{
	{"ranked_by", func(l *line) cell { return textCell(&l.rankedBy) }},
	{"margin", func(l *line) cell { return zeroAsEmpty(&l.margin, numberCell) }},
	{"rows_in_file", func(l *line) cell { return zeroAsEmpty(&l.lineCount, countCell) }},
	{"interval_low", func(l *line) cell { return writeOnly(zeroAsEmpty(&l.ranked.Interval.Value.Low, numberCell).write) }},
	{"interval_high", func(l *line) cell { return writeOnly(zeroAsEmpty(&l.ranked.Interval.Value.High, numberCell).write) }},
	{"reasons", func(l *line) cell { return writeOnly(l.reasons) }},
	{"approximate", func(l *line) cell { return zeroAsEmpty(&l.Approximate, boolCell) }}, // percentiles are means of the trials'

	{"completed", func(l *line) cell { return countCell(&l.trial.Completed) }},
	{"failed", func(l *line) cell { return countCell(&l.trial.Failed) }},
	{"seconds", func(l *line) cell { return zeroAsEmpty(&l.trial.Seconds, numberCell) }},
	{"input_tokens", func(l *line) cell { return zeroAsEmpty(&l.trial.InputTokens, countCell) }},
	{"output_tokens", func(l *line) cell { return zeroAsEmpty(&l.trial.OutputTokens, countCell) }},
	{"asked_tokens", func(l *line) cell { return zeroAsEmpty(&l.trial.AskedTokens, countCell) }}, // output tokens asked for
	{"invalid", func(l *line) cell { return textCell(&l.trial.Invalid) }},
	{"first_error", func(l *line) cell { return textCell(&l.trial.FirstError) }},
	{"grows", func(l *line) cell { return boolCell(&l.trial.QueueKeptGrowing) }},
	{"client_bound", func(l *line) cell { return textCell(&l.trial.ClientBound) }}, // why the client was the bottleneck
	{"attempt", func(l *line) cell { return zeroAsEmpty(&l.trial.Attempt, countCell) }},
	{"server_load", func(l *line) cell { return textCell(&l.trial.ServerStart) }}, // which start of the server
	{"fingerprint", func(l *line) cell { return textCell(&l.trial.Fingerprint) }}, // identifies the hardware, server version, model and files
	{"manifest", func(l *line) cell { return textCell(&l.trial.RequestsHash) }},
	{"file", func(l *line) cell { return textCell(&l.trial.File) }},

	{"position", func(l *line) cell { return zeroAsEmpty(&l.Position, countCell) }}, // in the plan
	{"job", func(l *line) cell { return textCell(&l.Job) }},
	{"source", func(l *line) cell { return textCell(&l.Source) }},
	{"gpus", func(l *line) cell { return zeroAsEmpty(&l.GPUs, countCell) }},
	{"concurrency", func(l *line) cell { return zeroAsEmpty(&l.Concurrency, countCell) }},
	{"rate", func(l *line) cell { return zeroAsEmpty(&l.Rate, numberCell) }},
	{"trace", func(l *line) cell { return zeroAsEmpty(&l.Trace, boolCell) }},
	{"prefill_only", func(l *line) cell { return zeroAsEmpty(&l.PrefillOnly, boolCell) }},
	{"replaced", func(l *line) cell { return zeroAsEmpty(&l.RemovedByEdit, boolCell) }},
	{"slo", func(l *line) cell { return collectionCell(&l.SLO) }},
	{"search", func(l *line) cell { return jsonCell(&l.Search) }},
	{"eval_score", func(l *line) cell { return numberCell(&l.EvalScore) }},
	{"eval_min_score", func(l *line) cell { return numberCell(&l.EvalMinScore) }},
	{"eval_failed", func(l *line) cell { return zeroAsEmpty(&l.EvalFailed, boolCell) }},
	{"kept_flags", func(l *line) cell { return collectionCell(&l.Flagged) }}, // warnings that an import could not recompute
	{"command", func(l *line) cell { return textCell(&l.Command) }},
}

// laterColumns may be missing from a file that an older version wrote. New columns go here.
var laterColumns = []column{
	{"ended", func(l *line) cell { return timeCell(&l.trial.Ended) }},
	{"workload_spec", func(l *line) cell { return jsonCell(&l.WorkloadSpec) }},
	{"window", func(l *line) cell { return textCell((*string)(&l.trial.Window)) }},
	{"too_short", func(l *line) cell { return zeroAsEmpty(&l.trial.TooShort, boolCell) }}, // to have a steady window
	{"sent_tokens", func(l *line) cell { return zeroAsEmpty(&l.trial.SentTokens, countCell) }},
	{"steady", func(l *line) cell { return jsonCell(&l.trial.Steady) }},
	{"whole_metrics", func(l *line) cell { return jsonCell(&l.trial.WholeMetrics) }}, // with ramp-up and drain included
	{"pooled_whole_metrics", func(l *line) cell { return jsonCell(&l.PooledWholeTrials) }},
	{"readings", func(l *line) cell { return jsonCell(&l.trial.Readings) }},
	{"cut", func(l *line) cell { return zeroAsEmpty(&l.trial.StoppedEarly, boolCell) }}, // stopped early for missing a limit
	{"clear_miss", func(l *line) cell { return jsonCell(&l.trial.Miss) }},               // a limit missed by more than noise
	{"breakdown", func(l *line) cell { return jsonCell(&l.trial.Breakdown) }},
	{"pooled_breakdown", func(l *line) cell { return jsonCell(&l.Breakdown) }},
	{"outgrown", func(l *line) cell { return zeroAsEmpty(&l.trial.Outgrown, countCell) }}, // conversations that hit the context limit
	{"users", func(l *line) cell { return zeroAsEmpty(&l.trial.Users, countCell) }},
	{"setup", func(l *line) cell { return textCell(&l.Setup) }},
	{"env", func(l *line) cell { return collectionCell(&l.Env) }},
	{"price", func(l *line) cell { return zeroAsEmpty(&l.Price, numberCell) }},
	{"date", func(l *line) cell { return timeCell(&l.Date) }},
	{"commit", func(l *line) cell { return textCell(&l.Commit) }},
	{"engine_version", func(l *line) cell { return textCell(&l.Engine) }},
	{"gpu", func(l *line) cell { return textCell(&l.GPU) }},
	{"image", func(l *line) cell { return textCell(&l.Image) }},
	{"file_hashes", func(l *line) cell { return collectionCell(&l.Files) }},
	{"job_outcome", func(l *line) cell { return jsonCell(&l.JobOutcome) }},
	{"tuning", func(l *line) cell { return jsonCell(&l.coverage) }}, // how many matrix rows tuning tried
}

// requiredMetrics, those up to goodput in the table of metrics, have a column in every file. Any other metric has a column only if
// some config has a value for it.
var requiredMetrics = model.AllMetrics[:slices.Index(model.AllMetrics, model.Goodput)+1]

// isOptionalColumn reports whether a file may lack a column.
func isOptionalColumn(name string) bool {
	if m, err := model.ParseMetric(name); err == nil {
		return !slices.Contains(requiredMetrics, m)
	}
	return slices.ContainsFunc(laterColumns, func(c column) bool { return c.name == name })
}

// metricsWithColumns returns the required metrics, and every other metric that some config or trial has.
func metricsWithColumns(all []rankedConfig) []model.Metric {
	return slices.DeleteFunc(slices.Clone(model.AllMetrics), func(m model.Metric) bool {
		anyHas := func(trials []model.Trial) bool {
			for i := range trials {
				if _, ok := trials[i].Metrics.Get(m); ok {
					return true
				}
			}
			return false
		}
		measured := func(e rankedConfig) bool {
			return e.row.Pooled(m).Known || anyHas(e.row.Config.Trials) || anyHas(e.row.Config.Superseded)
		}
		return !slices.Contains(requiredMetrics, m) && !slices.ContainsFunc(all, measured)
	})
}

func columns(params []string, metrics []model.Metric) []column {
	all := slices.Clone(leadingColumns)
	for _, name := range params {
		all = append(all, column{paramPrefix + name, func(l *line) cell { return paramCell(&l.Params, name) }})
	}
	for _, m := range metrics {
		all = append(all, column{m.String(), func(l *line) cell { return metricCell(&l.trial.Metrics, m) }})
	}
	return slices.Concat(all, trailingColumns, laterColumns)
}

func paramCell(params *model.Params, name string) cell {
	write := func() string {
		if v, ok := params.Lookup(name); ok {
			return paramText(v)
		}
		return ""
	}
	values := map[string]model.Value{} // by text; a param has few values, and each is on many lines
	return cell{write, func(in input) (err error) {
		text := in.row.Text(in.column)
		v, seen := values[text]
		if !seen {
			v, err = readParam(in)
			values[text] = v
		}
		*params = append(*params, model.Param{Name: name, Value: v})
		return err
	}}
}

func metricCell(ms *model.Metrics, m model.Metric) cell {
	write := func() string {
		if v, ok := ms.Get(m); ok {
			return decimal(v)
		}
		return ""
	}
	return cell{write, func(in input) error {
		v, err := in.table.Number(in.row, in.column)
		ms.Set(m, v)
		return err
	}}
}
