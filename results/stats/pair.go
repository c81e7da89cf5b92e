package stats

import "slices"

// Trials with the same number send the same requests in every job, and some sets of requests are harder than
// others. That is most of an open loop's noise, and it cancels between configs that were sent the same sets.
// Such configs form a cohort, and taking each set's effect out of their trials is called pairing.
// An Estimate holds one config's observations, the logarithms of its trials' figures. "Freedom" is degrees of freedom.

const (
	// fitPasses is how often the configs' means and the sets' effects are fitted in turn. One pass is
	// exact if all configs have the same sets.
	fitPasses = 4
	// borrowedFreedom is the most degrees of freedom that a config's noise takes from the configs paired with it.
	borrowedFreedom = 8
)

// pairTrials sets Estimate.paired for each config that shares at least two sets of requests with others.
func pairTrials(estimates []*Estimate) {
	cohorts := map[string][]*Estimate{}
	for _, e := range estimates {
		if len(e.observations) > 1 && e.cohort() != "" {
			cohorts[e.cohort()] = append(cohorts[e.cohort()], e)
		}
	}
	for _, cohort := range cohorts {
		if len(cohort) > 1 {
			pairCohort(cohort)
		}
	}
}

// A requestSet is the exact requests that a trial sent, identified by their hash.
type requestSet struct {
	configs   int       // how many configs were sent this set
	lastSeen  *Estimate // so that no config is counted twice
	effect    float64   // on the logarithm of the figure
	residuals moments   // a running mean, for fitEffects
}

// A member is one config of a cohort. It holds only the observations
// whose set of requests another config was sent too.
type member struct {
	estimate     *Estimate
	observations []observation
	distinctSets []int32 // sorted
}

// pairCohort takes the sets' effects out of a cohort's trials, and then shrinks each config's trial noise toward the cohort's.
func pairCohort(cohort []*Estimate) {
	sets := numberRequestSets(cohort)
	members := make([]member, 0, len(cohort))
	for _, e := range cohort {
		if m := newMember(e, sets); len(m.distinctSets) > 1 {
			members = append(members, m)
		}
	}
	if len(members) < 2 {
		return
	}
	fitEffects(members, sets)
	// Fitting the effects has used up one config's worth of the degrees of freedom.
	freeShare := float64(len(members)-1) / float64(len(members))
	var squares, freedom float64
	for _, m := range members {
		for i, o := range m.observations {
			m.observations[i].value -= sets[o.set].effect
		}
		e := m.estimate
		e.pairedSets = m.distinctSets
		// The variance within server starts is the trial noise.
		e.paired = new(e.analyzeVariance(m.observations))
		squares += e.paired.within.value * e.paired.within.freedom
		freedom += e.paired.within.freedom * freeShare
	}
	if freedom == 0 {
		return
	}
	for _, m := range members {
		own := &m.estimate.paired.within
		ownFreedom := own.freedom * freeShare
		borrowed := min(freedom-ownFreedom, borrowedFreedom)
		// Average the config's own variance with the cohort's, weighted by degrees of freedom.
		own.value = (own.value*own.freedom + borrowed*squares/freedom) / (ownFreedom + borrowed)
		// Comparing two configs adds their degrees of freedom, and the sum must not exceed the cohort's.
		own.freedom = min(ownFreedom+borrowed, freedom/2)
	}
}

// numberRequestSets gives each observation the index of its set of requests. Set 0 stands for none.
func numberRequestSets(cohort []*Estimate) []requestSet {
	sets := make([]requestSet, 1)
	indexes := map[string]int32{"": 0}
	for _, e := range cohort {
		for i := range e.observations {
			o := &e.observations[i]
			hash := e.trial(*o).RequestsHash
			index, seen := indexes[hash]
			if !seen {
				index = int32(len(sets))
				indexes[hash] = index
				sets = append(sets, requestSet{})
			}
			o.set = index
			if set := &sets[index]; index > 0 && set.lastSeen != e {
				set.lastSeen = e
				set.configs++
			}
		}
	}
	return sets
}

func newMember(e *Estimate, sets []requestSet) member {
	n := len(e.observations)
	m := member{estimate: e, observations: make([]observation, 0, n), distinctSets: make([]int32, 0, n)}
	for _, o := range e.observations {
		if sets[o.set].configs > 1 {
			m.observations = append(m.observations, o)
			m.distinctSets = append(m.distinctSets, o.set)
		}
	}
	slices.Sort(m.distinctSets)
	m.distinctSets = slices.Compact(m.distinctSets)
	return m
}

// fitEffects fits each observation as the sum of its config's mean (its level) and its requests' effect, by least squares.
func fitEffects(members []member, sets []requestSet) {
	for range fitPasses {
		for _, m := range members {
			var level float64
			for _, o := range m.observations {
				level += o.value - sets[o.set].effect
			}
			level /= float64(len(m.observations))
			for _, o := range m.observations {
				sets[o.set].residuals.add(o.value - level)
			}
		}
		for i := range sets {
			sets[i].effect = sets[i].residuals.mean
			sets[i].residuals = moments{}
		}
	}
}

// sharedRequestSets counts the sets of requests on which two estimates can be paired.
func sharedRequestSets(a, b *Estimate) int {
	if a.paired == nil || b.paired == nil || a.cohort() != b.cohort() {
		return 0
	}
	shared := 0
	for _, set := range a.pairedSets {
		if _, ok := slices.BinarySearch(b.pairedSets, set); ok {
			shared++
		}
	}
	return shared
}

// cohort returns the hash of the first trial's requests, which is equal for configs that were sent the same requests.
// It is empty if the requests are not known.
func (e *Estimate) cohort() string { return e.config.Trials[0].RequestsHash }
