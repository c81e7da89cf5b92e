package report

import (
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
)

// UsualPort replaces the job's assigned port in a [Recipe].
const UsualPort = "8000"

// usualValues replace the placeholders that have a sensible default in any deployment. Others, such as hosts, stay placeholders.
var usualValues = strings.NewReplacer(
	placeholder("port"), UsualPort,
	placeholder("url"), "http://127.0.0.1:"+UsualPort,
	placeholder("sweeptui"), "sweeptui",
)

func placeholder(name string) string { return model.Template{{Expr: name}}.String() }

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
