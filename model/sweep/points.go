package sweep

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"sweeptui/model"
	"sweeptui/model/yamltree"
)

// This file expands the sweep file's load into one job's points. load holds one mapping or a list of them; each is a block. A block
// gives a point for each combination of its keys' values, which may be ${{ }} expressions of the matrix and of each other.
// A block's scope says which names those expressions may read. The expander, x, holds the sweep file while it is turned into a plan.

// A partialPoint is a point whose load values are being filled in, key by key.
type partialPoint struct {
	model.LoadPoint
	labels model.Params // for each key, the text by which its value is matched across jobs; see label
	block  *loadBlock
}

// points expands the load for one matrix row.
func (x *expander) points(r row) []model.LoadPoint {
	var partials []partialPoint
	for _, b := range x.loadBlocks {
		x.expandKeys(partialPoint{LoadPoint: model.LoadPoint{SLO: x.limits(b, r.values)}, block: b}, b.order, r, &partials)
	}
	namePoints(partials)
	points := make([]model.LoadPoint, len(partials))
	seen := map[string]bool{}
	for i, partial := range partials {
		points[i] = partial.LoadPoint
		if seen[partial.Key] {
			x.fail(partial.block.node, "job %s has the same load twice: %s; for repeats, use trials", r.name, string(model.ValueOf(partial.Values)))
		}
		seen[partial.Key] = true
	}
	return points
}

// expandKeys adds a point for each combination of the keys' values, by recursing on each value of the first key.
func (x *expander) expandKeys(partial partialPoint, keys []*loadKey, r row, partials *[]partialPoint) {
	if x.err != nil {
		return
	}
	if len(keys) == 0 {
		x.configs++
		x.checkConfigCount(partial.block, x.configs)
		*partials = append(*partials, x.completePoint(partial))
		return
	}
	k := keys[0]
	values := slices.Concat(x.allValues(r), partial.Values)
	next := func(v model.Value, label string) {
		// The built-in client takes these values in upper or lower case.
		if (k.name == "api" || k.name == "arrival") && x.Client.node == nil {
			v = model.Value(strings.ToLower(string(v)))
			label = strings.ToLower(label)
		}
		branch := partial
		branch.Values = partial.Values.With(k.name, v)
		branch.labels = partial.labels.With(k.name, model.Value(label))
		x.expandKeys(branch, keys[1:], r, partials)
	}
	switch {
	case k.search != nil:
		partial.Search = x.search(k, partial.block.scope, values)
		next(model.ValueOf(partial.Search.Low), "searched")
	case k.variesWithSearch: // computed from the searched key, so it is recomputed for each load that the search tries (a probe)
		e := x.compile(k.value, partial.block.scope).loneExpression()
		with, _ := x.matrixValuesOf(e, r.values)
		partial.PerProbe = append(slices.Clip(partial.PerProbe), model.ProbeFormula{Key: k.name, Expr: e.Source, With: with})
		next(x.eval(k.value, e, values), e.Source)
	case yamltree.IsNull(k.value):
		next("", "")
	case k.name == "mix" && x.Client.Command.node == nil:
		x.expandMix(k, &partial, values, next)
	default:
		if len(yamltree.Items(k.value)) == 0 {
			x.fail(k.key, "load.%s has no values", k.name)
		}
		for _, item := range yamltree.Items(k.value) {
			v := x.value(item, partial.block.scope, values)
			x.loadsVary = x.loadsVary || (k.name == "concurrency" || k.name == "rate") && (k.value.Kind == yaml.SequenceNode || v.IsList())
			if !v.IsList() || item.Kind == yaml.SequenceNode {
				next(v, x.label(item, partial, v, values, ""))
				continue
			}
			for i, each := range v.Items() {
				next(each, x.label(item, partial, each, values, fmt.Sprintf("[%d]", i)))
			}
		}
	}
}

// expandMix calls next for each mix in k, which holds one mix or a list of them. It adds each mix's class limits to partial.SLO.
func (x *expander) expandMix(k *loadKey, partial *partialPoint, values model.Params, next func(v model.Value, label string)) {
	mixes := []model.Value{x.value(k.value, partial.block.scope, values)}
	if items := mixes[0].Items(); len(items) > 0 && items[0].IsList() {
		mixes = items
	}
	shared := partial.SLO
	for _, written := range mixes {
		mix, limits, err := model.SplitMix(written)
		x.check(k.value, "load.mix", err)
		for _, limit := range limits {
			x.parsedLimits[limit.String()] = limit
		}
		partial.SLO = slices.Concat(shared, limits)
		next(mix, string(mix))
	}
}

