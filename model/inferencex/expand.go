package inferencex

import (
	"cmp"
	"math"
	"slices"

	"sweeptui/model"
)

// maxEntries is a hundred times the size of InferenceX's full matrix.
const maxEntries = 200_000

// A generator expands InferenceX's master configs into the entries of a CI matrix, as InferenceX's own generator script does
// with the same flags. A master config has blocks, one for each kind of load: fixed lengths, or an agentic replay of coding
// agents' traces. A block has rows, each a server layout with its concurrencies.
type generator struct {
	*Matrix  // the entries so far, and the Dialect: the version of InferenceX whose script is imitated
	*options // the script's subcommand and flags
}

func (g *generator) expand(configs []*masterConfig) error {
	configs, err := g.selected(configs)
	if err != nil {
		return err
	}
	for _, c := range configs {
		expand := g.expandConfig
		if g.subcommand == runnerModelSweep {
			expand = g.addRunnerChecks
		}
		if targets := g.targets(c); len(targets) > 0 {
			if err := expand(c, targets); err != nil {
				return err
			}
		}
	}
	return nil
}

// expandConfig adds a master config's entries. targets are the GitHub runner labels or runner names to run them on.
func (g *generator) expandConfig(c *masterConfig, targets []string) error {
	for _, b := range c.blocks {
		if !g.wantsBlock(&b) {
			continue
		}
		for _, r := range b.rows {
			e, err := g.entry(c, &b, &r)
			if err != nil {
				return err
			}
			if !b.agentic && !c.multinode && !g.limitParallelism(&e) {
				continue
			}
			if err := g.add(e, g.concs(c, &b, &r), targets); err != nil {
				return err
			}
		}
	}
	return nil
}

// entry returns the fields that all entries of a row share. r.at is the row's place in its file, for errors.
func (g *generator) entry(c *masterConfig, b *block, r *row) (Entry, error) {
	e := Entry{
		Setup: c.Setup, Parallelism: r.parallelism, Prefill: r.prefill, Decode: r.decode, SpecDecoding: r.specDecoding,
		Router: cmp.Or(r.router, c.router), Transfer: cmp.Or(r.kvTransfer, c.kvTransfer), configKey: c.key, at: r.at,
	}
	if !b.agentic || c.multinode {
		e.Disagg = model.Known(c.disagg)
	}
	if !b.agentic {
		e.Lengths = &Lengths{b.isl, b.osl, b.isl + b.osl + g.Dialect.traits().modelLenMargin}
		e.ExpName = c.ModelPrefix + "_" + lengthName(b.isl, b.osl)
		e.RunEval = model.Known(false)
		return e, nil
	}
	if c.multinode && !e.Multinode() {
		return e, r.at.errorf("%s has multinode: true, but this row has tp", c.key)
	}
	if !c.multinode && e.Multinode() {
		return e, r.at.errorf("%s has multinode: false, but this row has prefill and decode", c.key)
	}
	gb, err := g.runners.dramGB(c, b, r) // host memory to offload the KV cache to
	e.Agentic = &Agentic{Scenario: agenticCoding, Offloading: r.offloading, Backend: r.offloadBackend, DRAMGB: gb, Duration: agenticSeconds}
	return e, err
}

// add appends a row's entries: one for each target and concurrency, except that a multi-node fixed-length entry holds all its
// concurrencies. The loop orders are those of InferenceX's script.
func (g *generator) add(e Entry, concs []int, targets []string) error {
	add := func(target string, concs ...int) {
		e.Runner = target
		e.Conc = Concs{concs, e.Multinode()}
		if e.Agentic != nil {
			e.ExpName = e.agenticExpName()
		}
		g.Entries = append(g.Entries, e)
	}
	switch {
	case len(concs) == 0:
	case len(g.Entries)+len(concs)*len(targets) > maxEntries:
		return e.at.errorf("this row takes the matrix past %d entries", maxEntries)
	case !e.Multinode():
		for _, conc := range concs {
			for _, target := range targets {
				add(target, conc)
			}
		}
	case e.Agentic != nil:
		for _, target := range targets {
			for _, conc := range concs {
				add(target, conc)
			}
		}
	default:
		for _, target := range targets {
			add(target, concs...)
		}
	}
	return nil
}

