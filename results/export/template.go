package export

import (
	"bytes"
	"embed"
	"html/template"
	"io"
	"strings"
	"sync"

	"sweeptui/model"
	"sweeptui/results/report"
)

//go:embed page
var pageFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"breakable": breakable, "figure": report.Figure, "metricTitle": report.MetricTitle, "valueLabel": report.ValueLabel}
	return template.Must(template.New("").Funcs(functions).ParseFS(pageFiles, "page/*"))
})

// render fills in a template. It drops control characters, which XML forbids and which could reorder what a reader sees.
func render[T any](w io.Writer, name string, data T) error {
	var text bytes.Buffer
	if err := templates().ExecuteTemplate(&text, name, data); err != nil {
		return err
	}
	_, err := w.Write(bytes.Map(dropControl, text.Bytes()))
	return err
}

func dropControl(r rune) rune {
	const firstNoncharacter, lastNoncharacter = 0xfffe, 0xffff
	if r != '\n' && model.IsControl(r) || r == firstNoncharacter || r == lastNoncharacter {
		return -1
	}
	return r
}

// breakable lets a long name wrap between its settings, and nowhere else.
func breakable(name string) template.HTML {
	var parts []string
	for _, part := range strings.SplitAfter(name, "_") {
		parts = append(parts, "<span>"+template.HTMLEscapeString(part)+"</span>")
	}
	return template.HTML(strings.Join(parts, ""))
}
