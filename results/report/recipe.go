package report

import (
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
)

// UsualPort replaces the job's assigned port in a [Recipe].
const UsualPort = "8000"

// usualValues fills in the ${{ }} placeholders of a command that have a sensible default in any deployment. Other placeholders, such
// as hosts, are left for the user to fill in.
var usualValues = strings.NewReplacer(
	placeholder("port"), UsualPort,
	placeholder("url"), "http://127.0.0.1:"+UsualPort,
	placeholder("sweeptui"), "sweeptui",
)

// placeholder writes "${{ name }}".
func placeholder(name string) string { return model.Template{{Expr: name}}.String() }

// Recipe returns a shell script that starts a config's server as its job did: the environment variables, the setup and the command.
// Secrets stay masked, and the text is safe to print to a terminal. It is empty if the command is not known.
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

// printableLines is [display.Printable], but keeps line breaks.
func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = display.Printable(line)
	}
	return strings.Join(lines, "\n")
}
