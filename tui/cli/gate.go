package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sweeptui/model/display"
)

// gateOptions are the flags of `compare` and `history`, which look for regressions and so can gate a CI job.
type gateOptions struct {
	rankOptions
	format           string // empty unless the user chose one
	asJSON           bool
	failOnRegression bool
}

const (
	formatText     = "text"
	formatMarkdown = "markdown"
	formatJSON     = "json"
)

var gateFormats = []string{formatText, formatMarkdown, formatJSON}

func (o *gateOptions) addFlags(cmd *cobra.Command) {
	o.rankOptions.addFlags(cmd)
	cmd.Flags().BoolVar(&o.failOnRegression, "fail-on-regression", false, "exit 3 if there is a regression")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	cmd.Flags().Func("format", "print in this `format`: text, markdown (for a pull request or a job's summary) or json", func(name string) error {
		o.format = strings.ToLower(name)
		if !slices.Contains(gateFormats, o.format) {
			return fmt.Errorf("unknown format%s", display.Suggest(name, gateFormats))
		}
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	completeFlag(cmd, "format", gateFormats...)
}

func (o *gateOptions) wantsJSON() bool { return o.asJSON || o.format == formatJSON }

// A gate is a regression check that can fail a CI job: the result of `compare` or `history`.
type gate interface {
	Regression() bool
	Compared() bool // whether there was anything to compare
}

// failIfRegressed applies --fail-on-regression. Having nothing to compare is an error too, and whyUnchecked is its message.
func (o *gateOptions) failIfRegressed(g gate, whyUnchecked string) error {
	switch {
	case !o.failOnRegression:
		return nil
	case g.Regression():
		return exitError{code: exitGate}
	case !g.Compared():
		return errors.New(whyUnchecked + ", so nothing was checked")
	}
	return nil
}
