package report

import (
	"fmt"
	"slices"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/rank"
)

// SideBySide sets the settings and figures of two configs next to each other.
type SideBySide struct {
	A, B     *rank.Row
	Settings []SideLine // those that differ come first
	Figures  []SideLine // each metric that either config has: the ranked metric first, and the percentiles last
	Verdicts []string   // each config's verdict and bottleneck in words, and a warning if the two cannot be compared
}

// A SideLine is one setting or metric of two configs. A side that lacks it is empty.
type SideLine struct {
	Label, A, B string
	Differs     bool
	// Change is B's figure against A's. Its tone is good or bad if it is too large to count as a tie.
	Change Badge
}

// Find returns the ranking's row for the config with the given name, which may be abbreviated.
func (r *Ranking) Find(name string) (*rank.Row, error) {
	var names []string
	short := r.ShortNames()
	for row := range r.Rows() {
		if row.Config.Name == name || short.ShortenIfLong(row.Config.Name) == name {
			return row, nil
		}
		names = append(names, row.Config.Name)
	}
	return nil, fmt.Errorf("no config is named %q%s", name, display.Suggest(name, names))
}

// SideBySide compares two of the ranking's rows.
func (r *Ranking) SideBySide(a, b *rank.Row) *SideBySide {
	s := &SideBySide{A: a, B: b, Settings: settingLines(a.Config, b.Config)}
	for _, m := range r.sideBySideOrder() {
		if a.Pooled(m).Known || b.Pooled(m).Known {
			s.Figures = append(s.Figures, figureLine(a, b, m, r.Margin))
		}
	}
	for _, row := range []*rank.Row{a, b} {
		s.Verdicts = append(s.Verdicts, row.Config.Name+": "+strings.TrimSpace(row.Sentence()+" "+Diagnosis(row).Text))
	}
	if a.Group != b.Group {
		s.Verdicts = append(s.Verdicts, "They were measured under different workloads or loads, so neither is ranked against the other.")
	}
	return s
}

// sideBySideOrder orders the metrics: the ranked one and those with a limit first, and the many other percentiles last, so that they
// do not push the cost and the readings out of view.
func (r *Ranking) sideBySideOrder() []model.Metric {
	var percentiles []model.Metric
	for _, latency := range model.Latencies {
		for _, stat := range model.Stats {
			if stat != model.Mean {
				percentiles = append(percentiles, latency.At(stat))
			}
		}
	}
	order := []model.Metric{r.By}
	for _, limit := range r.Limits {
		order = appendUnique(order, limit.Metric)
	}
	for _, m := range model.AllMetrics {
		if !slices.Contains(percentiles, m) {
			order = appendUnique(order, m)
		}
	}
	return appendUnique(order, percentiles...)
}

func settingLines(a, b *model.Config) []SideLine {
	var differing, same []SideLine
	add := func(label, textA, textB string) {
		if textA != textB {
			differing = append(differing, SideLine{Label: label, A: textA, B: textB, Differs: true})
		} else if textA != "" {
			same = append(same, SideLine{Label: label, A: textA, B: textB})
		}
	}
	for _, name := range appendUnique(a.Params.Names(), b.Params.Names()...) {
		add(name, ValueLabel(a.Params.Get(name)), ValueLabel(b.Params.Get(name)))
	}
	envA, envB := model.EnvParams(a.Env), model.EnvParams(b.Env)
	for _, name := range appendUnique(envA.Names(), envB.Names()...) {
		add("$"+name, ValueLabel(envA.Get(name)), ValueLabel(envB.Get(name)))
	}
	if a.Workload != b.Workload {
		add("workload", a.Workload, b.Workload)
	}
	return append(differing, same...)
}

// figureLine compares one metric of two rows. A relative change within ±margin counts as a tie.
func figureLine(a, b *rank.Row, m model.Metric, margin float64) SideLine {
	line := SideLine{Label: m.String(), A: Figure(a, m), B: Figure(b, m)}
	line.Differs = line.A != line.B
	before, after := a.Pooled(m), b.Pooled(m)
	if !before.Known || !after.Known {
		return line
	}
	change := after.Value/before.Value - 1
	if before.Value != 0 {
		line.Change.Text = Signed(change)
	}
	switch {
	case m.Direction() == model.NoDirection || change >= -margin && change <= margin:
	case compareFigures(m, after.Value, before.Value) < 0:
		line.Change.Tone = Good
	case compareFigures(m, after.Value, before.Value) > 0:
		line.Change.Tone = Bad
	}
	return line
}

// ShowsAveraged reports whether some figure is a mean of the trials' percentiles, and so needs the footnote [AveragedNote].
func (s *SideBySide) ShowsAveraged() bool {
	return slices.ContainsFunc(model.AllMetrics, func(m model.Metric) bool { return IsAveragedPercentile(s.A, m) || IsAveragedPercentile(s.B, m) })
}

// differences names the settings in which a config departs from another: "tp 4 (not 2), kv fp8 (not auto)".
func differences(c, other *model.Config) string {
	var parts []string
	for _, name := range appendUnique(c.Params.Names(), other.Params.Names()...) {
		own, theirs := c.Params.Get(name), other.Params.Get(name)
		if own != theirs && !strings.HasPrefix(name, model.MeasuredPrefix) { // a measured length is a result, not a setting
			parts = append(parts, fmt.Sprintf("%s %s (not %s)", name, ValueLabel(own), ValueLabel(theirs)))
		}
	}
	return SomeOf(parts, 5)
}

// SideBySideJSON is what `explain --configs A,B --json` adds.
type SideBySideJSON struct {
	Configs [2]rowJSON   `json:"configs"`
	Differ  []string     `json:"differ"`  // the settings that differ
	Changes model.Params `json:"changes"` // by metric: (B - A) / A
}

// JSON gives both configs as `rank --json` does, and how they differ.
func (s *SideBySide) JSON() *SideBySideJSON {
	out := &SideBySideJSON{Configs: [2]rowJSON{newRowJSON(s.A), newRowJSON(s.B)}, Differ: []string{}}
	for _, line := range s.Settings {
		if line.Differs {
			out.Differ = append(out.Differ, line.Label)
		}
	}
	for _, m := range model.AllMetrics {
		if a, b := s.A.Pooled(m), s.B.Pooled(m); a.Known && b.Known && a.Value != 0 {
			out.Changes = append(out.Changes, model.Param{Name: m.String(), Value: model.ValueOf(b.Value/a.Value - 1)})
		}
	}
	return out
}
