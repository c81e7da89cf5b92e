package inferencex

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sweeptui/model"
)

// nameJobs gives each job what sets it apart from the others of its group, and no two jobs the same name.
func nameJobs(jobs []*Job) {
	for _, group := range partition(jobs, (*Job).Group) {
		nameByFacets(group)
	}
	for _, namesakes := range partition(jobs, func(j *Job) string { return j.Name }) {
		addConfigWords(namesakes)
	}
	numberRepeats(jobs)
}

// nameByFacets names jobs by the facets in which they differ.
func nameByFacets(group []*Job) {
	facets := make([][]string, len(group))
	for i, j := range group {
		facets[i] = j.Entry.facets()
	}
	for k := range facets[0] {
		differs := slices.ContainsFunc(facets, func(other []string) bool { return other[k] != facets[0][k] })
		if !differs {
			continue
		}
		for i, j := range group {
			j.Name = words("_", j.Name, facets[i][k])
		}
	}
	for _, j := range group {
		j.Name = cmp.Or(j.Name, j.Entry.ExpName)
		if j.Eval {
			j.Name = "eval_" + j.Name
		}
	}
}

// addConfigWords tells apart jobs that differ in what no facet shows, such as their image.
// It adds the words of each job's config key that some of the other keys lack.
func addConfigWords(namesakes []*Job) {
	configs := partition(namesakes, func(j *Job) string { return j.Entry.configKey })
	keyWords := func(j *Job) []string { return strings.Split(j.Entry.configKey, "-") }
	someLack := func(word string) bool {
		return slices.ContainsFunc(configs, func(jobs []*Job) bool { return !slices.Contains(keyWords(jobs[0]), word) })
	}
	for _, j := range namesakes {
		j.Name = words("_", j.Name, strings.Join(keep(keyWords(j), someLack), "-"))
	}
}

// numberRepeats makes names safe for a path, and numbers those that are still the same.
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

// partition groups jobs by a key, in order of first appearance.
func partition(jobs []*Job, key func(*Job) string) (parts [][]*Job) {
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

// facets are the words that a name can have. Entries of one group have the same kinds, and a default is no word.
func (e *Entry) facets() []string {
	facets := []string{e.ModelPrefix, e.Precision, strings.TrimPrefix(e.Runner, clusterPrefix), e.Framework}
	switch {
	case e.Lengths != nil:
		facets = append(facets, lengthName(e.ISL, e.OSL))
	case e.Backend != nil:
		facets = append(facets, "kv-"+e.Backend.Name)
	default:
		facets = append(facets, "")
	}
	if e.Multinode() {
		side := func(w *Worker) string { return fmt.Sprintf("%dx%d%s", w.Count, w.TP, w.extras("")) }
		facets = append(facets, "p"+side(e.Prefill), "d"+side(e.Decode))
	} else {
		facets = append(facets, "tp"+strconv.Itoa(e.TP)+e.extras(""))
	}
	low := slices.Min(e.Conc.Values)
	high := e.Conc.highest()
	concs := "c" + strconv.Itoa(low)
	if high > low {
		concs += "-" + strconv.Itoa(high)
	}
	return append(facets, e.speculation(), concs)
}
