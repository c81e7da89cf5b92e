package audit

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/results/stats"
)

// A decodedConfig is what is read of a [jsonConfig].
type decodedConfig struct {
	configMetadata
	Metrics    pooledFigures  `json:"metrics"`
	Trials     []decodedTrial `json:"trials"`
	Superseded []decodedTrial `json:"superseded"`
}

// A decodedTrial is what is read of a [jsonTrial].
type decodedTrial struct {
	model.Trial
	Ordinal  float64      `json:"trial"`
	Requests model.Value  `json:"requests"`
	Path     string       `json:"result_path"`
	Figures  trialFigures `json:"metrics"`
}

// StartsAsWritten reports whether data starts exactly as [WriteJSON] starts an audit.
func StartsAsWritten(data []byte) bool {
	return bytes.HasPrefix(data, []byte("{\n  \"schema\": \""+Schema+"\","))
}

// ReadJSON reads an audit: sweeptui's JSON export, or a file of the same layout from another program. Such a
// file states no params, so paramsOf takes them from a config's name, such as tp4_mns8.
func ReadJSON(data []byte, paramsOf func(name string) model.Params) (*model.Results, error) {
	var d struct {
		document
		Configs map[string]*decodedConfig `json:"configs"`
		Winners struct{}                  `json:"winners"` // ignored, because the configs are ranked again
	}
	d.RankedBy = model.E2E.At(model.Mean) // the default, if the file names no metric
	if err := unmarshal(data, &d); err != nil {
		return nil, fmt.Errorf("in this audit, %w", err)
	}
	fromSweeptui := strings.HasPrefix(d.Schema, "sweeptui-")
	if fromSweeptui && d.Schema != Schema {
		return nil, fmt.Errorf("the audit has schema %q, and this sweeptui reads %s; use a newer one", d.Schema, Schema)
	}
	if !fromSweeptui && d.PrefillOnly {
		d.RankedBy = model.TTFT.At(model.Mean)
	}
	all := make([]*savedConfig, 0, len(d.Configs))
	for name, c := range d.Configs {
		c = cmp.Or(c, &decodedConfig{}) // it is nil for null
		s := &savedConfig{
			configMetadata: c.configMetadata, name: name, pooled: c.Metrics.metrics,
			trials: readTrials(c.Trials), superseded: readTrials(c.Superseded),
		}
		if !fromSweeptui {
			s.Job = name
			s.Params = paramsOf(name)
			s.PrefillOnly = d.PrefillOnly
			resultsName := path.Base(cmp.Or(d.ResultsName, "study"))
			s.setLoadFromManifest(d.manifestOf(name), resultsName)
			s.countRequests(c.Trials)
		}
		all = append(all, s)
	}
	return restore(all, d.RankedBy, d.Margin, d.Tuning)
}

func readTrials(decoded []decodedTrial) (trials []model.Trial) {
	trials = slices.Grow(trials, len(decoded))
	for i, t := range decoded {
		t.Number = cmp.Or(int(t.Ordinal), i+1)
		t.File = t.Path
		t.Metrics = t.Figures.metrics
		trials = append(trials, t.Trial)
	}
	return trials
}

// manifestOf finds the manifest, a description of the requests that were sent, for a config in another program's file.
// A manifest's key is part of the config's name, as tp4 is of tp4_mns8.
func (d *document) manifestOf(name string) manifest {
	parts := strings.Split(name, "_")
	const maxKeyParts = 8 // bounds the work for a very long name
	for n := min(len(parts), maxKeyParts); n > 0; n-- {
		for from := 0; from+n <= len(parts); from++ {
			if m, ok := d.Manifests[strings.Join(parts[from:from+n], "_")]; ok {
				return m
			}
		}
	}
	if len(d.Manifests) == 1 {
		for _, only := range d.Manifests {
			return only
		}
	}
	return manifest{}
}

// setLoadFromManifest sets the load and workload of a config in another program's file. Configs with the same rate per GPU
// get the same LoadGroup, so that they are ranked together. The file does not state input lengths, so resultsName identifies
// the workload.
func (s *savedConfig) setLoadFromManifest(m manifest, resultsName string) {
	s.Rate = m.Rate
	s.GPUs = int(m.GPUs)
	s.Workload = resultsName
	if len(m.OutputTokens) == 1 {
		s.Workload += fmt.Sprintf(", %.0f out", m.OutputTokens[0])
	}
	if m.RatePerGPU > 0 {
		s.LoadGroup = fmt.Sprintf("rate %.6g per GPU", m.RatePerGPU)
	} else if m.Rate > 0 {
		s.LoadGroup = fmt.Sprintf("rate %.6g", m.Rate)
	}
	for i := range s.trials {
		s.trials[i].RequestsHash = m.SHA256
	}
}

// countRequests derives the completed and failed requests of another program's trials from their sample counts. The file's
// figures over all trials are kept, unless they are missing or include an invalid trial; then they are computed again.
func (s *savedConfig) countRequests(decoded []decodedTrial) {
	var valid []*model.Trial
	for i := range s.trials {
		t := &s.trials[i]
		f := &decoded[i].Figures
		if samples := cmp.Or(f.e2eSamples, f.ttftSamples); samples.Known {
			t.Completed = model.Known(int(samples.Value))
			if requests, ok := decoded[i].Requests.Number(); ok {
				t.Failed = model.Known(int(max(requests-samples.Value, 0)))
			}
			t.Invalid = stats.Invalid(t.Completed.Value, t.Failed.Value)
		}
		if t.Metrics.IsZero() {
			t.Invalid = cmp.Or(t.Invalid, "the file states no figure")
		}
		if t.Invalid == "" {
			valid = append(valid, t)
		}
	}
	if s.pooled.IsZero() || len(valid) < len(s.trials) {
		s.pooled, s.Approximate = stats.PoolSummaries(valid)
	}
}
