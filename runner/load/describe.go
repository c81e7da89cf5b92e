package load

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sweeptui/model"
)

// maxDescriptions keeps the output short. A sweep that replays one trace at many speeds has a description for each speed.
const maxDescriptions = 6

// DescribeFile returns a line for the user that says how the load's trace or prompts file was parsed.
// Relative paths are taken from dir. It returns "" if the load names no file, or one that [Check] refuses.
func DescribeFile(l model.Load, dir string) string {
	inDir := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	trace, sources, err := newInputFiles().read(l.WithPaths(inDir))
	if err != nil {
		return ""
	}
	var parts []string
	for i, class := range l.Classes() {
		source := sources[i]
		switch {
		case trace != nil: // a trace of single requests
			parts = append(parts, fmt.Sprintf("trace %s: %s", l.Trace, trace.Describe(l)))
		case source.Sessions != nil: // a trace of conversations
			parts = append(parts, fmt.Sprintf("trace %s: %s", l.Trace, source.Sessions.Describe(l)))
		case source.File != nil: // a prompts file
			parts = append(parts, fmt.Sprintf("prompts %s: %s", class.Load.Prompts, source.File.Describe(class.Load)))
		}
	}
	return strings.Join(parts, ". ")
}

// DescribeFiles is DescribeFile for the loads of a plan, without repeats.
// It skips the points that the user's own client program sends, since that program reads its files itself.
func DescribeFiles(plan *model.Plan) (descriptions []string) {
	seen := map[string]bool{} // describing a file sorts its prompts, so do that once for each distinct load
	for i := range plan.Jobs {
		for _, point := range plan.Jobs[i].LoadPoints {
			l := point.Load
			if point.ForUserClient || len(l.Files()) == 0 {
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
