package cli

import (
	"os"

	"github.com/spf13/cobra"

	"sweeptui/model/sweep"
	"sweeptui/runner/executor/registry"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "schema",
		Short:             "Print the JSON Schema of sweep files, for editors",
		Long:              "Print the JSON Schema of sweep files. Editors find it by this first line in a sweep:\n\n  # yaml-language-server: $schema=" + schemaFile,
		Example:           "  sweeptui schema > " + schemaFile,
		Args:              argCount(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			_, err := os.Stdout.Write(sweep.Schema(registry.Names()))
			return err
		},
	}
}
