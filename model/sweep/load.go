package sweep

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/yamltree"
)

// Keys that say what is sent, and keys that only say how much. All others say how hard the server is pushed.
var (
	// workloadKeys say what is sent, and auxiliaryKeys how a trial is run. All other keys say how hard the server is pushed.
	workloadKeys  = []string{"isl", "osl", "range-ratio", "prefix", "prompts", "trace", "block-size", "api", "model", "turns", "think", "mix"}
	auxiliaryKeys = []string{"requests", "duration", "warmup", "timeout", "seed", "extra", "session-header"}
)

// A loadBlock is one entry of load.
type loadBlock struct {
	node  *yaml.Node
	scope scope
	keys  []*loadKey // as written
	order []*loadKey // each after those that it reads
	slo   *yaml.Node
}

// A loadKey is one key of a load block, with its value not yet evaluated.
type loadKey struct {
	name     string
	key      *yaml.Node
	value    *yaml.Node
	search   *search
	reads    []string // other keys of the block
	searched bool     // it is the searched key, or is computed from that key
}

// readLoad reads the blocks, before any job's values are known.
func (x *expander) readLoad() {
	for i, n := range yamltree.Items(x.Load.node) {
		b := &loadBlock{node: n, slo: x.SLO.node, scope: scope{name: "load", block: i, outsideJob: true}}
		for key, value := range yamltree.Entries(x.mapping(n, "load")) {
			if name := x.loadKeyName(key); name == "slo" {
				b.slo = value
			} else if slices.Contains(b.scope.names, name) {
				x.fail(key, "%q is given twice", name)
			} else {
				x.refuseSecretsUnder(name, value)
				b.keys = append(b.keys, &loadKey{name: name, key: key, value: value})
				b.scope.names = append(b.scope.names, name)
			}
		}
		for _, k := range b.keys {
			x.orderKey(b, k, nil)
		}
		x.blocks = append(x.blocks, b)
	}
	if len(x.blocks) == 0 && x.Client.Command.node != nil {
		x.blocks = []*loadBlock{{node: x.Client.node, slo: x.SLO.node}}
	} else if len(x.blocks) == 0 && x.Eval.Command.node == nil {
		x.fail(x.root, "load is missing: say what to send, as in load: {isl: 1024, osl: 128, concurrency: 8}")
	}
}

func (x *expander) loadKeyName(key *yaml.Node) string {
	known := []string{"slo"}
	for _, k := range model.LoadKeys {
		known = append(known, k.Name)
	}
	if lower := strings.ToLower(key.Value); slices.Contains(known, lower) {
		return lower
	} else if x.Client.Command.node == nil {
		x.fail(key, "unknown key %q in load%s", key.Value, display.Suggest(key.Value, known))
	}
	x.refuseReserved(key)
	return key.Value
}

// orderKey appends k to b.order, after the keys that its expressions read. waiting holds the keys being visited, to detect
// cycles.
func (x *expander) orderKey(b *loadBlock, k *loadKey, waiting []*loadKey) {
	if slices.Contains(waiting, k) {
		x.fail(k.key, "load.%s is computed from itself", k.name)
	}
	if slices.Contains(b.order, k) || x.err != nil {
		return
	}
	if k.value.Kind == yaml.MappingNode && (k.name == "concurrency" || k.name == "rate") {
		s := decode[search](x, k.value, "load."+k.name)
		k.search, k.searched = &s, true
		if slices.ContainsFunc(b.order, func(other *loadKey) bool { return other.search != nil }) {
			x.fail(k.key, "only one of concurrency and rate can be searched")
		}
	}
	for _, name := range x.namesRead(k.value, b.scope) {
		if !slices.Contains(x.keys, name) {
			other := b.keys[slices.Index(b.scope.names, name)]
			x.orderKey(b, other, append(waiting, k))
			k.reads = append(k.reads, name)
			k.searched = k.searched || other.searched
		}
	}
	if k.searched && k.search == nil && (x.compile(k.value, b.scope).loneExpression() == nil || slices.Contains(workloadKeys, k.name)) {
		x.fail(k.key, "load.%s cannot follow the searched value: only a lone expression that leaves the workload alone can", k.name)
	}
	b.order = append(b.order, k)
}

// limits reads a block's limits for one row. Rows mostly share them, so each text is parsed once.
func (x *expander) limits(b *loadBlock, row model.Params) (limits []model.Limit) {
	for _, item := range yamltree.Items(b.slo) {
		text := x.value(item, scope{name: "slo", outsideJob: true}, row).String()
		limit, parsed := x.parsedLimits[text]
		if !parsed {
			var err error
			limit, err = model.ParseLimit(text)
			x.check(item, "", err)
			x.parsedLimits[text] = limit
		}
		limits = append(limits, limit)
	}
	return limits
}

func limitsLatency(limits []model.Limit) bool {
	return slices.ContainsFunc(limits, func(l model.Limit) bool { return l.Metric.IsLatency() })
}
