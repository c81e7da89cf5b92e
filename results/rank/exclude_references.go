package rank

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"sweeptui/model"
	"sweeptui/model/display"
	"sweeptui/results/parallel"
)

const (
	// maxMissingTokenShare is the share of missing output tokens above which latency looks better than it is.
	maxMissingTokenShare = 0.05
	// queueFactor is the multiple of the lowest TTFT at the same load above which a TTFT is taken for a queue.
	queueFactor = 10
	// exactShare is how near the mean reply length must be to osl (the output length param) to conclude
	// that every reply was meant to have that length.
	exactShare = 0.005
)

// canBeReference reports whether a row's figures are reliable enough to judge other configs by.
// FlagTokens marks a row whose server counted other numbers of tokens than were sent or asked for.
func (r *Row) canBeReference() bool {
	return r.totals.validTrials > 0 && !r.Config.RemovedByEdit && !r.totals.tooManyFailed() && !r.Has(FlagTokens)
}

// A load is a rate, or else a concurrency, of one workload.
type load struct {
	workload    string
	rate        float64
	concurrency int
}

func (r *Row) load() load {
	if r.Config.Rate > 0 {
		return load{workload: r.Config.Workload, rate: r.Config.Rate}
	}
	return load{workload: r.Config.Workload, concurrency: r.Config.Concurrency}
}

// references holds, for each fault that shows only beside another config, the row (a config in a ranking) that did best.
// Every other row is compared with that reference, and may be flagged: excluded from the ranking, or given a warning.
type references struct {
	mostCompleteReplies    map[string]*Row // by workload
	lowestTTFT             map[load]*Row
	longestPrompts         map[load]*Row                // a row with much shorter prompts may have had them truncated
	fewestContextOverflows map[string]*Row              // by workload
	longestHistories       map[load]*Row                // like longestPrompts, for conversations
	cutShort               map[jobWorkload]cutHistories // jobs whose prompts are short because their conversations ended early
}

func findReferences(rows []Row) references {
	found := references{
		mostCompleteReplies:    map[string]*Row{},
		lowestTTFT:             map[load]*Row{},
		longestPrompts:         map[load]*Row{},
		fewestContextOverflows: map[string]*Row{},
		longestHistories:       map[load]*Row{},
	}
	for i := range rows {
		r := &rows[i]
		if !r.canBeReference() {
			continue
		}
		fullest := found.mostCompleteReplies[r.Config.Workload]
		if fullest == nil || r.totals.deliveredShare() > fullest.totals.deliveredShare() {
			found.mostCompleteReplies[r.Config.Workload] = r
		}
		fewest := found.fewestContextOverflows[r.Config.Workload]
		if fewest == nil || r.totals.contextOverflowShare() < fewest.totals.contextOverflowShare() {
			found.fewestContextOverflows[r.Config.Workload] = r
		}
		if r.Config.Breakdown.HasTurns() {
			if longest := found.longestHistories[r.load()]; longest == nil || r.meanPrompt() > longest.meanPrompt() {
				found.longestHistories[r.load()] = r
			}
		}
		if r.hasSinglePrompts() {
			if longest := found.longestPrompts[r.load()]; longest == nil || r.meanPrompt() > longest.meanPrompt() {
				found.longestPrompts[r.load()] = r
			}
		}
		ttft := r.keyFigures.ttft
		quickest := found.lowestTTFT[r.load()]
		if ttft > 0 && (quickest == nil || ttft < quickest.keyFigures.ttft) {
			found.lowestTTFT[r.load()] = r
		}
	}
	found.cutShort = findCutHistories(rows, found.longestHistories)
	return found
}

// judge raises the flags that come from comparing a row with the references.
func (refs references) judge(r *Row) {
	refs.judgeShortReplies(r)
	refs.judgeTruncatedPrompts(r)
	refs.judgeHistories(r)
	refs.judgeWait(r)
	refs.judgeCutHistories(r)
	refs.judgeContextOverflows(r)
}

// judgeContextOverflows flags a row whose conversations hit the server's context limit. It excludes the row if that happened far
// less often in another job, since a short context skips the longest prompts and would win unfairly.
func (refs references) judgeContextOverflows(r *Row) {
	if r.totals.contextOverflows == 0 || r.Has(FlagContext) {
		return
	}
	reason := display.Plural(r.totals.contextOverflows, "conversation") + " ended early at the server's limit on context"
	reference := refs.fewestContextOverflows[r.Config.Workload]
	// Far less often means under half as often, with maxErrorShare as slack.
	if reference == nil || reference.Config.SameJob(r.Config) || r.totals.contextOverflowShare() <= 2*reference.totals.contextOverflowShare()+maxErrorShare {
		r.warn(FlagContext, reason)
		return
	}
	r.exclude(FlagContext, fmt.Sprintf("%s, and %d of %s", reason, reference.totals.contextOverflows, reference.Config.Name))
}

// judgeShortReplies warns of replies shorter than requested, and excludes the row if another config's were clearly longer.
func (refs references) judgeShortReplies(r *Row) {
	if !r.totals.repliesAreShort() {
		return
	}
	delivered := r.totals.deliveredShare()
	reason := "it returned " + Percent(delivered) + " of the tokens asked for"
	reference := refs.mostCompleteReplies[r.Config.Workload]
	if reference == nil || delivered >= (1-maxMissingTokenShare)*reference.totals.deliveredShare() {
		r.warn(FlagShort, reason)
		return
	}
	r.exclude(FlagShort, fmt.Sprintf("%s and %s returned %s", reason, reference.Config.Name, Percent(reference.totals.deliveredShare())))
}

