package yamltree

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	maxDepth      = 32
	bytesPerValue = 64 // each 64 bytes of text count as one more value towards MaxValues
)

// A resolver replaces aliases and merge keys by what they stand for.
type resolver struct {
	Options      // the limits, and LikePyYAML: whether to treat repeated and merged keys as Python's parser does
	values   int // seen so far
	warnings []Error
}

func (r *resolver) resolve(n *yaml.Node, depth int) (*yaml.Node, error) {
	r.values += 1 + len(n.Value)/bytesPerValue
	switch {
	case r.values > r.MaxValues:
		return nil, errorAt(n, "aliases expand to more than %d values", r.MaxValues)
	case depth > maxDepth:
		return nil, errorAt(n, "nested more than %d deep", maxDepth)
	case n.Kind == yaml.AliasNode:
		return r.resolve(n.Alias, depth+1)
	}
	for i, child := range n.Content {
		resolved, err := r.resolve(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.Content[i] = resolved
	}
	if n.Kind == yaml.MappingNode {
		return n, r.merge(n)
	}
	return n, nil
}

// merge replaces << by the entries that it brings. A mapping's own keys win over merged ones, and an earlier source
// wins over a later one.
func (r *resolver) merge(n *yaml.Node) error {
	own, sources, err := r.split(n)
	if err != nil {
		return err
	}
	merged := own
	if len(sources) > 0 {
		merged = r.combine(own, sources)
	}
	n.Content = merged.content
	if r.MaxKeys > 0 && len(merged.position) > r.MaxKeys {
		return errorAt(n, "this mapping has more than %d keys", r.MaxKeys)
	}
	return nil
}

// split separates a mapping's own entries from its sources, the mappings that it merges with <<.
func (r *resolver) split(n *yaml.Node) (own mapping, sources []*yaml.Node, err error) {
	own = newMapping()
	for key, value := range Entries(n) {
		if key.Kind != yaml.ScalarNode {
			return own, nil, errorAt(key, "a key must be a word; if this is an expression, write it as ${{ ... }} and put it in quotes")
		}
		if key.Tag == "!!merge" {
			sources = append(sources, Items(value)...)
			continue
		}
		if first := own.key(key.Value); first != nil {
			if !r.LikePyYAML {
				return own, nil, errorAt(key, "%q is given twice, first on line %d", key.Value, first.Line)
			}
			r.warnings = append(r.warnings, *errorAt(key, "%s is repeated, and replaces the one on line %d", key.Value, first.Line))
		}
		own.set(key, value)
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode && !IsNull(source) {
			return own, nil, errorAt(source, "<< must be a mapping of keys to values, or a list of them")
		}
	}
	return own, sources, nil
}

// combine merges the sources into a mapping's own entries. LikePyYAML changes only the order of the keys.
func (r *resolver) combine(own mapping, sources []*yaml.Node) mapping {
	strongestFirst := slices.Insert(sources, 0, &yaml.Node{Content: own.content})
	all := newMapping()
	if r.LikePyYAML {
		for _, source := range slices.Backward(strongestFirst) {
			for key, value := range Entries(source) {
				all.set(key, value)
			}
		}
		return all
	}
	for _, source := range strongestFirst {
		for key, value := range Entries(source) {
			if all.key(key.Value) == nil {
				all.set(key, value)
			}
		}
	}
	return all
}

// A mapping holds entries in order, each key once.
type mapping struct {
	content  []*yaml.Node   // keys and values in turn
	position map[string]int // of each key in content
}

func newMapping() mapping { return mapping{position: map[string]int{}} }

// key returns the node of the key with this name, or nil.
func (m *mapping) key(name string) *yaml.Node {
	if i, found := m.position[name]; found {
		return m.content[i]
	}
	return nil
}

// set adds an entry. An existing entry with the same key is replaced, and keeps its position.
func (m *mapping) set(key, value *yaml.Node) {
	if i, found := m.position[key.Value]; found {
		m.content[i] = key
		m.content[i+1] = value
		return
	}
	m.position[key.Value] = len(m.content)
	m.content = append(m.content, key, value)
}
