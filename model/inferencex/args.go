package inferencex

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
)

// This file parses the command line of InferenceX's matrix generator, the Python script that expands its config files into a CI
// matrix. The flags depend on the Dialect, the version of InferenceX.

// The generator's subcommands.
const (
	fullSweep        = "full-sweep"
	testConfig       = "test-config"
	runnerModelSweep = "runner-model-sweep"
)

// A UsageError is an error in the generator's arguments, as opposed to an error in the files that it reads.
type UsageError struct{ Cause error }

func (e UsageError) Error() string { return e.Cause.Error() }

// ErrHelp says that the arguments ask for help.
var ErrHelp = errors.New("help was asked for")

func usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

type arity int

const (
	noValue arity = iota
	oneValue
	manyValues
)

// A flag is a flag of the generator. The generator accepts any unique prefix of a name, and several values after one flag,
// which no Go flag package does.
type flag struct {
	name    string
	arity   arity
	numeric bool
	choices []string
}

// flags lists the flags of a subcommand. Only the newer dialect has scenarios: kinds of load, such as replays of coding agents.
func (d Dialect) flags(subcommand string) []flag {
	seqLens := flag{name: "--seq-lens", arity: manyValues, choices: []string{"1k1k", "8k1k"}} // input and output tokens
	filters := []flag{
		{name: "--model-prefix", arity: manyValues}, {name: "--precision", arity: manyValues}, {name: "--framework", arity: manyValues},
		{name: "--single-node"}, {name: "--multi-node"},
	}
	flags := []flag{
		{name: "--help"}, {name: "--config-files", arity: manyValues}, {name: "--runner-config", arity: oneValue},
		{name: "--runner-node-filter", arity: oneValue}, {name: "--no-evals"}, {name: "--evals-only"},
	}
	if d.traits().hasScenarios {
		flags = append(flags, flag{name: "--all-evals"}, flag{name: "--scenario-type", arity: manyValues, choices: scenarioTypes})
	}
	switch subcommand {
	case fullSweep:
		for _, name := range []string{"--step-size", "--min-conc", "--max-conc", "--max-tp", "--max-ep"} {
			flags = append(flags, flag{name: name, arity: oneValue, numeric: true})
		}
		return slices.Concat(flags, filters, []flag{{name: "--runner-type", arity: manyValues}, seqLens})
	case testConfig:
		if d.traits().hasScenarios {
			flags = append(flags, seqLens)
		}
		return append(flags, flag{name: "--config-keys", arity: manyValues}, flag{name: "--conc", arity: manyValues, numeric: true})
	}
	return slices.Concat(flags, filters, []flag{{name: "--runner-type", arity: oneValue}, {name: "--conc", arity: oneValue, numeric: true}})
}

// options are the generator's arguments, with flags under their full names.
type options struct {
	subcommand string
	texts      map[string][]string // each given flag's values
	numbers    map[string][]int    // the same values parsed, for numeric flags
}

func (o *options) has(flag string) bool {
	_, given := o.texts[flag]
	return given
}

func (o *options) text(flag string) string { return strings.Join(o.texts[flag], "") }

func (o *options) number(flag string) model.Optional[int] {
	if !o.has(flag) {
		return model.Optional[int]{}
	}
	return model.Known(o.numbers[flag][0])
}

// allows reports whether a filter is absent or lists the value.
func (o *options) allows(flag, value string) bool {
	return !o.has(flag) || slices.Contains(o.texts[flag], value)
}

var negativeNumber = lazy.Regexp(`^-\d*\.?\d+$`)

func isFlag(token string) bool {
	return strings.HasPrefix(token, "-") && !negativeNumber().MatchString(token)
}

