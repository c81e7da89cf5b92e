package sweep

import (
	"fmt"
	"testing"

	"sweeptui/model"
)

// The load of a sweep file (the traffic to send) expands into points, one for each combination of its listed values. A point may
// instead be a search for the heaviest load that meets the limits (the SLOs); each load that it tries is a probe.
// LoadPoint.Key is a hash of what a point sends, by which an edited sweep finds the results that it already has.

// points returns the points of a one-job sweep with this load. More lines of the sweep file may follow the load.
func points(t *testing.T, load string) []model.LoadPoint {
	t.Helper()
	return jobsOf(t, anyServer+"load: "+load)[0].LoadPoints
}

func TestPointsAreNamedByWhatVaries(t *testing.T) {
	name := func(p model.LoadPoint) string { return p.Name }
	wantStrings(t, mapToStrings(points(t, "{isl: 8, osl: 4, concurrency: [2]}"), name), "")
	wantStrings(t, mapToStrings(points(t, "{isl: [8, 16], osl: 4, concurrency: [1, 8], requests: '${{ 2 * concurrency }}'}"), name),
		"isl8_concurrency1", "isl8_concurrency8", "isl16_concurrency1", "isl16_concurrency8")
	wantStrings(t, mapToStrings(points(t, "{isl: 8, osl: 4, concurrency: 1, seed: [1, 2]}"), name), "seed1", "seed2")
	wantStrings(t, mapToStrings(points(t, "[{isl: 8, osl: 4, concurrency: 1}, {isl: 8, osl: 4, rate: 0.5}]"), name), "concurrency1", "rate0.5")
	// In an expression, # is the element that map is at.
	wantStrings(t, mapToStrings(points(t, "{isl: 8, osl: 4, concurrency: '${{ map(1..3, 2 ** #) }}'}"), name), "concurrency2", "concurrency4", "concurrency8")
}

func TestLoadValuesMayReadEachOtherInAnyOrder(t *testing.T) {
	l := points(t, "{requests: '${{ concurrency * 3 }}', osl: '${{ isl / 2 }}', isl: 8, concurrency: 5, extra: {temperature: 0, ignore_eos: null, min_tokens: '${{ osl }}'}}")[0].Load
	wantEqual(t, "requests", l.Requests, 15)
	wantEqual(t, "extra", model.ValueOf(l.Extra), `{"temperature":0,"ignore_eos":null,"min_tokens":4}`)
}

// In a limit, ~ gives a tolerance. A percentage is turned into the metric's unit.
func TestEachEntryOfLoadMayHaveItsOwnLimits(t *testing.T) {
	found := points(t, "[{isl: 8, osl: 4, concurrency: 1}, {isl: 8, osl: 1, concurrency: 1, slo: [ttft.p90 <= 1s ~1ms]}]\nslo: [tpot.mean <= 50ms ~2%, output_tps >= 2825]")
	wantStrings(t, mapToStrings(found, func(p model.LoadPoint) string { return fmt.Sprint(p.SLO) }), "[tpot.mean <= 50ms ~1ms output_tps >= 2825]", "[ttft.p90 <= 1000ms ~1ms]")
}

func TestALimitMayUseMatrixValues(t *testing.T) {
	found := jobsOf(t, "matrix: {tp: [1, 2]}\nslo: ['output_tps >= ${{ tp }}00']\n"+serverWithArgs("${{ tp }}"))
	wantStrings(t, mapToStrings(found, func(j model.Job) string { return fmt.Sprint(j.LoadPoints[0].SLO) }), "[output_tps >= 100]", "[output_tps >= 200]")
}

func TestASearchRecomputesTheValuesThatDependOnIt(t *testing.T) {
	p := points(t, "{isl: 8, osl: 4, concurrency: {search: [4, 512], step: 4}, requests: '${{ 3 * concurrency }}', slo: tpot.mean <= 50ms}")[0]
	wantEqual(t, "search", *p.Search, model.Search{Axis: "concurrency", Low: 4, High: 512, Step: 4})
	probe, err := p.At(100)
	wantEqual(t, "error", err, nil)
	wantEqual(t, "probe", fmt.Sprint(probe.Name, " ", probe.Load.Requests), "concurrency100 300")
	wantEqual(t, "the default step of a rate", points(t, "{isl: 8, osl: 4, rate: {search: [1, 10]}, slo: ttft.p90 <= 1s}")[0].Search.Step, 0.1)
}

