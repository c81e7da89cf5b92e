package inferencex

import (
	"slices"
	"strings"
)

// This file reads and validates InferenceX's master configs, the YAML from which its CI matrix is generated. The allowed keys
// depend on the Dialect, the version of InferenceX: that of April or of August 2026.
//
// A value is a YAML node that may be absent, and a record is a YAML mapping. Their methods do not return errors: the document
// keeps the first one, and reading carries on.

// A masterConfig is one model on one kind of machine, with the server layouts and loads to measure it at.
type masterConfig struct {
	Setup             // the image, model, precision, framework and kind of machine
	key        string // its name in the YAML file
	multinode  bool
	disagg     bool
	router     *Component // its name and version
	kvTransfer string     // how the KV cache gets from prefill to decode, such as nixl
	blocks     []block    // the fixed-length blocks first
}

// A block is a list of rows (its search-space) under one scenario: fixed input and output lengths, or an agentic replay of
// coding agents' traces.
type block struct {
	at              Place // its file and line
	agentic         bool
	isl, osl        int
	dramUtilization float64 // the share of the host's memory that KV offloading may use
	rows            []row
}

// A row is one server layout with its concurrencies.
type row struct {
	at              Place
	specDecoding    string
	concs           []int // empty if the row gives the range from start to end
	start, end      int
	parallelism     *Parallelism // single-node
	prefill, decode *Worker
	router          *Component
	kvTransfer      string
	offloading      string
	offloadBackend  *Component // what offloads the KV cache
}

var (
	configKeys           = []string{"image", "model", "model-prefix", "precision", "framework", "runner", "multinode", "disagg"}
	rowKeys              = []string{"spec-decoding", "conc-list", "conc-start", "conc-end"}
	parallelismKeys      = []string{"tp", "ep", "dp-attn"}
	extraParallelismKeys = []string{"pp", "dcp-size", "pcp-size"}
	prefillDecodeKeys    = []string{"prefill", "decode"}
	workerKeys           = []string{"num-worker", "additional-settings"}
	routingKeys          = []string{"router", "kv-p2p-transfer"}
	offloadKeys          = []string{"kv-offloading", "kv-offload-backend"}
)

// routingKeys returns the YAML keys for a router and KV transfer, or nil if the dialect has neither.
func (d Dialect) routingKeys() []string {
	if !d.traits().hasScenarios {
		return nil
	}
	return routingKeys
}

// parallelismKeys returns the YAML keys that say how one server spreads over GPUs.
func (d Dialect) parallelismKeys() []string {
	if !d.traits().hasExtraParallelism {
		return parallelismKeys
	}
	return slices.Concat(parallelismKeys, extraParallelismKeys)
}

func (d Dialect) workerKeys() []string {
	keys := slices.Concat(workerKeys, d.parallelismKeys())
	if d.traits().hasExtraParallelism {
		keys = append(keys, "hardware")
	}
	return keys
}

// scenarioKey returns the YAML key under which a config has its blocks.
func (d Dialect) scenarioKey() string { return d.traits().scenarioKey }

// readConfigs merges InferenceX's master config files. The first config's keys show which dialect they are in.
func readConfigs(docs []*document) (configs []*masterConfig, d Dialect, err error) {
	seen := map[string]Place{}
	for _, doc := range docs {
		for _, v := range doc.root.entries() {
			first, repeated := seen[v.name]
			v.failUnless(!repeated, "config %s is already in %s, line %d", v.name, first.File, first.Line)
			v.failUnless(!strings.Contains(v.name, "*"), "a config key cannot contain *, as %s does", v.name)
			seen[v.name] = v.place()

			r := v.record()
			dialect := April
			if r.optional(August.scenarioKey()).given() {
				dialect = August
			}
			if d == "" {
				d = dialect
			}
			if scenarios := r.optional(dialect.scenarioKey()); scenarios.given() {
				scenarios.failUnless(dialect == d, "%s has %s, but earlier configs have %s; the two dialects cannot be mixed", v.name, scenarios.name, d.scenarioKey())
			}
			configs = append(configs, d.readConfig(r))
		}
		if doc.err != nil {
			return nil, d, doc.err
		}
	}
	return configs, d, nil
}

