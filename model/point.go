package model

import (
	"slices"
	"strings"
)

// At returns a search's point with its concurrency or rate set to probe, the load to try, and the dependent values recomputed.
// For a point without a search, probe is 0 and the point is returned unchanged.
func (p *LoadPoint) At(probe float64) (LoadPoint, error) {
	at := *p
	if p.Search == nil || probe == 0 {
		return at, nil
	}
	at.Values = p.Values.With(p.Search.Axis, ValueOf(probe))
	at.Name = JoinNames(p.Name, NameOf(p.Search.Axis, ValueOf(probe)))
	for _, f := range p.PerProbe { // formulas, such as requests = 10 * concurrency; f.With has the matrix values that one reads
		v, err := Evaluate(f.Expr, slices.Concat(f.With, at.Values))
		if err != nil {
			return at, err
		}
		at.Values = at.Values.With(f.Key, v)
	}
	if p.ForUserClient {
		at.Load, _ = DecodeLoad(at.Values) // a user's own client may give a key another meaning
		return at, nil
	}
	var err error
	at.Load, err = ParseLoad(at.Values)
	at.RaiseRequests()
	return at, err
}

// RaiseRequests raises the default count of requests until the steady window holds LeastRequests, the sample size that the
// limits on percentiles need. A count or duration that the user gave is left alone.
func (p *LoadPoint) RaiseRequests() {
	stated := p.Values.Get("requests") != "" || p.Load.Duration > 0 || p.Load.Trace != ""
	if p.LeastRequests == 0 || stated {
		return
	}
	outsideWindow := p.Load.RampRequests()
	if p.Load.Rate > 0 {
		outsideWindow = p.LeastRequests / 4 // a guess, as it depends on how long replies take
	}
	p.Load.Requests = max(p.Load.Requests, p.LeastRequests+outsideWindow)
}

// measuredAs returns the point as m measured it: at the load that a search probed, or that a user's client reported. several says
// that the point gave more than one config; the reported values are then added to its name.
func (p *LoadPoint) measuredAs(m *Measurement, several bool) LoadPoint {
	at, _ := p.At(m.ProbedLoad) // this probe was run, so At has already succeeded for it
	if len(m.ReportedLoad) == 0 {
		return at
	}
	var group []string
	for _, v := range m.ReportedLoad {
		at.Values = at.Values.With(v.Name, v.Value)
		group = append(group, v.Name+" "+v.Value.String())
		if several && p.Search == nil {
			at.Name = JoinNames(at.Name, NameOf(v.Name, v.Value))
		}
	}
	at.Load, _ = DecodeLoad(at.Values)
	if p.Search == nil && (several || at.LoadGroup == "") {
		at.LoadGroup = strings.Join(group, ", ")
	}
	return at
}
