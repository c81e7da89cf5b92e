package export

import (
	"bufio"
	"bytes"
	"embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"sweeptui/model/display"
	"sweeptui/results/report"
)

//go:embed page
var pageFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{
		"breakable": breakable, "figure": report.Figure,
		"metricTitle": report.MetricTitle, "valueLabel": report.ValueLabel,
	}
	return template.Must(template.New("").Funcs(functions).ParseFS(pageFiles, "page/*"))
})

// render fills in a template. It drops control characters, which XML forbids and which could reorder what a reader sees.
func render[T any](w io.Writer, name string, data T) error {
	out := bufio.NewWriterSize(w, 64<<10)
	if err := templates().ExecuteTemplate(controlDropper{out}, name, data); err != nil {
		return err
	}
	return out.Flush()
}

// A controlDropper is a writer that removes control characters. Templates write whole values, so no Write splits a character.
type controlDropper struct{ out io.Writer }

func (d controlDropper) Write(text []byte) (int, error) {
	kept := text
	if slices.ContainsFunc(text, func(b byte) bool { return b > '~' || b < ' ' && b != '\n' }) {
		kept = bytes.Map(dropControl, text)
	}
	_, err := d.out.Write(kept)
	return len(text), err
}

func dropControl(r rune) rune {
	const firstNoncharacter, lastNoncharacter = 0xfffe, 0xffff
	if r != '\n' && display.IsControl(r) || r == firstNoncharacter || r == lastNoncharacter {
		return -1
	}
	return r
}

// breakable escapes text for HTML, and lets a long config name in it wrap after the underscores between its settings, but nowhere
// else.
func breakable(text string) template.HTML {
	const longestUnbroken = 24
	words := strings.Split(text, " ")
	for i, word := range words {
		words[i] = template.HTMLEscapeString(word)
		if len(word) > longestUnbroken {
			words[i] = `<span class="part">` + strings.ReplaceAll(words[i], "_", `_</span><span class="part">`) + "</span>"
		}
	}
	return template.HTML(strings.Join(words, " "))
}
