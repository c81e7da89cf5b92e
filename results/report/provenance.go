package report

import (
	"strings"

	"sweeptui/model"
)

// provenanceLists holds the distinct commits, engine versions, GPUs and images of a set of configs.
type provenanceLists struct {
	Commits []string `json:"commits,omitempty"`
	Engines []string `json:"engine_versions,omitempty"`
	GPUs    []string `json:"gpus,omitempty"`
	Images  []string `json:"images,omitempty"`
}

// listProvenance skips the configs that an edit of the sweep removed.
func listProvenance(configs []model.Config) (lists provenanceLists) {
	add := func(list *[]string, value string) {
		if value != "" {
			*list = appendUnique(*list, value)
		}
	}
	for i := range configs {
		if c := &configs[i]; !c.RemovedByEdit {
			add(&lists.Commits, c.Provenance.Commit)
			add(&lists.Engines, c.Provenance.Engine)
			add(&lists.GPUs, c.Provenance.GPU)
			add(&lists.Images, c.Provenance.Image)
		}
	}
	return lists
}

// MeasuredOn gives the date, commits, engine versions, GPUs and images of results in one sentence. It is empty if none is known.
func MeasuredOn(results *model.Results) string {
	var parts []string
	if date := results.Date(); !date.IsZero() {
		parts = append(parts, "date "+date.UTC().Format("2006-01-02 15:04 UTC"))
	}
	add := func(label string, values []string) {
		if len(values) > 0 {
			parts = append(parts, label+" "+SomeOf(values, 3))
		}
	}
	lists := listProvenance(results.Configs)
	add("commit", lists.Commits)
	add("engine version", lists.Engines)
	add("GPU", lists.GPUs)
	add("image", lists.Images)
	if len(parts) == 0 {
		return ""
	}
	text := strings.Join(parts, "; ") + "."
	return strings.ToUpper(text[:1]) + text[1:]
}