// judgeWait flags a row as overloaded or queueing if its TTFT is many times the lowest at the same load.
func (refs references) judgeWait(r *Row) {
	// If no trial has enough samples to show whether a queue grows, TTFT is the only evidence of overload.
	mayBeOverloaded := r.openLoop() && r.totals.trialsWithQueueTrend == 0 && !r.Has(FlagOverloaded)
	mayBeQueueing := r.keyFigures.mostlyWaits && !r.Has(FlagQueueing)
	if !mayBeOverloaded && !mayBeQueueing {
		return
	}
	reference := refs.lowestTTFT[r.load()]
	if reference == nil {
		return
	}
	ttft, referenceTTFT := r.keyFigures.ttft, reference.keyFigures.ttft
	if ttft <= queueFactor*referenceTTFT {
		return
	}
	reason := fmt.Sprintf("with a TTFT of %s, %.0f times that of %s at the same load", milliseconds(ttft), ttft/referenceTTFT, reference.Config.Name)
	if mayBeOverloaded {
		r.exclude(FlagOverloaded, "overloaded, "+reason+r.rates())
	} else {
		r.warn(FlagQueueing, "queueing, "+reason)
	}
}

// mostlyWaits reports whether a closed loop's requests spend most of their time before the first token.
func (r *Row) mostlyWaits() bool {
	if !r.closedLoop() {
		return false
	}
	ttft, tpot, e2e := r.meanOrMedian(model.TTFT), r.meanOrMedian(model.TPOT), r.meanOrMedian(model.E2E)
	if e2e == 0 && tpot > 0 && r.Served.Value > 0 { // vLLM's client leaves E2E out unless asked
		tokensPerReply := r.Pooled(model.OutputTPS).Value / r.Served.Value
		e2e = ttft + tpot*(tokensPerReply-1)
	}
	return e2e > 0 && ttft > e2e/2
}

// judgeSaturation warns of queueing where requests mostly wait, and a lower concurrency of the same job has as much
// throughput. margin is the share by which the two throughputs may differ.
func judgeSaturation(rows []Row, margin float64) {
	type job struct{ source, name, workload string }
	var jobs [][]*Row // for each job, its closed-loop rows
	indexes := map[job]int{}
	var last job
	var index int
	for i := range rows {
		r := &rows[i]
		if r.Config.Job == "" || !r.closedLoop() || !r.canBeReference() {
			continue
		}
		// The rows of a job mostly stand together, which saves looking it up.
		if j := (job{r.Config.Source, r.Config.Job, r.Config.Workload}); j != last {
			if _, seen := indexes[j]; !seen {
				indexes[j] = len(jobs)
				jobs = append(jobs, make([]*Row, 0, 8))
			}
			last = j
			index = indexes[j]
		}
		jobs[index] = append(jobs[index], r)
	}
	parallel.ForEach(len(jobs), func(i int) { judgeSaturationOfJob(jobs[i], margin) })
}

func judgeSaturationOfJob(rows []*Row, margin float64) {
	slices.SortStableFunc(rows, func(a, b *Row) int { return cmp.Compare(a.Config.Concurrency, b.Config.Concurrency) })
	var busiest *Row // among those of a lower concurrency than r
	next := 0
	for _, r := range rows {
		for rows[next].Config.Concurrency < r.Config.Concurrency {
			if busiest == nil || rows[next].keyFigures.throughput > busiest.keyFigures.throughput {
				busiest = rows[next]
			}
			next++
		}
		if busiest == nil || r.keyFigures.throughput <= 0 || !r.keyFigures.mostlyWaits {
			continue
		}
		if busiest.keyFigures.throughput >= (1-margin)*r.keyFigures.throughput {
			r.warn(FlagQueueing, "queueing, with a TTFT of "+milliseconds(r.keyFigures.ttft)+
				" and no more throughput than at concurrency "+strconv.Itoa(busiest.Config.Concurrency))
		}
	}
}

// requireStatedLengths treats a workload's osl as the requested reply length, once some config's replies have that length.
// Until then, osl may be only a cap, and shorter replies are no fault.
func requireStatedLengths(rows []Row) {
	reached := map[string]bool{}
	for i := range rows {
		output, stated := rows[i].outputAgainstOSL()
		if stated > 0 && math.Abs(float64(output)/float64(stated)-1) <= exactShare {
			reached[rows[i].Config.Workload] = true
		}
	}
	for i := range rows {
		r := &rows[i]
		if r.totals.asked == 0 && reached[r.Config.Workload] {
			r.totals.output, r.totals.asked = r.outputAgainstOSL() // reply tokens returned and requested
		}
	}
}

// outputAgainstOSL counts the tokens that came back, and those that the osl param calls for.
func (r *Row) outputAgainstOSL() (output, stated int) {
	osl, _ := r.Config.Params.Get("osl").Number()
	for _, t := range r.Config.Valid() {
		if t.OutputTokens > 0 {
			output += t.OutputTokens
			stated += int(osl) * t.Completed.Value
		}
	}
	return output, stated
}
