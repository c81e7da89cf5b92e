package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/model/sweep"
	"sweeptui/runner/executor/registry"
)

const (
	starterFile = "sweep.yaml"
	schemaFile  = "sweep.schema.json"
)

// starterModel finds the model's name in a starter sweep: the last word on the first line of the server's command, or the load's model
// key.
var starterModel = lazy.Regexp(`(?:command: >-\n.*|\n  model:) (\S+)\n`)

func initCommand(demo Demo) *cobra.Command {
	var modelName string
	starters := demo.Starters()
	engines := slices.Sorted(maps.Keys(starters))
	cmd := &cobra.Command{
		Use:   "init ENGINE",
		Short: "Write a starter sweep for " + strings.Join(engines, ", "),
		Long: "Write " + starterFile + ", a short sweep to start from, and " + schemaFile + ", which gives editors completion.\n" +
			"ENGINE is one of " + strings.Join(engines, ", ") + ". No file is ever overwritten.",
		Example:   "  sweeptui init vllm --model Qwen/Qwen3-32B\n  sweeptui init llamacpp --model ~/models/qwen3-0.6b.gguf",
		Args:      argCount(1, 1),
		ValidArgs: engines,
		RunE: func(_ *cobra.Command, args []string) error {
			text, known := starters[strings.ToLower(args[0])]
			if !known {
				return fmt.Errorf("there is no starter for %q%s", args[0], display.Suggest(args[0], engines))
			}
			return writeStarter(text, modelName)
		},
	}
	cmd.Flags().StringVar(&modelName, "model", "", "the model to serve: a path, or its name on Hugging Face (for llamacpp, a GGUF file; for ollama, its name there)")
	return cmd
}

// writeStarter writes a starter sweep and its schema. A modelName that is not empty replaces the starter's model.
func writeStarter(text, modelName string) error {
	match := starterModel().FindStringSubmatchIndex(text)
	modelStart, modelEnd := match[2], match[3]
	next := fmt.Sprintf("Put your model in place of %s, and make the load like your own. Then:", text[modelStart:modelEnd])
	if modelName != "" {
		// The name is quoted as a word of a shell command. "${{" would start an expression of the sweep file.
		word, err := model.Words.Quote(model.ValueOf(modelName))
		if err != nil || modelName != display.Printable(modelName) || strings.Contains(modelName, "${{") {
			return fmt.Errorf("--model %q is no path or name of a model", modelName)
		}
		text = text[:modelStart] + word + text[modelEnd:]
		next = "Make its load like your own. Then:"
	}
	err := writeNew(starterFile, "# yaml-language-server: $schema="+schemaFile+"\n"+text)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is here already; rename it, or run init in another directory", starterFile)
	}
	if err != nil {
		return err
	}
	if err := writeNew(schemaFile, string(sweep.Schema(registry.Names()))); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	say("Wrote %s. %s", starterFile, next)
	say("  sweeptui plan %s    shows the jobs, and starts nothing", starterFile)
	say("  sweeptui run %s     runs them", starterFile)
	return nil
}

// writeNew creates a file, and fails if it exists.
func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