func (d Dialect) parseArgs(args []string) (*options, error) {
	subcommands := []string{fullSweep, testConfig, runnerModelSweep}
	switch {
	case len(args) == 0:
		return nil, usagef("a subcommand is needed: %s", strings.Join(subcommands, ", "))
	case args[0] == "-h" || args[0] == "--help":
		return nil, ErrHelp
	case isFlag(args[0]):
		return nil, usagef("the subcommand (%s) must come before %s", strings.Join(subcommands, ", "), args[0])
	case !slices.Contains(subcommands, args[0]):
		return nil, usagef("unknown subcommand %q%s", args[0], display.Suggest(args[0], subcommands))
	case args[0] == runnerModelSweep && d.traits().hasScenarios:
		return nil, usagef("%s does not exist for configs that have scenarios; use %s with --runner-node-filter", runnerModelSweep, fullSweep)
	}
	o := &options{subcommand: args[0], texts: map[string][]string{}, numbers: map[string][]int{}}
	flags := d.flags(o.subcommand)
	for rest := args[1:]; len(rest) > 0; {
		if !isFlag(rest[0]) {
			return nil, usagef("unexpected argument %q", rest[0])
		}
		name, value, attached := strings.Cut(rest[0], "=")
		f, err := findFlag(name, flags, o.subcommand)
		if err != nil {
			return nil, err
		}
		var values []string
		rest = rest[1:]
		if attached {
			values = []string{value}
		}
		takesAnother := func() bool { return f.arity == manyValues || f.arity == oneValue && len(values) == 0 }
		for !attached && takesAnother() && len(rest) > 0 && !isFlag(rest[0]) {
			values = append(values, rest[0])
			rest = rest[1:]
		}
		if err := o.set(f, values); err != nil {
			return nil, err
		}
	}
	return o, o.check(d)
}

// findFlag finds a flag by its name, or by a unique prefix of its name.
func findFlag(name string, flags []flag, subcommand string) (flag, error) {
	if name == "-h" {
		name = "--help"
	}
	var names, matches []string
	var match flag
	for _, f := range flags {
		names = append(names, f.name)
		if f.name == name {
			return f, nil
		}
		if len(name) > 2 && strings.HasPrefix(f.name, name) {
			match = f
			matches = append(matches, f.name)
		}
	}
	switch len(matches) {
	case 0:
		return match, usagef("%s has no flag %s for these configs%s", subcommand, name, display.Suggest(name, names))
	case 1:
		return match, nil
	}
	return match, usagef("%s is ambiguous: it could be %s", name, strings.Join(matches, " or "))
}

func (o *options) set(f flag, values []string) error {
	switch {
	case f.name == "--help":
		return ErrHelp
	case f.arity == noValue && len(values) > 0:
		return usagef("%s takes no value", f.name)
	case f.arity != noValue && len(values) == 0:
		return usagef("%s needs a value", f.name)
	}
	o.texts[f.name] = values
	o.numbers[f.name] = nil
	for _, value := range values {
		if f.choices != nil && !slices.Contains(f.choices, value) {
			return usagef("%s takes %s, not %q", f.name, strings.Join(f.choices, " or "), value)
		}
		if f.numeric {
			n, err := strconv.ParseInt(value, 10, 32)
			if err != nil {
				return usagef("%s takes an integer below 2^31, not %q", f.name, value)
			}
			o.numbers[f.name] = append(o.numbers[f.name], int(n))
		}
	}
	return nil
}

func (o *options) check(d Dialect) error {
	least := o.number("--min-conc")
	most := o.number("--max-conc")
	switch {
	case !o.has("--config-files"):
		return usagef("%s needs --config-files", o.subcommand)
	case o.subcommand == testConfig && !o.has("--config-keys"):
		return usagef("%s needs --config-keys", o.subcommand)
	case o.subcommand == runnerModelSweep && !o.has("--runner-type"):
		return usagef("%s needs --runner-type", o.subcommand)
	case o.has("--no-evals") && o.has("--evals-only"):
		return usagef("--no-evals and --evals-only exclude each other")
	case o.has("--no-evals") && o.has("--all-evals"):
		return usagef("--no-evals and --all-evals exclude each other")
	case o.number("--step-size").Or(2) <= 1:
		return usagef("--step-size must be above 1")
	case d.traits().hasScenarios && least.Known && most.Known && least.Value > most.Value:
		return usagef("--min-conc %d is above --max-conc %d", least.Value, most.Value)
	}
	return nil
}
