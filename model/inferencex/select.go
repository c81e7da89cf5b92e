package inferencex

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sweeptui/model/display"
	"sweeptui/model/lazy"
)

// This file applies the filter flags of InferenceX's matrix generator. They pick among master configs, the named YAML entries that
// each describe one model on one kind of machine; a config's key is its name. testConfig, fullSweep and runnerModelSweep are the
// generator's subcommands, and g.texts holds each flag's arguments. A runner is a GitHub Actions machine, and a label names a group
// of runners.

// selected returns the master configs that the flags ask for, in the order in which they enter the matrix.
func (g *generator) selected(configs []*masterConfig) ([]*masterConfig, error) {
	if g.subcommand == testConfig {
		return byKeys(configs, g.texts["--config-keys"])
	}
	for _, label := range g.texts["--runner-type"] {
		if g.runners.names[label] == nil {
			return nil, fmt.Errorf("%s: --runner-type %s is not one of its labels%s", g.runners.file, label, display.Suggest(label, g.runners.labels))
		}
		if part := g.text("--runner-node-filter"); g.subcommand == runnerModelSweep && len(g.runners.matching(label, part)) == 0 {
			return nil, fmt.Errorf("%s: no runner of %s has %q in its name", g.runners.file, label, part)
		}
	}
	return filtered(configs, g.passesFilters), nil
}

func (g *generator) passesFilters(c *masterConfig) bool {
	single := g.has("--single-node")
	multi := g.has("--multi-node")
	wrongNodeCount := single != multi && c.multinode != multi // both flags together filter nothing
	if !g.allows("--precision", c.Precision) || !g.allows("--framework", c.Framework) || !g.allows("--runner-type", c.Runner) || wrongNodeCount {
		return false
	}
	prefixes := g.texts["--model-prefix"]
	if prefixes == nil || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(c.key, prefix) }) {
		return true
	}
	if slices.Contains(prefixes, c.ModelPrefix) {
		g.warn("--model-prefix matches the start of a config's key, so it leaves out %s, whose model-prefix is %s", c.key, c.ModelPrefix)
	}
	return false
}

// byKeys returns the master configs whose names match the glob patterns, each once.
func byKeys(configs []*masterConfig, patterns []string) ([]*masterConfig, error) {
	var chosen []*masterConfig
	taken := map[*masterConfig]bool{}
	for _, pattern := range patterns {
		matches := keyMatcher(pattern)
		found := filtered(configs, func(c *masterConfig) bool { return matches(c.key) })
		if len(found) == 0 {
			keys := make([]string, len(configs))
			for i, c := range configs {
				keys[i] = c.key
			}
			return nil, fmt.Errorf("--config-keys %s matches no config%s", pattern, display.Suggest(pattern, keys))
		}
		for _, c := range found {
			if !taken[c] {
				taken[c] = true
				chosen = append(chosen, c)
			}
		}
	}
	return chosen, nil
}

// globPart matches one element of a glob: a [set], or a single character.
var globPart = lazy.Regexp(`(?s)\[(?:!.|[^!])[^\]]*\]|.`)

// keyMatcher follows Python's fnmatch, which unlike path.Match knows no separator and no escape.
func keyMatcher(pattern string) func(key string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return func(key string) bool { return key == pattern }
	}
	glob, err := regexp.Compile(`(?s)^` + globPart().ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case part[0] == '[' && len(part) > 1:
			members, negated := strings.CutPrefix(part[1:len(part)-1], "!")
			if negated {
				return "[^" + regexp.QuoteMeta(members) + "]"
			}
			return "[" + regexp.QuoteMeta(members) + "]"
		}
		return regexp.QuoteMeta(part)
	}) + `$`)
	return func(key string) bool { return err == nil && glob.MatchString(key) } // [z-a] matches nothing
}

// targets returns the GitHub runner labels or runner names on which a master config's jobs run.
func (g *generator) targets(c *masterConfig) []string {
	part := g.text("--runner-node-filter")
	switch {
	case g.subcommand == runnerModelSweep || g.subcommand == fullSweep && part != "":
		return g.runners.matching(c.Runner, part)
	case part == "":
		return []string{c.Runner}
	case !g.Dialect.traits().hasScenarios: // an older version of InferenceX
		g.warn("test-config ignores --runner-node-filter for configs that have seq-len-configs")
		return []string{c.Runner}
	}
	var targets []string
	for _, name := range append([]string{c.Runner}, g.runners.names[c.Runner]...) {
		if strings.Contains(name, part) && !slices.Contains(targets, name) {
			targets = append(targets, name)
		}
	}
	return targets
}

// wantsBlock reports whether the flags ask for a block, the part of a master config for one kind of load: fixed lengths, or an
// agentic replay of coding agents' traces.
func (g *generator) wantsBlock(b *block) bool {
	if !b.agentic {
		return g.allows("--scenario-type", fixedSeqLen) && g.allows("--seq-lens", lengthName(b.isl, b.osl))
	}
	wanted := g.allows("--scenario-type", agenticCoding)
	if wanted && g.has("--seq-lens") {
		g.warn("--seq-lens leaves agentic entries in; add --scenario-type %s to drop them", fixedSeqLen)
	}
	return wanted
}
