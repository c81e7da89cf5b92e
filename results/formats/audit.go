package formats

import (
	"cmp"
	"errors"
	"strings"
	"sync"

	"sweeptui/model"
	"sweeptui/results/audit"
	"sweeptui/results/table"
)

// auditFormat is sweeptui's own JSON and CSV exports, which are called audits. The JSON's layout comes from a published
// latency study, whose files this format reads too.
var auditFormat = format{
	keywords: []string{`"applicable_metrics"`, `"pooled_mean_ms"`, "load_group"},
	isObject: func(o object) bool {
		return o.get("configs").IsObject() && (o.has("applicable_metrics", "winners") || strings.Contains(o.get("schema").Str, "audit"))
	},
	readObject: func(f *file, o object) error { return f.keepExported(audit.ReadJSON([]byte(o.Raw), paramsInName)) },
	isHeader:   audit.IsHeader,
	readTable:  func(f *file, t *table.Table) error { return f.keepExported(audit.ReadCSV(t)) },
}

// readOwnAudit reads a file that is one intact audit by sweeptui, and reports whether it was. That takes one pass over the text,
// where finding a file's format, or the line of a fault, takes three.
func (f *file) readOwnAudit(data []byte) bool {
	return audit.StartsAsWritten(data) && f.keepExported(audit.ReadJSON(data, paramsInName)) == nil
}

// keepExported stores an export's configs in f, with their text made safe to show. They skip the grouping into configs that
// other formats need, because the export has already combined each config's trials.
func (f *file) keepExported(results *model.Results, err error) error {
	if err != nil {
		return err
	}
	if f.exported != nil {
		return errors.New("a second audit follows the first; keep each in a file of its own")
	}
	for i := range results.Configs {
		c := &results.Configs[i]
		c.Name = safeLabel(c.Name)
		c.Workload = safeLabel(c.Workload)
		c.LoadGroup = safeLabel(c.LoadGroup)
		c.Job = safeLabel(c.Job)
		c.Source = cmp.Or(safeLabel(c.Source), f.root.name)
	}
	MakeUnique(results.Configs)
	f.exported = results
	return nil
}

// safeLabels holds the safeText of each label seen. The exports of a history repeat the same few, and the search for secrets is slow.
var safeLabels sync.Map

func safeLabel(label string) string {
	if safe, ok := safeLabels.Load(label); ok {
		return safe.(string)
	}
	safe := safeText(label)
	safeLabels.Store(label, safe)
	return safe
}

// paramsInName returns the settings in a config's name: tp=4 and mns=32 for tp4_mns32. It reuses the parser of vLLM's result
// file names, which fills in a record (one trial read from a file).
func paramsInName(name string) (params model.Params) {
	r := newRecord(vllm)
	r.readPath(name + ".json")
	for _, s := range r.settings {
		if s.value != "" {
			params = append(params, model.Param{Name: s.name, Value: s.value})
		}
	}
	return params
}
