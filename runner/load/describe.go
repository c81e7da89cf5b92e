package load

import (
	"fmt"
	"path/filepath"
	"slices"

	"sweeptui/model"
)

// maxDescriptions keeps a sweep over many speeds from filling the screen.
const maxDescriptions = 6

// DescribeFile says how the load's trace or prompts were understood, with paths taken from dir.
// It returns nothing if the load names no file, or one that [Check] refuses.
func DescribeFile(l model.Load, dir string) string {
	name := l.Trace + l.Prompts // a load has at most one of them
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if l.Trace != "" {
		if trace, err := traceCache.read(path); err == nil && trace.Suits(l) == nil {
			return fmt.Sprintf("trace %s: %s", name, trace.Describe(l))
		}
	}
	if l.Prompts != "" {
		if file, err := promptCache.read(path); err == nil {
			return fmt.Sprintf("prompts %s: %s", name, file.Describe())
		}
	}
	return ""
}

// DescribeFiles is DescribeFile for the loads of a plan, without repeats.
func DescribeFiles(plan *model.Plan) (descriptions []string) {
	seen := map[string]bool{} // spares a plan of many jobs from sorting the same prompts for each
	for i := range plan.Jobs {
		for _, point := range plan.Jobs[i].Points {
			l := point.Load
			if point.FreeForm || l.Trace+l.Prompts == "" {
				continue
			}
			key := model.Hash(l)
			if seen[key] {
				continue
			}
			seen[key] = true
			if text := DescribeFile(l, plan.Dir); text != "" && !slices.Contains(descriptions, text) {
				descriptions = append(descriptions, text)
			}
			if len(descriptions) == maxDescriptions {
				return descriptions
			}
		}
	}
	return descriptions
}