func (d Dialect) readConfig(r record) *masterConfig {
	r.allowOnly(configKeys, []string{d.scenarioKey()}, d.routingKeys())
	c := &masterConfig{
		key: r.name,
		Setup: Setup{
			Image: r.required("image").text(), Model: r.required("model").text(), ModelPrefix: r.required("model-prefix").text(),
			Precision: r.required("precision").text(), Framework: r.required("framework").text(), Runner: r.required("runner").text(),
		},
		multinode:  r.required("multinode").boolean(),
		disagg:     r.optional("disagg").boolean(),
		router:     readRouter(r.optional("router")),
		kvTransfer: r.optional("kv-p2p-transfer").nonEmpty(),
	}
	fixed := func(v value) block { return d.readFixedBlock(v, c) }
	if !d.traits().hasScenarios {
		c.blocks = listOf(r.required(d.scenarioKey()), fixed)
		return c
	}
	scenarios := r.required(d.scenarioKey()).record().allowOnly(scenarioTypes)
	agentic := listOf(scenarios.optional(agenticCoding), func(v value) block { return d.readAgenticBlock(v, c) })
	c.blocks = append(listOf(scenarios.optional(fixedSeqLen), fixed), agentic...)
	scenarios.failUnless(len(c.blocks) > 0, "scenarios needs at least one block under %s or %s", fixedSeqLen, agenticCoding)
	r.optional("runner").failUnless(len(agentic) == 0 || strings.HasPrefix(c.Runner, clusterPrefix),
		"a config with %s needs a runner that begins with %q, not %q", agenticCoding, clusterPrefix, c.Runner)
	c.checkTransfer(r)
	return c
}

// checkTransfer checks that multinode, disagg and kv-p2p-transfer agree with each other.
func (c *masterConfig) checkTransfer(r record) {
	rows, withTransfer := 0, 0
	for _, b := range c.blocks {
		for _, row := range b.rows {
			rows++
			if row.kvTransfer != "" {
				withTransfer++
			}
		}
	}
	r.optional("kv-p2p-transfer").failUnless(c.multinode || c.kvTransfer == "", "kv-p2p-transfer needs multinode: true")
	disagg := r.optional("disagg")
	disagg.failUnless(c.multinode || !c.disagg, "disagg: true needs multinode: true")
	disagg.failUnless(!c.disagg || c.kvTransfer != "" || rows > 0 && withTransfer == rows, "disagg: true needs kv-p2p-transfer on the config or on every row")
}

func (d Dialect) readFixedBlock(v value, c *masterConfig) block {
	r := v.record().allowOnly([]string{"isl", "osl", "search-space"})
	return block{
		at: v.place(), isl: r.required("isl").integerOr(0), osl: r.required("osl").integerOr(0),
		rows: listOf(r.required("search-space"), func(v value) row {
			r := v.record()
			if c.multinode {
				r.name = "a row of a multi-node config"
				r.allowOnly(rowKeys, prefillDecodeKeys, d.routingKeys())
			} else {
				r.name = "a row of a single-node config"
				r.allowOnly(rowKeys, d.parallelismKeys(), d.routingKeys())
			}
			return d.readRow(r, c, c.multinode)
		}),
	}
}

func (d Dialect) readAgenticBlock(v value, c *masterConfig) block {
	r := v.record().allowOnly([]string{"search-space", "dram-utilization"})
	share := r.optional("dram-utilization")
	b := block{at: v.place(), agentic: true, dramUtilization: share.number()}
	share.failUnless(!share.given() || b.dramUtilization > 0 && b.dramUtilization <= 1, "dram-utilization must be above 0 and at most 1")
	b.rows = listOf(r.required("search-space"), func(v value) row { return d.readAgenticRow(v, c) })
	share.failUnless(share.given() || !slices.ContainsFunc(b.rows, func(r row) bool { return r.offloading == dram }),
		"a block with kv-offloading: dram needs dram-utilization")
	return b
}

