package inferencex

import (
	"errors"
	"io/fs"
	"strings"
)

// prioritiesFile is where a checkout keeps its priorities, in the versions of InferenceX that have them.
const prioritiesFile = "configs/ci-priority.yaml"

// priorities are InferenceX's rules for which jobs start first. A job's score is base plus each adjustment that applies to it,
// and higher scores start sooner.
type priorities struct {
	base, multinode, agentic, evalOnly         float64 // an agentic job replays the requests of coding agents
	precision, specDecoding, framework, models []bonus
}

// A bonus adds score to the priority of a job whose setting, such as its precision, equals name.
type bonus struct {
	name  string
	score float64
}

// readPriorities reads the rules from an InferenceX checkout of version d. It returns nil if the checkout has no such file.
func (d Dialect) readPriorities(read ReadFile) (*priorities, error) {
	file := d.traits().prioritiesFile
	if file == "" {
		return nil, nil
	}
	doc := readDocument(d.Path(file), read)
	if errors.Is(doc.err, fs.ErrNotExist) {
		return nil, nil
	}
	root := doc.root.record() // a YAML mapping; errors in reading its values collect in doc.err
	adjustments := root.optional("adjustments").record()
	bonuses := func(key string) (list []bonus) {
		for _, v := range adjustments.optional(key).entries() {
			list = append(list, bonus{v.name, v.number()})
		}
		return list
	}
	p := &priorities{
		base: root.optional("base-score").number(), multinode: adjustments.optional("multi-node").number(),
		agentic: adjustments.optional("agentic").number(), evalOnly: adjustments.optional("eval-only").number(),
		precision: bonuses("precision"), specDecoding: bonuses("spec-decoding"), framework: bonuses("framework-prefix"), models: bonuses("model-prefix"),
	}
	return p, doc.err
}

// score returns the priority of one entry of InferenceX's CI matrix.
func (p *priorities) score(e *Entry) float64 {
	// bonusFor returns the score of the first bonus that matches name. With byPrefix, "sglang" also matches "sglang-disagg".
	bonusFor := func(list []bonus, name string, byPrefix bool) float64 {
		for _, b := range list {
			if name == b.name || byPrefix && strings.HasPrefix(name, b.name+"-") {
				return b.score
			}
		}
		return 0
	}
	score := p.base + bonusFor(p.precision, e.Precision, false) + bonusFor(p.specDecoding, e.SpecDecoding, false) +
		bonusFor(p.framework, e.Framework, true) + bonusFor(p.models, e.ModelPrefix, false)
	if e.Multinode() {
		score += p.multinode
	}
	if e.Agentic != nil {
		score += p.agentic
	}
	if e.EvalOnly {
		score += p.evalOnly
	}
	return score
}
