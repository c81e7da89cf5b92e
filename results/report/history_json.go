package report

import (
	"math"
	"time"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/trend"
)

// HistoryJSON is what `history --json` prints: one metric of each config over a series of runs.
type HistoryJSON struct {
	By           model.Metric      `json:"by"`
	Margin       float64           `json:"margin"` // the largest relative change that counts as no change
	BaselineRuns int               `json:"baseline_runs"`
	Simulated    bool              `json:"simulated"`
	Regression   bool              `json:"regression"`
	Runs         []historyRunJSON  `json:"runs"`
	Configs      []historyLineJSON `json:"configs"`
}

type historyRunJSON struct {
	Name            string    `json:"name"`
	Time            time.Time `json:"time"`
	provenanceLists           // the run's commits, engine versions, GPUs and images
}

// A historyLineJSON is one config over all runs. A level is its figure as fitted over several runs, without their noise.
type historyLineJSON struct {
	Name            string                  `json:"name"`
	Workload        string                  `json:"workload"`
	Params          model.Params            `json:"params"`
	Standing        rank.Standing           `json:"standing"` // its status in the newest run, such as "regressed"
	Why             string                  `json:"why,omitempty"`
	Baseline        model.Optional[float64] `json:"baseline"`         // its best level in the BaselineRuns runs before the newest
	AgainstBaseline model.Optional[float64] `json:"against_baseline"` // the newest level's relative change from Baseline
	Noise           float64                 `json:"noise"`            // the standard deviation from run to run, as a share
	Figures         []runFigureJSON         `json:"points"`
	Excluded        []exclusionJSON         `json:"excluded"`
	Changes         []historyChangeJSON     `json:"changes"`
}

// A runFigureJSON is a config's figure in one run.
type runFigureJSON struct {
	Time  time.Time `json:"time"`
	Value float64   `json:"value"`
}

// An exclusionJSON is a run that had the config, but no figure that can be trusted.
type exclusionJSON struct {
	Time time.Time `json:"time"`
	Why  string    `json:"why"`
}

// A historyChangeJSON is a sudden step or a slow drift in a config's figure.
type historyChangeJSON struct {
	Time    time.Time         `json:"time"`
	Change  float64           `json:"change"` // from From to To, as a share
	Kind    trend.Kind        `json:"kind"`
	Until   time.Time         `json:"until"` // the change's last run; Time is its first
	From    float64           `json:"from"`
	To      float64           `json:"to"`
	Worse   bool              `json:"worse"`
	Changed []rank.Difference `json:"changed"` // what else changed at that time, such as the commit
}

// JSON returns what `history --json` prints, with every figure and every change.
func (h *History) JSON() HistoryJSON {
	out := HistoryJSON{By: h.By, Margin: h.Margin, BaselineRuns: h.BaselineRuns, Simulated: h.Simulated, Regression: h.Regression(), Configs: []historyLineJSON{}}
	for i, run := range h.Runs {
		out.Runs = append(out.Runs, historyRunJSON{run.Name, h.timeOf(i), listProvenance(run.Configs)})
	}
	for _, line := range h.Lines {
		out.Configs = append(out.Configs, h.lineJSON(line))
	}
	return out
}

func (h *History) timeOf(run int) time.Time { return h.Runs[run].Time.UTC().Truncate(time.Second) }

func (h *History) lineJSON(line HistoryLine) historyLineJSON {
	out := historyLineJSON{
		Name: line.Config.Name, Workload: line.Config.Workload, Params: line.Config.Params,
		Standing: line.Standing, Why: h.Why(line), Baseline: line.Baseline, AgainstBaseline: line.AgainstBaseline, Noise: line.Noise,
		Figures: make([]runFigureJSON, 0, len(line.Values)), Excluded: []exclusionJSON{}, Changes: []historyChangeJSON{},
	}
	for run, v := range line.Values {
		if !math.IsNaN(v) {
			out.Figures = append(out.Figures, runFigureJSON{h.timeOf(run), v})
		} else if row := line.Track[run]; row != nil { // the config's row in that run's ranking
			out.Excluded = append(out.Excluded, exclusionJSON{h.timeOf(run), row.Reasons()})
		}
	}
	for _, c := range line.Changes {
		out.Changes = append(out.Changes, historyChangeJSON{
			Time: h.timeOf(c.First), Change: c.RelativeSize(), Kind: c.Kind, Until: h.timeOf(c.Last),
			From: c.From, To: c.To, Worse: c.Worse, Changed: append([]rank.Difference{}, c.Differences...),
		})
	}
	return out
}
