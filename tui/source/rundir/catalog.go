package rundir

import (
	"time"

	"sweeptui/model"
	"sweeptui/results/report"
	"sweeptui/results/store"
	"sweeptui/tui/source"
)

// scanBudget is how long one scan spends on runs that it has not read before.
const scanBudget = 125 * time.Millisecond

// A Catalog lists the runs in the runs directory.
type Catalog struct {
	root    string
	entries map[string]*entry // by directory
}

// An entry caches what has been read of one run. Its state is dropped once the run has ended, to save memory.
type entry struct {
	run     *store.Run
	reader  *store.Reader
	state   *model.State
	summary source.RunSummary
}

// NewCatalog returns the catalog of the user's runs directory.
func NewCatalog() *Catalog { return &Catalog{root: store.Root(), entries: map[string]*entry{}} }

func (c *Catalog) Location() string { return c.root }

// Scan lists the runs, after reading the new events of those that are live or, with all, of every run. Runs that it has never
// read get scanBudget between them, and the rest of those wait for a later scan.
func (c *Catalog) Scan(all bool) ([]source.RunSummary, error) {
	runs, err := store.List(c.root)
	start := time.Now()
	summaries := make([]source.RunSummary, len(runs))
	for i, run := range runs {
		e := c.entryFor(run)
		shouldRead := all || e.summary.Live()
		if e.summary.Unread() {
			shouldRead = time.Since(start) < scanBudget
		}
		if shouldRead {
			e.summary.Err = e.catchUp()
		}
		summaries[i] = e.summary
	}
	return summaries, err
}

func (c *Catalog) entryFor(run *store.Run) *entry {
	e := c.entries[run.Dir]
	if e == nil || e.run.ID != run.ID {
		e = &entry{run: run, summary: source.RunSummary{Name: run.Name(), Location: run.Dir, Created: run.Created}}
		c.entries[run.Dir] = e
	}
	return e
}

// catchUp reads the run's new events, and updates the summary. If the state was dropped, it loads the run again.
func (e *entry) catchUp() error {
	if e.reader == nil {
		return e.load()
	}
	update, err := e.reader.Read()
	if update.Empty() {
		return err
	}
	if e.state == nil {
		return e.load()
	}
	e.summarize(e.state.With(update), changesResults(update))
	return err
}

func (e *entry) load() error {
	state, reader, err := e.run.Load()
	if err != nil {
		return err
	}
	e.reader = reader
	e.summarize(state, true)
	return nil
}

func (e *entry) summarize(state *model.State, resultsChanged bool) {
	e.summary.Status = report.NewStatus(state, time.Now())
	e.summary.Simulated = state.Plan.Simulated
	e.summary.Sweep = state.Plan.Name
	if resultsChanged {
		e.summary.BestConfig, e.summary.BestFigure = report.BestConfigSummary(state.Results(e.run.Name()))
	}
	e.state = state
	if state.Over() {
		e.state = nil
	}
}
