package model

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"sweeptui/model/lazy"
)

// A Class is one kind of traffic in a mix, which is a load that sends several kinds at once. The class's limits are in
// LoadPoint.SLO, with Limit.Class set to its name.
type Class struct {
	Name   string  `json:"name"`
	Weight float64 `json:"weight"` // its share of new conversations, relative to the other classes' weights
	Load   Load    `json:"load"`   // what the class sends; concurrency and rate are set for the whole mix
}

const maxClasses = 32

// ClassKeys are the load keys that a class may set. A class inherits from the load any of them that it does not set.
// "think" is a user's pause between turns, and "extra" holds further fields of the request's body.
var ClassKeys = []string{"isl", "osl", "range-ratio", "prefix", "prompts", "turns", "think", "model", "extra"}

const className = `[A-Za-z0-9][\w.-]{0,39}`

var classNameForm = lazy.Regexp("^" + className + "$")

// Classes returns the classes of a mix. Any other load is one class without a name.
func (l Load) Classes() []Class {
	if len(l.Mix) > 0 {
		return l.Mix
	}
	return []Class{{Weight: 1, Load: l}}
}

// Files lists the traces and prompt files that the load reads.
func (l Load) Files() (paths []string) {
	for _, class := range l.Classes() {
		if path := class.Load.Trace + class.Load.Prompts; path != "" { // a class has at most one of them
			paths = append(paths, path)
		}
	}
	return paths
}

// WithPaths returns the load with the path of each of its files changed.
func (l Load) WithPaths(change func(path string) string) Load {
	for _, path := range []*string{&l.Trace, &l.Prompts} {
		if *path != "" {
			*path = change(*path)
		}
	}
	l.Mix = slices.Clone(l.Mix)
	for i := range l.Mix {
		l.Mix[i].Load = l.Mix[i].Load.WithPaths(change)
	}
	return l
}

func checkMixForm(_ *Load, v Value) error {
	classes := v.Items()
	if len(classes) == 0 || slices.ContainsFunc(classes, func(class Value) bool { return !class.IsMapping() }) {
		return errors.New("must be a list of classes, as in [{name: chat, weight: 3, isl: 500, osl: 200}, {name: batch, isl: 8000, osl: 50}]")
	}
	if len(classes) > maxClasses {
		return fmt.Errorf("has %d classes, and may have %d", len(classes), maxClasses)
	}
	return nil
}

// readMix parses the classes into l.Mix, and clears the fields of l that each class now has for itself.
func (l *Load) readMix(values Params) error {
	if l.Trace != "" {
		return errors.New("cannot go with a trace, which says itself what is sent")
	}
	for i, item := range values.Get("mix").Items() {
		class, err := parseClass(item.Fields(), values)
		if err != nil {
			return fmt.Errorf("class %d: %w", i+1, err)
		}
		if slices.ContainsFunc(l.Mix, func(other Class) bool { return other.Name == class.Name }) {
			return fmt.Errorf("has two classes named %s", class.Name)
		}
		l.Mix = append(l.Mix, class)
	}
	l.ISL = 0
	l.OSL = 0
	l.Prefix = 0
	l.ISLDistribution = Distribution{}
	l.OSLDistribution = Distribution{}
	l.Turns = Distribution{}
	l.RangeRatio = 1
	l.Prompts = ""
	l.AllTurns = false
	l.Think = Optional[Distribution]{}
	l.Model = cmp.Or(l.Model, l.Mix[0].Load.Model) // the request that checks that the server is up needs a model name
	return nil
}

// parseClass reads a class from its own keys, and from the keys of the load that all classes share.
func parseClass(own, shared Params) (Class, error) {
	class := Class{Weight: 1}
	values := inheritedValues(own, shared)
	for _, field := range own {
		var err error
		switch key := strings.ToLower(field.Name); {
		case key == "name":
			class.Name = field.Value.String()
		case key == "weight":
			const maxWeight = 1e9
			err = positive(&class.Weight, field.Value, maxWeight)
		case slices.Contains(ClassKeys, key):
			values = values.With(key, field.Value)
		case key != "slo": // SplitMix reads the limits
			known := append([]string{"name", "weight", "slo"}, ClassKeys...)
			return class, fmt.Errorf("unknown key %q; a class has %s", field.Name, strings.Join(known, ", "))
		}
		if err != nil {
			return class, &KeyError{field.Name, err}
		}
	}
	if !classNameForm().MatchString(class.Name) {
		return class, fmt.Errorf("needs a name of up to 40 letters, digits, dots, dashes and underscores, not %q", class.Name)
	}
	var err error
	class.Load, err = DecodeLoad(values)
	if err != nil {
		return class, err
	}
	class.Load.dropStatedDefaults() // so that writing out a default does not change the load's hash
	return class, class.Load.checkRequests()
}

// inheritedValues returns the load's values that a class inherits. A class with its own prompts does not inherit isl or
// prefix, and a class with its own isl does not inherit prompts.
func inheritedValues(own, shared Params) (values Params) {
	for _, key := range ClassKeys {
		replacedByPrompts := (key == "isl" || key == "prefix") && own.Get("prompts") != ""
		replacedByLength := key == "prompts" && own.Get("isl") != ""
		if !replacedByPrompts && !replacedByLength {
			values = values.With(key, shared.Get(key))
		}
	}
	return values
}