// limitParallelism applies --max-tp and --max-ep, and reports whether the entry stays.
func (g *generator) limitParallelism(e *Entry) bool {
	maxTP := g.number("--max-tp").Or(math.MaxInt)
	maxEP := g.number("--max-ep").Or(math.MaxInt)
	if maxTP <= 0 || maxEP <= 0 || e.TP > maxTP {
		return false
	}
	if e.EP > maxEP {
		g.warn("--max-ep lowers a row's ep and keeps the row, which can repeat entries")
		e.Parallelism = new(*e.Parallelism) // a copy, as the row has the same pointer
		e.EP = maxEP
	}
	return true
}

// concs returns a row's concurrencies after --conc, --min-conc, --max-conc and --step-size are applied. A row either lists
// them or gives a range. Like InferenceX's script, the bounds filter a list, but move the ends of a single-node range.
func (g *generator) concs(c *masterConfig, b *block, r *row) []int {
	step := g.number("--step-size").Or(2)
	values := r.concs
	if len(values) == 0 {
		values = geometricRange(r.start, r.end, step)
	}
	if g.subcommand == testConfig {
		return filtered(values, func(conc int) bool { return !g.has("--conc") || slices.Contains(g.numbers["--conc"], conc) })
	}
	least := g.number("--min-conc").Or(1)
	most := g.number("--max-conc").Or(math.MaxInt)
	kept := filtered(values, func(conc int) bool { return least <= conc && conc <= most })
	switch {
	case b.agentic:
		return kept
	case least <= 0 || most <= 0 || slices.Max(values) < least:
		return nil
	case !c.multinode && len(r.concs) == 0:
		kept = geometricRange(min(max(r.start, least), most), min(r.end, most), step)
	case len(kept) == 0:
		kept = []int{most}
	}
	unlisted := func(conc int) bool { return !slices.Contains(values, conc) }
	if (g.has("--min-conc") || g.has("--max-conc")) && slices.ContainsFunc(kept, unlisted) {
		g.warn("--min-conc or --max-conc brings in concurrencies that the configs do not list")
	}
	return kept
}

// geometricRange returns start, start*step and so on while they are below end, and then end.
func geometricRange(start, end, step int) (values []int) {
	for conc := start; conc < end; conc *= step {
		values = append(values, conc)
	}
	return append(values, end)
}

// addRunnerChecks adds one cheap entry of a master config for each GitHub runner, to check that all the runners work.
func (g *generator) addRunnerChecks(c *masterConfig, targets []string) error {
	i := slices.IndexFunc(c.blocks, func(b block) bool { return lengthName(b.isl, b.osl) == "1k1k" })
	if i < 0 {
		return nil
	}
	b := &c.blocks[i]
	if len(b.rows) == 0 {
		return b.at.errorf("the search-space is empty, so %s has no row to pick", runnerModelSweep)
	}
	// InferenceX's script picks the row with the highest tp, or among multi-node rows the one with the lowest concurrency.
	order := func(r row) int {
		switch {
		case !c.multinode:
			return -r.parallelism.TP
		case len(r.concs) == 0:
			return math.MaxInt
		}
		return slices.Min(r.concs)
	}
	r := slices.MinFunc(b.rows, func(a, b row) int { return cmp.Compare(order(a), order(b)) })
	lowest := r.start
	if len(r.concs) > 0 && (c.multinode || r.start == 0) {
		lowest = slices.Min(r.concs)
	}
	e, err := g.entry(c, b, &r)
	if err != nil {
		return err
	}
	e.MaxModelLen = 2048 // 1k of input and 1k of output
	e.ExpName = c.ModelPrefix + "_test"
	if c.multinode {
		e.Prefill = e.Prefill.withSettings(e.Prefill.Settings)
		e.Decode = e.Decode.withSettings(e.Decode.Settings)
	}
	return g.add(e, []int{g.number("--conc").Or(lowest)}, targets)
}

// withSettings returns a copy of a prefill or decode worker with these additional-settings (NAME=value variables). Their list
// is never nil, so that it is written out even when empty.
func (w Worker) withSettings(settings []string) *Worker {
	w.Settings = append([]string{}, settings...)
	return &w
}
