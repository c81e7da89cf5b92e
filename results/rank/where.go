package rank

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/model/lazy"
	"sweeptui/model/safeexpr"
)

// A where is a compiled filter over the rows (configs) of a ranking, from Options.Where. A nil *where lets every row through.
type where struct {
	text    string
	program *vm.Program
	names   map[string]lookup // only those that the expression uses
}

// A lookup gives a config's value for one name, as the expression language takes it.
type lookup func(*Row) (value any, ok bool)

var notInName = lazy.Regexp(`[^\pL\pN_]`)

func parseWhere(text string, sets ...*model.Results) (*where, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	w := &where{text: text, names: map[string]lookup{}}
	tree, err := parser.Parse(text)
	if err != nil {
		return nil, w.explain(err, `; write it like: tp == 4 && ttft.p90 < 2000 (latencies are in ms)`)
	}
	known := vocabulary(sets)
	env := types.Map{}
	for _, name := range namesIn(&tree.Node) {
		if known[name] == nil {
			return nil, w.explain(fmt.Errorf("unknown name %q", name), display.Suggest(name, slices.Sorted(maps.Keys(known))))
		}
		w.names[name] = known[name]
		env[name] = types.Any
	}
	// The compiler checks names before joinMetrics has made one name of "ttft.p90", so a bare "ttft" must be declared too.
	for _, m := range model.AllMetrics {
		if latency, _, ok := m.Latency(); ok {
			env[latency.String()] = types.Any
		}
	}
	w.program, err = safeexpr.Compile(text, expr.Env(env), expr.Patch(joinMetrics{}))
	if err != nil {
		return nil, w.explain(err, "")
	}
	return w, nil
}

// vocabulary maps every name that a filter may use. A param such as max-num-seqs is spelt with underscores.
func vocabulary(sets []*model.Results) map[string]lookup {
	spellings, seen := map[string][]string{}, map[string]bool{}
	for _, results := range sets {
		for i := range results.Configs {
			for _, p := range results.Configs[i].Params {
				if !seen[p.Name] {
					name := notInName().ReplaceAllString(p.Name, "_")
					seen[p.Name] = true
					spellings[name] = append(spellings[name], p.Name)
				}
			}
		}
	}
	known := map[string]lookup{"name": func(r *Row) (any, bool) { return r.Config.Name, true }}
	for _, m := range model.AllMetrics {
		known[m.String()] = func(r *Row) (any, bool) {
			v := r.Pooled(m)
			return v.Value, v.Known
		}
	}
	for name, params := range spellings {
		known[name] = func(r *Row) (any, bool) {
			for _, param := range params {
				if v, ok := r.Config.Params.Lookup(param); ok {
					return v.Native(), true
				}
			}
			return nil, false
		}
	}
	return known
}

// joinMetrics makes one name of "ttft.p90", which the parser takes for a field of "ttft".
type joinMetrics struct{}

func (joinMetrics) Visit(node *ast.Node) {
	member, ok := (*node).(*ast.MemberNode)
	if !ok {
		return
	}
	latency, isName := member.Node.(*ast.IdentifierNode)
	stat, isField := member.Property.(*ast.StringNode)
	if isName && isField && slices.Contains(model.MetricNames, latency.Value+".mean") {
		ast.Patch(node, &ast.IdentifierNode{Value: latency.Value + "." + stat.Value})
	}
}

// A nameList collects the identifiers of an expression as it is walked.
type nameList []string

func (names *nameList) Visit(node *ast.Node) {
	if name, ok := (*node).(*ast.IdentifierNode); ok {
		*names = append(*names, name.Value)
	}
}

func namesIn(node *ast.Node) (names nameList) {
	ast.Walk(node, joinMetrics{})
	ast.Walk(node, &names)
	return names
}

// explain words an error in the expression for the user, with its column if that is known.
func (w *where) explain(err error, advice string) error {
	cause := err.Error()
	if located, ok := errors.AsType[*file.Error](err); ok {
		cause = fmt.Sprintf("column %d: %s", located.Column+1, located.Message)
	}
	return fmt.Errorf("where %q: %s%s", w.text, cause, advice)
}

func (w *where) uses(m model.Metric) bool { return w != nil && w.names[m.String()] != nil }

// filter returns the rows that match. A row on which the expression fails, as through a value of the wrong type, does not match.
// If the expression fails on every row, filter returns the error.
func (w *where) filter(rows []Row) ([]*Row, error) {
	kept := make([]*Row, 0, len(rows))
	var lastErr error
	env := map[string]any{}
	anyEvaluated := false
	for i := range rows {
		if w == nil {
			kept = append(kept, &rows[i])
			continue
		}
		if !w.bind(env, &rows[i]) {
			continue
		}
		out, err := safeexpr.Run(w.program, env)
		match, isCondition := out.(bool)
		switch {
		case err != nil:
			lastErr = w.explain(err, "")
		case !isCondition:
			lastErr = w.explain(fmt.Errorf("it gives %v, not true or false", out), "")
		case match:
			kept = append(kept, &rows[i])
		}
		anyEvaluated = anyEvaluated || isCondition
	}
	if !anyEvaluated && lastErr != nil {
		return nil, lastErr
	}
	return kept, nil
}

// bind puts a row's values into env. It reports false if the row lacks one.
func (w *where) bind(env map[string]any, r *Row) bool {
	for name, get := range w.names {
		value, ok := get(r)
		if !ok {
			return false
		}
		env[name] = value
	}
	return true
}
