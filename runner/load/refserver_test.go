package load

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/stats"
	"sweeptui/runner/load/workload"
	"sweeptui/runner/testenv"
)

// A reference is a running refserver.
type reference struct {
	port    int
	url     string
	process *testenv.Process
}

// A truth is what the refserver itself measured.
type truth struct {
	Requests, Tokens int
	Peak             int                    `json:"peak_concurrency"`
	TTFT             struct{ Mean float64 } `json:"ttft_ms"`
	TPOT             struct{ Mean float64 } `json:"tpot_ms"`
}

// startReference starts the refserver, through the given wrapper if there is one.
func startReference(t testing.TB, flags string, wrapper ...string) reference {
	r := reference{port: testenv.FreePort(t)}
	r.url = fmt.Sprint("http://127.0.0.1:", r.port)
	args := append(append(wrapper, testenv.Build(t, "sweeptui/runner/testenv/refserver"), "-port", fmt.Sprint(r.port)), strings.Fields(flags)...)
	r.process = testenv.Start(t, exec.Command(args[0], args[1:]...))
	testenv.Eventually(t, "the refserver is up", func() bool { return testenv.Answers(r.url + "/health") })
	return r
}

// truth covers the requests since it was last asked for.
func (r reference) truth(t testing.TB) (measured truth) {
	answer, err := http.Post(r.url+"/truth", "", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if err := json.NewDecoder(answer.Body).Decode(&measured); err != nil {
		t.Fatal(err)
	}
	return measured
}

// publicTraces returns the sample traces that have arrival times.
func publicTraces(t testing.TB) map[string]*workload.Trace {
	traces := map[string]*workload.Trace{}
	for _, path := range must(filepath.Glob(filepath.Join(testenv.Shared(t, "data", "public", "traces"), "*", "*.*"))) {
		if trace := must(workload.ReadTrace(path)); trace.Timed {
			traces[path] = trace
		}
	}
	if len(traces) == 0 {
		t.Fatal("no trace has arrival times")
	}
	return traces
}

// speedFor returns the speed at which a trace takes the given number of seconds.
func speedFor(trace *workload.Trace, seconds float64) float64 {
	return workload.NewSchedule(model.Load{Speed: 1}, trace, workload.Seed{}).Length.Seconds() / seconds
}

func TestPublicTracesAreSentWithTheirLengths(t *testing.T) {
	t.Parallel()
	traces := publicTraces(t)
	server := startReference(t, "-coalesce 1000")
	for path, trace := range traces {
		got, want := map[[2]int]int{}, map[[2]int]int{}
		for _, s := range clean(t, connect(server.url), loadOf(`"trace":%q,"speed":%v`, path, speedFor(trace, 0.2)), 1).Samples {
			got[[2]int{s.Input, s.Output}]++
		}
		for _, row := range trace.Rows {
			want[[2]int{row.Input, row.Output}]++
		}
		if len(trace.Rows) != 200 || !maps.Equal(got, want) {
			t.Errorf("%s: of %d rows, the server counted other lengths", path, len(trace.Rows))
		}
	}
}

// How close they come is a benchmark. On any machine, the client cannot see a token before it was written.
func TestTimesAgreeWithTheServersOwn(t *testing.T) {
	t.Parallel()
	server := startReference(t, "-ttft 100ms -itl 10ms")
	got := stats.Summarize(clean(t, connect(server.url), loadOf(`"concurrency":64,"requests":128,"osl":32`), 1))
	want := server.truth(t)
	var metrics map[string]float64
	wantError(t, json.Unmarshal(must(json.Marshal(got.Metrics)), &metrics), "")
	ttft, e2e := metrics["ttft.mean"], metrics["e2e.mean"]
	if wantE2E := want.TTFT.Mean + 31*want.TPOT.Mean; want.Requests != 128 || got.OutputTokens != want.Tokens ||
		ttft < want.TTFT.Mean || e2e < wantE2E || e2e > 2*wantE2E {
		t.Errorf("measured %v, but the server had %+v", metrics, want)
	}
}
