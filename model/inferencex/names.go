package inferencex

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
)

// nameJobs names each job by the settings in which it differs from the other jobs of its group (single-node, multi-node, eval and
// so on). The settings are in j.Entry, the job's item of InferenceX's CI matrix. No two jobs get the same name.
func nameJobs(jobs []*Job) {
	for _, group := range groupJobs(jobs, (*Job).Group) {
		nameByDifferences(group)
	}
	for _, sameName := range groupJobs(jobs, func(j *Job) string { return j.Name }) {
		addConfigWords(sameName)
	}
	for _, sameName := range groupJobs(jobs, func(j *Job) string { return j.Name }) {
		addUnknownKeys(sameName)
	}
	numberRepeats(jobs)
}

// nameByDifferences names jobs by the name parts in which they differ.
func nameByDifferences(group []*Job) {
	nameParts := make([][]string, len(group))
	for i, j := range group {
		nameParts[i] = j.Entry.nameParts()
	}
	for k := range nameParts[0] {
		differs := slices.ContainsFunc(nameParts, func(other []string) bool { return other[k] != nameParts[0][k] })
		if !differs {
			continue
		}
		for i, j := range group {
			j.Name = joinNonEmpty("_", j.Name, nameParts[i][k])
		}
	}
	for _, j := range group {
		j.Name = cmp.Or(j.Name, j.Entry.ExpName) // InferenceX's own name for the experiment
		if j.Eval {
			j.Name = "eval_" + j.Name
		}
	}
}

// addConfigWords tells apart jobs that differ in what no name part shows, such as their image.
// Each job comes from an InferenceX config with a name (configKey) such as dsr1-fp8-h200-sglang. The job's name gets the words of
// its configKey that some of the other jobs' configKeys lack.
func addConfigWords(sameName []*Job) {
	configs := groupJobs(sameName, func(j *Job) string { return j.Entry.configKey })
	keyWords := func(j *Job) []string { return strings.Split(j.Entry.configKey, "-") }
	someLack := func(word string) bool {
		return slices.ContainsFunc(configs, func(jobs []*Job) bool { return !slices.Contains(keyWords(jobs[0]), word) })
	}
	for _, j := range sameName {
		j.Name = joinNonEmpty("_", j.Name, strings.Join(filtered(keyWords(j), someLack), "-"))
	}
}

// addUnknownKeys tells apart jobs of a printed matrix that differ only in keys that sweeptui does not know. A name gets each such key
// with its value, as in batch-size-64, unless the value is long.
func addUnknownKeys(sameName []*Job) {
	const longestValue = 24
	for _, j := range sameName {
		for _, p := range j.Entry.Extra {
			differs := slices.ContainsFunc(sameName, func(other *Job) bool { return other.Entry.Extra.Get(p.Name) != p.Value })
			if text := p.Value.String(); differs && len(text) <= longestValue {
				j.Name += "_" + joinNonEmpty("-", p.Name, text)
			}
		}
	}
}

// numberRepeats makes names safe for a path, and adds a number to names that still repeat.
func numberRepeats(jobs []*Job) {
	taken := map[string]int{}
	for _, j := range jobs {
		parts := strings.Split(j.Name, "_")
		for i := range parts {
			parts[i] = model.Slug(parts[i])
		}
		base := strings.Join(parts, "_")
		j.Name = base
		for taken[j.Name] > 0 {
			taken[base]++
			j.Name = base + "_" + strconv.Itoa(taken[base])
		}
		taken[j.Name] = 1
	}
}

// groupJobs groups jobs by a key, in order of first appearance.
func groupJobs(jobs []*Job, key func(*Job) string) (parts [][]*Job) {
	index := map[string]int{}
	for _, j := range jobs {
		k := key(j)
		if _, seen := index[k]; !seen {
			index[k] = len(parts)
			parts = append(parts, nil)
		}
		parts[index[k]] = append(parts[index[k]], j)
	}
	return parts
}

// nameParts lists the words that the entry's name may use: model, precision, kind of machine (Runner) and so on.
// Entries of one group list them in the same positions. A part that has its default value is empty.
func (e *Entry) nameParts() []string {
	nameParts := []string{e.ModelPrefix, e.Precision, strings.TrimPrefix(e.Runner, clusterPrefix), e.Framework}
	switch {
	case e.Lengths != nil:
		nameParts = append(nameParts, lengthName(e.ISL, e.OSL))
	case e.Backend != nil: // where the KV cache is offloaded to
		nameParts = append(nameParts, "kv-"+e.Backend.Name)
	default:
		nameParts = append(nameParts, "")
	}
	// The parallelism reads like tp8ep8, where nonTPTag gives the ep8. p2x4 is two prefill workers of tp 4, and d is for decode.
	if e.Multinode() {
		workers := func(w *Worker) string { return fmt.Sprintf("%dx%d%s", w.Count, w.TP, w.nonTPTag("")) }
		nameParts = append(nameParts, "p"+workers(e.Prefill), "d"+workers(e.Decode))
	} else {
		nameParts = append(nameParts, "tp"+strconv.Itoa(e.TP)+e.nonTPTag(""))
	}
	low := slices.Min(e.Conc.Values)
	high := e.Conc.highest()
	concs := "c" + strconv.Itoa(low)
	if high > low {
		concs += "-" + strconv.Itoa(high)
	}
	return append(nameParts, e.speculation(), concs)
}
