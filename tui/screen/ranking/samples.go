package ranking

import (
	tea "charm.land/bubbletea/v2"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/tui/ui"
)

// maxSamples is how many values a histogram is drawn from; more would not change its look.
const maxSamples = 5000

// samples are the latencies of the requests behind one config's figures.
type samples struct {
	key    samplesKey
	values []float64 // sorted, and thinned out evenly
	count  int       // of requests, before thinning
	err    error
}

// A samplesKey says which samples were read.
type samplesKey struct {
	config  string
	trials  int
	latency model.Latency
}

// fetchSamples reads the selected config's samples in the background, unless they have been read already.
func (s *Screen) fetchSamples() []ui.Action {
	row := s.selected()
	if row == nil || s.readingSamples {
		return nil
	}
	latency := report.SparklineLatencyFor(s.snapshot.Ranking.PlottedLatency()) // as in the charts, but TPOT for ITL, which samples lack
	key := samplesKey{row.Config.Name, len(row.Config.Trials), latency}
	if key == s.samples.key {
		return nil
	}
	s.readingSamples = true
	return ui.Actions(ui.Background{Work: func() tea.Msg { return readSamples(row.Config, key) }})
}

func readSamples(c *model.Config, key samplesKey) samples {
	values, err := report.RequestLatencies(c, key.latency)
	if err != nil {
		return samples{key: key, err: err}
	}
	thinned := make([]float64, min(len(values), maxSamples))
	for i := range thinned {
		thinned[i] = values[i*(len(values)-1)/max(len(thinned)-1, 1)]
	}
	return samples{key: key, values: thinned, count: len(values)}
}