// allValues returns the row's values, with null for each matrix key that the row lacks. A matrix key then shadows a load key
// of the same name in every row alike.
func (x *expander) allValues(r row) model.Params {
	values := slices.Clip(r.values)
	for _, key := range x.matrixKeys {
		if _, ok := values.Lookup(key); !ok {
			values = append(values, model.Param{Name: key})
		}
	}
	return values
}

var withoutBraces = strings.NewReplacer("${{", "", "}}", "")

// label returns the text by which a load value is matched across jobs. That is normally the value itself. For a value that
// scales with a server setting, as in 1.125 * tp, it is the expression, so that all those jobs count as having the same load.
// The expression's other inputs are appended, since they do make different loads.
func (x *expander) label(n *yaml.Node, partial partialPoint, v model.Value, values model.Params, index string) string {
	scaled := false
	otherInputs := ""
	for _, name := range x.namesRead(n, partial.block.scope) {
		if !slices.Contains(x.matrixKeys, name) {
			// The name is another load key. Its label differs from its value if that key is itself scaled.
			scaled = scaled || partial.labels.Get(name) != model.Value(partial.Values.Get(name).String())
			otherInputs += fmt.Sprintf(", %s %s", name, string(partial.labels.Get(name)))
		} else if x.usedByJob[name] { // a matrix key that the job itself reads, not only its load
			scaled = true
		} else {
			otherInputs += fmt.Sprintf(", %s %s", name, values.Get(name))
		}
	}
	if !scaled {
		return v.String()
	}
	return strings.TrimSpace(withoutBraces.Replace(n.Value)) + index + otherInputs
}

// search reads the range and step of a searched concurrency or rate.
func (x *expander) search(k *loadKey, in scope, values model.Params) *model.Search {
	s := &model.Search{Axis: k.name, Low: 1, High: 1, Step: 1}
	ends := x.value(k.search.Search.node, in, values).Items()
	if len(ends) == 2 {
		s.Low, _ = model.Numeric(ends[0])
		s.High, _ = model.Numeric(ends[1])
	}
	if len(ends) != 2 || s.Low <= 0 || s.High <= s.Low {
		x.fail(k.value, "search takes the lowest and the highest %s to try, as in {search: [4, 512], step: 4}", k.name)
		return s
	}
	if k.name == "rate" {
		// The default step is the largest power of ten that gives at least 20 steps.
		s.Step = math.Pow(10, math.Floor(math.Log10((s.High-s.Low)/20)))
	}
	if step := x.value(k.search.Step.node, in, values); step != "" {
		s.Step, _ = model.Numeric(step)
	}
	if s.Step <= 0 || (s.High-s.Low)/s.Step > 1e6 || k.name == "concurrency" && s.Step != math.Trunc(s.Step) {
		x.fail(k.value, "step must be above 0, whole for concurrency, and leave at most a million values")
		s.Step = 1
	}
	return s
}

// leastTrials is the fewest trials that a config's figures will be computed from.
func (x *expander) leastTrials(p model.LoadPoint) int {
	if p.Search != nil {
		return 3 // the trials of the load that the search ends at
	}
	return x.plan.Trials.Min
}

