package rank

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// TrialJSON is a trial as `rank --json` and `bench --json` print it.
type TrialJSON struct {
	Valid bool `json:"valid"`
	model.Trial
}

// NewTrialJSON prepares a trial for printing, without its sparkline.
func NewTrialJSON(t model.Trial) TrialJSON {
	t.Sparkline, t.GoodputWithin = model.Sparkline{}, ""
	return TrialJSON{t.Invalid == "", t}
}

type rowJSON struct {
	Name        string                         `json:"name"`
	Job         string                         `json:"job,omitempty"`
	Source      string                         `json:"source,omitempty"`
	Workload    string                         `json:"workload"`
	Load        string                         `json:"load,omitempty"`
	Params      model.Params                   `json:"params"`
	GPUs        int                            `json:"gpus,omitempty"`
	Rank        model.Optional[int]            `json:"rank"`
	Verdict     Verdict                        `json:"verdict"`
	Sentence    string                         `json:"explanation"`
	Flags       []string                       `json:"flags"`
	Reasons     []Flag                         `json:"reasons,omitempty"`
	Value       model.Optional[float64]        `json:"value"`
	Interval    model.Optional[stats.Interval] `json:"interval"`
	Shortfall   model.Optional[stats.Interval] `json:"shortfall"`
	Limits      []Headroom                     `json:"limits,omitempty"`
	Offered     model.Optional[float64]        `json:"offered_rps,omitzero"`
	Served      model.Optional[float64]        `json:"served_rps,omitzero"`
	EvalScore   model.Optional[float64]        `json:"eval_score,omitzero"`
	ServerLoads ServerLoads                    `json:"server_loads,omitempty"`
	Pooled      bool                           `json:"pooled"` // false if percentiles are only means of the trials' own
	Frontier    bool                           `json:"frontier"`
	Command     string                         `json:"command,omitempty"`
}

type searchJSON struct {
	Job      string                  `json:"job"`
	Workload string                  `json:"workload"`
	Axis     string                  `json:"axis"`
	Answer   model.Optional[float64] `json:"answer"`
	Miss     model.Optional[float64] `json:"lowest_miss"`
	Settled  bool                    `json:"settled"`
	Sentence string                  `json:"explanation"`
}

// WriteJSON writes what `rank --json` prints, a config to a line.
func (r *Ranking) WriteJSON(w io.Writer) error {
	out := struct {
		By        model.Metric `json:"by"`
		Margin    float64      `json:"margin"`
		Simulated bool         `json:"simulated,omitempty"`
		Searches  []searchJSON `json:"searches,omitempty"`
	}{By: r.By, Margin: r.Margin, Simulated: r.Simulated()}
	for _, s := range r.Searches {
		out.Searches = append(out.Searches, searchJSON{
			s.Job, s.Probes[0].Config.Workload, s.Search.Axis, loadOf(s.Answer), loadOf(s.Miss), s.Settled, s.Sentence(),
		})
	}
	head, err := json.Marshal(out)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, `%s,"configs":[`, head[:len(head)-1]); err != nil {
		return err
	}
	// Writing the figures of a large ranking takes longer than reading them did, so rows are encoded side by side.
	const share = 100
	var parts [4]rowWriter
	parts[0].first = true
	for rows := range slices.Chunk(slices.Collect(r.Rows()), share*len(parts)) {
		var writers errgroup.Group
		for i := range parts {
			writers.Go(func() error { return parts[i].rows(rows[min(i*share, len(rows)):min((i+1)*share, len(rows))]) })
		}
		err := writers.Wait()
		for i := 0; i < len(parts) && err == nil; i++ {
			_, err = parts[i].WriteTo(w)
		}
		if err != nil {
			return err
		}
	}
	_, err = fmt.Fprintln(w, "]}")
	return err
}

// A rowWriter adds metrics to an object itself: they are most of the text, and the encoder would parse it all again.
type rowWriter struct {
	bytes.Buffer
	first bool
	err   error
}

func (w *rowWriter) rows(rows []*Row) error {
	for _, r := range rows {
		if !w.first {
			w.WriteByte(',')
		}
		w.first = false
		w.WriteByte('\n')
		open(w, new(r.json()), r.Metrics())
		if w.trials("trials", r.Config.Trials); len(r.Config.Superseded) > 0 {
			w.trials("superseded", r.Config.Superseded)
		}
		w.WriteByte('}')
	}
	return w.err
}

