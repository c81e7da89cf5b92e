package report

import (
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
)

// UsualPort stands in a recipe for the port that a job would have been given.
const UsualPort = "8000"

// usualValues fill in what only an attempt knows, where any deployment could use the same. The rest, such as hosts, stays a symbol.
var usualValues = strings.NewReplacer(
	symbol("port"), UsualPort,
	symbol("url"), "http://127.0.0.1:"+UsualPort,
	symbol("sweeptui"), "sweeptui",
)

func symbol(name string) string { return model.Template{{Expr: name}}.String() }

// Recipe is a shell script that starts a config's server as its job did: the variables, the setup
// and the command. Secrets stay masked. It is empty if the command is not known, and safe for a terminal.
func Recipe(c *model.Config) string {
	if c.Command == "" {
		return ""
	}
	var steps []string
	for _, v := range c.Env {
		if v.Unset {
			steps = append(steps, "unset "+v.Name)
			continue
		}
		text := printableLines(usualValues.Replace(v.Value.String()))
		word, _ := model.OneWord.Quote(model.ValueOf(text)) // printable text has no null byte
		steps = append(steps, "export "+v.Name+"="+word)
	}
	if c.Setup != "" {
		steps = append(steps, usualValues.Replace(c.Setup))
	}
	steps = append(steps, usualValues.Replace(c.Command))
	return printableLines(strings.Join(steps, "\n"))
}

// printableLines is [display.Printable] for text that keeps its lines.
func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = display.Printable(line)
	}
	return strings.Join(lines, "\n")
}
