package formats

import (
	"cmp"
	"errors"
	"strings"

	"sweeptui/model"
	"sweeptui/results/audit"
	"sweeptui/results/table"
)

// auditFormat is sweeptui's own JSON and CSV exports, and the latency studies whose layout the JSON follows.
var auditFormat = format{
	keywords: []string{`"applicable_metrics"`, `"pooled_mean_ms"`, "load_group"},
	isObject: func(o object) bool {
		return o.get("configs").IsObject() && (o.has("applicable_metrics", "winners") || strings.Contains(o.get("schema").Str, "audit"))
	},
	readObject: func(f *file, o object) error { return f.keepPooled(audit.ReadJSON([]byte(o.Raw), paramsInName)) },
	isHeader:   audit.IsHeader,
	readTable:  func(f *file, t *table.Table) error { return f.keepPooled(audit.ReadCSV(t)) },
}

// keepPooled stores the configs of an export, whose trials are already pooled, with their text made safe to show.
func (f *file) keepPooled(results *model.Results, err error) error {
	if err != nil {
		return err
	}
	if f.pooled != nil {
		return errors.New("a second audit follows the first; keep each in a file of its own")
	}
	for i := range results.Configs {
		c := &results.Configs[i]
		c.Name = safeText(c.Name)
		c.Workload = safeText(c.Workload)
		c.LoadGroup = safeText(c.LoadGroup)
		c.Job = safeText(c.Job)
		c.Source = cmp.Or(safeText(c.Source), f.root.name)
	}
	MakeUnique(results.Configs)
	f.pooled = results
	return nil
}

// paramsInName reads a name such as tp4_mns32.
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
