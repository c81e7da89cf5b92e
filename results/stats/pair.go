package stats

import (
	"maps"
	"slices"
)

// Trials of one number send the same requests in every job, and some sets of requests are harder than
// others. That is most of an open loop's noise, and it cancels between configs that were sent the same sets.

const (
	// fitRounds is how often config and request effects are fitted in turn. One is exact if all have the same trials.
	fitRounds = 4
	// borrowedFreedom is the most degrees of freedom that a config's noise takes from the configs paired with it.
	borrowedFreedom = 8
)

// pair gives a paired variation to the estimates that share at least two sets of requests with others.
func pair(estimates []*Estimate) {
	cohorts := map[string][]*Estimate{} // by the first set of requests
	for _, e := range estimates {
		if len(e.observations) < 2 {
			continue
		}
		if first := e.config.Trials[0].Manifest; first != "" {
			cohorts[first] = append(cohorts[first], e)
		}
	}
	for _, cohort := range cohorts {
		if len(cohort) > 1 {
			pairCohort(cohort)
		}
	}
}

// A requestSet is the requests of one manifest.
type requestSet struct {
	configs   int       // that were sent it
	lastSeen  *Estimate // for counting those
	effect    float64   // on the logarithm of the figure
	residuals moments
}

// A member is a config of a cohort, with those of its observations whose requests another config was sent too.
type member struct {
	estimate     *Estimate
	observations []observation
	sets         []*requestSet // of each observation
	manifests    []string      // distinct, and sorted
}

func pairCohort(cohort []*Estimate) {
	sets := requestSets(cohort)
	var members []member
	for _, e := range cohort {
		if m := newMember(e, sets); len(m.manifests) > 1 {
			members = append(members, m)
		}
	}
	if len(members) < 2 {
		return
	}
	fitEffects(members, slices.Collect(maps.Values(sets)))
	// Fitting the effects has used up one config's worth of variation.
	kept := float64(len(members)-1) / float64(len(members))
	var squares, freedom float64
	for _, m := range members {
		for i := range m.observations {
			m.observations[i].value -= m.sets[i].effect
		}
		e := m.estimate
		e.manifests = m.manifests
		e.paired = new(e.splitVariation(m.observations))
		squares += e.paired.within.value * e.paired.within.freedom
		freedom += e.paired.within.freedom * kept
	}
	if freedom == 0 {
		return
	}
	for _, m := range members {
		own := &m.estimate.paired.within
		ownFreedom := own.freedom * kept
		borrowed := min(freedom-ownFreedom, borrowedFreedom)
		own.value = (own.value*own.freedom + borrowed*squares/freedom) / (ownFreedom + borrowed)
		// A difference adds the freedom of two configs, which together have no more than the cohort.
		own.freedom = min(ownFreedom+borrowed, freedom/2)
	}
}

func requestSets(cohort []*Estimate) map[string]*requestSet {
	sets := map[string]*requestSet{}
	for _, e := range cohort {
		for _, o := range e.observations {
			manifest := e.trial(o).Manifest
			set := sets[manifest]
			if set == nil {
				set = &requestSet{}
				sets[manifest] = set
			}
			if set.lastSeen != e {
				set.lastSeen = e
				set.configs++
			}
		}
	}
	return sets
}

func newMember(e *Estimate, sets map[string]*requestSet) member {
	n := len(e.observations)
	m := member{estimate: e, observations: make([]observation, 0, n), sets: make([]*requestSet, 0, n), manifests: make([]string, 0, n)}
	for _, o := range e.observations {
		manifest := e.trial(o).Manifest
		if set := sets[manifest]; set.configs > 1 && manifest != "" {
			m.observations = append(m.observations, o)
			m.sets = append(m.sets, set)
			m.manifests = append(m.manifests, manifest)
		}
	}
	slices.Sort(m.manifests)
	m.manifests = slices.Compact(m.manifests)
	return m
}

// fitEffects fits each observation as the sum of its config's level and its requests' effect, by least squares.
func fitEffects(members []member, sets []*requestSet) {
	for range fitRounds {
		for _, m := range members {
			var level float64
			for i, o := range m.observations {
				level += o.value - m.sets[i].effect
			}
			level /= float64(len(m.observations))
			for i, o := range m.observations {
				m.sets[i].residuals.add(o.value - level)
			}
		}
		for _, set := range sets {
			set.effect = set.residuals.mean
			set.residuals = moments{}
		}
	}
}

// sharedRequestSets counts the sets of requests on which two estimates can be paired.
func sharedRequestSets(a, b *Estimate) int {
	if len(a.manifests) == 0 || len(b.manifests) == 0 || a.config.Trials[0].Manifest != b.config.Trials[0].Manifest {
		return 0
	}
	if slices.Equal(a.manifests, b.manifests) {
		return len(a.manifests)
	}
	shared := 0
	for _, manifest := range a.manifests {
		if _, ok := slices.BinarySearch(b.manifests, manifest); ok {
			shared++
		}
	}
	return shared
}
