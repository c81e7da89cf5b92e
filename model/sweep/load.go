package sweep

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/yamltree"
)

// workloadKeys say what is sent, and auxiliaryKeys how a trial is run. All other load keys say how hard the server is pushed.
var (
	workloadKeys  = []string{"isl", "osl", "range-ratio", "prefix", "prompts", "trace", "block-size", "api", "model", "turns", "think", "mix"}
	auxiliaryKeys = []string{"requests", "duration", "warmup", "timeout", "seed", "extra", "session-header"}
)

// A loadBlock is one mapping under the sweep file's load key, which holds one mapping or a list of them.
type loadBlock struct {
	node  *yaml.Node
	scope scope      // what the block's ${{ }} expressions may read: the matrix, and the block's own keys
	keys  []*loadKey // as written
	order []*loadKey // the same keys in evaluation order: each after the keys that it reads
	slo   *yaml.Node
}

// A loadKey is one key of a load block, with its value not yet evaluated.
type loadKey struct {
	name             string
	key              *yaml.Node
	value            *yaml.Node
	search           *search  // set if the value is {search: [low, high]}
	reads            []string // the other keys of the block that its expressions read
	variesWithSearch bool     // it is the searched key, or is computed from that key
}

// readLoad reads the blocks, before any job's values are known. The expander holds the sweep file while it is turned into a plan;
// its fail keeps the first error, and reading goes on.
func (x *expander) readLoad() {
	for i, n := range yamltree.Items(x.Load.node) {
		// outsideJob: a matrix value that is read only here changes the load, but not the server.
		b := &loadBlock{node: n, slo: x.SLO.node, scope: scope{name: "load", block: i, outsideJob: true}}
		for key, value := range yamltree.Entries(x.mapping(n, "load")) {
			name := x.loadKeyName(key)
			if name == "slo" {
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
		x.loadBlocks = append(x.loadBlocks, b)
	}
	if len(x.loadBlocks) == 0 && x.Client.Command.node != nil {
		x.loadBlocks = []*loadBlock{{node: x.Client.node, slo: x.SLO.node}} // the user's own client needs no load
	} else if len(x.loadBlocks) == 0 && x.Eval.Command.node == nil {
		x.fail(x.root, "load is missing: say what to send, as in load: {isl: 1024, osl: 128, concurrency: 8}")
	}
}

// loadKeyName returns a known key in lower case. An unknown key is allowed only if the sweep has its own client command.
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
	x.refuseReserved(key) // names that sweeptui sets itself, such as port
	return key.Value
}

// orderKey appends k to b.order, after the keys that its expressions read. visiting holds the keys that led here, to detect
// cycles.
func (x *expander) orderKey(b *loadBlock, k *loadKey, visiting []*loadKey) {
	if slices.Contains(visiting, k) {
		x.fail(k.key, "load.%s is computed from itself", k.name)
	}
	if slices.Contains(b.order, k) || x.err != nil {
		return
	}
	if k.value.Kind == yaml.MappingNode && (k.name == "concurrency" || k.name == "rate") {
		s := decode[search](x, k.value, "load."+k.name)
		k.search = &s
		k.variesWithSearch = true
		if slices.ContainsFunc(b.order, func(other *loadKey) bool { return other.search != nil }) {
			x.fail(k.key, "only one of concurrency and rate can be searched")
		}
	}
	for _, name := range x.namesRead(k.value, b.scope) {
		if !slices.Contains(x.matrixKeys, name) { // then it is a key of this block
			other := b.keys[slices.Index(b.scope.names, name)]
			x.orderKey(b, other, append(visiting, k))
			k.reads = append(k.reads, name)
			k.variesWithSearch = k.variesWithSearch || other.variesWithSearch
		}
	}
	// A key that is computed from the searched one is evaluated anew for each load that the search tries. So its whole value
	// must be one ${{ }} expression, and it must not change what is sent.
	if k.variesWithSearch && k.search == nil && (x.compile(k.value, b.scope).loneExpression() == nil || slices.Contains(workloadKeys, k.name)) {
		x.fail(k.key, "load.%s cannot follow the searched value: only a lone expression that leaves the workload alone can", k.name)
	}
	b.order = append(b.order, k)
}

// limits reads a block's limits for one matrix row. Rows mostly share their limits, so each text is parsed once.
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

func hasLatencyLimit(limits []model.Limit) bool {
	return slices.ContainsFunc(limits, func(l model.Limit) bool { return l.Metric.IsLatency() })
}
