package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sweeptui/results/report"
)

type explainOptions struct {
	rankOptions
	asJSON  bool
	configs []string
}

func explainCommand() *cobra.Command {
	var o explainOptions
	cmd := &cobra.Command{
		Use:   "explain PATH...",
		Short: "Say which settings matter, and by how much",
		Long: "Say which settings move the metric and by how much, the best value of each, which pairs interact,\n" +
			"and which make no difference beyond noise. With --configs, set two configs side by side.",
		Example:           "  sweeptui explain my-sweep --by output_tps\n  sweeptui explain my-sweep --configs tp1_mns32,tp4_mns32",
		Args:              argCount(1, -1),
		ValidArgsFunction: completePaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if cmd.Flags().Changed("configs") && len(o.configs) != 2 {
				return usageError(cmd, errors.New("--configs takes the names of two configs, with a comma between them"))
			}
			return o.explain(paths)
		},
	}
	o.addFlags(cmd)
	cmd.Flags().StringSliceVar(&o.configs, "configs", nil, "set the two configs `A,B` side by side")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	return cmd
}

func (o *explainOptions) explain(paths []string) error {
	ranking, err := o.ranking(paths)
	if err != nil {
		return err
	}
	pair, err := o.sideBySide(ranking)
	if err != nil {
		return err
	}
	if o.asJSON {
		out := ranking.Explain().JSON()
		if pair != nil {
			out.SideBySide = pair.JSON()
		}
		return printJSON(out)
	}
	if ranking.Simulated() {
		printParagraph(report.SimulatedNote)
	}
	if pair != nil {
		printSideBySide(pair, ranking)
	} else {
		printExplanation(ranking)
	}
	return nil
}

// sideBySide compares the two configs that --configs names. It returns nil without that flag.
func (o *explainOptions) sideBySide(ranking *report.Ranking) (*report.SideBySide, error) {
	if len(o.configs) == 0 {
		return nil, nil
	}
	a, err := ranking.Find(strings.TrimSpace(o.configs[0]))
	if err != nil {
		return nil, err
	}
	b, err := ranking.Find(strings.TrimSpace(o.configs[1]))
	if err != nil {
		return nil, err
	}
	return ranking.SideBySide(a, b), nil
}

// printExplanation prints each setting's effect, which is how far its values move the metric, and then the interactions: pairs
// of settings where the effect of one depends on the other.
func printExplanation(ranking *report.Ranking) {
	e := ranking.Explain()
	printParagraph(e.Caption)
	if len(e.Effects) > 0 {
		line("")
		effectsTable(e).print()
	}
	var sentences []string
	for _, effect := range e.Effects {
		if !effect.HasMainEffect { // by itself, the setting makes no difference beyond noise
			sentences = append(sentences, effect.Sentence)
		}
	}
	for _, pair := range e.MainInteractions() {
		sentences = append(sentences, pair.Sentence)
	}
	if rest := len(e.Interactions) - len(e.MainInteractions()); rest > 0 {
		sentences = append(sentences, fmt.Sprintf("Smaller interactions: %d, which --json lists.", rest))
	}
	printSentences(fitSentences(append(sentences, e.Notes...), ranking))
}

// effectsTable has a line for each value of each setting. A setting's Span is the gap between its best and worst figure, and its
// Verdict says whether it matters. Lines holds its Values as text.
func effectsTable(e *report.Explanation) *table {
	out := newTable(leftColumn("SETTING"), rightColumn("EFFECT"), leftColumn("VERDICT"),
		leftColumn("VALUE"), metricColumn(e.By), column{title: "CONFIGS", right: true, optional: true}, leftColumn(""))
	for _, effect := range e.Effects {
		heading := []string{effect.Param, effect.Span, effect.Verdict.Text}
		for i, value := range effect.Lines {
			out.add(append(heading, value.Label, value.Figure, fmt.Sprint(effect.Values[i].Configs), value.Note.Text)...)
			heading = []string{"", "", ""}
		}
	}
	return out
}

// fitSentences abbreviates the configs' names in sentences, and adds a note on that, if some name is too long for a line.
func fitSentences(sentences []string, ranking *report.Ranking) []string {
	tooLong := func(word string) bool { return len(word) > outputWidth() }
	if !slices.ContainsFunc(strings.Fields(strings.Join(sentences, " ")), tooLong) {
		return sentences
	}
	short := ranking.ShortNames()
	var fitted []string
	for _, sentence := range sentences {
		fitted = append(fitted, short.ShortenText(sentence))
	}
	return append(fitted, short.Note())
}

func printSentences(sentences []string) {
	if len(sentences) > 0 {
		line("")
	}
	for _, sentence := range sentences {
		printParagraph(sentence)
	}
}

func printSideBySide(s *report.SideBySide, ranking *report.Ranking) {
	// Names can be longer than half a line, so they stand above the table.
	line("A: %s", s.A.Config.Name)
	line("B: %s", s.B.Config.Name)
	line("")
	out := newTable(leftColumn(""), rightColumn("A"), rightColumn("B"), rightColumn("B AGAINST A"))
	for _, setting := range s.Settings {
		remark := ""
		if setting.Differs {
			remark = "differs"
		}
		out.add(setting.Label, orDash(setting.A), orDash(setting.B), remark)
	}
	out.add("", "", "", "")
	for _, figure := range s.Figures {
		out.add(figure.Label, orDash(figure.A), orDash(figure.B), figure.Change.Text)
	}
	out.print()
	printSentences(fitSentences(s.Verdicts, ranking))
	if s.ShowsAveraged() { // some percentile is a mean of the trials' percentiles, which needs a footnote
		printParagraph(report.AveragedNote)
	}
}