func (w *rowWriter) trials(key string, trials []model.Trial) {
	w.WriteString(`,"` + key + `":[`)
	var bare struct {
		TrialJSON
		Metrics struct{} `json:"metrics,omitzero"` // hides the trial's
	}
	for i := range trials {
		if bare.TrialJSON = NewTrialJSON(trials[i]); i > 0 {
			w.WriteByte(',')
		}
		open(w, &bare, trials[i].Metrics)
		w.WriteByte('}')
	}
	w.WriteByte(']')
}

// open writes an object and its metrics, and leaves it open for more.
func open[T any](w *rowWriter, object *T, metrics model.Metrics) {
	if w.err == nil {
		w.err = json.NewEncoder(w).Encode(object)
	}
	if w.err == nil {
		w.Truncate(w.Len() - len("}\n"))
		w.WriteString(`,"metrics":`)
		w.Write(metrics.AppendJSON(w.AvailableBuffer()))
	}
}

func loadOf(p *Probe) model.Optional[float64] {
	if p == nil {
		return model.Optional[float64]{}
	}
	return model.Known(p.Load)
}

func (r *Row) json() rowJSON {
	c := r.Config
	out := rowJSON{
		Name: c.Name, Job: c.Job, Source: c.Source, Workload: c.Workload, Load: c.LoadGroup, Params: c.Params, GPUs: c.GPUs,
		Rank: model.Optional[int]{Value: r.Rank, Known: r.Rank > 0}, Verdict: r.Verdict, Sentence: r.Sentence(),
		Flags: r.FlagNames(), Reasons: r.Flags, Value: r.Value, Interval: r.Interval, Shortfall: r.Shortfall,
		Limits: r.Limits, Offered: r.Offered, Served: r.Served, ServerLoads: r.ServerLoads,
		Pooled: r.tally.valid > 0 && !c.Approximate, Frontier: r.Frontier, Command: c.Command,
	}
	if c.Eval != nil {
		out.EvalScore = c.Eval.Score
	}
	return out
}

type sideJSON struct {
	Name     string                  `json:"name"`
	Workload string                  `json:"workload"`
	Params   model.Params            `json:"params"`
	Value    model.Optional[float64] `json:"value"`
	Trials   int                     `json:"trials"` // valid ones
	Flags    []string                `json:"flags"`
}

type changeJSON struct {
	Name       string                         `json:"name"`
	Outcome    Outcome                        `json:"outcome"`
	Regression bool                           `json:"regression"`
	Change     model.Optional[float64]        `json:"change"`
	Interval   model.Optional[stats.Interval] `json:"interval"`
	Sentence   string                         `json:"explanation"`
	Old        sideJSON                       `json:"old"`
	New        sideJSON                       `json:"new"`
}

// MarshalJSON writes what `compare --json` prints.
func (c *Comparison) MarshalJSON() ([]byte, error) {
	changes := make([]changeJSON, len(c.Changes))
	for i, ch := range c.Changes {
		sides := sidesJSON(ch.Old, ch.New)
		changes[i] = changeJSON{ch.New.Config.Name, ch.Outcome, ch.Outcome.Regression(), ch.Delta, ch.Interval, ch.Sentence(), sides[0], sides[1]}
	}
	return json.Marshal(struct {
		Old        string       `json:"old"`
		New        string       `json:"new"`
		By         model.Metric `json:"by"`
		Margin     float64      `json:"margin"`
		Simulated  bool         `json:"simulated,omitempty"`
		Regression bool         `json:"regression"`
		Sentence   string       `json:"explanation"`
		Configs    []changeJSON `json:"configs"`
		OnlyOld    []sideJSON   `json:"only_old"`
		OnlyNew    []sideJSON   `json:"only_new"`
	}{c.Old, c.New, c.By, c.Margin, c.Simulated, c.Regression(), c.Sentence(), changes, sidesJSON(c.OnlyOld...), sidesJSON(c.OnlyNew...)})
}

func sidesJSON(rows ...*Row) []sideJSON {
	out := make([]sideJSON, len(rows))
	for i, r := range rows {
		out[i] = sideJSON{r.Config.Name, r.Config.Workload, r.Config.Params, r.Value, r.tally.valid, r.FlagNames()}
	}
	return out
}
