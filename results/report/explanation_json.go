package report

import "sweeptui/model"

// ExplanationJSON is what `explain --json` prints: which settings (params) move the metric By, and by how much.
type ExplanationJSON struct {
	By           model.Metric      `json:"by"`
	Simulated    bool              `json:"simulated,omitempty"`
	ConfigsUsed  int               `json:"configs_used"`
	Effects      []effectJSON      `json:"effects"`
	Interactions []interactionJSON `json:"interactions"`
	Skipped      []skippedJSON     `json:"skipped"`  // settings whose effect cannot be estimated
	LeftOut      []string          `json:"left_out"` // configs without a figure that can be trusted
	Sentence     string            `json:"explanation"`
	SideBySide   *SideBySideJSON   `json:"side_by_side,omitempty"` // the caller adds it for --configs
}

type effectJSON struct {
	Param     string      `json:"param"`
	Matters   bool        `json:"matters"`
	Size      float64     `json:"size"` // how far the highest figure among Values lies above the lowest, as a share of the lowest
	Best      model.Value `json:"best,omitempty"`
	Entangled bool        `json:"entangled,omitempty"` // some values were never tried under the same other settings
	Values    []levelJSON `json:"values"`
	Sentence  string      `json:"explanation"`
}

// A levelJSON is one value of a setting, with the metric's average at that value.
type levelJSON struct {
	Value   model.Value `json:"value"`
	Figure  float64     `json:"figure"`
	Configs int         `json:"configs"`
	Best    bool        `json:"best,omitempty"` // needed because the effect's best value may itself be null
}

type interactionJSON struct {
	Params   [2]string `json:"params"`
	Size     float64   `json:"size"` // the most that the pair departs from the sum of its separate effects, as a share
	Sentence string    `json:"explanation"`
}

type skippedJSON struct {
	Param     string   `json:"param"`
	MovesWith []string `json:"moves_with,omitempty"` // the settings that fix this one's value
}

// JSON returns what `explain --json` prints.
func (e *Explanation) JSON() ExplanationJSON {
	out := ExplanationJSON{
		By: e.By, Simulated: e.Simulated, ConfigsUsed: e.analysis.Configs, Sentence: e.Summary(),
		Effects: []effectJSON{}, Interactions: []interactionJSON{}, Skipped: []skippedJSON{}, LeftOut: []string{},
	}
	for _, effect := range e.Effects {
		out.Effects = append(out.Effects, newEffectJSON(effect))
	}
	for _, pair := range e.Interactions {
		out.Interactions = append(out.Interactions, interactionJSON{[2]string{pair.A, pair.B}, pair.Size, pair.Sentence})
	}
	for _, s := range e.analysis.Skipped {
		out.Skipped = append(out.Skipped, skippedJSON{s.Param, s.MovesWith})
	}
	for _, row := range e.analysis.LeftOut {
		out.LeftOut = append(out.LeftOut, row.Config.Name)
	}
	return out
}

func newEffectJSON(effect EffectView) effectJSON {
	out := effectJSON{Param: effect.Param, Matters: effect.Matters, Size: effect.Size, Entangled: effect.PartlyConfounded, Sentence: effect.Sentence}
	for _, level := range effect.Values {
		out.Values = append(out.Values, levelJSON{Value: level.Value, Figure: level.Figure, Configs: level.Configs})
	}
	if effect.BestText != "" {
		best := &out.Values[effect.Best.Value] // effect.Best is an optional index
		best.Best = true
		out.Best = best.Value
	}
	return out
}