// SplitMix takes the limits out of a mix's classes, since limits do not affect what is sent. A value that is not a valid mix is
// returned unchanged.
func SplitMix(mix Value) (withoutLimits Value, limits []Limit, err error) {
	if checkMixForm(nil, mix) != nil {
		return mix, nil, nil
	}
	var classes []Params
	for _, item := range mix.Items() {
		var otherFields Params
		var name string
		var limitTexts []Value
		for _, field := range item.Fields() {
			if strings.EqualFold(field.Name, "name") {
				name = field.Value.String()
			}
			switch {
			case !strings.EqualFold(field.Name, "slo"):
				otherFields = append(otherFields, field)
			case field.Value.IsList():
				limitTexts = field.Value.Items()
			case field.Value != "":
				limitTexts = []Value{field.Value}
			}
		}
		for _, text := range limitTexts {
			limit, err := ParseLimit(text.String())
			if err != nil {
				return mix, nil, fmt.Errorf("class %s: %w", name, err)
			}
			limit.Class = name
			limits = append(limits, limit)
		}
		classes = append(classes, otherFields)
	}
	return ValueOf(classes), limits, nil
}

// CheckLimits refuses a limit that names a class which the load lacks, or a figure that its requests will not have.
func (l Load) CheckLimits(limits []Limit) error {
	for _, limit := range limits {
		switch {
		case l.lacksTurnsFor(limit):
			return fmt.Errorf("the limit %q can never be met, as no request under it is a turn of a conversation; set turns, or limit ttft", limit)
		case limit.Class == "":
		case !slices.ContainsFunc(l.Mix, func(c Class) bool { return c.Name == limit.Class }):
			return fmt.Errorf("the limit %q names a class that is not in the load's mix", limit)
		case !limit.Metric.IsLatency() && !slices.Contains(classRates, limit.Metric):
			return fmt.Errorf("the limit %q is on a figure that only the whole mix has; move it to the sweep's slo", limit)
		}
	}
	return nil
}

// lacksTurnsFor reports whether a limit is on first or later turns that the load does not have. It is false for a trace, whose
// turns are unknown until the file is read.
func (l Load) lacksTurnsFor(limit Limit) bool {
	latency, _, _ := limit.Metric.Latency()
	switch {
	case l.Trace != "":
		return false
	case latency == FirstTTFT:
		return !l.SimulatesUsers() // it has neither turns nor pauses between requests
	case latency != LaterTTFT:
		return false
	}
	for _, class := range l.Mix {
		if class.Name == limit.Class {
			return !class.Load.HasTurns()
		}
	}
	return !l.HasTurns()
}

// classRates are the metrics, besides latencies, that are computed for each class.
var classRates = []Metric{OutputTPS, TotalTPS, UserTPS, RPS, CacheHitRate, IdealHitRate}

// RequestsPerTrial is how many requests each trial needs for the limits to be judged. Unlike the function [RequestsPerTrial],
// it scales the count up for a limit that covers only some of the load's requests.
func (l Load) RequestsPerTrial(limits []Limit, trials int) int {
	needed := 0.0
	for _, limit := range limits {
		needed = max(needed, float64(RequestsPerTrial([]Limit{limit}, trials))/l.shareUnder(limit))
	}
	return int(min(math.Ceil(needed), MaxRequests))
}

// shareUnder estimates the fraction of the load's requests that a limit covers.
func (l Load) shareUnder(limit Limit) float64 {
	latency, _, _ := limit.Metric.Latency()
	var covered, all float64
	for _, class := range l.Classes() {
		turns := class.Load.meanTurns()
		all += class.Weight * turns
		switch {
		case limit.Class != "" && limit.Class != class.Name:
		case latency == FirstTTFT:
			covered += class.Weight
		case latency == LaterTTFT:
			covered += class.Weight * (turns - 1)
		default:
			covered += class.Weight * turns
		}
	}
	if covered == 0 { // the turns come from a file, so the share is unknown
		return 1
	}
	return covered / all
}

// RareClasses names the classes whose weight is so low that a trial is expected to give them less than one conversation.
func (l Load) RareClasses() (names []string) {
	var weights float64
	for _, class := range l.Mix {
		weights += class.Weight
	}
	conversations := float64(l.Requests) / l.meanTurns()
	for _, class := range l.Mix {
		if l.Requests > 0 && conversations*class.Weight/weights < 1 {
			names = append(names, class.Name)
		}
	}
	return names
}

// mixWorkload describes a mix as one workload, whose label lists each class with its weight.
func (l Load) mixWorkload() Workload {
	var classes []string
	for _, class := range l.Mix {
		w := class.Load.WorkloadSpec()
		w.API = ""
		classes = append(classes, fmt.Sprintf("%g × %s (%s)", class.Weight, class.Name, w))
	}
	return Workload{API: l.API, Source: "mix of " + strings.Join(classes, " and ")}
}
