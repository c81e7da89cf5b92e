package source

import (
	"reflect"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
)

// A Snapshot is one read of a run or of saved results, ranked by the query: the metric, filter and limits that the user has chosen.
// It is all the data that a tab has, and it never changes: a screen gets a new one as a message.
type Snapshot struct {
	Contents // what was read: the results, and the state of the run if there is one
	*Analysis

	// Reranking says that the user has changed the query, and that its ranking is still to come.
	Reranking bool
}

// An Analysis holds everything that needs a pass over all configs, so that it can be computed in the background.
// It is the same pointer for as long as the results and the query stay the same.
type Analysis struct {
	Ranking *report.Ranking
	Jobs    *report.JobResults // nil for saved results

	UnsureConfigs  []*model.Config // configs whose verdict more trials would settle
	UnmetWorkloads []string        // workloads in which no config meets the limits
	Trials         int
	Simulated      bool

	ConfigNames, JobNames report.RowLabels // how lists label their rows: by name, or by columns of settings
}

// Analyze ranks a source's contents. It fails only if the query's filter expression, Where, fails.
func Analyze(contents Contents, query rank.Options) (*Analysis, error) {
	ranking, err := report.NewRanking(contents.Results, query)
	if err != nil {
		return nil, err
	}
	a := &Analysis{Ranking: ranking, UnsureConfigs: ranking.Unsure(), UnmetWorkloads: ranking.Unmet()}
	for i := range contents.Results.Configs {
		c := &contents.Results.Configs[i]
		a.Trials += len(c.Trials)
		a.Simulated = a.Simulated || c.Simulated
	}
	a.ConfigNames = ranking.RowLabels()
	if contents.Run != nil {
		a.Jobs = report.NewJobResults(ranking)
		a.JobNames = report.RowLabelsForJobs(contents.Run.State.Jobs)
		a.Simulated = a.Simulated || contents.Run.State.Plan.Simulated
	}
	return a, nil
}

// MadeFor reports whether the analysis was made for a query.
func (a *Analysis) MadeFor(query rank.Options) bool {
	return reflect.DeepEqual(a.Ranking.Options, query)
}

// QueryNote describes the filter, limits and other options that the user has set.
// Its text is empty if none is set.
func (s *Snapshot) QueryNote() report.Badge {
	note := report.Badge{Tone: report.Warning}
	if s.Reranking {
		return note.With("ranking…")
	}
	query := s.Ranking.Options
	var parts []string
	if query.Where != "" {
		parts = append(parts, "where "+query.Where)
	}
	parts = append(parts, report.LimitsText(query.SLO))
	if query.All {
		parts = append(parts, "excluded configs rank too")
	}
	return note.With(report.Join(parts...))
}