// completePoint parses a point's values into its Load, and sets its key, its workload and its load group. The load group says how hard
// the server is pushed, as in "concurrency 8"; latencies are compared only within one group.
func (x *expander) completePoint(partial partialPoint) partialPoint {
	b := partial.block
	partial.ForUserClient = x.Client.Command.node != nil // the sweep has its own client, which may take any keys
	var values model.Params
	var group []string
	for _, k := range b.keys {
		if k.search != nil && !hasLatencyLimit(partial.SLO) {
			x.fail(k.key, "a search needs a latency limit to search for, as in slo: [tpot.mean <= 50ms]")
		}
		v := partial.Values.Get(k.name)
		values = append(values, model.Param{Name: k.name, Value: v})
		if !partial.ForUserClient && slices.Contains(model.MeasurementKeys, k.name) { // these say how a trial is measured, not what it sends
			continue
		}
		// workloadKeys say what the requests are, and auxiliaryKeys are those such as requests and seed.
		setsIntensity := !slices.Contains(workloadKeys, k.name) && !slices.Contains(auxiliaryKeys, k.name)
		isDefault := v == "" || k.name == "arrival" && v == `"poisson"`
		if setsIntensity && !isDefault {
			group = append(group, k.name+" "+string(partial.labels.Get(k.name)))
		}
	}
	slices.Sort(group)
	partial.Values = values
	partial.LoadGroup = strings.Join(group, ", ")
	var err error
	if partial.ForUserClient {
		partial.Load, _ = model.DecodeLoad(values)
		byName := func(a, b model.Param) int { return strings.Compare(a.Name, b.Name) }
		partial.Key = model.Hash(slices.SortedFunc(slices.Values(values.With("timeout", "")), byName))
	} else {
		partial.Load, err = model.ParseLoad(values)
		// Deadlines and the choice of window are no part of the key.
		untimed := partial.Load
		untimed.Timeout = 0
		untimed.LostAfter = 0
		untimed.Window = ""
		partial.Key = model.Hash(untimed)
		// A limit on a percentile may need more requests. The count is raised after hashing, because limits must not affect the key.
		partial.LeastRequests = partial.Load.RequestsPerTrial(partial.SLO, x.leastTrials(partial.LoadPoint))
		partial.RaiseRequests()
		if err == nil {
			err = partial.Load.CheckLimits(partial.SLO)
		}
	}
	if !partial.ForUserClient || partial.Load.ISL > 0 && partial.Load.OSL > 0 {
		partial.Workload = partial.Load.Workload()
	}
	if partial.Search != nil && x.err == nil {
		partial.Key = model.Hash([]string{partial.Key, model.Hash(partial.Search), model.Hash(partial.PerProbe)})
		// The lowest load was checked above. Check the second and the highest too, so that no probe fails during the run.
		for _, step := range []int{1, partial.Search.GridSize() - 1} {
			_, probeErr := partial.At(partial.Search.LoadAt(step))
			err = errors.Join(err, probeErr)
		}
	}
	x.checkLoad(b, err)
	return partial
}

// checkLoad reports an error in a block, at the offending key if the block has it.
func (x *expander) checkLoad(b *loadBlock, err error) {
	var fault *model.KeyError
	if !errors.As(err, &fault) {
		x.check(b.node, "load:", err)
	} else if i := slices.Index(b.scope.names, fault.Key); i >= 0 {
		x.fail(b.keys[i].value, "load.%s", fault)
	} else {
		x.fail(b.node, "load.%s", fault)
	}
}

// nameOf is [model.NameOf], with short names for a distribution (isl500-sd300) and a mix (chat3-batch).
func (p partialPoint) nameOf(key string, v model.Value) string {
	switch fields := v.Fields(); {
	case p.ForUserClient:
	case key == "mix":
		var classes []string
		for _, class := range v.Items() {
			classes = append(classes, class.Fields().Get("name").String()+class.Fields().Get("weight").String())
		}
		return model.Slug(strings.Join(classes, "-"))
	case key != "extra" && fields.Get("sd") != "":
		return model.NameOf(key, fields.Get("mean")) + "-" + model.NameOf("sd", fields.Get("sd"))
	}
	return model.NameOf(key, v)
}

// namePoints names a job's points by the values that vary among them. Computed values and auxiliary keys, such as
// requests and seed, are added only if the names would otherwise collide.
func namePoints(partials []partialPoint) {
	if len(partials) < 2 {
		return
	}
	varies := map[string]bool{}
	for _, partial := range partials {
		for _, p := range slices.Concat(partial.Values, partials[0].Values) {
			varies[p.Name] = varies[p.Name] || partial.Values.Get(p.Name) != partials[0].Values.Get(p.Name)
		}
	}
	for _, all := range []bool{false, true} {
		taken := map[string]bool{}
		for i, partial := range partials {
			var parts []string
			for _, k := range partial.block.keys {
				independent := len(k.reads) == 0 && !slices.Contains(auxiliaryKeys, k.name)
				if v := partial.Values.Get(k.name); varies[k.name] && v != "" && !k.variesWithSearch && (independent || all) {
					parts = append(parts, partial.nameOf(k.name, v))
				}
			}
			partials[i].Name = model.JoinNames(parts...)
			if taken[partials[i].Name] && all {
				partials[i].Name = model.JoinNames(partials[i].Name, "load"+strconv.Itoa(i+1))
			}
			taken[partials[i].Name] = true
		}
		if len(taken) == len(partials) {
			return
		}
	}
}
