package export

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/results/rank"
	"sweeptui/results/report"
)

// A markdown writes Markdown blocks, and puts an empty line before each.
type markdown struct {
	*bufio.Writer
	short report.ShortNames // abbreviates long config names in sentences
}

func writeMarkdown(w io.Writer, r *report.Ranking, o Options) error {
	out := markdown{bufio.NewWriter(w), r.ShortNames()}
	fmt.Fprintf(out, "## %s\n", escape(r.Name))
	for _, warning := range r.Warnings() {
		out.paragraph("> **Note:** ", warning)
	}
	out.paragraph("", r.Caption())
	for _, winner := range r.Winners() {
		t := winner.Table
		out.paragraph("### ", t.Title())
		out.winner(winner)
		out.ranking(t, o.Top)
		for _, table := range t.BreakdownTables(t.Top(o.Top)) {
			out.breakdown(table)
		}
		out.list("Diagnosis", report.Diagnoses(t.Top(o.Top)))
		for _, sentence := range t.Searches() {
			out.paragraph("**Search:** ", sentence)
		}
	}
	out.paragraph("", r.Explain().Summary())
	out.paragraph("", strings.TrimSpace(strings.Join(r.Notes(), " ")+" "+out.short.Note()))
	return out.Flush()
}

// sentence abbreviates the config names in text, and escapes it.
func (out markdown) sentence(text string) string { return escape(out.short.ShortenText(text)) }

// paragraph writes text after some markup, or nothing if the text is empty.
func (out markdown) paragraph(markup, text string) {
	if text != "" {
		fmt.Fprintf(out, "\n%s%s\n", markup, out.sentence(text))
	}
}

// list writes items under a heading, or nothing if there are none.
func (out markdown) list(heading string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(out, "\n**%s**\n\n", heading)
	}
	for _, item := range items {
		fmt.Fprintf(out, "- %s\n", out.sentence(item))
	}
}

// winner writes the facts about a table's best config, and its Recipe, the shell script that starts its server.
func (out markdown) winner(w report.Winner) {
	fmt.Fprintf(out, "\n**%s**\n", escape(w.Heading))
	if len(w.Facts) > 0 {
		fmt.Fprintln(out)
	}
	for _, fact := range w.Facts {
		fmt.Fprintf(out, "- **%s:** %s\n", fact.Label, out.sentence(fact.Text))
	}
	if w.Recipe != "" {
		fence := "```"
		for strings.Contains(w.Recipe, fence) {
			fence += "`"
		}
		fmt.Fprintf(out, "\n%[1]ssh\n%s\n%[1]s\n", fence, w.Recipe)
	}
}

// A markdownColumn is a column of a table.
type markdownColumn[T any] struct {
	title string
	right bool // align right
	cell  func(T) string
}

// configColumns returns the columns that identify each row's config: one for each setting, or one for the name if
// PageSettings finds that the names read better.
func configColumns(t *report.Table) (columns []markdownColumn[*rank.Row]) {
	for _, setting := range t.PageSettings() {
		columns = append(columns, markdownColumn[*rank.Row]{setting.Name, false, setting.Cell})
	}
	if len(columns) > 0 {
		return columns
	}
	return []markdownColumn[*rank.Row]{{"Config", false, func(row *rank.Row) string { return row.Config.Name }}}
}

func (out markdown) rankingColumns(t *report.Table) []markdownColumn[*rank.Row] {
	columns := []markdownColumn[*rank.Row]{{"Rank", true, report.RankText}}
	columns = append(columns, configColumns(t)...)
	columns = append(columns, []markdownColumn[*rank.Row]{
		{t.By.String(), true, func(row *rank.Row) string {
			return strings.TrimSpace(report.Figure(row, t.By) + " " + report.PlusMinus(row))
		}},
		{"Verdict", false, func(row *rank.Row) string { return string(row.Verdict) }},
		{"Trials", true, report.TrialCount},
	}...)
	for _, m := range t.PageMetrics() { // as many further metrics as fit on a page
		columns = append(columns, markdownColumn[*rank.Row]{m.String(), true, func(row *rank.Row) string { return report.Figure(row, m) }})
	}
	return append(columns, markdownColumn[*rank.Row]{"Notes", false, func(row *rank.Row) string { return out.short.ShortenText(row.Reasons()) }})
}

func (out markdown) ranking(t *report.Table, top int) {
	writeTable(out, t.Top(top), out.rankingColumns(t))
	out.paragraph("", t.Beyond(top)) // how many rows are left out
}

// writeTable leaves out the columns in which every cell is empty.
func writeTable[T any](out markdown, rows []T, columns []markdownColumn[T]) {
	if len(rows) == 0 {
		return
	}
	var titles, rules []string
	cells := make([][]string, len(rows))
	for _, column := range columns {
		if !report.AnyCell(rows, column.cell) {
			continue
		}
		titles = append(titles, escape(column.title))
		if column.right {
			rules = append(rules, "--:")
		} else {
			rules = append(rules, ":--")
		}
		for i, row := range rows {
			cells[i] = append(cells[i], escape(column.cell(row)))
		}
	}
	fmt.Fprintf(out, "\n| %s |\n|%s|\n", strings.Join(titles, " | "), strings.Join(rules, "|"))
	for _, row := range cells {
		fmt.Fprintf(out, "| %s |\n", strings.Join(row, " | "))
	}
}

// breakdown writes a table of figures by request class, conversation turn or context length.
// The first t.Names columns hold names, and the rest figures.
func (out markdown) breakdown(t report.BreakdownTable) {
	row := func(cells []string) {
		for _, cell := range cells {
			fmt.Fprintf(out, "| %s ", out.sentence(cell))
		}
		fmt.Fprintln(out, "|")
	}
	out.paragraph("", t.Caption)
	fmt.Fprintln(out)
	row(t.Titles)
	fmt.Fprintf(out, "|%s%s\n", strings.Repeat(":--|", t.NameColumns), strings.Repeat("--:|", len(t.Titles)-t.NameColumns))
	for _, cells := range t.Rows {
		row(cells)
	}
}

var (
	// GitHub turns URLs, @mentions and #references into links after it has parsed the markdown, so a backslash cannot stop that. An
	// invisible word joiner (&#8288;) inside them does.
	markup = strings.NewReplacer(
		"&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
		"@", "@&#8288;", "#", `\#&#8288;`, "://", ":&#8288;//", "www.", "www&#8288;.",
	)
	words = lazy.Regexp(`[\pL\pN_]+`)
)

// escape keeps text from being read as Markdown. Underscores inside a word are not markup, so they stay unescaped and readable.
func escape(text string) string {
	text = markup.Replace(display.Printable(text))
	if !strings.Contains(text, "_") {
		return text
	}
	return words().ReplaceAllStringFunc(text, func(word string) string {
		if strings.Trim(word, "_") == word {
			return word
		}
		return strings.ReplaceAll(word, "_", `\_`)
	})
}