func (d Dialect) readAgenticRow(v value, c *masterConfig) row {
	r := v.record().allowOnly(rowKeys, parallelismKeys, extraParallelismKeys, prefillDecodeKeys, routingKeys, offloadKeys)
	r.name = "an agentic row"
	hasWorkers := r.optional("prefill").given() || r.optional("decode").given()
	r.failUnless(hasWorkers != r.optional("tp").given(), "an agentic row needs either tp, or prefill and decode")
	if hasWorkers {
		for _, key := range extraParallelismKeys {
			size := r.optional(key)
			size.failUnless(!size.given(), "%s belongs in prefill and decode", key)
		}
		// ep and dp-attn have no effect on a row with prefill and decode, but must still be well formed.
		r.optional("ep").integerOr(1)
		r.optional("dp-attn").boolean()
	} else {
		r.required("kv-offloading")
	}
	row := d.readRow(r, c, hasWorkers)
	row.offloading = r.optional("kv-offloading").oneOf(none, dram)
	backend := r.optional("kv-offload-backend")
	backend.failUnless(backend.given() == (row.offloading == dram), "kv-offload-backend is needed with kv-offloading: dram, and allowed only with it")
	row.offloadBackend = readComponent(backend)
	return row
}

// readRow reads the keys that all rows have. workers says that the row has prefill and decode workers, not a single server.
func (d Dialect) readRow(r record, c *masterConfig, hasWorkers bool) row {
	router := r.optional("router")
	transfer := r.optional("kv-p2p-transfer")
	router.failUnless(!router.given() || c.router == nil, "router is already on the config; give it there or on rows")
	transfer.failUnless(!transfer.given() || c.kvTransfer == "", "kv-p2p-transfer is already on the config; give it there or on rows")
	transfer.failUnless(!transfer.given() || c.multinode, "kv-p2p-transfer needs multinode: true")
	row := row{
		at: r.place(), router: readRouter(router), kvTransfer: transfer.nonEmpty(),
		specDecoding: r.optional("spec-decoding").oneOf(none, "mtp", "draft_model"),
	}
	row.readConcs(r)
	if !hasWorkers {
		row.parallelism = new(d.readParallelism(r))
		return row
	}
	row.prefill = d.readWorker(r.required("prefill"))
	row.decode = d.readWorker(r.required("decode"))
	r.failUnless((row.prefill.Hardware == "") == (row.decode.Hardware == ""), "hardware must be given on both prefill and decode, or on neither")
	return row
}

func (row *row) readConcs(r record) {
	start := r.optional("conc-start")
	end := r.optional("conc-end")
	row.concs = listOf(r.optional("conc-list"), value.positiveOrOne)
	ranged := start.given() && end.given()
	if len(row.concs) > 0 {
		r.failUnless(!ranged, "a row takes conc-list or conc-start and conc-end, not both")
		row.start = start.integerOr(0)
		row.end = end.integerOr(0)
		return
	}
	r.failUnless(ranged, "a row needs a conc-list that is not empty, or both conc-start and conc-end")
	row.start = start.positiveOrOne()
	row.end = end.positiveOrOne()
	if row.start > row.end {
		start.fail("conc-start (%d) is above conc-end (%d)", row.start, row.end)
	}
}

func (d Dialect) readParallelism(r record) Parallelism {
	s := Parallelism{TP: r.required("tp").integerOr(1), EP: r.optional("ep").integerOr(1), DPAttn: r.optional("dp-attn").boolean()}
	if !d.traits().hasExtraParallelism {
		return s
	}
	dcp := r.optional("dcp-size")
	s.ExtraParallelism = &ExtraParallelism{PP: r.optional("pp").positiveOrOne(), DCP: dcp.positiveOrOne(), PCP: r.optional("pcp-size").positiveOrOne()}
	if s.TP%s.DCP != 0 {
		dcp.fail("tp (%d) must be a multiple of dcp-size (%d)", s.TP, s.DCP)
	}
	return s
}

func (d Dialect) readWorker(v value) *Worker {
	r := v.record().allowOnly(d.workerKeys())
	r.required("ep")
	r.required("dp-attn")
	return &Worker{
		Count: r.required("num-worker").integerOr(0), Parallelism: d.readParallelism(r),
		Hardware: r.optional("hardware").nonEmpty(), Settings: listOf(r.optional("additional-settings"), value.text),
	}
}

func readComponent(v value) *Component {
	if !v.given() {
		return nil
	}
	r := v.record().allowOnly([]string{"name", "version"})
	version := r.optional("version")
	c := &Component{Name: r.required("name").nonEmpty(), Version: version.nonEmpty()}
	version.failUnless(!strings.HasPrefix(c.Version, "image:"), "version must be the component's own, not an image reference")
	return c
}

func readRouter(v value) *Component {
	router := readComponent(v)
	v.failUnless(router == nil || router.Version != "", "router needs the key version")
	return router
}
