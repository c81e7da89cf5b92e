package source

import (
	"reflect"

	"sweeptui/model"
	"sweeptui/results/rank"
	"sweeptui/results/report"
)

// A Snapshot is a reading, ranked by the user's query. It is all that a tab knows, and it
// never changes: a screen gets a new one as a message.
type Snapshot struct {
	Contents
	*Analysis

	// Reranking says that the user has changed the query, and that its ranking is still to come.
	Reranking bool
}

// An Analysis is all that takes a pass over every config, worked out in the background.
// It is the same pointer for as long as the results and the query stay the same.
type Analysis struct {
	Ranking *report.Ranking
	Jobs    *report.JobResults // nil for saved results

	Unsure    []*model.Config // those that more trials would settle
	Unmet     []string        // workloads in which no config meets the limits
	Trials    int
	Simulated bool

	ConfigNames, JobNames report.Identities
}

// Analyze ranks a reading. Its only errors are those of the query's Where.
func Analyze(reading Contents, query rank.Options) (*Analysis, error) {
	ranking, err := report.NewRanking(reading.Results, query)
	if err != nil {
		return nil, err
	}
	a := &Analysis{Ranking: ranking, Unsure: ranking.Unsure(), Unmet: ranking.Unmet()}
	for i := range reading.Results.Configs {
		c := &reading.Results.Configs[i]
		a.Trials += len(c.Trials)
		a.Simulated = a.Simulated || c.Simulated
	}
	a.ConfigNames = ranking.Identities()
	if reading.Run != nil {
		a.Jobs = report.NewJobResults(ranking)
		a.JobNames = report.IdentifyJobs(reading.Run.State.Jobs)
		a.Simulated = a.Simulated || reading.Run.State.Plan.Simulated
	}
	return a, nil
}

// Answers reports whether the analysis was made for a query.
func (a *Analysis) Answers(query rank.Options) bool {
	return reflect.DeepEqual(a.Ranking.Options, query)
}

// QueryNote describes the filter, limits and other options that the user has set. Its Word is empty if there are none.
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
