package duplicate

import (
	"testing"

	"sweeptui/model"
)

func trial(seconds, ttft, tps float64) *model.Trial {
	t := &model.Trial{Seconds: seconds}
	t.Metrics.Set(model.TTFT.At(model.Mean), ttft)
	t.Metrics.Set(model.OutputTPS, tps)
	return t
}

func TestEachRelationAllowsOnlyItsOwnDifferences(t *testing.T) {
	original := trial(10.123456789, 41.234567891, 987.654321987)
	for name, c := range map[string]struct {
		other *model.Trial
		want  [3]bool // what Same returns under the relations Copy, Rounded and OtherTool
	}{
		"through a spreadsheet": {trial(10.12345679, 41.23456789, 987.654322), [3]bool{true, true, true}},
		"on the console":        {trial(10.12, 41.23, 987.65), [3]bool{false, true, true}},
		"ended a moment later":  {trial(10.15, 41.23, 985), [3]bool{false, false, true}},
		"a close repeat":        {trial(10.12, 41.25, 987.65), [3]bool{}},
		"without figures":       {&model.Trial{}, [3]bool{}},
	} {
		got := [3]bool{Same(original, c.other, Copy), Same(original, c.other, Rounded), Same(original, c.other, OtherTool)}
		if got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestMergeKeepsTheFirstRecordOfEachTrial(t *testing.T) {
	first, repeat := trial(10.123, 41.234, 987.654), trial(10.2, 41.234, 980)
	got := Merge([]*model.Trial{first, repeat, trial(10.12, 41.23, 987.65)},
		func(t *model.Trial) *model.Trial { return t },
		func(earlier, later *model.Trial) bool { return Same(earlier, later, Rounded) })
	if len(got) != 2 || got[0] != first || got[1] != repeat {
		t.Errorf("%d are left", len(got))
	}
}