// A p99 needs 100 requests in each trial and 300 over all trials, not counting those of ramp-up and drain.
// The defaults are 3 trials, and 10 requests for each stream (each unit of concurrency).
func TestALimitOnAPercentileRaisesTheDefaultRequestCount(t *testing.T) {
	plain := points(t, "{isl: 8, osl: 4, concurrency: 1}")[0]
	for load, want := range map[string]int{
		"concurrency: 1, slo: ttft.p99 <= 1s}":                   100,
		"concurrency: 1, slo: ttft.p99 <= 1s}\ntrials: 1":        300,
		"concurrency: 1, slo: ttft.p95 <= 1s}":                   20,  // a p95 needs 1/0.05
		"concurrency: 1, slo: [ttft.mean <= 1s, itl.p99 <= 1s]}": 10,  // the default; one request gives many ITL values
		"concurrency: 4, slo: ttft.p99 <= 1s}":                   108, // with several streams, 2 more for each, for ramp-up and drain
		"concurrency: 64, slo: ttft.p99 <= 1s}":                  640, // the default is enough
		"rate: 1, slo: ttft.p99 <= 1s}":                          125, // a quarter more, for ramp-up and drain
		"concurrency: 1, requests: 30, slo: ttft.p99 <= 1s}":     30,  // a stated count or duration is left alone
		"concurrency: 1, duration: 5s, slo: ttft.p99 <= 1s}":     0,
	} {
		wantEqual(t, load, points(t, "{isl: 8, osl: 4, "+load)[0].Load.Requests, want)
	}
	wantEqual(t, "Point.Key, with and without a limit", points(t, "{isl: 8, osl: 4, concurrency: 1, slo: ttft.p99 <= 1s}")[0].Key, plain.Key)

	probe, _ := points(t, "{isl: 8, osl: 4, concurrency: {search: [1, 64]}, slo: ttft.p99 <= 1s}")[0].At(2)
	wantEqual(t, "a probe's requests", probe.Load.Requests, 104)
}

// Neither window (which part of a trial the figures describe) nor lost-after (how long a silent request is waited for)
// changes what is sent.
func TestTheWindowIsNoPartOfAPointsKeyOrLoadGroup(t *testing.T) {
	plain := points(t, "{isl: 8, osl: 4, concurrency: 2}")[0]
	whole := points(t, "{isl: 8, osl: 4, concurrency: 2, window: whole, lost-after: 1m}")[0]
	wantEqual(t, "Point.Key and load group", whole.Key+whole.LoadGroup, plain.Key+plain.LoadGroup)
	wantEqual(t, "window", whole.Load.Window, model.WholeTrial)
}

// A load group is the points that count as the same load across jobs. With one fixed load, a sweep ranks by latency by default,
// and otherwise by throughput.
func TestLoadGroupsAndTheDefaultMetric(t *testing.T) {
	for _, c := range []struct {
		load, more string // fields of the load, and further lines of the sweep file
		groups     int
		rank       string
	}{
		{"rate: 2", "", 1, "e2e.mean"},
		{"rate: '${{ 1.125 * tp }}'", "resources: {gpus: 1}", 1, "e2e.mean"},
		{"concurrency: 2, requests: '${{ 9 * tp }}'", "", 1, "e2e.mean"},
		{"concurrency: [1, 2]", "", 2, "output_tps"},
		{"concurrency: [1, 2]", "resources: {gpus: 1}", 2, "output_tps_per_gpu"},
		{"rate: ['${{ tp }}', '${{ 2 * tp }}']", "", 2, "output_tps"},
		{"concurrency: {search: [1, 9]}", "slo: tpot.mean <= 1s\nresources: {gpus: 1}", 1, "output_tps_per_gpu"},
		{"concurrency: 2, range-ratio: [0.5, 1]", "", 1, "e2e.mean"},
	} {
		plan := mustParse(t, "matrix: {tp: [1, 2]}\nserver: {command: 's ${{ port }} ${{ tp }}'}\nload: {isl: 8, osl: 4, "+c.load+"}\n"+c.more).Plan
		groups := map[string]bool{}
		for _, job := range plan.Jobs {
			for _, p := range job.LoadPoints {
				groups[p.LoadGroup] = true
			}
		}
		wantEqual(t, c.load+": load groups", len(groups), c.groups)
		wantEqual(t, c.load+": rank", plan.Rank.String(), c.rank)
	}
	// A matrix axis that changes only the load makes separate load groups. Otherwise the lightest load would win on every latency.
	found := jobsOf(t, "matrix: {c: [1, 2]}\n"+anyServer+"load: {isl: 8, osl: 4, concurrency: '${{ c }}'}")
	wantStrings(t, mapToStrings(found, func(j model.Job) string { return j.LoadPoints[0].LoadGroup }), "concurrency 1", "concurrency 2")
}

func TestMixesAndDistributionsMakePoints(t *testing.T) {
	points := func(slo string) []model.LoadPoint {
		plan, err := Parse("sweep.yaml", []byte(anyServer+`load:
  concurrency: 4
  osl: [5, {mean: 50, sd: 30}]
  mix:
    - [{name: a, isl: 10, weight: 3}, {name: b, isl: 99, slo: `+slo+`}]
    - [{name: a, isl: 10}]
`), executors...)
		if err != nil {
			t.Fatal(err)
		}
		return plan.Plan.Jobs[0].LoadPoints
	}
	// A mix is several classes (named kinds) of request, sent together.
	// Two values of osl times two mixes make four points. The third has the distribution, with classes a (weight 3) and b.
	got := points("ttft.p99 <= 1s")
	if len(got) != 4 || got[2].Name != "osl50-sd30_a3-b" || len(got[2].SLO) != 1 || got[2].SLO[0].Class != "b" || len(got[3].SLO) != 0 {
		t.Fatalf("got %+v", got)
	}
	if other := points("[e2e.mean <= 9s]"); other[2].Key != got[2].Key {
		t.Error("a class's limit is part of its point's key")
	}
}
